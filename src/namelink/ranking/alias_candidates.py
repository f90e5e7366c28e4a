"""Alias table lookup and confidence normalisation for the baseline and the papers' methods."""

import numpy as np

from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.types import Positions, Ranges
from namelink.kb.layout import (
    DISAMBIGUATION,
    NO_ENTITY,
    REDIRECT,
    SHARED_ANCHOR,
    SHORT_TITLE,
    TITLE,
    Names,
    NameSense,
    NameSenses,
    find_range,
    truncate_form_key,
)
from namelink.mentions.batch import Batch, compute_lookup_key
from namelink.ranking.method import SCORED_CANDIDATE, CandidateScores, ScoredCandidates
from namelink.text.keys import compute_form_key

PAPER_SOURCES = TITLE | SHORT_TITLE | REDIRECT | DISAMBIGUATION | SHARED_ANCHOR
MAX_ALIAS_CANDIDATES = 256


def list_candidates(
    names: Names, batch: Batch, representatives: Positions, source_mask: int
) -> ScoredCandidates:
    """Return unscored candidates. Mention `i` shares those of `representatives[i]`.

    A representative must be its own representative. Its candidates are the senses of its exact
    spelling that have a flag in `source_mask` or, if there are none, those of the name in any case
    and punctuation.
    """
    return ScoredCandidates(
        *_list_candidates(names, batch, np.ascontiguousarray(representatives), source_mask)
    )


@kernel
def _list_candidates(
    names: Names, batch: Batch, representatives: Positions, source_mask: int
) -> tuple[CandidateScores, Ranges]:
    ranges = np.zeros((len(representatives), 2), np.int64)
    capacity = 0
    for mention_index, mention in enumerate(batch.mentions):
        if representatives[mention_index] == mention_index:
            key = compute_lookup_key(batch.tokens, mention)
            ranges[mention_index, 0], ranges[mention_index, 1] = find_range(names.table, key)
            capacity += min(
                ranges[mention_index, 1] - ranges[mention_index, 0], MAX_ALIAS_CANDIDATES
            )
    items = np.zeros(capacity, SCORED_CANDIDATE)
    candidate_count = 0
    for mention_index, mention in enumerate(batch.mentions):
        if representatives[mention_index] == mention_index:
            senses = names.senses[ranges[mention_index, 0] : ranges[mention_index, 1]]
            spelling_key = truncate_form_key(
                compute_form_key(batch.tokens, mention["start_token"], mention["end_token"])
            )
            ranges[mention_index, 0] = candidate_count
            candidate_count += _merge_senses(
                senses, spelling_key, source_mask, items[candidate_count:]
            )
            ranges[mention_index, 1] = candidate_count
    for mention_index, representative in enumerate(representatives):
        ranges[mention_index, 0] = ranges[representative, 0]
        ranges[mention_index, 1] = ranges[representative, 1]
    return items[:candidate_count], ranges


@jit_no_refcount
def _merge_senses(
    senses: NameSenses, spelling_key: int, source_mask: int, output_buffer: CandidateScores
) -> int:
    """Write one candidate per entity in `senses` to `output_buffer`, and return the count."""
    has_exact_spelling = False
    for sense in senses:
        has_exact_spelling |= sense["form_key"] == spelling_key and _is_eligible(sense, source_mask)
    candidate_count = 0
    for sense in senses:
        if _is_eligible(sense, source_mask) and (
            sense["form_key"] == spelling_key or not has_exact_spelling
        ):
            if (
                candidate_count == 0
                or output_buffer[candidate_count - 1]["entity"] != sense["entity"]
            ):
                if candidate_count == MAX_ALIAS_CANDIDATES:
                    break
                candidate_count += 1
            candidate = output_buffer[candidate_count - 1]
            candidate["entity"] = sense["entity"]
            candidate["links"] += sense["links"]
            candidate["sources"] |= sense["sources"]
    return candidate_count


@jit_no_refcount
def _is_eligible(sense: NameSense, source_mask: int) -> bool:
    return bool(sense["entity"] != NO_ENTITY and sense["sources"] & source_mask != 0)


@jit_internal
def set_confidences(candidates: CandidateScores) -> None:
    """Normalise one mention's positive scores to confidences; uniform if there are none."""
    score_sum = 0.0
    for candidate in candidates:
        score_sum += max(candidate["score"], 0)
    for candidate in candidates:
        candidate["confidence"] = (
            max(candidate["score"], 0) / score_sum if score_sum > 0 else 1 / len(candidates)
        )
