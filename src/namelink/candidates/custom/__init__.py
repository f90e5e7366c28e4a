"""Candidate generation for custom entities: the alias index and its lookups."""
