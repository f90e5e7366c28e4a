"""Sums of quantised embeddings, and their cosine similarity to an entity's."""

import numpy as np

from namelink.candidates.wiki.indexes import QUANTISATION_SCALE, Embeddings, FeatureIndexes
from namelink.jit import jit_no_refcount
from namelink.jit.types import Vector
from namelink.jit.vectors import add_scaled_vector, compute_dot_product
from namelink.kb.signatures import STOP_WORD_IDF

_MAX_IDF = 6  # the weight of rarer words is capped at this


@jit_no_refcount
def add_embedding(vector: Vector, embedding: Embeddings, weight: float) -> None:
    add_scaled_vector(vector, embedding, weight * (1 / QUANTISATION_SCALE))  # type: ignore[arg-type]


@jit_no_refcount
def is_content_word(indexes: FeatureIndexes, word: int) -> bool:
    return bool(word >= 0 and indexes.words.idf[word] >= STOP_WORD_IDF)


@jit_no_refcount
def add_word_embedding(indexes: FeatureIndexes, topic: Vector, word: int, weight: float) -> None:
    if word < len(indexes.profiles.word_embeddings):
        weight *= min(indexes.words.idf[word], _MAX_IDF) * (1 / _MAX_IDF)
        add_embedding(topic, indexes.profiles.word_embeddings[word], weight)


@jit_no_refcount
def compute_inverse_norm(vector: Vector) -> float:
    """Return a smoothed 1 / norm, so that a near-zero, noisy vector has low similarities."""
    return float(1 / np.sqrt(np.float32(0.05) + compute_dot_product(vector, vector)))


@jit_no_refcount
def compute_cosine(vector: Vector, scale: float, embedding: Embeddings) -> float:
    """Return the cosine similarity. `scale` is the precomputed inverse norm of `vector`."""
    return compute_dot_product(vector, embedding) * (1 / QUANTISATION_SCALE) * scale  # type: ignore[arg-type]
