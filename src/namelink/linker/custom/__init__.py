"""The overlay that adds custom entities and link rules to the output of any method."""
