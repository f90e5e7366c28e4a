"""Building a knowledge base from a MediaWiki dump."""
