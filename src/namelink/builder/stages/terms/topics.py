"""LSA topics: the leading singular vectors of the term-by-concept matrix."""

import numpy as np
from scipy import sparse

from namelink.ranking.papers.sparse_vectors import SparseVectors
from namelink.svd import compute_right_singular_vectors

TOPIC_COUNT = 128
_MAX_SAMPLE_CONCEPTS = 16_000
_MAX_WORDS = 100_000  # the most frequent ones
_POWER_ITERATIONS = 4
_MIN_RELATIVE_VARIANCE = 1e-5  # relative to the first topic; anything lower is rounding noise


class TopicFinder:
    """Runs an SVD on an evenly spaced sample of the concepts, so that its cost is bounded."""

    def __init__(self, concept_count: int, word_count: int) -> None:
        self._stride = max(-(-concept_count // _MAX_SAMPLE_CONCEPTS), 1)
        self._word_count, self._concept_count = word_count, 0
        self._sample = [sparse.csr_array((0, min(word_count, _MAX_WORDS)), dtype=np.float32)]

    def add_concepts(self, concepts: SparseVectors) -> None:
        shape = len(concepts), self._word_count
        rows = sparse.csr_array((concepts.weights, concepts.columns, concepts.bounds), shape)
        self._sample.append(rows[-self._concept_count % self._stride :: self._stride, :_MAX_WORDS])
        self._concept_count += shape[0]

    def compute_word_topics(self) -> SparseVectors:
        """Return each word's topic vector, which is empty for a word not in the sample."""
        matrix = sparse.vstack(self._sample, "csr", np.float64)
        self._sample.clear()
        is_in_sample = np.zeros(self._word_count, np.bool_)
        is_in_sample[matrix.indices] = True
        vectors = compute_right_singular_vectors(matrix, TOPIC_COUNT, _POWER_ITERATIONS)[:, ::-1][
            :, :TOPIC_COUNT
        ]
        variances = np.square(matrix @ vectors).sum(axis=0)
        vectors = vectors[:, variances > _MIN_RELATIVE_VARIANCE * variances.max(initial=0)]
        bounds = np.append(0, np.cumsum(is_in_sample * vectors.shape[1]))
        weights = vectors[is_in_sample[:_MAX_WORDS]].astype(np.float32).ravel()
        return SparseVectors(bounds, np.zeros(0, np.int32), weights)
