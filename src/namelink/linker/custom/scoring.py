"""Multinomial logistic regression over a mention's custom candidates and a "none" class."""

import numpy as np

from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.types import EntityIds, Matrix, Offsets, Positions, Ranges, Weights
from namelink.ranking.method import SCORED_CANDIDATE, CandidateScores


@kernel
def merge_candidates(
    candidates: CandidateScores,
    ranges: Ranges,
    entities: EntityIds,
    features: Matrix,
    bounds: Offsets,
    weights: Weights,
) -> tuple[CandidateScores, Ranges]:
    """Merge custom candidates into the method's. Articles share the probability of "none"."""
    rows = np.flatnonzero(np.diff(bounds))
    merged_candidates = grow_candidate_buffer(candidates, ranges, rows, len(entities))
    new_ranges, candidate_count = ranges.copy(), len(candidates)
    for row in rows:
        start = candidate_count
        for index in range(ranges[row, 0], ranges[row, 1]):
            merged_candidates[candidate_count] = candidates[index]
            candidate_count += 1
        custom_start = candidate_count
        for index in range(bounds[row], bounds[row + 1]):
            log_odds = 0.0
            for column, weight in enumerate(weights):
                log_odds += weight * features[index, column]
            merged_candidates[candidate_count]["entity"] = entities[index]
            merged_candidates[candidate_count]["confidence"] = np.exp(log_odds)
            candidate_count += 1
        _normalise_scores(
            merged_candidates[start:custom_start], merged_candidates[custom_start:candidate_count]
        )
        new_ranges[row, 0], new_ranges[row, 1] = start, candidate_count
    return merged_candidates, new_ranges


@jit_internal
def grow_candidate_buffer(
    candidates: CandidateScores, ranges: Ranges, rows: Positions, extra_capacity: int
) -> CandidateScores:
    """Copy `candidates` with spare capacity for the ranges of `rows` plus `extra_capacity`."""
    for row in rows:
        extra_capacity += ranges[row, 1] - ranges[row, 0]
    buffer = np.zeros(len(candidates) + extra_capacity, SCORED_CANDIDATE)
    for index, candidate in enumerate(candidates):
        buffer[index] = candidate
    return buffer


@jit_no_refcount
def _normalise_scores(articles: CandidateScores, custom_candidates: CandidateScores) -> None:
    """Convert the custom entities' odds to confidences, and to scores on the method's scale."""
    total_odds, top_score, article_probability = 1.0, 0.0, 0.0
    for candidate in custom_candidates:
        total_odds += candidate["confidence"]
    for article in articles:
        article["confidence"] /= total_odds
        top_score = max(top_score, article["score"])
        article_probability += article["confidence"]
    for candidate in custom_candidates:
        candidate["confidence"] /= total_odds
        candidate["score"] = top_score + candidate["confidence"] * max(1.0, top_score)
        if candidate["confidence"] <= article_probability:
            candidate["score"] = top_score  # ties rank it after the top article
        for article in articles:
            if article["confidence"] >= candidate["confidence"]:
                candidate["score"] = min(candidate["score"], article["score"])
