"""Tokenization, sentence segmentation and hash keys of names."""
