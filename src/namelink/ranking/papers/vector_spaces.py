"""The vector spaces in which Jačala's methods compare a text with an article."""

from dataclasses import dataclass

import numpy as np

from namelink.jit import Arrays, jit_internal
from namelink.jit.types import Counts, Ids, Weights
from namelink.kb.indexes import Index, RaggedArray, get_ragged_row
from namelink.ranking.papers.sparse_vectors import (
    Accumulator,
    SparseVectors,
    add_row,
    add_vector,
    get_vector,
    normalise_vector,
    pop_top_k,
)

MAX_CONCEPTS_PER_ARTICLE = 128
CATEGORY_WEIGHT = 1.0  # total weight of an article's categories; its text has weight 1


@dataclass(frozen=True, eq=False)
class WeightMatrix(Arrays):
    rows: SparseVectors
    width: Counts  # a single element


def _declare_matrix_index(table_name: str) -> Index[WeightMatrix]:
    return Index(
        table_name,
        1,
        WeightMatrix,
        (table_name,),
        f"namelink.ranking.papers.derive:derive_{table_name}",
    )


TERMS = _declare_matrix_index("terms")  # each entity's tf-idf vector
TERM_WEIGHTS = _declare_matrix_index(
    "term_weights"
)  # one vector: each word's idf, or 0 for a stop word
CATEGORY_TERMS = _declare_matrix_index("category_terms")
WORD_CONCEPTS = _declare_matrix_index("word_concepts")
ENTITY_CONCEPTS = _declare_matrix_index("entity_concepts")
WORD_TOPICS = _declare_matrix_index("word_topics")
ENTITY_TOPICS = _declare_matrix_index("entity_topics")

EMPTY_VECTORS = SparseVectors(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
EMPTY_TAGS = RaggedArray(np.zeros(1, np.int64), np.zeros(0, np.int32))


@dataclass(frozen=True, eq=False)
class VectorSpace(Arrays):
    """A text's vector is the sum of its terms' vectors, weighted by tf-idf."""

    dimension_count: int
    max_nonzeros: int  # per entity vector
    entity_terms: SparseVectors
    word_vectors: SparseVectors = EMPTY_VECTORS  # if empty, each word is a dimension
    entity_vectors: SparseVectors = EMPTY_VECTORS  # precomputed for ambiguous entities
    tag_vectors: SparseVectors = EMPTY_VECTORS
    entity_tags: RaggedArray = EMPTY_TAGS


@jit_internal
def compute_tf_idf(term_frequency: float, idf: float) -> float:
    return (1 + np.log(term_frequency)) * idf  # type: ignore[no-any-return]


@jit_internal
def add_term_vectors(
    accumulator: Accumulator, space: VectorSpace, words: Ids, weights: Weights
) -> None:
    if len(space.word_vectors.bounds) == 1:
        add_vector(accumulator, words, weights, 1.0)
    else:
        for i in range(len(words)):
            add_row(accumulator, space.word_vectors, words[i], weights[i])


@jit_internal
def compute_entity_vector(
    space: VectorSpace, entity: int, scratch: Accumulator
) -> tuple[Ids, Weights]:
    """Return the unit vector of `entity`, which is empty if it has no terms or tags."""
    columns, weights = get_vector(space.entity_vectors, entity)
    if len(weights):
        return columns, weights
    words, term_weights = get_vector(space.entity_terms, entity)
    add_term_vectors(scratch, space, words, term_weights)
    if entity + 1 < len(space.entity_tags.bounds):
        tags = get_ragged_row(space.entity_tags, entity)
        nonempty_tag_count = 0
        for tag in tags:
            nonempty_tag_count += len(get_vector(space.tag_vectors, tag)[1]) > 0
        for tag in tags:
            add_row(scratch, space.tag_vectors, tag, CATEGORY_WEIGHT / max(nonempty_tag_count, 1))
    columns, weights = pop_top_k(scratch, space.max_nonzeros)
    normalise_vector(weights)
    return columns, weights
