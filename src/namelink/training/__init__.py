"""Model training: the ranker, the recogniser and the entity type classifier."""
