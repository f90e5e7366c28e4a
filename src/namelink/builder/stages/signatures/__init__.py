"""Entity signatures: the words, entities and adjacent tokens that co-occur with each entity."""
