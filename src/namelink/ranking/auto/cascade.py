"""A cascade: the local model ranks all candidates, and the global model reranks uncertain ones."""

from dataclasses import dataclass

import numpy as np

from namelink.candidates.wiki.candidate_lists import SurfaceForm
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.jit import Arrays, jit_internal, jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Offsets, Positions, Ranges, Scores, to_int64
from namelink.jit.vectors import sum_vector
from namelink.mentions.batch import TENTATIVE, Batch, MentionRecord, Mentions
from namelink.ranking.auto.chunks import get_chunk, split_chunks
from namelink.ranking.auto.context import DocumentContext, build_context, get_next_mention
from namelink.ranking.auto.features.global_rows import (
    MAX_TOP_CANDIDATES,
    RowRanges,
    compute_global_features,
    select_top_candidates,
)
from namelink.ranking.auto.features.group import FeatureMatrix
from namelink.ranking.auto.features.local_rows import MENTION_FEATURE_COUNT, compute_local_features
from namelink.ranking.auto.model import Ranker
from namelink.ranking.auto.network import Network, apply_softmax, score_rows
from namelink.ranking.method import SCORED_CANDIDATE, CandidateScores
from namelink.text.tokens import Tokens

_LOCAL_CONFIDENCE_THRESHOLD = 0.96  # the global model seldom overturns a prediction above this
_POOLING_WEIGHT = 0.5  # interpolates a mention's scores toward its surface form's mean
_MIN_TENTATIVE_CONFIDENCE = 0.5  # required of one candidate of a tentative mention
# Below this total probability a long form is NIL, and so is its short form.
_MIN_LONG_FORM_PROBABILITY = 0.02


@dataclass(frozen=True, eq=False)
class RankingTables(Arrays):
    indexes: FeatureIndexes
    ranker: Ranker


@kernel
def rank_candidates(
    tables: RankingTables,
    text: CodePoints,
    text_bounds: Offsets,
    tokens: Tokens,
    token_bounds: Offsets,
    mentions: Mentions,
    mention_bounds: Offsets,
) -> tuple[CandidateScores, Ranges]:
    """Score a batch, passed as its fields since Numba is slow to unbox a named tuple."""
    indexes, ranker = tables.indexes, tables.ranker
    batch = Batch(text, text_bounds, tokens, token_bounds, mentions, mention_bounds)
    items = np.empty(len(batch.mentions) * MAX_TOP_CANDIDATES, SCORED_CANDIDATE)
    ranges = np.zeros((len(batch.mentions), 2), np.int64)
    top_rows, top_probabilities = (
        np.empty(MAX_TOP_CANDIDATES, np.int32),
        np.empty(MAX_TOP_CANDIDATES, np.float32),
    )
    chunks, item_count = split_chunks(batch), 0
    for chunk_index in range(len(chunks)):
        context = build_context(indexes, batch, get_chunk(chunks, chunk_index))
        local_rows = compute_local_features(indexes, batch, context)
        apply_local_model(ranker.local_model, context, local_rows)
        uncertain_forms, uncertain_count = np.empty(len(context.forms), np.int64), 0
        for form_index, form in enumerate(context.forms):
            top_count = select_top_candidates(form, context.candidates, top_rows, top_probabilities)
            if top_count and (
                top_probabilities[0] >= _LOCAL_CONFIDENCE_THRESHOLD
                or _is_confident_non_name(batch.mentions[form["antecedent"]], top_probabilities[0])
            ):
                item_count = _write_local_predictions(
                    context, form, top_rows[:top_count], items, item_count, ranges
                )
            elif top_count:
                uncertain_forms[uncertain_count], uncertain_count = form_index, uncertain_count + 1
        if not uncertain_count:
            continue
        global_rows = compute_global_features(
            indexes, batch, context, local_rows, uncertain_forms[:uncertain_count]
        )
        scores = score_rows(
            ranker.global_model, global_rows.features, to_int64(MENTION_FEATURE_COUNT)
        )
        _pool_mentions(batch.mentions, global_rows.ranges, scores)
        for row_range in global_rows.ranges:
            apply_softmax(scores[row_range["start"] : row_range["end"]])
            ranges[row_range["mention"], 0] = item_count + row_range["start"]
            ranges[row_range["mention"], 1] = item_count + row_range["end"]
        for row, entity in enumerate(global_rows.entities):
            item, item_count = items[item_count], item_count + 1
            item["entity"], item["score"], item["confidence"] = entity, scores[row], scores[row]
    _inherit_from_long_forms(batch.mentions, items, ranges)
    _reject_tentative_mentions(batch.mentions, items, ranges)
    return items[:item_count], ranges


@jit_no_refcount
def _is_confident_non_name(mention: MentionRecord, probability: float) -> bool:
    return bool(mention["category"] == TENTATIVE and probability < 1 - _LOCAL_CONFIDENCE_THRESHOLD)


@jit_no_refcount
def _write_local_predictions(
    context: DocumentContext,
    form: SurfaceForm,
    top_rows: Positions,
    items: CandidateScores,
    item_count: int,
    ranges: Ranges,
) -> int:
    """Append the local model's prediction for all mentions of `form`; return the item count."""
    for i, candidate_index in enumerate(top_rows):
        item, candidate = items[item_count + i], context.candidates[candidate_index]
        item["entity"] = candidate["entity"]
        item["score"] = item["confidence"] = candidate["probability"]
    mention_index = form["first_mention"]
    while mention_index >= 0:
        ranges[mention_index, 0], ranges[mention_index, 1] = item_count, item_count + len(top_rows)
        mention_index = get_next_mention(context, mention_index)
    return item_count + len(top_rows)


@jit_internal
def apply_local_model(network: Network, context: DocumentContext, features: FeatureMatrix) -> None:
    """Set each candidate's `probability`."""
    scores = score_rows(network, features, to_int64(MENTION_FEATURE_COUNT))
    for form in context.forms:
        apply_softmax(scores[form["start"] : form["end"]])
    for row, candidate in enumerate(context.candidates):
        candidate["probability"] = scores[row]


@jit_no_refcount
def _pool_mentions(mentions: Mentions, ranges: RowRanges, scores: Scores) -> None:
    """Move the scores of a form's mentions toward their mean (one sense per discourse)."""
    group_start = 0
    for group_end in range(1, len(ranges) + 1):
        antecedent = mentions[ranges[group_start]["mention"]]["antecedent"]
        if (
            group_end == len(ranges)
            or mentions[ranges[group_end]["mention"]]["antecedent"] != antecedent
        ):
            start, end = ranges[group_start]["start"], ranges[group_start]["end"]
            for row in range(start, end):
                candidate_scores = scores[row : ranges[group_end - 1]["end"] : end - start]
                mean = sum_vector(candidate_scores) / len(candidate_scores)
                for i in range(len(candidate_scores)):
                    candidate_scores[i] += _POOLING_WEIGHT * (mean - candidate_scores[i])
            group_start = group_end


@jit_internal
def _inherit_from_long_forms(mentions: Mentions, items: CandidateScores, ranges: Ranges) -> None:
    for mention_index, mention in enumerate(mentions):
        if mention["antecedent"] != mention["first_occurrence"]:
            start, end = ranges[mention["antecedent"], 0], ranges[mention["antecedent"], 1]
            if sum_vector(items[start:end]["confidence"]) >= _MIN_LONG_FORM_PROBABILITY:
                ranges[mention_index, 0], ranges[mention_index, 1] = start, end


@jit_no_refcount
def _reject_tentative_mentions(mentions: Mentions, items: CandidateScores, ranges: Ranges) -> None:
    """Empty the candidate range of each tentative mention without a probable candidate."""
    for mention_index, mention in enumerate(mentions):
        if mention["category"] == TENTATIVE:
            is_name = mention["is_reported"]
            for item in items[ranges[mention_index, 0] : ranges[mention_index, 1]]:
                is_name |= item["confidence"] >= _MIN_TENTATIVE_CONFIDENCE
            if not is_name:
                ranges[mention_index, 1] = ranges[mention_index, 0]
