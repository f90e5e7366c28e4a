"""Readers for labelled data: JSON Lines, ZELDA, NIF, AIDA TSV and CoNLL."""

from namelink.labelled.documents import LabelledDocument, LabelledName
from namelink.labelled.format_detection import read_labelled
from namelink.labelled.nif import parse_nif

__all__ = ["LabelledDocument", "LabelledName", "parse_nif", "read_labelled"]
