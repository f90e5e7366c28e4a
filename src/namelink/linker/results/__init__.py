"""Links, entities and data frames, made from the predictions."""
