"""Selects each mention's prediction from its scored candidates, as structured arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import MISC
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import HASH_BASE, create_hash_table, extend_hash, intern_key
from namelink.jit.types import (
    EntityIds,
    Ids,
    Mask,
    Offsets,
    Positions,
    Probabilities,
    Ranges,
    Record,
)
from namelink.kb.custom import NO_TYPE
from namelink.kb.layout import NO_ENTITY, Entities
from namelink.mentions.batch import TENTATIVE, Mentions
from namelink.mentions.recogniser import choose_type
from namelink.ranking.method import CandidateScores
from namelink.text.keys import compute_name_key
from namelink.text.tokens import Tokens

_CONFIDENCE_SCALE = 10_000  # confidences are rounded to four decimal places

PREDICTION = np.dtype(
    [
        ("document", np.int32),  # index in the batch
        ("start", np.int32),  # offset in that document
        ("end", np.int32),
        ("type", np.int32),
        ("entity", np.int32),  # NO_ENTITY for NIL, or below `min_confidence`
        ("group", np.int32),
        ("is_demonym", np.bool_),  # as "Chinese" is for China
        ("confidence", np.float64),
    ],
    align=True,
)
Prediction = Record
PredictionRows = NDArray[np.void]


class Predictions(NamedTuple):
    """A batch's predictions. Document `i` has `rows[bounds[i] : bounds[i + 1]]`, by offset."""

    rows: PredictionRows
    bounds: Offsets
    foreign_documents: Positions  # documents with a sentence that is not in the KB's language


@jit_no_refcount
def round_confidence(confidence: Any) -> Any:
    """Round a float64, or an array of them, to four decimal places."""
    return np.floor(confidence * _CONFIDENCE_SCALE + 0.5) / _CONFIDENCE_SCALE


def select_top_candidates(
    group_indexes: Positions, candidates: CandidateScores, max_count: int
) -> tuple[Positions, Positions, CandidateScores]:
    """Return the group, rank and record of the top `max_count` candidates of each group.

    `group_indexes` holds the group of each of `candidates`, and must be ascending.
    """
    candidates = candidates.take(np.lexsort((-candidates["score"], group_indexes)))
    ranks = np.arange(len(group_indexes)) - np.searchsorted(group_indexes, group_indexes)
    is_top = ranks < max_count
    return group_indexes[is_top], ranks[is_top], candidates.compress(is_top)


@kernel
def find_best_candidates(
    candidates: CandidateScores, ranges: Ranges
) -> tuple[EntityIds, Probabilities]:
    """Return each mention's top-scoring entity, or NO_ENTITY, and its confidence."""
    best_entities = np.full(len(ranges), NO_ENTITY, np.int32)
    confidences = np.zeros(len(ranges))
    for row in range(len(ranges)):
        best_index = ranges[row, 0]
        for index in range(best_index, ranges[row, 1]):
            if candidates[index]["score"] > candidates[best_index]["score"]:
                best_index = index
        if best_index < ranges[row, 1]:
            best_entities[row] = candidates[best_index]["entity"]
            confidences[row] = round_confidence(np.float64(candidates[best_index]["confidence"]))
    return best_entities, confidences


@kernel
def select_mentions(mentions: Mentions, ranges: Ranges) -> Mask:
    """Return which mentions get a prediction. A tentative one needs a candidate in `ranges`."""
    selection_mask = np.empty(len(mentions), np.bool_)
    for row, mention in enumerate(mentions):
        is_confirmed = mention["category"] == TENTATIVE and ranges[row, 0] < ranges[row, 1]
        selection_mask[row] = mention["is_reported"] or is_confirmed
    return selection_mask


@kernel
def make_predictions(
    entities: Entities,
    custom_types: Ids,
    text_bounds: Offsets,
    tokens: Tokens,
    mentions: Mentions,
    mention_bounds: Offsets,
    selection_mask: Mask,
    candidates: CandidateScores,
    ranges: Ranges,
    min_confidence: float,
) -> tuple[PredictionRows, Offsets]:
    """Return the `rows` and `bounds` of `Predictions` for the mentions in `selection_mask`."""
    best_entities, confidences = find_best_candidates(candidates, ranges)
    referents = _resolve_referents(mentions, best_entities, confidences, min_confidence)
    rows = np.empty(len(best_entities), PREDICTION)
    bounds = np.zeros(len(mention_bounds), np.int64)
    group_table = create_hash_table(len(best_entities))
    prediction_count = 0
    for document_index in range(len(bounds) - 1):
        text_offset, group_count = text_bounds[document_index], 0
        for row in range(mention_bounds[document_index], mention_bounds[document_index + 1]):
            mention, entity_id, confidence = mentions[row], best_entities[row], confidences[row]
            if not selection_mask[row]:
                continue
            prediction, is_linked = rows[prediction_count], confidence >= min_confidence
            prediction["document"] = document_index
            prediction["start"] = mention["start"] - text_offset
            prediction["end"] = mention["end"] - text_offset
            prediction["entity"] = entity_id if is_linked else NO_ENTITY
            prediction["confidence"] = confidence
            custom_index = entity_id - len(entities.attributes)
            entity_type = (
                int(entities.attributes[entity_id]["type"]) if custom_index < 0 <= entity_id else -1
            )
            prediction["type"] = choose_type(mention, entity_type, confidence)
            if is_linked and custom_index >= 0 and custom_types[custom_index] != NO_TYPE:
                prediction["type"] = custom_types[custom_index]
            prediction["is_demonym"] = 0 <= entity_type != MISC and mention["types"][MISC] > 0.5
            group_key = _compute_group_key(tokens, mentions, row, referents[row])
            prediction["group"] = intern_key(
                group_table, extend_hash(group_key, HASH_BASE, document_index), group_count
            )
            group_count += prediction["group"] == group_count
            prediction_count += 1
        bounds[document_index + 1] = prediction_count
    return rows[:prediction_count], bounds


@jit_internal
def _resolve_referents(
    mentions: Mentions, best_entities: EntityIds, confidences: Probabilities, min_confidence: float
) -> EntityIds:
    """Return each mention's entity, or else that of its first occurrence or its antecedent."""
    referents = np.full(len(mentions), NO_ENTITY, np.int32)
    entity_by_form = np.full(len(mentions), NO_ENTITY, np.int32)
    for row, mention in enumerate(mentions):
        if confidences[row] >= min_confidence:
            referents[row] = best_entities[row]
            # A short form resolves its long form only if both have the same best entity.
            for form_row in (mention["first_occurrence"], mention["antecedent"]):
                is_consistent = (
                    form_row == mention["first_occurrence"]
                    or best_entities[form_row] == best_entities[row]
                )
                if is_consistent and entity_by_form[form_row] == NO_ENTITY:
                    entity_by_form[form_row] = best_entities[row]
    for row, mention in enumerate(mentions):
        for form_row in (mention["first_occurrence"], mention["antecedent"]):
            if referents[row] == NO_ENTITY:
                referents[row] = entity_by_form[form_row]
    return referents


@jit_internal
def _compute_group_key(tokens: Tokens, mentions: Mentions, row: int, referent: int) -> int:
    """Return the coreference group's key: a hash of `referent`, or else of the antecedent."""
    if referent != NO_ENTITY:
        return extend_hash(referent, HASH_BASE, 0)
    antecedent_row = mentions[row]["antecedent"]
    start_token, end_token = (
        mentions[antecedent_row]["start_token"],
        mentions[antecedent_row]["end_token"],
    )
    antecedent_key = compute_name_key(tokens, start_token, end_token)
    return (
        extend_hash(antecedent_key, HASH_BASE, 1)
        if antecedent_key
        else extend_hash(antecedent_row, HASH_BASE, 2)
    )
