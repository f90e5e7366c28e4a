"""Cucerzan (2007), section 5: selects the candidate that agrees most with the document.

A name has one sense per document unless no candidate dominates. In that case the contenders are
rescored in each paragraph and, if necessary, in each sentence.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from namelink.jit import jit_internal, kernel
from namelink.jit.hashing import HashTable, find_values
from namelink.jit.types import Counts, EntityIds, Mask, Positions, Ranges, Scores
from namelink.kb.layout import ENTITIES, NAMES, NO_ENTITY, TAGS
from namelink.kb.store import Store
from namelink.mentions.batch import Batch
from namelink.ranking.alias_candidates import PAPER_SOURCES, list_candidates, set_confidences
from namelink.ranking.method import SCORED_CANDIDATE, CandidateScores, Method, ScoredCandidates
from namelink.ranking.papers.document_vector import (
    CONTEXTS,
    EntityVectors,
    Scope,
    build_document_vector,
    compute_agreement,
    list_antecedents,
)
from namelink.records import Explanation
from namelink.text.sentences import PARAGRAPH, SENTENCE
from namelink.text.titles import split_title

MIN_CONTENDER_RATIO = 0.5  # of the best score, which dominates if no other reaches this
_MAX_EXPLANATION_ITEMS = 5


class Cucerzan(Method):
    indexes = (CONTEXTS,)

    def __init__(self, kb: Store) -> None:
        super().__init__(kb)
        self._names = kb.load_index(NAMES)
        self._vectors = EntityVectors(kb.load_index(CONTEXTS), kb.load_index(TAGS).by_entity)

    def score(self, batch: Batch) -> ScoredCandidates:
        candidates, ranges, _ = _score_by_agreement(
            self._vectors, batch, *self._list_candidates(batch), MIN_CONTENDER_RATIO
        )
        return ScoredCandidates(candidates, ranges)

    def explain(
        self, batch: Batch, scored_candidates: ScoredCandidates, predicted_entities: EntityIds
    ) -> Sequence[Explanation]:
        candidates, ranges = self._list_candidates(batch)
        scopes = _score_by_agreement(self._vectors, batch, candidates, ranges, MIN_CONTENDER_RATIO)[
            2
        ]
        candidate_mask = np.ones(len(candidates), np.bool_)

        @lru_cache(maxsize=3)  # the current document, paragraph and sentence
        def get_document_vector(scope: Scope) -> tuple[HashTable, HashTable]:
            return build_document_vector(
                self._vectors, batch, candidates, ranges, candidate_mask, scope
            )

        @cache
        def get_explanation(scope: Scope, entity: int) -> Explanation:
            return (
                Explanation()
                if entity == NO_ENTITY
                else self._explain_entity(*get_document_vector(scope), entity)
            )

        pairs = [
            (Scope(*bounds), entity)
            for bounds, entity in zip(scopes.tolist(), predicted_entities.tolist(), strict=True)
        ]
        for pair in sorted(pairs):
            get_explanation(*pair)
        return [get_explanation(*pair) for pair in pairs]

    def _list_candidates(self, batch: Batch) -> ScoredCandidates:
        return list_candidates(self._names, batch, batch.mentions["antecedent"], PAPER_SOURCES)

    def _explain_entity(
        self, context_counts: HashTable, tag_counts: HashTable, entity: int
    ) -> Explanation:
        contexts, titles = self._vectors.contexts, self.kb.load_index(ENTITIES).titles
        context_entities, tags = (
            contexts.context_entities.get_row(entity),
            self._vectors.tags.get_row(entity),
        )
        keys = np.append(contexts.title_keys[context_entities], contexts.appositive_keys[entity])
        context_names = (
            titles.get_string(context_entities[i])
            if i < len(context_entities)
            else split_title(titles.get_string(entity))[1]
            for i in _find_most_frequent(find_values(context_counts, keys))
        )
        shared_tags = tags[_find_most_frequent(find_values(tag_counts, tags.astype(np.int64)) - 1)]
        return Explanation(
            tuple(context_names), tuple(map(self.kb.load_index(TAGS).names.get_string, shared_tags))
        )


def _find_most_frequent(counts: Counts) -> Positions:
    return np.argsort(-counts, stable=True)[
        : min(np.count_nonzero(counts > 0), _MAX_EXPLANATION_ITEMS)
    ]


@kernel
def _score_by_agreement(
    vectors: EntityVectors,
    batch: Batch,
    candidates: CandidateScores,
    ranges: Ranges,
    min_ratio: float,
) -> tuple[CandidateScores, Ranges, Ranges]:
    """Return the scored candidates, their ranges, and the deciding scope of each mention."""
    # Row 0 is for the document, row 1 for the paragraph and row 2 for the sentence.
    scores = np.zeros((3, len(candidates)), np.float32)
    candidate_mask = np.ones(len(candidates), np.bool_)
    scopes = np.empty((len(ranges), 4), np.int64)
    output_ranges, output_buffer, output_count = ranges.copy(), candidates, len(candidates)
    for document_index in range(len(batch.token_bounds) - 1):
        token_bounds = batch.token_bounds[document_index:]
        mention_bounds = batch.mention_bounds[document_index:]
        document = Scope(token_bounds[0], token_bounds[1], mention_bounds[0], mention_bounds[1])
        _score_scope(vectors, batch, candidates, ranges, candidate_mask, document, scores[0])
        for mention_index in range(document.start_mention, document.end_mention):
            _write_scope(scopes[mention_index], document)
        for antecedent in list_antecedents(batch, document):
            candidate_slice = slice(ranges[antecedent, 0], ranges[antecedent, 1])
            _set_scores(candidates[candidate_slice], scores[0, candidate_slice])
        for paragraph in _split_scope(batch, document, PARAGRAPH):
            _rescore_contenders(
                vectors,
                batch,
                candidates,
                ranges,
                candidate_mask,
                paragraph,
                scores[0],
                scores[1],
                min_ratio,
            )
            for sentence in _split_scope(batch, paragraph, SENTENCE):
                _rescore_contenders(
                    vectors,
                    batch,
                    candidates,
                    ranges,
                    candidate_mask,
                    sentence,
                    scores[1],
                    scores[2],
                    min_ratio,
                )
                # Keep the document scores unless a narrower scope changes the sense.
                for mention_index in range(sentence.start_mention, sentence.end_mention):
                    candidate_slice = slice(ranges[mention_index, 0], ranges[mention_index, 1])
                    best_index = _find_argmax(scores[2, candidate_slice])
                    if best_index != _find_argmax(scores[0, candidate_slice]):
                        is_from_paragraph = best_index == _find_argmax(scores[1, candidate_slice])
                        output_buffer = _append_candidates(
                            output_buffer, output_count, candidates[candidate_slice]
                        )
                        output_ranges[mention_index, 0] = output_count
                        output_count = output_count + len(candidates[candidate_slice])
                        output_ranges[mention_index, 1] = output_count
                        rescored_candidates = output_buffer[
                            output_ranges[mention_index, 0] : output_count
                        ]
                        _set_scores(
                            rescored_candidates, scores[2 - is_from_paragraph, candidate_slice]
                        )
                        _write_scope(
                            scopes[mention_index], paragraph if is_from_paragraph else sentence
                        )
    for i in range(len(candidates)):
        output_buffer[i] = candidates[i]
    return output_buffer[:output_count], output_ranges, scopes


@jit_internal
def _score_scope(
    vectors: EntityVectors,
    batch: Batch,
    candidates: CandidateScores,
    ranges: Ranges,
    candidate_mask: Mask,
    scope: Scope,
    scores: Scores,
) -> None:
    """Score the candidates in `candidate_mask` within `scope`, and set the others to 0."""
    context_counts, tag_counts = build_document_vector(
        vectors, batch, candidates, ranges, candidate_mask, scope
    )
    for antecedent in list_antecedents(batch, scope):
        for candidate_index in range(ranges[antecedent, 0], ranges[antecedent, 1]):
            entity = candidates[candidate_index]["entity"]
            scores[candidate_index] = (
                compute_agreement(vectors, context_counts, tag_counts, entity)
                if candidate_mask[candidate_index]
                else 0
            )


@jit_internal
def _rescore_contenders(
    vectors: EntityVectors,
    batch: Batch,
    candidates: CandidateScores,
    ranges: Ranges,
    candidate_mask: Mask,
    scope: Scope,
    parent_scores: Scores,
    scores: Scores,
    min_ratio: float,
) -> None:
    """Rescore the names without a dominant sense. On a tie, keep `parent_scores`."""
    antecedents = list_antecedents(batch, scope)
    has_contenders = False
    for antecedent in antecedents:
        candidate_slice = slice(ranges[antecedent, 0], ranges[antecedent, 1])
        has_contenders |= _mark_contenders(
            parent_scores[candidate_slice], min_ratio, candidate_mask[candidate_slice]
        )
    if has_contenders:
        _score_scope(vectors, batch, candidates, ranges, candidate_mask, scope, scores)
    for antecedent in antecedents:
        if not (
            has_contenders
            and _has_unique_maximum(scores[ranges[antecedent, 0] : ranges[antecedent, 1]])
        ):
            for i in range(ranges[antecedent, 0], ranges[antecedent, 1]):
                scores[i] = parent_scores[i]


@jit_internal
def _mark_contenders(scores: Scores, min_ratio: float, contender_mask: Mask) -> bool:
    """Return whether several candidates are close to the best score, and if so mark them."""
    best_index, contender_count = _find_argmax(scores), 0
    for i in range(len(scores)):
        contender_mask[i] = scores[i] > 0 and scores[i] >= min_ratio * scores[best_index]
        contender_count += contender_mask[i]
    if contender_count == 1:
        contender_mask[best_index] = False
    return contender_count > 1


@jit_internal
def _find_argmax(scores: Scores) -> int:
    best_index = 0
    for i in range(len(scores)):
        if scores[i] > scores[best_index]:
            best_index = i
    return best_index


@jit_internal
def _has_unique_maximum(scores: Scores) -> bool:
    best_index, maximum_count = _find_argmax(scores), 0
    for score in scores:
        maximum_count += score > 0 and score == scores[best_index]
    return maximum_count == 1


@jit_internal
def _split_scope(batch: Batch, scope: Scope, boundary_type: int) -> list[Scope]:
    """Return the paragraphs or sentences of `scope` that contain mentions."""
    subscopes = []
    start, start_mention = scope.start_token, scope.start_mention
    for end in range(scope.start_token + 1, scope.end_token + 1):
        if end == scope.end_token or batch.tokens[end]["boundary_type"] >= boundary_type:
            mention_index = start_mention
            while (
                mention_index < scope.end_mention
                and batch.mentions[mention_index]["start_token"] < end
            ):
                mention_index += 1
            if mention_index > start_mention:
                subscopes.append(Scope(start, end, start_mention, mention_index))
            start, start_mention = end, mention_index
    return subscopes


@jit_internal
def _write_scope(output_row: Ranges, scope: Scope) -> None:
    output_row[0], output_row[1], output_row[2], output_row[3] = scope


@jit_internal
def _set_scores(candidates: CandidateScores, scores: Scores) -> None:
    for i in range(len(candidates)):
        candidates[i]["score"] = scores[i]
    set_confidences(candidates)


@jit_internal
def _append_candidates(
    candidates: CandidateScores, used_count: int, new_candidates: CandidateScores
) -> CandidateScores:
    """Write `new_candidates` after the first `used_count`, and return the buffer.

    The buffer is reallocated if it is too small.
    """
    buffer = candidates
    if used_count + len(new_candidates) > len(candidates):
        buffer = np.empty(2 * (used_count + len(new_candidates)), SCORED_CANDIDATE)
        for i in range(used_count):
            buffer[i] = candidates[i]
    for i in range(len(new_candidates)):
        buffer[used_count + i] = new_candidates[i]
    return buffer
