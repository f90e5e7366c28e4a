"""The global model's input: one row per top candidate of each mention, with coherence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.wiki.candidate_lists import Candidates, SurfaceForm
from namelink.candidates.wiki.indexes import ADJACENT_DIMENSIONS, TOPIC_DIMENSIONS, FeatureIndexes
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import EntityIds, Positions, Probabilities, Vector
from namelink.mentions.batch import Batch
from namelink.ranking.auto.chunks import get_nearby_block_mask
from namelink.ranking.auto.context import DocumentContext, get_next_mention, mask_mention
from namelink.ranking.auto.features.coherence import (
    CoherenceFeature,
    ProfileSum,
    add_form_profiles,
    sum_profiles,
    write_coherence_features,
)
from namelink.ranking.auto.features.columns import GLOBAL_FEATURES, get_column_range
from namelink.ranking.auto.features.group import FeatureMatrix, copy_features, write_margins
from namelink.ranking.auto.features.prediction import (
    PredictionFeature,
    write_occurrence_features,
    write_prediction_features,
)
from namelink.ranking.auto.features.types import TypeFeature, write_type_features
from namelink.ranking.auto.features.window import WindowFeature, write_window_features

MAX_TOP_CANDIDATES = 8
_MIN_TOP_CANDIDATES, _MIN_RATIO_TO_BEST = 2, 0.008

GLOBAL_FEATURE_COUNT = len(GLOBAL_FEATURES)
_PREDICTION_OFFSET = get_column_range(PredictionFeature).start
_COHERENCE_OFFSET = get_column_range(CoherenceFeature).start
_WINDOW_OFFSET, _TYPE_OFFSET = (
    get_column_range(WindowFeature).start,
    get_column_range(TypeFeature).start,
)
_MARGIN_OFFSET = get_column_range(TypeFeature).stop

# A mention, and the rows `start:end` of its candidates.
ROW_RANGE = np.dtype([("mention", np.int64), ("start", np.int64), ("end", np.int64)])
RowRanges = NDArray[np.void]


class CandidateRows(NamedTuple):
    features: FeatureMatrix
    entities: EntityIds
    ranges: RowRanges  # the ranges of one surface form are contiguous


@jit_internal
def compute_global_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    local_rows: FeatureMatrix,
    form_indexes: Positions,
) -> CandidateRows:
    """Return the feature rows for the mentions of the surface forms in `form_indexes`.

    The local model must have scored all forms. A short form gets no rows, since it inherits the
    prediction of its long form.
    """
    top_rows = np.empty((len(form_indexes), MAX_TOP_CANDIDATES), np.int32)
    top_counts = np.empty(len(form_indexes), np.int64)
    top_probabilities = np.empty(MAX_TOP_CANDIDATES, np.float32)
    capacity = 0
    for i, form_index in enumerate(form_indexes):
        top_counts[i] = select_top_candidates(
            context.forms[form_index], context.candidates, top_rows[i], top_probabilities
        )
        capacity += top_counts[i] * context.forms[form_index]["mention_count"]
    output = CandidateRows(
        np.empty((capacity, GLOBAL_FEATURE_COUNT), np.float32),
        np.empty(capacity, np.int32),
        np.empty(len(context.next_mentions), ROW_RANGE),
    )
    other_entities = sum_profiles(indexes, context, -1)
    scratch = np.empty(TOPIC_DIMENSIONS + ADJACENT_DIMENSIONS, np.float32)
    range_count = 0
    for i, form_index in enumerate(form_indexes):
        form, rows = context.forms[form_index], top_rows[i, : top_counts[i]]
        range_count = _write_form_rows(
            indexes,
            batch,
            context,
            other_entities,
            form,
            rows,
            local_rows,
            scratch,
            output,
            range_count,
        )
    end = output.ranges[range_count - 1]["end"] if range_count else 0
    return CandidateRows(output.features[:end], output.entities[:end], output.ranges[:range_count])


@jit_no_refcount
def select_top_candidates(
    form: SurfaceForm, candidates: Candidates, top_rows: Positions, top_probabilities: Probabilities
) -> int:
    """Write the rows of the most probable candidates, descending, and return their count."""
    top_count = 0
    for row in range(form["start"], form["end"]):
        top_count = insert_top_k(
            top_rows, top_probabilities, top_count, row, candidates[row]["probability"]
        )
    while (
        top_count > _MIN_TOP_CANDIDATES
        and top_probabilities[top_count - 1] < _MIN_RATIO_TO_BEST * top_probabilities[0]
    ):
        top_count -= 1
    return top_count


@jit_no_refcount
def _write_form_rows(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    other_entities: ProfileSum,
    form: SurfaceForm,
    top_rows: Positions,
    local_rows: FeatureMatrix,
    scratch: Vector,
    output: CandidateRows,
    range_count: int,
) -> int:
    """Append the rows of the mentions of `form` to `output`, and return the new range count."""
    tokens, antecedent = batch.tokens, batch.mentions[form["antecedent"]]
    add_form_profiles(indexes, context, form, -1.0, other_entities)
    mask_mention(context, tokens, antecedent, True)
    mention_index = form["first_mention"]
    while mention_index >= 0 and len(top_rows):
        mention = batch.mentions[mention_index]
        if (
            mention["is_reported"] and mention["first_occurrence"] == form["antecedent"]
        ) or mention_index == form["antecedent"]:
            start = output.ranges[range_count - 1]["end"] if range_count else 0
            row_range, end = output.ranges[range_count], start + len(top_rows)
            row_range["mention"] = mention_index
            row_range["start"] = start
            row_range["end"] = end
            range_count = range_count + 1
            rows, entities = output.features[start:end], output.entities[start:end]
            type_weights = other_entities.fine_types
            write_occurrence_features(
                indexes, tokens, context, type_weights, mention, rows[0, _PREDICTION_OFFSET:]
            )
            _copy_local_features(context, top_rows, local_rows, entities, rows)
            nearby_blocks = get_nearby_block_mask(context.chunk, mention["start_token"])
            write_coherence_features(
                indexes.profiles, other_entities, nearby_blocks, entities, rows, _COHERENCE_OFFSET
            )
            write_window_features(
                indexes, tokens, context, mention, entities, scratch, rows, _WINDOW_OFFSET
            )
            write_type_features(
                indexes, batch, context, type_weights, mention_index, entities, rows, _TYPE_OFFSET
            )
            write_margins(rows, _COHERENCE_OFFSET, _MARGIN_OFFSET)
        mention_index = get_next_mention(context, mention_index)
    mask_mention(context, tokens, antecedent, False)
    add_form_profiles(indexes, context, form, 1.0, other_entities)
    return range_count


@jit_no_refcount
def _copy_local_features(
    context: DocumentContext,
    top_rows: Positions,
    local_rows: FeatureMatrix,
    entities: EntityIds,
    rows: FeatureMatrix,
) -> None:
    """Copy the local model's input and output, and the first row's occurrence features."""
    for i, candidate_index in enumerate(top_rows):
        candidate = context.candidates[candidate_index]
        entities[i] = candidate["entity"]
        copy_features(rows[i], local_rows[candidate_index])
        copy_features(rows[i, _PREDICTION_OFFSET:], rows[0, _PREDICTION_OFFSET:_COHERENCE_OFFSET])
        write_prediction_features(candidate["probability"], rows[i, _PREDICTION_OFFSET:])
