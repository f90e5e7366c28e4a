"""Candidate generation: finds the entities that a mention may refer to."""
