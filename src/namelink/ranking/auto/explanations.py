"""Explanations: the words, neighbours and tags of an entity's profile that occur in the chunk."""

from functools import lru_cache

import numpy as np

from namelink.candidates.wiki.embeddings import is_content_word
from namelink.candidates.wiki.indexes import (
    CONTEXT_WORDS,
    ENTITY_TAGS,
    MAX_PROFILE_TAGS,
    NEIGHBOURS,
    QUANTISATION_SCALE,
    TITLE_WORDS,
    FeatureIndexes,
    get_term_id,
    get_term_weight,
    get_terms,
)
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import (
    HashTable,
    create_hash_table,
    find_value,
    increment_count,
    intern_key,
)
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import Counts, EntityIds, Ids, Positions, Weights
from namelink.kb.layout import ENTITIES, NO_ENTITY, TAGS, WORDS, Tags
from namelink.kb.store import Store
from namelink.mentions.batch import Batch, MentionRecord
from namelink.ranking.auto.chunks import Chunk, get_chunk, split_chunks
from namelink.records import Explanation
from namelink.text.tokens import Tokens

_MAX_REASONS = 5
_CONTEXTS, _TAGS, _WORDS = range(3)
_STRING_CACHE_SIZE = 20_000
_CATEGORY_PREFIX = np.array(list(b"Category:"), np.uint8)


class Explainer:
    def __init__(self, kb: Store, indexes: FeatureIndexes) -> None:
        self._indexes, self._tags = indexes, kb.load_index(TAGS)
        string_tables = (
            kb.load_index(ENTITIES).titles,
            self._tags.names,
            kb.load_index(WORDS).spellings,
        )
        self._string_getters = [
            lru_cache(_STRING_CACHE_SIZE)(rows.get_string) for rows in string_tables
        ]

    def explain(self, batch: Batch, predicted_entities: EntityIds) -> list[Explanation]:
        explanation_indexes, reasons, reason_counts = _find_reasons(
            self._indexes, self._tags, batch, predicted_entities
        )
        get_title, get_tag, get_word = self._string_getters
        explanations = [
            Explanation(
                tuple(map(get_title, titles[:title_count])),
                tuple(map(get_tag, tags[:tag_count])),
                tuple(map(get_word, words[:word_count])),
            )
            for (titles, tags, words), (title_count, tag_count, word_count) in zip(
                reasons.tolist(), reason_counts.tolist(), strict=True
            )
        ]
        return list(map(explanations.__getitem__, explanation_indexes.tolist()))


@kernel
def _find_reasons(
    indexes: FeatureIndexes, tags: Tags, batch: Batch, predicted_entities: EntityIds
) -> tuple[Positions, Ids, Counts]:
    """Return each mention's explanation index, and each explanation's id lists and lengths.

    Explanation 0 is empty.
    """
    explanation_indexes = np.zeros(len(predicted_entities), np.int64)
    weights = np.empty(_MAX_REASONS, np.float32)
    reasons = np.zeros((len(predicted_entities) + 1, 3, _MAX_REASONS), np.int32)
    reason_counts = np.zeros((len(predicted_entities) + 1, 3), np.int64)
    chunks, explanation_count = split_chunks(batch), 1
    for chunk_index in range(len(chunks)):
        chunk = get_chunk(chunks, chunk_index)
        entities, index_by_entity, relatedness, tag_counts = _compute_relatedness(
            indexes, predicted_entities[chunk.start_mention : chunk.end_mention]
        )
        words = _build_word_set(batch.tokens, chunk)
        explanation_table = create_hash_table(chunk.end_mention - chunk.start_mention)
        for mention_index in range(chunk.start_mention, chunk.end_mention):
            entity = predicted_entities[mention_index]
            antecedent = batch.mentions[mention_index]["antecedent"]
            if entity == NO_ENTITY:
                continue
            explanation_indexes[mention_index] = intern_key(
                explanation_table, np.int64(antecedent) << 32 | entity, explanation_count
            )
            if explanation_indexes[mention_index] == explanation_count:
                reason_ids = reasons[explanation_count]
                lengths = reason_counts[explanation_count]
                explanation_count = explanation_count + 1
                for i, weight in enumerate(relatedness[find_value(index_by_entity, entity)]):
                    if weight > 0:
                        lengths[_CONTEXTS] = insert_top_k(
                            reason_ids[_CONTEXTS], weights, lengths[_CONTEXTS], entities[i], weight
                        )
                lengths[_TAGS] = _select_shared_tags(
                    indexes, tags, entity, tag_counts, reason_ids[_TAGS], weights
                )
                lengths[_WORDS] = _select_matching_words(
                    indexes,
                    batch.tokens,
                    batch.mentions[antecedent],
                    entity,
                    words,
                    reason_ids[_WORDS],
                    weights,
                )
    return explanation_indexes, reasons[:explanation_count], reason_counts[:explanation_count]


@jit_internal
def _compute_relatedness(
    indexes: FeatureIndexes, predicted_entities: EntityIds
) -> tuple[EntityIds, HashTable, Weights, HashTable]:
    """Return the distinct entities, their indexes, their pairwise weights and tag counts."""
    entities = np.empty(len(predicted_entities), np.int32)
    index_by_entity = create_hash_table(len(predicted_entities))
    entity_count = 0
    for entity in predicted_entities:
        if (
            entity != NO_ENTITY
            and intern_key(index_by_entity, entity, entity_count) == entity_count
        ):
            entities[entity_count], entity_count = entity, entity_count + 1
    relatedness = np.zeros((entity_count, entity_count), np.float32)
    tag_counts = create_hash_table(MAX_PROFILE_TAGS * entity_count)
    for entity_index, entity in enumerate(entities[:entity_count]):
        for term in get_terms(indexes.profiles, entity, NEIGHBOURS):
            neighbour_index = find_value(index_by_entity, get_term_id(term))
            if neighbour_index >= 0:
                relatedness[entity_index, neighbour_index] += get_term_weight(term)
                relatedness[neighbour_index, entity_index] += get_term_weight(term)
        for term in get_terms(indexes.profiles, entity, ENTITY_TAGS):
            increment_count(tag_counts, get_term_id(term))
    return entities, index_by_entity, relatedness, tag_counts


@jit_internal
def _build_word_set(tokens: Tokens, chunk: Chunk) -> HashTable:
    words = create_hash_table(chunk.end_token - chunk.start_token)
    for token in tokens[chunk.start_token : chunk.end_token]:
        intern_key(words, token["word"], 0)
    return words


@jit_no_refcount
def _select_shared_tags(
    indexes: FeatureIndexes,
    tags: Tags,
    entity: int,
    tag_counts: HashTable,
    output_ids: Ids,
    weights: Weights,
) -> int:
    """Select the tags shared with another entity, categories first, and return the count."""
    tag_count = 0
    for term in get_terms(indexes.profiles, entity, ENTITY_TAGS):
        tag = get_term_id(term)
        if find_value(tag_counts, tag) > 1:
            name = tags.names.values[tags.names.bounds[tag] : tags.names.bounds[tag + 1]]
            is_category = len(name) > len(_CATEGORY_PREFIX)
            for i, byte in enumerate(_CATEGORY_PREFIX):
                is_category = is_category and name[i] == byte
            weight = float(get_term_weight(term) + (QUANTISATION_SCALE + 1) * is_category)
            tag_count = insert_top_k(output_ids, weights, tag_count, tag, weight)
    return tag_count


@jit_no_refcount
def _select_matching_words(
    indexes: FeatureIndexes,
    tokens: Tokens,
    mention: MentionRecord,
    entity: int,
    chunk_words: HashTable,
    output_ids: Ids,
    weights: Weights,
) -> int:
    """Select the entity's words that occur in the chunk but not in `mention`; return the count."""
    word_count = 0
    for term_kind in (TITLE_WORDS, CONTEXT_WORDS):
        for term in get_terms(indexes.profiles, entity, term_kind):
            word = get_term_id(term)
            is_eligible = find_value(chunk_words, word) >= 0 and is_content_word(indexes, word)
            for token in tokens[mention["start_token"] : mention["end_token"] * is_eligible]:
                is_eligible &= token["word"] != word
            for selected_word in output_ids[: word_count * is_eligible]:
                is_eligible &= selected_word != word
            if is_eligible:
                weight = float(
                    get_term_weight(term) + QUANTISATION_SCALE * (term_kind == TITLE_WORDS)
                )
                word_count = insert_top_k(output_ids, weights, word_count, word, weight)
    return word_count
