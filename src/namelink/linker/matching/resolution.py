"""Scores a column in which look-ups have resolved some cells, in place of the ranking method."""

from typing import NamedTuple

import numpy as np

from namelink.kb.layout import ENTITIES, NO_ENTITY, resolve_fine_types
from namelink.linker.predictions import find_best_candidates
from namelink.mentions.batch import Batch
from namelink.ragged import find_run_starts
from namelink.ranking.method import SCORED_CANDIDATE, CellQueries, Method, ScoredCandidates

COUNTRY_CONFIDENCE = 0.99


class ResolvedCells(NamedTuple):
    """The results of the look-ups, by cell index."""

    entity_ids: dict[int, int]  # a country, or NO_ENTITY for a placeholder
    ambiguous_indexes: list[int]  # cells that are either a placeholder or a name


def select_scored_queries(queries: CellQueries, resolved_cells: ResolvedCells) -> CellQueries:
    """Drop the first query of each resolved cell, and renumber the cells that still have one.

    That removes a placeholder from the column's context, and leaves a country only its title.
    """
    if not resolved_cells.entity_ids:
        return queries
    is_scored = np.ones(len(queries.cell_indexes), np.bool_)
    is_scored[queries.cell_indexes.searchsorted(list(resolved_cells.entity_ids))] = False
    return CellQueries(
        queries.mention_indexes[is_scored],
        np.unique(queries.cell_indexes[is_scored], return_inverse=True)[1],
        queries.edit_flags[is_scored],
        queries.heading_words,
    )


def score_cells(
    method: Method, batch: Batch, queries: CellQueries, resolved_cells: ResolvedCells
) -> ScoredCandidates:
    """Return the scores of `method`, with those of each resolved cell's queries replaced."""
    scored_queries = select_scored_queries(queries, resolved_cells)
    if len(scored_queries.cell_indexes):
        scores = method.score_column(batch, scored_queries)
    else:
        empty_ranges = np.zeros((len(batch.mentions), 2), np.int64)
        scores = ScoredCandidates(np.zeros(0, SCORED_CANDIDATE), empty_ranges)
    entity_ids = resolved_cells.entity_ids | dict.fromkeys(
        _find_type_outliers(method, queries, scores, resolved_cells), NO_ENTITY
    )
    if not entity_ids:
        return scores
    cell_indexes = np.array(sorted(entity_ids))
    new_items = np.zeros(len(cell_indexes), SCORED_CANDIDATE)
    new_items["entity"] = [entity_ids[index] for index in cell_indexes.tolist()]
    new_items["score"] = new_items["confidence"] = COUNTRY_CONFIDENCE
    is_resolved = np.isin(queries.cell_indexes, cell_indexes)
    rows = cell_indexes.searchsorted(queries.cell_indexes[is_resolved])
    starts, ranges = len(scores.items) + rows, scores.ranges.copy()
    ranges[queries.mention_indexes[is_resolved]] = np.column_stack(
        (starts, starts + (new_items["entity"][rows] != NO_ENTITY))
    )
    return ScoredCandidates(np.concatenate((scores.items, new_items)), ranges)


def _find_type_outliers(
    method: Method, queries: CellQueries, scores: ScoredCandidates, resolved_cells: ResolvedCells
) -> list[int]:
    """Return the ambiguous cells whose best entity lacks the other cells' commonest fine type."""
    if not (ambiguous_indexes := resolved_cells.ambiguous_indexes):
        return []
    mention_indexes = queries.mention_indexes[find_run_starts(queries.cell_indexes)]
    entity_ids = find_best_candidates(*scores)[0][mention_indexes]
    fine_types = resolve_fine_types(method.kb.load_index(ENTITIES).attributes[entity_ids])
    is_voter = entity_ids != NO_ENTITY
    is_voter[[*ambiguous_indexes, *resolved_cells.entity_ids]] = False
    column_type = np.bincount(fine_types[is_voter]).argmax() if is_voter.any() else None
    return [index for index in ambiguous_indexes if fine_types[index] != column_type]
