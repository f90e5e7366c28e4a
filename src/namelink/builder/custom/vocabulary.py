"""Restricting the context words that `train` stores to the KB's vocabulary.

A word that the wiki never uses, such as a private person's name, must not leave the labelled text.
"""

from collections.abc import Iterable
from itertools import compress

import numpy as np
import pyarrow as pa

from namelink.jit.hashing import find_values
from namelink.kb.derive import compute_column_keys
from namelink.kb.layout import WORDS
from namelink.kb.store import Store
from namelink.kb.tables import read_columns


def select_vocabulary_words(kb: Store, words: Iterable[str]) -> set[str]:
    """Return the `words` that are in the table `words` or `borrowed_words`, in any case."""
    if not (distinct_words := list(set(words))):
        return set()
    keys = compute_column_keys(kb, pa.chunked_array([distinct_words]))[0]
    is_known = find_values(kb.load_index(WORDS).table, keys) >= 0
    if kb.has_table("borrowed_words"):
        borrowed_words = read_columns(kb.get_table_path("borrowed_words"), "word")["word"]
        is_known |= np.isin(keys, compute_column_keys(kb, borrowed_words)[0])
    return set(compress(distinct_words, is_known))


def filter_context_words(kb: Store, column: list[str | None]) -> list[str | None]:
    """Keep each row's vocabulary words, sorted so that they do not spell out the original text."""
    vocabulary = select_vocabulary_words(kb, " ".join(filter(None, column)).split())
    return [row and " ".join(sorted(vocabulary.intersection(row.split()))) for row in column]
