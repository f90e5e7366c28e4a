"""Window similarity: how well a candidate matches the few words around one mention."""

from enum import auto

import numpy as np

from namelink.candidates.wiki.bags import compute_overlap
from namelink.candidates.wiki.embeddings import (
    add_embedding,
    add_word_embedding,
    compute_cosine,
    compute_inverse_norm,
    is_content_word,
)
from namelink.candidates.wiki.indexes import (
    ADJACENT_TOKENS,
    CONTEXT_WORDS,
    QUANTISATION_SCALE,
    TITLE_WORDS,
    TOPIC_DIMENSIONS,
    FeatureIndexes,
    WeightedTerms,
    get_term_id,
    get_term_weight,
    get_terms,
)
from namelink.jit import jit_no_refcount
from namelink.jit.types import EntityIds, Vector
from namelink.mentions.batch import MentionRecord
from namelink.ranking.auto.chunks import Chunk, get_nearby_block_mask
from namelink.ranking.auto.context import DocumentContext, get_adjacent_ids
from namelink.ranking.auto.features.group import FeatureGroup, FeatureMatrix, log1p
from namelink.text.tokens import Tokens

_TOPIC_WINDOW_TOKENS, _TITLE_WINDOW_TOKENS = 12, 3  # on each side


class WindowFeature(FeatureGroup):
    LOG_WORD_OVERLAP = auto()
    TOPIC_COSINE = auto()
    ADJACENT_COSINE = auto()
    LEFT_TOKEN = auto()  # its weight among the entity's adjacent tokens
    RIGHT_TOKEN = auto()
    TITLE_WORDS_FOUND = auto()


@jit_no_refcount
def write_window_features(
    indexes: FeatureIndexes,
    tokens: Tokens,
    context: DocumentContext,
    mention: MentionRecord,
    entities: EntityIds,
    scratch: Vector,
    rows: FeatureMatrix,
    column_offset: int,
) -> None:
    """Write the WindowFeature group of each entity, starting at `column_offset`."""
    profiles, chunk = indexes.profiles, context.chunk
    scratch.fill(0)
    topic, adjacent_sum = scratch[:TOPIC_DIMENSIONS], scratch[TOPIC_DIMENSIONS:]
    _embed_window(indexes, tokens, chunk, mention, topic)
    left_id, right_id = get_adjacent_ids(indexes, tokens, chunk, mention)
    add_embedding(adjacent_sum, profiles.adjacent_embeddings[left_id], 1.0)
    add_embedding(adjacent_sum, profiles.adjacent_embeddings[right_id], 1.0)
    topic_scale, adjacent_scale = compute_inverse_norm(topic), compute_inverse_norm(adjacent_sum)
    nearby_blocks = get_nearby_block_mask(chunk, mention["start_token"])
    for i, entity in enumerate(entities):
        row, profile = rows[i, column_offset:], profiles.entities[entity]
        word_overlap = compute_overlap(
            context.words, get_terms(profiles, entity, CONTEXT_WORDS), nearby_blocks
        )[1]
        adjacent_terms = get_terms(profiles, entity, ADJACENT_TOKENS)
        title_words = get_terms(profiles, entity, TITLE_WORDS)
        row[WindowFeature.LOG_WORD_OVERLAP.value] = log1p(word_overlap)
        row[WindowFeature.TOPIC_COSINE.value] = compute_cosine(
            topic, topic_scale, profile["topic_embedding"]
        )
        row[WindowFeature.ADJACENT_COSINE.value] = compute_cosine(
            adjacent_sum, adjacent_scale, profile["adjacent_embedding"]
        )
        row[WindowFeature.LEFT_TOKEN.value] = _find_term_weight(adjacent_terms, left_id)
        row[WindowFeature.RIGHT_TOKEN.value] = _find_term_weight(adjacent_terms, right_id)
        row[WindowFeature.TITLE_WORDS_FOUND.value] = _sum_weights_in_window(
            tokens, chunk, mention, title_words
        )


@jit_no_refcount
def _get_window(chunk: Chunk, mention: MentionRecord, radius: int) -> tuple[int, int]:
    start = max(mention["start_token"] - radius, chunk.start_token)
    return start, min(mention["end_token"] + radius, chunk.document_end)


@jit_no_refcount
def _get_distance(mention: MentionRecord, token_index: int) -> int:
    """Return the distance from `mention` in tokens, which is 0 or less inside it."""
    return int(max(mention["start_token"] - token_index, token_index + 1 - mention["end_token"]))


@jit_no_refcount
def _embed_window(
    indexes: FeatureIndexes, tokens: Tokens, chunk: Chunk, mention: MentionRecord, topic: Vector
) -> None:
    start, end = _get_window(chunk, mention, _TOPIC_WINDOW_TOKENS)
    for token_index in range(start, end):
        word, distance = tokens[token_index]["word"], _get_distance(mention, token_index)
        if distance > 0 and is_content_word(indexes, word):
            add_word_embedding(indexes, topic, word, 6 / (4 + distance))


@jit_no_refcount
def _find_term_weight(terms: WeightedTerms, target_id: int) -> float:
    weight = 0
    for term in terms:
        weight += get_term_weight(term) * (get_term_id(term) == target_id)
    return weight / QUANTISATION_SCALE


@jit_no_refcount
def _sum_weights_in_window(
    tokens: Tokens, chunk: Chunk, mention: MentionRecord, terms: WeightedTerms
) -> float:
    start, end = _get_window(chunk, mention, _TITLE_WINDOW_TOKENS)
    weight_sum = np.float32(0)
    for term in terms:
        for token_index in range(start, end):
            if (
                tokens[token_index]["word"] == get_term_id(term)
                and _get_distance(mention, token_index) > 0
            ):
                weight_sum = np.float32(weight_sum + get_term_weight(term) / QUANTISATION_SCALE)
    return float(weight_sum)
