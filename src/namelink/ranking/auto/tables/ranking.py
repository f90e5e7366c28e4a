"""Ranks a column's candidates by iterative classification, with a bundled model."""

from functools import cache
from pathlib import Path

import numpy as np

from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.jit import kernel
from namelink.jit.types import Ids, Offsets, Probabilities, Scores
from namelink.kb.layout import NO_ENTITY
from namelink.kb.weights import read_weights
from namelink.mentions.batch import Batch
from namelink.ranking.auto.features.local_rows import MENTION_FEATURE_COUNT
from namelink.ranking.auto.network import Network, apply_softmax, score_rows
from namelink.ranking.auto.tables.column import write_column_features
from namelink.ranking.auto.tables.features import TABLE_FEATURES
from namelink.ranking.auto.tables.rows import CellCandidates, build_cell_candidates
from namelink.ranking.auto.weights import deserialise_network
from namelink.ranking.method import SCORED_CANDIDATE, CellQueries, ScoredCandidates

TABLE_WEIGHTS_PATH, TABLE_MODEL_NAME = Path(__file__).with_name("weights.parquet"), "table_model"
RERANK_ITERATIONS = 2  # each iteration uses the probabilities of the previous one


@cache
def load_table_model() -> Network:
    named_weights = {name: array.copy() for name, array in read_weights(TABLE_WEIGHTS_PATH).items()}
    return deserialise_network(TABLE_MODEL_NAME, named_weights, TABLE_FEATURES)


def rank_column(
    indexes: FeatureIndexes, local_model: Network, batch: Batch, queries: CellQueries
) -> ScoredCandidates:
    """Score a column. The queries of one cell share its candidates.

    Every other mention gets only the local model's best candidate.
    """
    cells, local_predictions = build_cell_candidates(indexes, local_model, batch, queries)
    probabilities = cells.probabilities
    for _ in range(RERANK_ITERATIONS):
        probabilities = rerank_cells(
            indexes, load_table_model(), cells, probabilities, queries.heading_words
        )
    items = np.zeros(len(local_predictions) + len(probabilities), SCORED_CANDIDATE)
    items[: len(local_predictions)], cell_items = local_predictions, items[len(local_predictions) :]
    cell_items["entity"], cell_items["score"] = cells.entities, probabilities
    cell_items["confidence"] = probabilities
    starts = np.arange(len(local_predictions))
    ranges = np.column_stack((starts, starts + (local_predictions["entity"] != NO_ENTITY)))
    ranges[queries.mention_indexes] = (
        len(local_predictions) + cells.bounds[queries.cell_indexes[:, None] + (0, 1)]
    )
    return ScoredCandidates(items, ranges)


def rerank_cells(
    indexes: FeatureIndexes,
    network: Network,
    cells: CellCandidates,
    probabilities: Probabilities,
    heading_word_ids: Ids,
) -> Probabilities:
    write_column_features(indexes, cells, probabilities, heading_word_ids)
    scores = score_rows(network, cells.features, MENTION_FEATURE_COUNT)
    _softmax_by_cell(scores, cells.bounds)
    return scores


@kernel
def _softmax_by_cell(scores: Scores, bounds: Offsets) -> None:
    for cell_index in range(len(bounds) - 1):
        apply_softmax(scores[bounds[cell_index] : bounds[cell_index + 1]])
