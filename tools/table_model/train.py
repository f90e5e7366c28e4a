"""Train the table model that `match` uses, and write it into the package.

FILES are the output of wiki_tables.py, wiki_lists.py and class_columns.py for the same KB.
"""

import json
import zlib
from collections import Counter
from itertools import chain
from random import Random

import click
import numpy as np
from class_columns import find_class_nouns
from noise import add_column_noise

from namelink.candidates.wiki.indexes import VARIANTS, open_feature_indexes
from namelink.entity_types import PER
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES, NO_ENTITY
from namelink.kb.weights import write_weights
from namelink.linker.matching.cells import Cells, select_matchable_rows, to_window
from namelink.linker.matching.queries import QueryBatchBuilder
from namelink.linker.matching.resolution import select_scored_queries
from namelink.ragged import concatenate_ranges
from namelink.ranking.auto.model import RANKER
from namelink.ranking.auto.tables.column import write_column_features
from namelink.ranking.auto.tables.features import TABLE_FEATURES
from namelink.ranking.auto.tables.ranking import (
    RERANK_ITERATIONS,
    TABLE_MODEL_NAME,
    TABLE_WEIGHTS_PATH,
    rerank_cells,
)
from namelink.ranking.auto.tables.rows import build_cell_candidates
from namelink.ranking.auto.weights import serialise_network
from namelink.training.network import TrainingSet, fit_network, quantise_features
from namelink.training.ranker.documents import UNLABELLED

MAX_REPEATS = 8  # per name and title, or countries would dominate the data
NIL_SAMPLE_RATE, NIL_WEIGHT = 0.5, 4  # a sample lacks far more articles than a full wiki
ARTICLES_PER_HELD_OUT = 10
COPIES_PER_COLUMN = 2  # each with different noise


def resolve_gold_ids(kb, column, pair_counts, rng, max_repeats):
    gold_ids = []
    for row, title in zip(column["rows"], column["titles"], strict=True):
        pair = row[column["column"]], title
        pair_counts[pair] += 1
        entity_id = kb.find_wiki_entity_id(title) if title else None
        if (
            title is None
            or pair_counts[pair] > max_repeats
            or (entity_id is None and rng.random() > NIL_SAMPLE_RATE)
        ):
            entity_id = UNLABELLED
        gold_ids.append(NO_ENTITY if entity_id is None else entity_id)
    return np.array(gold_ids)


def infer_column_type(kb, gold_ids):
    entity_ids = gold_ids[gold_ids >= 0]
    if 2 * np.sum(kb.load_index(ENTITIES).attributes["type"][entity_ids] == PER) > len(entity_ids):
        return "person"
    return (
        "company"
        if 3 * np.sum(kb.load_index(VARIANTS).is_company[entity_ids]) > len(entity_ids)
        else None
    )


def sample_heading(kb, gold_ids, rng):
    """Sample a heading, usually the entities' most common class noun. Few wiki columns have one."""
    entities = kb.load_index(ENTITIES)
    noun_counts = Counter(
        noun
        for entity_id in gold_ids[gold_ids >= 0][:20]
        for noun in find_class_nouns(entities, entity_id)
    )
    top_nouns = [noun for noun, _ in noun_counts.most_common(1)]
    return rng.choice(top_nouns * 4 + ["Name", "Title", ""])


def simulate_user_table(kb, column, gold_ids, rng):
    """Return a noisy window and its gold IDs, sometimes with few rows or without context."""
    column_index, rows, titles = column["column"], column["rows"], column["titles"]
    column_type, heading = (
        infer_column_type(kb, gold_ids),
        column["header"][column_index] or sample_heading(kb, gold_ids, rng),
    )
    if rng.random() < 0.15:
        row_indexes = rng.sample(range(len(rows)), min(rng.randint(1, 3), len(rows)))
        rows, titles, gold_ids = (
            [rows[index] for index in row_indexes],
            [titles[index] for index in row_indexes],
            gold_ids[row_indexes],
        )
    context_rows = [row[:column_index] + row[column_index + 1 :] for row in rows]
    names = add_column_noise(
        [row[column_index] for row in rows], context_rows, titles, column_type, rng
    )
    context = list(zip(*context_rows, strict=True)) if rng.random() < 0.8 else []
    window, cell_indexes = select_matchable_rows(to_window(Cells(names, context, heading)))
    return window, gold_ids[cell_indexes]


def extract_examples(kb, columns, rng, max_repeats=MAX_REPEATS):
    """Yield each column's candidates with their row features, its heading and its gold IDs."""
    reader, feature_indexes, pair_counts = (
        QueryBatchBuilder(kb),
        open_feature_indexes(kb),
        Counter(),
    )
    for column in columns:
        gold_ids = resolve_gold_ids(kb, column, pair_counts, rng, max_repeats)
        window, gold_ids = simulate_user_table(kb, column, gold_ids, rng)
        if not window.names:
            continue
        batch, all_queries, resolved_cells = reader.build_batch(window)
        queries = select_scored_queries(all_queries, resolved_cells)
        gold_ids[list(resolved_cells.entity_ids)] = UNLABELLED
        is_scored = np.isin(all_queries.mention_indexes, queries.mention_indexes)
        gold_ids = gold_ids[np.unique(all_queries.cell_indexes[is_scored])]
        if (gold_ids != UNLABELLED).any():
            cells, _ = build_cell_candidates(
                feature_indexes, kb.load_index(RANKER).local_model, batch, queries
            )
            yield cells._make(array.copy() for array in cells), queries.heading_words, gold_ids


def select_training_rows(feature_indexes, cells, gold_ids):
    """Return training rows, weighted by inlinks because user tables favour popular entities."""
    inlinks = feature_indexes.profiles.entities["inlinks"][gold_ids.clip(0)]
    weights = np.where(gold_ids >= 0, np.log2(2 + inlinks), NIL_WEIGHT).astype(np.int64)
    candidate_counts = np.diff(cells.bounds)
    is_labelled = (gold_ids != UNLABELLED) & (candidate_counts > 0)
    rows = concatenate_ranges(cells.bounds[:-1][is_labelled], candidate_counts[is_labelled])
    is_correct = cells.entities[rows] == np.repeat(
        gold_ids[is_labelled], candidate_counts[is_labelled]
    )
    return (
        quantise_features(cells.features[rows]),
        is_correct,
        candidate_counts[is_labelled],
        weights[is_labelled],
    )


def train_model(feature_indexes, examples):
    """Train in rounds, each adding the column features computed with the previous model."""
    chunks, network = [], None
    for round_index in range(RERANK_ITERATIONS):
        for cells, heading, gold_ids in examples:
            probabilities = compute_probabilities(
                feature_indexes, network, cells, heading, round_index
            )
            write_column_features(feature_indexes, cells, probabilities, heading)
            chunks.append(select_training_rows(feature_indexes, cells, gold_ids))
        network = fit_network(TrainingSet(*map(np.concatenate, zip(*chunks, strict=True))))
    return network


def compute_probabilities(feature_indexes, network, cells, heading, round_count):
    probabilities = cells.probabilities
    for _ in range(round_count):
        probabilities = rerank_cells(feature_indexes, network, cells, probabilities, heading)
    return probabilities


def format_accuracy(feature_indexes, network, examples, round_count):
    """Format the accuracy over the cells whose gold entity is in the KB."""
    outcomes = []
    for cells, heading, gold_ids in examples:
        probabilities = compute_probabilities(feature_indexes, network, cells, heading, round_count)
        for cell_index in np.flatnonzero(gold_ids >= 0):
            candidate_slice = slice(*cells.bounds[cell_index : cell_index + 2])
            has_candidates = candidate_slice.start < candidate_slice.stop
            outcomes.append(
                has_candidates
                and cells.entities[candidate_slice][probabilities[candidate_slice].argmax()]
                == gold_ids[cell_index]
            )
    return f"{100 * np.mean(outcomes):.1f}% of {len(outcomes):,}"


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=click.File(encoding="utf-8"))
@click.option("--kb", required=True, type=click.Path(True))
def main(files, kb):
    kb, rng, columns = KnowledgeBase(kb), Random(0), list(map(json.loads, chain(*files)))
    rng.shuffle(columns)
    feature_indexes, training_columns, held_out_columns = open_feature_indexes(kb), [], []
    for column in columns:
        is_held_out = zlib.crc32(column["id"].encode()) % ARTICLES_PER_HELD_OUT == 0
        (held_out_columns if is_held_out else training_columns).append(column)
    training_columns = [
        column
        for _ in range(COPIES_PER_COLUMN)
        for column in extract_examples(kb, training_columns, rng)
    ]
    held_out_columns = list(extract_examples(kb, held_out_columns, rng))
    network = train_model(feature_indexes, training_columns)
    cell_count = sum((gold_ids != UNLABELLED).sum() for *_, gold_ids in training_columns)
    print(f"Fitted on {cell_count:,} cells.")
    for round_count in range(RERANK_ITERATIONS + 1):
        accuracy = format_accuracy(feature_indexes, network, held_out_columns, round_count)
        print(f"Held out, after {round_count} rounds: {accuracy}")
    write_weights(TABLE_WEIGHTS_PATH, serialise_network(TABLE_MODEL_NAME, network, TABLE_FEATURES))


if __name__ == "__main__":
    main()
