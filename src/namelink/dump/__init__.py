"""Download and parsing of MediaWiki dumps."""
