"""Features of the words that a cell has and a candidate's title lacks.

They separate a longer name of the same entity from a different entity that shares a word with it.
"""

import numpy as np

from namelink.candidates.variants import TRAILING
from namelink.candidates.wiki.embeddings import (
    add_word_embedding,
    compute_cosine,
    compute_inverse_norm,
)
from namelink.candidates.wiki.indexes import (
    CONTEXT_WORDS,
    TITLE_WORDS,
    FeatureIndexes,
    Profiles,
    get_term_id,
    get_terms,
)
from namelink.candidates.words import is_legal_form
from namelink.jit import jit_no_refcount
from namelink.jit.types import Vector
from namelink.ranking.auto.features.group import FeatureRow, log1p
from namelink.ranking.auto.tables.features import UnmatchedWordFeature
from namelink.text.tokens import Tokens


@jit_no_refcount
def write_unmatched_word_features(
    indexes: FeatureIndexes, tokens: Tokens, entity: int, topic: Vector, row: FeatureRow
) -> None:
    """Write the features of the cell's `tokens` to a zeroed `row`. `topic` is workspace."""
    profiles, drop_reliabilities = indexes.profiles, indexes.variants.drop_reliabilities
    word_count = unexplained_count = unknown_count = 0
    min_reliability = 1.0
    topic[:] = 0
    for token in tokens:
        word = token["word"]
        if token["key"] == 0 or is_legal_form(token):
            continue
        if _has_word(profiles, entity, TITLE_WORDS, word):
            continue
        word_count += 1
        unexplained_count += not _has_word(profiles, entity, CONTEXT_WORDS, word)
        unknown_count += word < 0
        reliability = drop_reliabilities[min(word, len(drop_reliabilities) - 1), TRAILING]
        min_reliability = min(min_reliability, reliability)
        if word >= 0:
            add_word_embedding(indexes, topic, word, 1.0)
    if word_count:
        row[UnmatchedWordFeature.LOG_COUNT.value] = log1p(word_count)
        row[UnmatchedWordFeature.LOG_UNEXPLAINED_COUNT.value] = log1p(unexplained_count)
        row[UnmatchedWordFeature.LOG_UNKNOWN_COUNT.value] = log1p(unknown_count)
        row[UnmatchedWordFeature.DROP_RELIABILITY.value] = np.sqrt(min_reliability)
        row[UnmatchedWordFeature.TOPIC_COSINE.value] = compute_cosine(
            topic, compute_inverse_norm(topic), profiles.entities[entity]["topic_embedding"]
        )


@jit_no_refcount
def _has_word(profiles: Profiles, entity: int, term_kind: int, word: int) -> bool:
    has_word = False
    for term in get_terms(profiles, entity, term_kind):
        has_word |= get_term_id(term) == word
    return has_word
