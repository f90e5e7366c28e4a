"""Cucerzan's document vector, and its product with an entity's vector (equation 3)."""

from dataclasses import dataclass
from typing import NamedTuple

from namelink.jit import Arrays, jit_internal, kernel
from namelink.jit.hashing import (
    NOT_FOUND,
    HashTable,
    create_hash_table,
    find_value,
    increment_count,
    intern_key,
    store_value,
)
from namelink.jit.types import HashKeys, Mask, Ranges
from namelink.kb.indexes import Index, RaggedArray, get_ragged_row
from namelink.mentions.batch import Batch
from namelink.ranking.method import CandidateScores
from namelink.text.keys import extend_phrase_key
from namelink.text.tokens import Tokens

_MAX_CONTEXT_TOKENS = 16


@dataclass(frozen=True, eq=False)
class EntityContexts(Arrays):
    """An entity's contexts are other entities, and its own appositive."""

    context_entities: RaggedArray
    title_keys: HashKeys  # phrase key of each title without its appositive
    appositive_keys: HashKeys  # 0 if the title has no appositive


CONTEXTS = Index(
    "paper-contexts",
    1,
    EntityContexts,
    ("entities", "contexts"),
    "namelink.ranking.papers.derive:derive_contexts",
)


@dataclass(frozen=True, eq=False)
class EntityVectors(Arrays):
    """The context and tag components of each entity's binary vector."""

    contexts: EntityContexts
    tags: RaggedArray


class Scope(NamedTuple):
    """The token range and mention range of a document, paragraph or sentence."""

    start_token: int
    end_token: int
    start_mention: int
    end_mention: int


@jit_internal
def list_antecedents(batch: Batch, scope: Scope) -> list[int]:
    """Return the distinct antecedents of the mentions in `scope`."""
    first_mentions = create_hash_table(scope.end_mention - scope.start_mention)
    antecedents = []
    for mention_index in range(scope.start_mention, scope.end_mention):
        antecedent = int(batch.mentions[mention_index]["antecedent"])
        if intern_key(first_mentions, antecedent, mention_index) == mention_index:
            antecedents.append(antecedent)
    return antecedents


@kernel
def build_document_vector(
    vectors: EntityVectors,
    batch: Batch,
    candidates: CandidateScores,
    ranges: Ranges,
    candidate_mask: Mask,
    scope: Scope,
) -> tuple[HashTable, HashTable]:
    """Return the occurrence counts of contexts, and the candidate count of each tag.

    Only the contexts of candidates in `candidate_mask` are counted.
    """
    antecedents = list_antecedents(batch, scope)
    context_capacity = tag_capacity = 0
    for antecedent in antecedents:
        for candidate_index in range(ranges[antecedent, 0], ranges[antecedent, 1]):
            entity = candidates[candidate_index]["entity"]
            context_capacity += candidate_mask[candidate_index] * (
                len(get_ragged_row(vectors.contexts.context_entities, entity)) + 1
            )
            tag_capacity += len(get_ragged_row(vectors.tags, entity))
    context_counts, tag_counts = (
        create_hash_table(context_capacity),
        create_hash_table(tag_capacity),
    )
    for antecedent in antecedents:
        for candidate_index in range(ranges[antecedent, 0], ranges[antecedent, 1]):
            entity = candidates[candidate_index]["entity"]
            for tag in get_ragged_row(vectors.tags, entity):
                increment_count(tag_counts, tag)
            if candidate_mask[candidate_index]:
                store_value(context_counts, vectors.contexts.appositive_keys[entity], 0)
                for context in get_ragged_row(vectors.contexts.context_entities, entity):
                    store_value(context_counts, vectors.contexts.title_keys[int(context)], 0)
    _count_occurrences(batch.tokens[scope.start_token : scope.end_token], context_counts)
    return context_counts, tag_counts


@jit_internal
def _count_occurrences(tokens: Tokens, context_counts: HashTable) -> None:
    for start in range(len(tokens)):
        if tokens[start]["key"] == 0:
            continue
        key = 0
        for token_index in range(start, min(start + _MAX_CONTEXT_TOKENS, len(tokens))):
            token = tokens[token_index]
            if token_index > start and token["boundary_type"] != 0:
                break
            key = extend_phrase_key(key, token)
            occurrence_count = find_value(context_counts, key)
            if occurrence_count != NOT_FOUND and token["key"] != 0:
                store_value(context_counts, key, occurrence_count + 1)


@jit_internal
def compute_agreement(
    vectors: EntityVectors, context_counts: HashTable, tag_counts: HashTable, entity: int
) -> int:
    """Return the entity's dot product with the document vector, excluding self-agreement."""
    score = find_value(context_counts, vectors.contexts.appositive_keys[entity])
    for context in get_ragged_row(vectors.contexts.context_entities, entity):
        score += find_value(context_counts, vectors.contexts.title_keys[int(context)])
    for tag in get_ragged_row(vectors.tags, entity):
        score += find_value(tag_counts, tag) - 1
    return score
