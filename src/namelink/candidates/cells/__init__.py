"""Query generation for a table cell: its parts, alias variants and spelling corrections."""
