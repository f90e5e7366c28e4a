"""The namelink command."""
