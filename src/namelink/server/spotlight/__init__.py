"""A drop-in replacement for the DBpedia Spotlight REST API."""

from namelink.server.spotlight.routes import router

__all__ = ["router"]
