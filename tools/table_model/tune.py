"""Fine-tune the table model on FILES, the output of spreadsheet_columns.py and class_columns.py.

To prevent forgetting, it also trains on the --replay columns, with labels sampled from the initial
model (self-distillation). Their own labels are unused, so the KB may contain their articles.
"""

import json
from dataclasses import astuple
from itertools import chain
from random import Random

import click
import numpy as np
from train import NIL_WEIGHT, compute_probabilities, extract_examples, select_training_rows

from namelink.candidates.wiki.indexes import open_feature_indexes
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.weights import read_weights, write_weights
from namelink.ragged import concatenate_ranges
from namelink.ranking.auto.features.local_rows import MENTION_FEATURE_COUNT
from namelink.ranking.auto.network import Network, score_rows
from namelink.ranking.auto.tables.column import write_column_features
from namelink.ranking.auto.tables.features import TABLE_FEATURES
from namelink.ranking.auto.tables.ranking import (
    RERANK_ITERATIONS,
    TABLE_MODEL_NAME,
    TABLE_WEIGHTS_PATH,
)
from namelink.ranking.auto.weights import deserialise_network, serialise_network
from namelink.training.network import TrainingSet, fit_network, quantise_features

MAX_REPEATS = 60  # per name and title; famous names recur by design
RUN_COUNT = 6  # averaging their weights reduces the noise of the sampled labels
REPLAY_WEIGHT = 6  # about the mean weight of the other examples
# Cost-sensitive weights for a cell from which a candidate drops an unrelated last word.
TRUNCATED_NIL_WEIGHT, TRUNCATED_GOLD_WEIGHT = 40, 2
TRUNCATION_COLUMNS = [
    TABLE_FEATURES.index(name)
    for name in ("edit.last_words_dropped", "unmatchedword.log_unexplained_count")
]
TEXT_FILE = click.File(encoding="utf-8")


def extract_training_set(kbs, files, network, rng):
    """Return each column's examples once per iteration of the classifier, from one of `kbs`."""
    columns, chunks = list(map(json.loads, chain(*files))), []
    rng.shuffle(columns)
    for kb_index, kb in enumerate(kbs):
        indexes, kb_columns = open_feature_indexes(kb), columns[kb_index :: len(kbs)]
        for cells, heading, gold_ids in extract_examples(kb, kb_columns, rng, MAX_REPEATS):
            for round_index in range(RERANK_ITERATIONS):
                probabilities = compute_probabilities(indexes, network, cells, heading, round_index)
                write_column_features(indexes, cells, probabilities, heading)
                chunks.append(select_training_rows(indexes, cells, gold_ids))
    return TrainingSet(*map(np.concatenate, zip(*chunks, strict=True)))


def reduce_examples(function, row_values, examples):
    """Reduce the `row_values` of each example with a NumPy ufunc."""
    counts = examples.candidate_counts
    return function.reduceat(row_values, np.cumsum(counts) - counts)


def compute_cost_weights(examples):
    is_truncated = examples.features[:, TRUNCATION_COLUMNS].all(axis=1)
    has_gold, has_truncated, has_truncated_gold = (
        reduce_examples(np.logical_or, mask, examples)
        for mask in (examples.is_gold, is_truncated, is_truncated & examples.is_gold)
    )
    return np.select(
        [has_truncated_gold, has_truncated & ~has_gold],
        [TRUNCATED_GOLD_WEIGHT, TRUNCATED_NIL_WEIGHT],
        examples.weights,
    )


def sample_labels(examples, scores, rng):
    """Return gold flags sampled by the Gumbel-max trick, and each example's weight.

    The initial model is overconfident in truncated names, so such a label gets no weight.
    """
    scores = scores + rng.gumbel(size=len(scores))
    nil_scores = rng.gumbel(size=len(examples.weights))
    max_scores = np.maximum(reduce_examples(np.maximum, scores, examples), nil_scores)
    is_gold = scores == np.repeat(max_scores, examples.candidate_counts)
    is_truncated = is_gold & examples.features[:, TRUNCATION_COLUMNS].all(axis=1)
    weights = np.where(max_scores == nil_scores, NIL_WEIGHT, REPLAY_WEIGHT)
    return is_gold, weights * ~reduce_examples(np.logical_or, is_truncated, examples)


def tune_network(network, labelled, replay):
    """Return the mean of several fine-tuning runs, each with its own labels and example order."""
    unit = quantise_features(np.ones(1, np.float32)).astype(np.float32)
    scores = np.concatenate(
        [
            score_rows(network, block / unit, MENTION_FEATURE_COUNT)
            for block in np.array_split(replay.features, 100)
        ]
    )
    features = np.concatenate((labelled.features, replay.features))
    counts = np.append(labelled.candidate_counts, replay.candidate_counts)
    rng, labelled_weights, runs = np.random.default_rng(0), compute_cost_weights(labelled), []
    for _ in range(RUN_COUNT):
        is_gold, weights = sample_labels(replay, scores, rng)
        is_gold, weights = (
            np.append(labelled.is_gold, is_gold),
            np.append(labelled_weights, weights),
        )
        order = rng.permutation(len(counts))
        rows = concatenate_ranges((np.cumsum(counts) - counts)[order], counts[order])
        training_set = TrainingSet(features[rows], is_gold[rows], counts[order], weights[order])
        runs.append(astuple(fit_network(training_set, network)))
    return Network(*(np.mean(layers, axis=0) for layers in zip(*runs, strict=True)))


@click.command(help=__doc__)
@click.argument("files", nargs=-1, type=TEXT_FILE)
@click.option("--replay", "replay_files", multiple=True, required=True, type=TEXT_FILE)
@click.option("--kb", "kb_paths", multiple=True, required=True, type=click.Path(True))
@click.option("--initial", "initial_path", default=TABLE_WEIGHTS_PATH, type=click.Path(True))
def main(files, replay_files, kb_paths, initial_path):
    initial_weights = {name: array.copy() for name, array in read_weights(initial_path).items()}
    network = deserialise_network(TABLE_MODEL_NAME, initial_weights, TABLE_FEATURES)
    kbs, rng = list(map(KnowledgeBase, kb_paths)), Random(0)
    labelled = extract_training_set(kbs, files, network, rng)
    network = tune_network(network, labelled, extract_training_set(kbs, replay_files, network, rng))
    write_weights(TABLE_WEIGHTS_PATH, serialise_network(TABLE_MODEL_NAME, network, TABLE_FEATURES))


if __name__ == "__main__":
    main()
