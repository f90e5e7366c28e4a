"""Print a knowledge base's accuracy tables in Markdown.

    python benchmarks/accuracy.py GOLD_DIRECTORY --kb KB [--names FILE.conll]
    python benchmarks/accuracy.py GOLD_DIRECTORY --kb KB --tables FILE.jsonl

GOLD_DIRECTORY contains gold sets as *.jsonl and, optionally, same-article.tsv. A knowledge base
built with --leave-out is also evaluated on its held-out articles. A line of --tables is
{"header", "rows", "column", "titles"}, with a null title for a row that is not scored.
"""

import json
from functools import cache
from pathlib import Path

import click

from namelink import Linker
from namelink.builder.stages.evaluation_set import LEFT_OUT_FILE
from namelink.cli.options import kb_option
from namelink.evaluate.gold import TitleResolver, read_gold_set
from namelink.evaluate.holdout import build_holdout_gold_set
from namelink.evaluate.metrics import (
    compute_calibration_error,
    compute_confidence_auc,
    compute_percentage,
)
from namelink.evaluate.results import evaluate_linkers
from namelink.kb.layout import ENTITIES
from namelink.kb.tables import read_columns
from namelink.linker.matching import Cells
from namelink.ranking.alias_candidates import MAX_ALIAS_CANDIDATES
from namelink.ranking.registry import METHODS, list_available_methods

METHOD_METRICS = {
    "Accuracy on given spans, all names": ("gold_span_metrics", "accuracy"),
    "Accuracy on given spans, reachable names": ("gold_span_metrics", "accuracy_reachable"),
    "Accuracy on given spans, ambiguous names": ("gold_span_metrics", "accuracy_ambiguous"),
    "End-to-end F1": ("end_to_end_metrics", "f1"),
}
AUTO_METRICS = {
    "Accuracy": ("gold_span_metrics", "accuracy"),
    "Precision": ("gold_span_metrics", "precision"),
    "No-article recall": ("gold_span_metrics", "no_article_recall"),
    "Calibration error": ("gold_span_metrics", "calibration_error"),
    "Confidence AUC": ("gold_span_metrics", "confidence_auc"),
    "End-to-end F1": ("end_to_end_metrics", "f1"),
    "Names F1": ("end_to_end_metrics", "names_f1"),
    "Typed F1": ("end_to_end_metrics", "typed_f1"),
}
METHOD_PAIRS = [
    ("baseline", "cucerzan"),
    ("tfidf", "esa"),
    ("lsa", "esa"),
    ("esa-article", "esa"),
    ("cucerzan", "auto"),
]


def print_table(title, header, rows):
    """Print a Markdown table, omitting rows and columns whose values are all None."""
    rows = [row for row in rows if any(cell is not None for cell in row[1:])]
    columns = [
        column
        for column in zip(header, *rows, strict=True)
        if any(value is not None for value in column[1:])
    ]
    if columns:
        header, *rows = zip(*columns, strict=True)
        print(f"### {title}\n")
        for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows):
            print("| " + " | ".join("" if cell is None else str(cell) for cell in row) + " |")
        print()


def get_metric(result, method, task, key):
    return getattr(result.methods[method], task).get(key)


def format_comparison(result, first_method, second_method):
    """Format the lead of `second_method` on ambiguous mentions, with McNemar's p-value."""
    for test in result.mcnemar_results:
        if test[:3] == (first_method, second_method, "ambiguous"):
            return f"{test.only_second - test.only_first:+} (p = {test.p:.1g})"
    return None


def evaluate_full_articles(gold, linkers, articles):
    """Return the mention count and each linker's accuracy among full articles only.

    A mention counts if several of its senses have full articles. Other candidates are ignored,
    which shows the cost of a sample's stubs and missing pages.
    """
    kb = articles.kb
    concept_entities = read_columns(kb.get_table_path("concepts"))["entity"].to_pylist()
    full_articles = {
        articles.resolve_title(title)
        for title in map(kb.load_index(ENTITIES).titles.get_string, concept_entities)
    }

    @cache
    def is_ambiguous(name):
        return (
            len(
                full_articles.intersection(
                    articles.resolve_title(sense.entity.title) for sense in kb.lookup(name)
                )
            )
            > 1
        )

    accuracies = []
    for linker in linkers:
        documents = ((document.text, document.spans) for document in gold.documents)
        outcomes = []
        for document_index, links in enumerate(
            linker.link_many(documents, candidates=MAX_ALIAS_CANDIDATES)
        ):
            for link in links:
                gold_link = gold.gold_labels.get((document_index, link.start, link.end))
                if gold_link and gold_link.article in full_articles and is_ambiguous(link.text):
                    ranked_articles = (
                        articles.resolve_title(candidate.title) for candidate in link.candidates
                    )
                    outcomes.append(
                        next(filter(full_articles.__contains__, ranked_articles), None)
                        == gold_link.article
                    )
        accuracies.append(compute_percentage(sum(outcomes), len(outcomes)))
    return [f"{len(outcomes):,}", *accuracies]


def evaluate_matching(path, linker, articles):
    """Return the cell count, unthresholded accuracy, calibration, precision and recall."""
    outcomes = []
    for table in map(json.loads, path.read_text("utf-8").splitlines()):
        columns = list(zip(*table["rows"], strict=True))
        names = columns.pop(table["header"].index(table["column"]))
        (matches,) = linker.match_batches([Cells(names, columns, table["column"])])
        for candidates, title in zip(matches.ranked(1), table["titles"], strict=True):
            if title:
                is_correct = bool(candidates) and articles.resolve_title(
                    candidates[0].title
                ) == articles.resolve_title(title)
                outcomes.append((candidates[0].confidence if candidates else 0, is_correct))
    reported_outcomes = [
        is_correct for confidence, is_correct in outcomes if confidence >= linker.min_confidence
    ]
    return {
        "Cells": f"{len(outcomes):,}",
        "Accuracy, always answering": compute_percentage(
            sum(is_correct for _, is_correct in outcomes), len(outcomes)
        ),
        "Calibration error": compute_calibration_error(outcomes),
        "Confidence AUC": compute_confidence_auc(outcomes),
        f"Precision at {linker.min_confidence}": compute_percentage(
            sum(reported_outcomes), len(reported_outcomes)
        ),
        f"Recall at {linker.min_confidence}": compute_percentage(
            sum(reported_outcomes), len(outcomes)
        ),
    }


@click.command(help=__doc__)
@click.argument(
    "gold_directory", required=False, type=click.Path(True, file_okay=False, path_type=Path)
)
@kb_option
@click.option(
    "--names",
    "conll_paths",
    multiple=True,
    type=click.Path(True, path_type=Path),
    help="CoNLL files.",
)
@click.option(
    "--method", "methods", multiple=True, type=click.Choice(METHODS), help="[default: all]"
)
@click.option(
    "--tables", "tables_path", type=click.Path(True, path_type=Path), help="Tables to match."
)
@click.option("--min-confidence", type=float, help="[default: the method's threshold]")
def main(gold_directory, kb, conll_paths, methods, tables_path, min_confidence):
    auto_linker = Linker(kb, min_confidence=min_confidence)
    methods = methods or list_available_methods(auto_linker.kb)
    linkers = [auto_linker.with_options(method=method) for method in methods]
    same_article_path = (
        next(gold_directory.glob("same-article.tsv"), None) if gold_directory else None
    )
    articles, results = TitleResolver(auto_linker.kb, same_article_path), {}
    if tables_path:
        metrics = evaluate_matching(tables_path, auto_linker, articles)
        print_table("Matching tables", ["Set", *metrics], [[tables_path.stem, *metrics.values()]])
        return
    for path in sorted(gold_directory.glob("*.jsonl")) if gold_directory else ():
        results[path.stem] = evaluate_linkers(read_gold_set(path, articles), linkers, articles)
    if (auto_linker.kb.path / LEFT_OUT_FILE).is_file():
        results["left out"] = evaluate_linkers(build_holdout_gold_set(articles), linkers, articles)

    count_keys = ("links", "reachable", "ambiguous")
    rows = [
        [name, *(f"{result.counts[key]:,}" for key in count_keys)]
        for name, result in results.items()
    ]
    print_table("Names with an article", ["Set", "All", "Reachable", "Ambiguous"], rows)
    for title, metric in METHOD_METRICS.items():
        rows = [
            [name, *(get_metric(result, method, *metric) for method in methods)]
            for name, result in results.items()
        ]
        print_table(title, ["Set", *(f"`{method}`" for method in methods)], rows)
    if auto_linker.kb.has_table("concepts"):
        print_table(
            "Accuracy among candidates with articles of 250 terms or more",
            ["Set", "Names", *(f"`{method}`" for method in methods)],
            [
                [name, *evaluate_full_articles(result.gold, linkers, articles)]
                for name, result in results.items()
            ],
        )
    print_table(
        "Lead in ambiguous names, with McNemar's test",
        [
            "Set",
            *(
                f"`{second_method}` over `{first_method}`"
                for first_method, second_method in METHOD_PAIRS
            ),
        ],
        [
            [name, *(format_comparison(result, *pair) for pair in METHOD_PAIRS)]
            for name, result in results.items()
        ],
    )
    if "auto" in methods:
        results |= {
            path.stem: evaluate_linkers(read_gold_set(path, articles), [auto_linker], articles)
            for path in conll_paths
        }
        rows = [
            [name, *(get_metric(result, "auto", *metric) for metric in AUTO_METRICS.values())]
            for name, result in results.items()
        ]
        print_table(
            f"`auto` at a threshold of {auto_linker.min_confidence}", ["Set", *AUTO_METRICS], rows
        )


if __name__ == "__main__":
    main()
