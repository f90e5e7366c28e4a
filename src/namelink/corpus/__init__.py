"""Reading, writing and searching collections of documents."""
