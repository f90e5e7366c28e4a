"""Evaluation of linking methods on labelled data."""
