"""Streams a column through query rewriting, a scoring method and the overlay."""

from collections.abc import Iterable, Iterator
from itertools import tee

import numpy as np

from namelink.entity_types import MISC, TYPES
from namelink.jit.types import EntityIds, Mask, Positions
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import NO_ENTITY
from namelink.linker.custom.overlay import apply_overlay
from namelink.linker.matching.cells import (
    Cells,
    Window,
    rebatch_windows,
    select_matchable_rows,
    to_window,
)
from namelink.linker.matching.matches import MAX_RANKED_CANDIDATES, Matches, Ranking
from namelink.linker.matching.queries import QueryBatchBuilder
from namelink.linker.matching.resolution import score_cells
from namelink.linker.pipeline import Pipeline
from namelink.linker.predictions import (
    find_best_candidates,
    round_confidence,
    select_top_candidates,
)
from namelink.parallel import map_ordered
from namelink.ragged import concatenate_ranges, find_run_starts
from namelink.ranking.method import CellQueries, ScoredCandidates


class Matcher:
    def __init__(self, kb: KnowledgeBase, pipeline: Pipeline) -> None:
        self._pipeline, self._batch_builder = pipeline, QueryBatchBuilder(kb)

    def match_batches(self, batches: Iterable[Cells], workers: int | None) -> Iterator[Matches]:
        input_batches, lookahead_batches = tee(map(to_window, batches))
        rankings = map_ordered(self._rank_window, rebatch_windows(lookahead_batches), workers)
        labels, buffered_ranking = self._pipeline.labels, Ranking.create_empty(0)
        for batch in input_batches:
            chunks, row_count = [buffered_ranking], len(buffered_ranking.entities)
            while row_count < len(batch.names):
                chunks.append(next(rankings))
                row_count += len(chunks[-1].entities)
            buffered_ranking = Ranking.concatenate(chunks) if len(chunks) > 1 else buffered_ranking
            yield Matches(
                labels,
                buffered_ranking.slice_rows(0, len(batch.names)),
                self._pipeline.min_confidence,
            )
            buffered_ranking = buffered_ranking.slice_rows(len(batch.names))

    def _rank_window(self, window: Window) -> Ranking:
        ranking = Ranking.create_empty(len(window.names))
        ranking.confidences[[name != "" for name in window.names], 0] = 0
        window, rows = select_matchable_rows(self._resolve_identifiers(window, ranking))
        if rows:
            batch, queries, resolved_cells = self._batch_builder.build_batch(window)
            method_scores = score_cells(self._pipeline.method, batch, queries, resolved_cells)
            final_scores = apply_overlay(
                self._pipeline.custom, self._pipeline.rules, batch, method_scores
            )
            starts, ends = final_scores.ranges[
                _select_cell_mentions(queries, method_scores, final_scores)
            ].T
            candidates = final_scores.items.take(concatenate_ranges(starts, ends - starts))
            type_mask = self._compute_type_mask(candidates["entity"])
            cell_rows = np.repeat(rows, ends - starts)[type_mask]
            cell_rows, ranks, candidates = select_top_candidates(
                cell_rows, candidates.compress(type_mask), MAX_RANKED_CANDIDATES
            )
            ranking.entities[cell_rows, ranks] = candidates["entity"]
            ranking.confidences[cell_rows, ranks] = round_confidence(
                candidates["confidence"].astype(np.float64)
            )
        return ranking

    def _resolve_identifiers(self, window: Window, ranking: Ranking) -> Window:
        """Write each identifier's entity to `ranking`, and return `window` without those cells."""
        names = window.names.copy()
        for row, result in self._batch_builder.identifiers.resolve_cells(
            names, window.heading
        ).items():
            if isinstance(result, str):
                names[row] = result
            else:
                names[row], ranking.entities[row, 0] = "", result
        rows = np.flatnonzero(ranking.entities[:, 0] != NO_ENTITY)
        type_mask = self._compute_type_mask(ranking.entities[rows, 0])
        ranking.confidences[rows, 0], ranking.entities[rows[~type_mask], 0] = type_mask, NO_ENTITY
        return window._replace(names=names)

    def _compute_type_mask(self, entities: EntityIds) -> Mask:
        if not (entity_filter := self._pipeline.entity_filter):
            return np.ones(len(entities), np.bool_)
        attributes, entity_ids = self._pipeline.labels.details, entities.tolist()
        types = (attributes[entity_id].type or TYPES[MISC] for entity_id in entity_ids)
        return np.array(entity_filter.compute_mask(entity_ids, map(TYPES.index, types)), np.bool_)


def _select_cell_mentions(
    queries: CellQueries, method_scores: ScoredCandidates, final_scores: ScoredCandidates
) -> Positions:
    """Return the mention of the query that determines each cell's result.

    That is the first query that a custom entity or a rule decided, or else the first with a
    candidate.
    """
    (method_entities, method_confidences), (final_entities, final_confidences) = (
        (array[queries.mention_indexes] for array in find_best_candidates(*scores))
        for scores in (method_scores, final_scores)
    )
    is_overridden = (method_entities != final_entities) | (final_confidences > method_confidences)
    order = np.lexsort((final_entities == NO_ENTITY, ~is_overridden, queries.cell_indexes))
    mentions: Positions = queries.mention_indexes[order[find_run_starts(queries.cell_indexes)]]
    return mentions
