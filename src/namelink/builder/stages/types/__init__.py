"""Entity typing by weak supervision: head nouns label seed entities, and a classifier the rest."""
