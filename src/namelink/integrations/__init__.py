"""Integrations with spaCy, Spark, LangChain and the Model Context Protocol."""
