"""Aggregates a document's predictions by coreference group."""

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import TYPES
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Ranges
from namelink.kb.layout import NO_ENTITY
from namelink.linker.predictions import Prediction, PredictionRows
from namelink.linker.results.salience import CreditCueArrays, Dateline, compute_saliences

GROUP = np.dtype(
    [
        ("salience", np.float64),
        ("entity", np.int32),
        ("start", np.int32),  # span of the group's canonical name
        ("end", np.int32),
        ("type", np.int32),  # the majority type of its mentions
        ("span_start", np.int32),  # its mentions are `spans[span_start:span_end]`
        ("span_end", np.int32),
    ]
)
Groups = NDArray[np.void]
_TYPE_COUNT = len(TYPES)


@kernel
def summarise_groups(
    text: CodePoints, predictions: PredictionRows, dateline: Dateline, cues: CreditCueArrays
) -> tuple[Groups, Ranges]:
    """Return one record per group, and the spans of the mentions sorted by group."""
    salience_scores = compute_saliences(text, predictions, dateline, cues)
    groups = np.zeros(len(salience_scores), GROUP)
    mention_counts = np.zeros(len(salience_scores), np.int32)
    canonical_rows = np.zeros(len(groups), np.int32)
    type_counts = np.zeros((len(groups), _TYPE_COUNT), np.int32)
    for row, prediction in enumerate(predictions):
        group_index = prediction["group"]
        group, is_first_mention = groups[group_index], mention_counts[group_index] == 0
        if is_first_mention or group["entity"] == NO_ENTITY:
            group["entity"] = prediction["entity"]
        if is_first_mention or _rank_name(text, prediction) > _rank_name(
            text, predictions[canonical_rows[group_index]]
        ):
            group["start"] = prediction["start"]
            group["end"] = prediction["end"]
            canonical_rows[group_index] = row
        type_counts[group_index, prediction["type"]] += 1
        if type_counts[group_index, prediction["type"]] > type_counts[group_index, group["type"]]:
            group["type"] = prediction["type"]
        mention_counts[group_index] += 1
    spans, offset = np.zeros((len(predictions), 2), np.int32), 0
    for group_index, group in enumerate(groups):
        group["salience"] = salience_scores[group_index]
        group["span_start"] = offset
        group["span_end"] = offset
        offset += mention_counts[group_index]
    for prediction in predictions:
        group = groups[prediction["group"]]
        span_index, start, end = group["span_end"], prediction["start"], prediction["end"]
        # A duplicate input span counts as one mention.
        if (
            span_index == group["span_start"]
            or spans[span_index - 1, 0] != start
            or spans[span_index - 1, 1] != end
        ):
            spans[span_index, 0] = start
            spans[span_index, 1] = end
            group["span_end"] = span_index + 1
    return groups, spans


@jit_no_refcount
def _rank_name(text: CodePoints, prediction: Prediction) -> tuple[bool, int, bool]:
    """Return the sort key by which a group's canonical name is chosen.

    The longest name ranks highest, but "China" ranks above the demonym "Chinese", and "Paris" above
    a dateline's "PARIS".
    """
    last_offset = prediction["end"] - 1
    ends_in_upper_case = 0 <= last_offset < len(text) and ord("A") <= text[last_offset] <= ord("Z")
    return (
        not prediction["is_demonym"],
        prediction["end"] - prediction["start"],
        not ends_in_upper_case,
    )
