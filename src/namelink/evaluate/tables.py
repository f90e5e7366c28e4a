"""Tabular summaries of an evaluation result, for the terminal and the HTML report."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from namelink.entity_types import TYPES
from namelink.evaluate.error_analysis import CAUSE_DESCRIPTIONS
from namelink.evaluate.results import GoldSetResult

_GOLD_SPAN_LABELS = {
    "accuracy": "Accuracy, all names",
    "accuracy_reachable": "Accuracy, reachable names",
    "accuracy_ambiguous": "Accuracy, ambiguous names",
    "precision": "Precision",
    "no_article_recall": "No-article recall",
    "calibration_error": "Calibration error",
    "confidence_auc": "Confidence AUC",
}
_END_TO_END_LABELS = {
    "precision": "Links: precision",
    "recall": "Links: recall",
    "f1": "Links: F1",
    "names_precision": "Names: precision",
    "names_recall": "Names: recall",
    "names_f1": "Names: F1",
    "typed_precision": "Typed names: precision",
    "typed_recall": "Typed names: recall",
    "typed_f1": "Typed names: F1",
    **{f"{entity_type}_f1": f"{entity_type}: F1" for entity_type in TYPES},
}

type TextTable = list[list[str]]  # the first row is the header


class ResultSummary(NamedTuple):
    paragraphs: list[str]
    tables: list[TextTable]


def summarise_result(result: GoldSetResult) -> ResultSummary:
    counts_template = "Documents: {documents:,}. Names: {names:,}"
    if result.gold.has_links:
        counts_template += (
            "; with an article: {links:,}; reachable: {reachable:,}; ambiguous: {ambiguous:,}"
        )
    return ResultSummary(
        [counts_template.format(**result.counts) + ".", *result.gold.notes],
        [table for table in _build_tables(result) if len(table) > 1],
    )


def _build_tables(result: GoldSetResult) -> Iterator[TextTable]:
    methods = result.methods.items()
    yield _build_comparison_table(
        "Given spans, %",
        _GOLD_SPAN_LABELS,
        {method: scores.gold_span_metrics for method, scores in methods},
    )
    yield _build_comparison_table(
        "End to end, %",
        _END_TO_END_LABELS,
        {method: scores.end_to_end_metrics for method, scores in methods},
    )
    error_counts = {method: scores.error_counts for method, scores in methods}
    causes = {
        cause: description
        for cause, description in CAUSE_DESCRIPTIONS.items()
        if any(counts[cause] for counts in error_counts.values())
    }
    yield _build_comparison_table("Errors by cause", causes, error_counts)
    yield [["McNemar's test", "Names", "Only first right", "Only second right", "p"]] + [
        [
            f"{comparison.first}, {comparison.second}",
            comparison.names,
            f"{comparison.only_first:,}",
            f"{comparison.only_second:,}",
            f"{comparison.p:.2g}",
        ]
        for comparison in result.mcnemar_results
    ]


def _build_comparison_table(
    title: str, labels: dict[str, str], columns: Mapping[str, Mapping[str, float | None]]
) -> TextTable:
    table = [[title, *columns]]
    for key, label in labels.items():
        values = [column.get(key) for column in columns.values()]
        if any(value is not None for value in values):
            table.append([label, *("-" if value is None else f"{value:,}" for value in values)])
    return table


def render_text_report(result: GoldSetResult) -> str:
    paragraphs, tables = summarise_result(result)
    return (
        "\n\n".join(["\n".join([result.gold.name, *paragraphs]), *map(_format_table, tables)])
        + "\n"
    )


def _format_table(table: TextTable) -> str:
    label_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    rows = [
        "  ".join([row[0].ljust(label_width), *map(str.rjust, row[1:], widths, strict=True)])
        for row in table
    ]
    return "\n".join([rows[0], "-" * len(rows[0]), *rows[1:]])
