"""The knowledge base (KB): its storage format, derived indexes and queries."""
