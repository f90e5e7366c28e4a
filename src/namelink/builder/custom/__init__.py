"""Storing user-defined (custom) entities and rules in a KB."""
