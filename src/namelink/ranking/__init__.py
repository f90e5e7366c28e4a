"""Ranking methods, which score the candidate entities of a document's mentions."""
