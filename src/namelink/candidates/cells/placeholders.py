"""Detects cells that name nothing: placeholders such as "N/A", and the labels of summary rows."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from namelink.jit.types import HashKeys, Mask
from namelink.kb.layout import ALPHABET
from namelink.kb.store import Store
from namelink.languages import load_language
from namelink.text.buffers import join_texts
from namelink.text.keys import compute_text_keys
from namelink.text.tokens import tokenize


class PlaceholderDetector:
    def __init__(self, kb: Store) -> None:
        words = load_language(kb.manifest.site.language).cells
        self._alphabet, self._ambiguous_names = (
            kb.load_index(ALPHABET),
            words.ambiguous_placeholders,
        )
        self._keys = self._compute_keys(["", *words.placeholders])  # punctuation has the key of ""
        self._summary_regex = re.compile("|".join(words.summary_patterns), re.IGNORECASE)

    def detect_placeholders(self, names: Sequence[str], is_known: Mask) -> tuple[Mask, list[int]]:
        """Return a mask of the placeholders, and the indexes of other cells that resemble one.

        "Total" may be the company, unless it is last or the most frequent cell, like a subtotal.
        """
        is_placeholder = (self._compute_keys(names)[:, None] == self._keys).any(axis=1)
        ambiguous_indexes = [
            index
            for index in np.flatnonzero(is_placeholder[:-1]).tolist()
            if names[index] in self._ambiguous_names
        ]
        if ambiguous_indexes:
            (top_name, top_count), *other_counts = Counter(names).most_common(2)
            if not other_counts or top_count > other_counts[0][1]:
                ambiguous_indexes = [
                    index for index in ambiguous_indexes if names[index] != top_name
                ]
            is_placeholder[ambiguous_indexes] = False
        for index in np.flatnonzero(~is_known).tolist():
            if self._summary_regex.fullmatch(names[index]):
                is_placeholder[index] = True
        return is_placeholder, ambiguous_indexes

    def _compute_keys(self, names: Sequence[str]) -> HashKeys:
        return compute_text_keys(*tokenize(self._alphabet, join_texts(names)))[0]
