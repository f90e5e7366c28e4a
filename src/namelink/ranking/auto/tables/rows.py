"""Merges the candidates of each cell's queries, and computes their row context features."""

from typing import NamedTuple

import numpy as np

from namelink.candidates.cells.rewriting import Edit
from namelink.candidates.wiki.candidate_lists import MAX_FORM_CANDIDATES, UNCHANGED, SurfaceForm
from namelink.candidates.wiki.indexes import TOPIC_DIMENSIONS, FeatureIndexes
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.types import EntityIds, HashKeys, Mask, Offsets, Probabilities
from namelink.kb.layout import NO_ENTITY
from namelink.mentions.batch import Batch
from namelink.ranking.auto.cascade import apply_local_model
from namelink.ranking.auto.chunks import get_chunk, get_nearby_block_mask, split_chunks
from namelink.ranking.auto.context import DocumentContext, build_context, get_next_mention
from namelink.ranking.auto.features.coherence import (
    CoherenceFeature,
    sum_profiles,
    write_coherence_features,
)
from namelink.ranking.auto.features.columns import LOCAL_FEATURES
from namelink.ranking.auto.features.group import FeatureMatrix, log1p, write_margins
from namelink.ranking.auto.features.local_rows import compute_local_features
from namelink.ranking.auto.network import Network
from namelink.ranking.auto.tables.features import (
    REUSED_LOCAL_FEATURES,
    TABLE_FEATURES,
    QueryFeature,
    UnmatchedWordFeature,
    get_group_offset,
)
from namelink.ranking.auto.tables.unmatched_words import write_unmatched_word_features
from namelink.ranking.method import SCORED_CANDIDATE, CandidateScores, CellQueries

_FEATURE_COUNT = len(TABLE_FEATURES)
_LOCAL_COLUMNS = np.array([LOCAL_FEATURES.index(name) for name in REUSED_LOCAL_FEATURES])
_QUERY_OFFSET, _COHERENCE_OFFSET = (
    get_group_offset(QueryFeature),
    get_group_offset(CoherenceFeature),
)
_UNMATCHED_OFFSET = get_group_offset(UnmatchedWordFeature)
_LEGAL_FORM_DROPPED, _DESCRIPTOR_DROPPED = (
    Edit.LEGAL_FORM_DROPPED.value,
    Edit.DESCRIPTOR_DROPPED.value,
)
_LAST_WORDS_DROPPED = Edit.LAST_WORDS_DROPPED.value
_NON_SUFFIX_EDITS = (~(Edit.LEGAL_FORM_DROPPED | Edit.DESCRIPTOR_DROPPED | Edit.ARTICLE)).value
_EDIT_OFFSET = _COHERENCE_OFFSET - len(Edit)
_MARGIN_OFFSET = _COHERENCE_OFFSET + len(CoherenceFeature)
_MIN_PROBABILITY = 1e-5  # keeps logarithms finite


class CellCandidates(NamedTuple):
    """Cell `i` has the rows from `bounds[i]` to `bounds[i + 1]`."""

    features: FeatureMatrix
    entities: EntityIds
    probabilities: Probabilities  # from the local model
    bounds: Offsets
    keys: HashKeys  # the name key of each cell


@kernel
def build_cell_candidates(
    indexes: FeatureIndexes, local_model: Network, batch: Batch, queries: CellQueries
) -> tuple[CellCandidates, CandidateScores]:
    """Return the cells' candidates, and each mention's local prediction or NO_ENTITY."""
    capacity, cell_count = (
        len(queries.cell_indexes) * MAX_FORM_CANDIDATES,
        queries.cell_indexes[-1] + 1,
    )
    cells = CellCandidates(
        np.empty((capacity, _FEATURE_COUNT), np.float32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.float32),
        np.zeros(cell_count + 1, np.int64),
        np.zeros(cell_count, np.int64),
    )
    local_predictions = np.zeros(len(batch.mentions), SCORED_CANDIDATE)
    has_alias = np.zeros(capacity, np.bool_)
    chunks, query_index, cell_length = split_chunks(batch), 0, 1
    for chunk_index in range(len(chunks)):
        context = build_context(indexes, batch, get_chunk(chunks, chunk_index))
        local_rows = compute_local_features(indexes, batch, context)
        apply_local_model(local_model, context, local_rows)
        for form in context.forms:
            _write_local_prediction(context, form, local_predictions)
            if (
                query_index < len(queries.cell_indexes)
                and form["antecedent"] == queries.mention_indexes[query_index]
            ):
                cell_index = queries.cell_indexes[query_index]
                if query_index == 0 or queries.cell_indexes[query_index - 1] != cell_index:
                    cells.bounds[cell_index + 1] = cells.bounds[cell_index]
                    cells.keys[cell_index] = form["key"]
                    cell_length = _get_form_length(batch, form)
                edit_flags = queries.edit_flags[query_index]
                length_ratio = min(_get_form_length(batch, form) / cell_length, 1.0)
                _add_query(
                    indexes,
                    context,
                    form,
                    local_rows,
                    edit_flags,
                    length_ratio,
                    cell_index,
                    cells,
                    has_alias,
                )
                query_index += 1
    _write_query_features(queries, cells)
    _write_unmatched_words(indexes, batch, queries, has_alias, cells)
    end = cells.bounds[-1]
    features, entities, probabilities, bounds, keys = cells
    return CellCandidates(
        features[:end], entities[:end], probabilities[:end], bounds, keys
    ), local_predictions


@jit_no_refcount
def _get_form_length(batch: Batch, form: SurfaceForm) -> int:
    return int(
        batch.mentions[form["antecedent"]]["end"] - batch.mentions[form["antecedent"]]["start"]
    )


@jit_no_refcount
def _write_local_prediction(
    context: DocumentContext, form: SurfaceForm, local_predictions: CandidateScores
) -> None:
    entity, probability = NO_ENTITY, np.float32(0)
    for candidate in context.candidates[form["start"] : form["end"]]:
        if candidate["probability"] > probability:
            entity, probability = candidate["entity"], candidate["probability"]
    mention_index = form["first_mention"]
    while mention_index >= 0:
        item = local_predictions[mention_index]
        item["entity"], item["score"], item["confidence"] = entity, probability, probability
        mention_index = get_next_mention(context, mention_index)


@jit_internal
def _add_query(
    indexes: FeatureIndexes,
    context: DocumentContext,
    form: SurfaceForm,
    local_rows: FeatureMatrix,
    edit_flags: int,
    length_ratio: float,
    cell_index: int,
    cells: CellCandidates,
    has_alias: Mask,
) -> None:
    """Add the candidates of `form`. Set `has_alias` for those whose alias is the whole name."""
    if form["start"] == form["end"]:
        return
    other_entities = sum_profiles(indexes, context, form["antecedent"])
    nearby_blocks = get_nearby_block_mask(context.chunk, context.chunk.start_token)
    for candidate_index in range(form["start"], form["end"]):
        probability = context.candidates[candidate_index]["probability"]
        row = _find_or_add_row(cells, cell_index, context.candidates[candidate_index]["entity"])
        features = cells.features[row]
        features[_QUERY_OFFSET + QueryFeature.OTHER_QUERIES.value] += min(
            probability, cells.probabilities[row]
        )
        candidate = context.candidates[candidate_index]
        is_alias = candidate["sources"] != 0 and candidate["rewrite_kind"] == UNCHANGED
        if is_alias and not edit_flags & _LAST_WORDS_DROPPED:
            has_alias[row] = True
            if not edit_flags & _NON_SUFFIX_EDITS:
                if edit_flags & _DESCRIPTOR_DROPPED:
                    features[_QUERY_OFFSET + QueryFeature.ALIAS_WITH_DESCRIPTOR.value] = 1
                elif edit_flags & _LEGAL_FORM_DROPPED:
                    features[_QUERY_OFFSET + QueryFeature.ALIAS_WITH_LEGAL_FORM.value] = 1
        if probability >= cells.probabilities[row]:
            cells.probabilities[row] = probability
            features[_QUERY_OFFSET + QueryFeature.LENGTH_SHARE.value] = length_ratio
            for column, local_column in enumerate(_LOCAL_COLUMNS):
                features[column] = local_rows[candidate_index, local_column]
            for bit in range(_COHERENCE_OFFSET - _EDIT_OFFSET):
                features[_EDIT_OFFSET + bit] = edit_flags >> bit & 1
            entities, rows = cells.entities[row : row + 1], cells.features[row : row + 1]
            write_coherence_features(
                indexes.profiles, other_entities, nearby_blocks, entities, rows, _COHERENCE_OFFSET
            )


@jit_no_refcount
def _find_or_add_row(cells: CellCandidates, cell_index: int, entity: int) -> int:
    """Return the row of `entity`, appending one if absent. The cell must be the last so far."""
    end = int(cells.bounds[cell_index + 1])
    for row in range(cells.bounds[cell_index], end):
        if cells.entities[row] == entity:
            return row
    cells.entities[end], cells.probabilities[end], cells.bounds[cell_index + 1] = entity, 0, end + 1
    cells.features[end].fill(0)
    return end


@jit_internal
def _write_unmatched_words(
    indexes: FeatureIndexes,
    batch: Batch,
    queries: CellQueries,
    has_alias: Mask,
    cells: CellCandidates,
) -> None:
    topic = np.empty(TOPIC_DIMENSIONS, np.float32)
    for query_index, cell_index in enumerate(queries.cell_indexes):
        if query_index == 0 or queries.cell_indexes[query_index - 1] != cell_index:
            mention = batch.mentions[queries.mention_indexes[query_index]]
            tokens = batch.tokens[mention["start_token"] : mention["end_token"]]
            for row in range(cells.bounds[cell_index], cells.bounds[cell_index + 1]):
                if not has_alias[row]:
                    features = cells.features[row, _UNMATCHED_OFFSET:]
                    write_unmatched_word_features(
                        indexes, tokens, cells.entities[row], topic, features
                    )


@jit_internal
def _write_query_features(queries: CellQueries, cells: CellCandidates) -> None:
    for cell_index, query_count in enumerate(np.bincount(queries.cell_indexes)):
        start, end = cells.bounds[cell_index], cells.bounds[cell_index + 1]
        write_margins(cells.features[start:end], _COHERENCE_OFFSET, _MARGIN_OFFSET)
        max_probability = _MIN_PROBABILITY
        for probability in cells.probabilities[start:end]:
            max_probability = max(max_probability, probability)
        for candidate_index in range(start, end):
            row = cells.features[candidate_index, _QUERY_OFFSET:]
            probability = max(cells.probabilities[candidate_index], _MIN_PROBABILITY)
            row[QueryFeature.PROBABILITY.value] = probability
            row[QueryFeature.LOG_ODDS.value] = np.log(probability / (1.001 - probability))
            row[QueryFeature.LOG_SHARE_OF_BEST.value] = np.log(probability / max_probability)
            row[QueryFeature.LOG_QUERIES.value] = log1p(float(query_count))
            for other_index in range(start, end):
                other_length_ratio = cells.features[
                    other_index, _QUERY_OFFSET + QueryFeature.LENGTH_SHARE.value
                ]
                longer_probability = cells.probabilities[other_index] * (
                    other_length_ratio > row[QueryFeature.LENGTH_SHARE.value]
                )
                row[QueryFeature.LONGER_QUERY.value] = max(
                    row[QueryFeature.LONGER_QUERY.value], longer_probability
                )
