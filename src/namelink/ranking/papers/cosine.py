"""The base of Jačala's methods: cosine similarity of a mention's context and an article.

The context is the document, the windows around the name's occurrences, or both.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import ClassVar, NamedTuple

import numpy as np

from namelink.jit import Arrays, jit_internal, kernel
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import Counts, EntityIds, Ids, Positions, Ranges, Weights
from namelink.kb.layout import ANCHOR, NAMES, NO_ENTITY, WORDS
from namelink.kb.store import Store
from namelink.mentions.batch import Batch
from namelink.ranking.alias_candidates import PAPER_SOURCES, list_candidates, set_confidences
from namelink.ranking.method import CandidateScores, Method, ScoredCandidates
from namelink.ranking.papers.sparse_vectors import (
    Accumulator,
    add_vector,
    clear_accumulator,
    compute_sparse_dot_product,
    create_accumulator,
    get_nonzeros,
    get_vector,
    increment_column,
    normalise_vector,
    pop_top_k,
)
from namelink.ranking.papers.vector_spaces import (
    TERM_WEIGHTS,
    VectorSpace,
    add_term_vectors,
    compute_entity_vector,
    compute_tf_idf,
)
from namelink.records import Explanation

WINDOW_WORDS = 27  # on each side, for Bunescu and Paşca's 55-word window
_MAX_EXPLANATION_WORDS = 5
_MAX_EXPLAINED_DOCUMENT_TERMS = 256  # those with the highest tf-idf


@dataclass(frozen=True, eq=False)
class _CosineWorkspace(Arrays):
    """The accumulators of one call. They are pooled, since allocating them is expensive."""

    idf: Weights
    term_counts: Accumulator
    document: Accumulator
    window: Accumulator
    entity: Accumulator


class _WordLayout(NamedTuple):
    words: Ids  # the batch's word ids, excluding punctuation; -1 if unknown
    word_offsets: Counts  # per token, the number of preceding words
    first_mentions: Positions  # per antecedent, its first mention
    next_mentions: Positions  # per mention, the next with the same antecedent, or -1


class CosineMethod(Method):
    window_weight: ClassVar[float]  # the document's weight is 1 minus this

    def __init__(self, kb: Store) -> None:
        super().__init__(kb)
        self._names, self._space = kb.load_index(NAMES), self.load_space()
        self._workspace_pool: SimpleQueue[_CosineWorkspace] = SimpleQueue()

    @abstractmethod
    def load_space(self) -> VectorSpace: ...

    def score(self, batch: Batch) -> ScoredCandidates:
        antecedents = batch.mentions["antecedent"]
        candidates = list_candidates(self._names, batch, antecedents, PAPER_SOURCES | ANCHOR)
        with self._acquire_workspace() as workspace:
            _score_by_cosine(self._space, workspace, batch, *candidates, self.window_weight)
        return candidates

    def explain(
        self, batch: Batch, candidates: ScoredCandidates, predicted_entities: EntityIds
    ) -> Sequence[Explanation]:
        with self._acquire_workspace() as workspace:
            top_words = _find_explanation_words(
                self._space, workspace, batch, predicted_entities, self.window_weight
            )
        get_spelling = self.kb.load_index(WORDS).spellings.get_string
        explanations = {
            antecedent: Explanation(
                words=tuple(get_spelling(word) for word in top_words[antecedent] if word >= 0)
            )
            for antecedent in set(batch.mentions["antecedent"].tolist())
        }
        return [explanations[antecedent] for antecedent in batch.mentions["antecedent"].tolist()]

    @contextmanager
    def _acquire_workspace(self) -> Iterator[_CosineWorkspace]:
        try:
            workspace = self._workspace_pool.get_nowait()
        except Empty:
            idf = self.kb.load_index(TERM_WEIGHTS).rows.weights
            accumulators = (create_accumulator(self._space.dimension_count) for _ in range(3))
            workspace = _CosineWorkspace(idf, create_accumulator(len(idf)), *accumulators)
        yield workspace
        self._workspace_pool.put(workspace)


@kernel
def _score_by_cosine(
    space: VectorSpace,
    workspace: _CosineWorkspace,
    batch: Batch,
    candidates: CandidateScores,
    ranges: Ranges,
    window_weight: float,
) -> None:
    layout = _build_word_layout(batch)
    for document_index in range(len(batch.token_bounds) - 1):
        if window_weight < 1:
            _count_document_terms(workspace, batch, layout, document_index)
            _project_terms(space, workspace, workspace.document)
        for mention_index in range(
            batch.mention_bounds[document_index], batch.mention_bounds[document_index + 1]
        ):
            mention_candidates = candidates[ranges[mention_index, 0] : ranges[mention_index, 1]]
            if (
                batch.mentions[mention_index]["antecedent"] != mention_index
                or len(mention_candidates) == 0
            ):
                continue
            if window_weight > 0:
                _count_window_terms(workspace, batch, layout, document_index, mention_index)
                _project_terms(space, workspace, workspace.window)
            for candidate in mention_candidates:
                columns, weights = compute_entity_vector(
                    space, candidate["entity"], workspace.entity
                )
                if window_weight < 1:
                    candidate["score"] += (1 - window_weight) * compute_sparse_dot_product(
                        workspace.document, columns, weights
                    )
                if window_weight > 0:
                    candidate["score"] += window_weight * compute_sparse_dot_product(
                        workspace.window, columns, weights
                    )
            set_confidences(mention_candidates)
            clear_accumulator(workspace.window)
        clear_accumulator(workspace.document)


@jit_internal
def _build_word_layout(batch: Batch) -> _WordLayout:
    words = np.empty(len(batch.tokens), np.int32)
    word_offsets = np.zeros(len(batch.tokens) + 1, np.int32)
    for token_index, token in enumerate(batch.tokens):
        words[word_offsets[token_index]] = token["word"]
        word_offsets[token_index + 1] = word_offsets[token_index] + (token["key"] != 0)
    first_mentions = np.full(len(batch.mentions), -1, np.int32)
    next_mentions = np.empty(len(batch.mentions), np.int32)
    for mention_index in range(len(batch.mentions) - 1, -1, -1):
        antecedent = batch.mentions[mention_index]["antecedent"]
        next_mentions[mention_index] = first_mentions[antecedent]
        first_mentions[antecedent] = mention_index
    return _WordLayout(words, word_offsets, first_mentions, next_mentions)


@jit_internal
def _count_terms(workspace: _CosineWorkspace, words: Ids) -> None:
    for word in words:
        if 0 <= word < len(workspace.idf) and workspace.idf[word] > 0:
            increment_column(workspace.term_counts, word)


@jit_internal
def _get_word_range(batch: Batch, layout: _WordLayout, document_index: int) -> tuple[int, int]:
    """Return the half-open range of a document's words in `layout.words`."""
    start, end = batch.token_bounds[document_index], batch.token_bounds[document_index + 1]
    return int(layout.word_offsets[start]), int(layout.word_offsets[end])


@jit_internal
def _count_document_terms(
    workspace: _CosineWorkspace, batch: Batch, layout: _WordLayout, document_index: int
) -> None:
    start, end = _get_word_range(batch, layout, document_index)
    _count_terms(workspace, layout.words[start:end])
    _apply_tf_idf(workspace)


@jit_internal
def _count_window_terms(
    workspace: _CosineWorkspace,
    batch: Batch,
    layout: _WordLayout,
    document_index: int,
    antecedent: int,
) -> None:
    """Count the words near any mention of `antecedent`. Overlapping windows count once."""
    window_end, document_end = _get_word_range(batch, layout, document_index)
    mention_index = layout.first_mentions[antecedent]
    while mention_index >= 0:
        mention = batch.mentions[mention_index]
        window_start = max(layout.word_offsets[mention["start_token"]] - WINDOW_WORDS, window_end)
        window_end = max(
            min(layout.word_offsets[mention["end_token"]] + WINDOW_WORDS, document_end), window_end
        )
        _count_terms(workspace, layout.words[window_start:window_end])
        mention_index = layout.next_mentions[mention_index]
    _apply_tf_idf(workspace)


@jit_internal
def _apply_tf_idf(workspace: _CosineWorkspace) -> None:
    words, counts = get_nonzeros(workspace.term_counts)
    for i, word in enumerate(words):
        counts[i] = compute_tf_idf(counts[i], workspace.idf[word])
    normalise_vector(counts)


@jit_internal
def _project_terms(
    space: VectorSpace, workspace: _CosineWorkspace, accumulator: Accumulator
) -> None:
    """Project the counted terms to a unit vector of `space`, in `accumulator`."""
    words, weights = get_nonzeros(workspace.term_counts)
    add_term_vectors(accumulator, space, words, weights)
    normalise_vector(get_nonzeros(accumulator)[1])
    clear_accumulator(workspace.term_counts)


@kernel
def _find_explanation_words(
    space: VectorSpace,
    workspace: _CosineWorkspace,
    batch: Batch,
    predicted_entities: EntityIds,
    window_weight: float,
) -> Ids:
    """Return, per antecedent, the context words that add most to its score, descending."""
    layout = _build_word_layout(batch)
    top_words = np.full((len(predicted_entities), _MAX_EXPLANATION_WORDS), -1, np.int32)
    contributions = np.zeros((len(predicted_entities), _MAX_EXPLANATION_WORDS), np.float32)
    for document_index in range(len(batch.token_bounds) - 1):
        _count_document_terms(workspace, batch, layout, document_index)
        document_words, document_weights = pop_top_k(
            workspace.term_counts, _MAX_EXPLAINED_DOCUMENT_TERMS
        )
        for mention_index in range(
            batch.mention_bounds[document_index], batch.mention_bounds[document_index + 1]
        ):
            if (
                batch.mentions[mention_index]["antecedent"] != mention_index
                or predicted_entities[mention_index] == NO_ENTITY
            ):
                continue
            _count_window_terms(workspace, batch, layout, document_index, mention_index)
            words, weights = pop_top_k(workspace.term_counts, len(workspace.idf))
            add_vector(workspace.term_counts, words, weights, window_weight)
            add_vector(workspace.term_counts, document_words, document_weights, 1 - window_weight)
            columns, weights = compute_entity_vector(
                space, predicted_entities[mention_index], workspace.entity
            )
            add_vector(workspace.entity, columns, weights, 1.0)
            # The mention's own words support all candidates equally, so exclude them.
            mention = batch.mentions[mention_index]
            for token in batch.tokens[mention["start_token"] : mention["end_token"]]:
                if 0 <= token["word"] < len(workspace.idf):
                    workspace.term_counts.weights[workspace.term_counts.slots[token["word"]]] = 0
            words, weights = pop_top_k(workspace.term_counts, len(workspace.idf))
            word_count = 0
            for i in range(len(words)):
                if len(space.word_vectors.bounds) == 1:
                    contribution = (
                        workspace.entity.weights[workspace.entity.slots[words[i]]] * weights[i]
                    )
                else:
                    contribution = (
                        compute_sparse_dot_product(
                            workspace.entity, *get_vector(space.word_vectors, words[i])
                        )
                        * weights[i]
                    )
                if contribution > 0:
                    word_count = insert_top_k(
                        top_words[mention_index],
                        contributions[mention_index],
                        word_count,
                        words[i],
                        contribution,
                    )
            clear_accumulator(workspace.entity)
    return top_words
