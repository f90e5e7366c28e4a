"""The term-by-concept matrix. A concept is an article of at least 250 terms."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from namelink.builder.stages.terms.bags import WordBags
from namelink.builder.stages.terms.matrices import prune_rows
from namelink.jit import kernel
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import Counts, EntityIds, Mask, Weights
from namelink.ranking.papers.sparse_vectors import SparseVectors
from namelink.ranking.papers.vector_spaces import compute_tf_idf

MIN_CONCEPT_TERMS = 250
_MIN_CONCEPT_COUNT = 2  # fewer span no concept space, so every article then becomes a concept
_STOP_WORD_FRACTION, _MIN_STOP_WORD_ARTICLES = 0.5, 10  # of the articles long enough to be concepts


class TermWeighting(NamedTuple):
    idf: Weights  # 0 for a stop word
    min_concept_terms: int

    def compute_tf_idf(self, counts: SparseVectors, max_terms: int) -> SparseVectors:
        """Return unit tf-idf vectors of at most `max_terms` terms."""
        weights = compute_tf_idf(counts.weights, self.idf[counts.columns])  # type: ignore[arg-type]
        return prune_rows(replace(counts, weights=np.asarray(weights, np.float32)), max_terms)

    def read_concept_vectors(self, bags: WordBags) -> Iterator[tuple[EntityIds, SparseVectors]]:
        """Yield chunks of the concepts' entity ids and unpruned vectors."""
        for entity_ids, counts in _read_long_articles(bags, self.idf > 0, self.min_concept_terms):
            yield entity_ids, self.compute_tf_idf(counts, len(self.idf))


def choose_weighting(bags: WordBags, idf: Weights) -> TermWeighting:
    """Return the weighting, with the words that most long articles contain as stop words.

    This needs no stop word list for any language.
    """
    document_frequencies, article_count = count_document_frequencies(
        bags, np.ones(len(idf), np.bool_), MIN_CONCEPT_TERMS
    )
    idf = np.where(
        document_frequencies > max(_STOP_WORD_FRACTION * article_count, _MIN_STOP_WORD_ARTICLES),
        np.float32(0),
        idf,
    )
    concept_count = 0
    for entity_ids, _ in _read_long_articles(bags, idf > 0, MIN_CONCEPT_TERMS):
        if (concept_count := concept_count + len(entity_ids)) >= _MIN_CONCEPT_COUNT:
            return TermWeighting(idf, MIN_CONCEPT_TERMS)
    return TermWeighting(idf, 1)


def count_document_frequencies(bags: WordBags, is_term: Mask, min_terms: int) -> tuple[Counts, int]:
    """Return each word's document frequency, and the number of articles.

    Only articles with at least `min_terms` terms are counted.
    """
    document_frequencies, article_count = np.zeros(len(is_term), np.int64), 0
    for entity_ids, counts in _read_long_articles(bags, is_term, min_terms):
        np.add.at(document_frequencies, counts.columns, 1)
        article_count += len(entity_ids)
    return document_frequencies, article_count


def _read_long_articles(
    bags: WordBags, is_term: Mask, min_terms: int
) -> Iterator[tuple[EntityIds, SparseVectors]]:
    for entity_ids, bag in bags.read_article_vectors():
        bounds, columns, counts = bag.bounds, bag.columns, bag.weights
        cumulative_terms = np.append(0, np.cumsum(counts * is_term[columns], dtype=np.float64))
        is_long, row_lengths = np.diff(cumulative_terms[bounds]) >= min_terms, np.diff(bounds)
        entry_mask = np.repeat(is_long, row_lengths)
        yield (
            entity_ids[is_long],
            SparseVectors(
                np.append(0, np.cumsum(row_lengths[is_long])),
                columns[entry_mask],
                counts[entry_mask],
            ),
        )


class InvertedIndexBuilder:
    """Builds each term's list of highest-weighted concepts, in memory-mapped files."""

    def __init__(self, posting_capacities: Counts, scratch_directory: Path) -> None:
        bounds = np.append(0, np.cumsum(posting_capacities))
        length = bounds[-1] + 1  # an empty file cannot be memory-mapped
        columns = np.memmap(scratch_directory / "concept-columns", np.int32, "w+", shape=length)
        weights = np.memmap(scratch_directory / "concept-weights", np.float32, "w+", shape=length)
        self.matrix = SparseVectors(bounds, np.asarray(columns)[:-1], np.asarray(weights)[:-1])
        self._posting_counts = np.zeros(len(posting_capacities), np.int64)
        self._concept_count = 0

    def add_concepts(self, concepts: SparseVectors) -> None:
        _insert_postings(concepts, self._concept_count, self.matrix, self._posting_counts)
        self._concept_count += len(concepts)


@kernel
def _insert_postings(
    concepts: SparseVectors, first_concept_id: int, terms: SparseVectors, posting_counts: Counts
) -> None:
    for row in range(len(concepts.bounds) - 1):
        for entry_index in range(concepts.bounds[row], concepts.bounds[row + 1]):
            word_id, weight = concepts.columns[entry_index], concepts.weights[entry_index]
            postings = slice(terms.bounds[word_id], terms.bounds[word_id + 1])
            posting_counts[word_id] = insert_top_k(
                terms.columns[postings],
                terms.weights[postings],
                posting_counts[word_id],
                first_concept_id + row,
                weight,
            )
