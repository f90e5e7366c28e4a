"""The build stages, each of which writes one output directory."""
