"""Compare ESA's three pruning limits, applied cumulatively, with the exact formula.

    python benchmarks/esa_pruning.py DUMP --out DIRECTORY [--partial]

It builds a knowledge base with unpruned term tables, unless DIRECTORY already contains one, and
evaluates `esa` on the ambiguous mentions of its held-out articles. The output is Markdown.
"""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from namelink import Linker
from namelink.builder.stages.terms import stage
from namelink.builder.stages.terms.matrices import prune_rows
from namelink.cli.main import main as namelink
from namelink.evaluate.gold import TitleResolver
from namelink.evaluate.holdout import build_holdout_gold_set
from namelink.evaluate.metrics import compute_percentage, compute_subsets
from namelink.evaluate.predictions import collect_predictions, find_correct_spans
from namelink.ranking.papers.cosine_methods import Esa
from namelink.ranking.papers.sparse_vectors import SparseVectors
from namelink.ranking.papers.vector_spaces import MAX_CONCEPTS_PER_ARTICLE

MAX_ARTICLES = 50  # the exact formula is slow
UNLIMITED = 2**31 - 1
DEFAULT_LIMITS = stage.TERMS_PER_ARTICLE, stage.CONCEPTS_PER_TERM, MAX_CONCEPTS_PER_ARTICLE
PRUNING_LIMITS = [
    (UNLIMITED, UNLIMITED, UNLIMITED),
    (UNLIMITED, DEFAULT_LIMITS[1], UNLIMITED),
    (*DEFAULT_LIMITS[:2], UNLIMITED),
    DEFAULT_LIMITS,
]
UNPRUNED_OVERRIDES = {
    "TERMS_PER_ARTICLE": UNLIMITED,
    "CONCEPTS_PER_TERM": UNLIMITED,
    "MAX_CONCEPTS_PER_ARTICLE": 1,
    # No entity vector is stored, so each is computed during linking.
    "_find_ambiguous_entities": lambda kb, entity_count: np.zeros(entity_count, np.bool_),
}


def select_top_concepts(word_vectors, max_concepts):
    """Keep each word's top `max_concepts` weights. Unlike `prune_rows`, do not normalise."""
    row_lengths = np.diff(word_vectors.bounds)
    row_indexes = np.repeat(np.arange(len(row_lengths)), row_lengths)
    selected_indexes = np.lexsort((-word_vectors.weights, row_indexes))[
        np.arange(len(row_indexes)) - word_vectors.bounds[row_indexes] < max_concepts
    ]
    bounds = np.append(0, np.cumsum(np.minimum(row_lengths, max_concepts)))
    return SparseVectors(
        bounds, word_vectors.columns[selected_indexes], word_vectors.weights[selected_indexes]
    )


def create_pruned_linker(kb, terms_per_article, concepts_per_term, concepts_per_article):
    exact_space = Esa(kb).load_space()
    pruned_space = replace(
        exact_space,
        entity_terms=prune_rows(exact_space.entity_terms, terms_per_article),
        word_vectors=select_top_concepts(exact_space.word_vectors, concepts_per_term),
        max_nonzeros=concepts_per_article,
    )
    with patch.object(Esa, "load_space", lambda self: pruned_space):
        return Linker(kb, "esa")


@click.command(help=__doc__)
@click.argument("dump")
@click.option("--out", "output_directory", required=True, type=click.Path(path_type=Path))
@click.option("--partial", "is_partial", is_flag=True)
def main(dump, output_directory, is_partial):
    if not (output_directory / "manifest.json").is_file():
        options = ["--all-methods", "--leave-out", "350", *["--partial"] * is_partial]
        with patch.multiple(stage, **UNPRUNED_OVERRIDES):
            namelink(
                ["build", dump, "--out", str(output_directory), *options], standalone_mode=False
            )
    articles = TitleResolver(Linker(output_directory, "esa").kb)
    gold = build_holdout_gold_set(articles)
    gold = gold._replace(documents=gold.documents[:MAX_ARTICLES])
    ambiguous_spans = {
        span_key for span_key in compute_subsets(gold)["ambiguous"] if span_key[0] < MAX_ARTICLES
    }
    exact_predictions = None
    print(f"{len(ambiguous_spans):,} ambiguous names\n")
    print("| Terms an article | Concepts a term | Concepts an article | Accuracy | Same answer |")
    print("| ---: " * 5 + "|")
    for limits in PRUNING_LIMITS:
        linker = create_pruned_linker(articles.kb, *limits)
        predictions = collect_predictions(linker, gold, articles, use_gold_spans=True, workers=None)
        exact_predictions = exact_predictions or predictions
        agreement_count = sum(
            predictions[span_key].article == exact_predictions[span_key].article
            for span_key in ambiguous_spans
        )
        percentages = (
            compute_percentage(span_count, len(ambiguous_spans))
            for span_count in (
                len(find_correct_spans(gold, predictions) & ambiguous_spans),
                agreement_count,
            )
        )
        cells = [*("all" if limit == UNLIMITED else limit for limit in limits), *percentages]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
