"""Readers that turn input files, directories and URLs into documents and tables."""
