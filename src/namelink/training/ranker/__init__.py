"""Training of the ranker of the `auto` method."""
