"""Candidate generation: alias variants and spelling correction, for every source of entities."""
