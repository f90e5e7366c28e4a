"""Evaluation metrics, as percentages. A metric whose denominator is zero is None."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from typing import NamedTuple

lazy from scipy.special import bdtr

from namelink.entity_types import TYPES
from namelink.evaluate.gold import GoldSet, SpanKey
from namelink.evaluate.predictions import PredictionsBySpan, find_correct_spans

type Metrics = dict[str, float | None]
_CALIBRATION_BIN_COUNT = 10


def compute_percentage(numerator: float, denominator: float) -> float | None:
    return round(100 * (numerator / denominator), 1) if denominator else None


def compute_subsets(gold: GoldSet) -> dict[str, set[SpanKey]]:
    """Return the gold spans with an article: all, reachable (in the KB) and ambiguous."""
    gold_labels = gold.gold_labels.items()
    return {
        "all": {span_key for span_key, gold_label in gold_labels if gold_label.article},
        "reachable": {span_key for span_key, gold_label in gold_labels if gold_label.is_reachable},
        "ambiguous": {span_key for span_key, gold_label in gold_labels if gold_label.is_ambiguous},
    }


def compute_link_metrics(gold: GoldSet, predictions: PredictionsBySpan) -> Metrics:
    correct_spans, spans_by_subset = find_correct_spans(gold, predictions), compute_subsets(gold)
    linked_spans = {span_key for span_key, prediction in predictions.items() if prediction.article}
    nil_spans = gold.gold_labels.keys() - spans_by_subset["all"]
    outcomes = collect_confidence_outcomes(gold, predictions)
    return {
        "accuracy": compute_percentage(len(correct_spans), len(spans_by_subset["all"])),
        "accuracy_reachable": compute_percentage(
            len(correct_spans & spans_by_subset["reachable"]), len(spans_by_subset["reachable"])
        ),
        "accuracy_ambiguous": compute_percentage(
            len(correct_spans & spans_by_subset["ambiguous"]), len(spans_by_subset["ambiguous"])
        ),
        **_compute_precision_recall_f1(
            "", len(correct_spans), len(linked_spans), len(spans_by_subset["all"])
        ),
        "no_article_recall": compute_percentage(len(nil_spans - linked_spans), len(nil_spans)),
        "calibration_error": compute_calibration_error(outcomes),
        "confidence_auc": compute_confidence_auc(outcomes),
    }


def compute_mention_metrics(gold: GoldSet, predictions: PredictionsBySpan) -> Metrics:
    """Return mention detection metrics, and typed metrics if every gold span has a type."""
    metrics = _compare_sets("names_", set(predictions), set(gold.gold_labels))
    gold_pairs = {(span_key, gold_label.type) for span_key, gold_label in gold.gold_labels.items()}
    if all(entity_type for _, entity_type in gold_pairs):
        predicted_pairs = {
            (span_key, prediction.type) for span_key, prediction in predictions.items()
        }
        metrics |= _compare_sets("typed_", predicted_pairs, gold_pairs)
        for entity_type in TYPES:
            predicted_subset, gold_subset = (
                {pair for pair in pairs if pair[1] == entity_type}
                for pairs in (predicted_pairs, gold_pairs)
            )
            metrics[f"{entity_type}_f1"] = _compare_sets("", predicted_subset, gold_subset)["f1"]
    return metrics


def _compare_sets(
    prefix: str, predicted_items: Collection[object], gold_items: Collection[object]
) -> Metrics:
    return _compute_precision_recall_f1(
        prefix,
        sum(item in gold_items for item in predicted_items),
        len(predicted_items),
        len(gold_items),
    )


def _compute_precision_recall_f1(
    prefix: str, correct_count: int, predicted_count: int, gold_count: int
) -> Metrics:
    return {
        f"{prefix}precision": compute_percentage(correct_count, predicted_count),
        f"{prefix}recall": compute_percentage(correct_count, gold_count),
        f"{prefix}f1": compute_percentage(2 * correct_count, predicted_count + gold_count),
    }


def collect_confidence_outcomes(
    gold: GoldSet, predictions: PredictionsBySpan
) -> list[tuple[float, bool]]:
    """Return a `(confidence, is_correct)` pair for each predicted link."""
    correct_spans = find_correct_spans(gold, predictions)
    return [
        (prediction.confidence, span_key in correct_spans)
        for span_key, prediction in predictions.items()
        if prediction.article
    ]


class CalibrationBin(NamedTuple):
    """The links in one tenth of the confidence range. Field names are JSON output keys."""

    links: int
    confidence: float  # mean, from 0 to 1
    right: float  # accuracy, from 0 to 1


def compute_calibration_bins(outcomes: list[tuple[float, bool]]) -> list[CalibrationBin]:
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(_CALIBRATION_BIN_COUNT)]
    for outcome in outcomes:
        bin_index = min(int(outcome[0] * _CALIBRATION_BIN_COUNT), _CALIBRATION_BIN_COUNT - 1)
        bins[bin_index].append(outcome)
    return [
        CalibrationBin(
            len(bin_outcomes),
            *(sum(column) / len(bin_outcomes) for column in zip(*bin_outcomes, strict=True)),
        )
        for bin_outcomes in bins
        if bin_outcomes
    ]


def compute_calibration_error(outcomes: list[tuple[float, bool]]) -> float | None:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    weighted_errors = (
        link_count * abs(confidence - accuracy)
        for link_count, confidence, accuracy in compute_calibration_bins(outcomes)
    )
    return compute_percentage(sum(weighted_errors), len(outcomes))


def compute_confidence_auc(outcomes: list[tuple[float, bool]]) -> float | None:
    """Return the ROC AUC: the probability that a correct link outscores an incorrect one."""
    incorrect_confidences = sorted(
        confidence for confidence, is_correct in outcomes if not is_correct
    )
    doubled_win_count = sum(
        bisect_left(incorrect_confidences, confidence)
        + bisect_right(incorrect_confidences, confidence)
        for confidence, is_correct in outcomes
        if is_correct
    )
    return compute_percentage(
        doubled_win_count,
        2 * len(incorrect_confidences) * (len(outcomes) - len(incorrect_confidences)),
    )


class McNemarResult(NamedTuple):
    """McNemar's test of two methods, from the mentions that only one links correctly.

    Field names are JSON output keys.
    """

    first: str
    second: str
    names: str  # a key of `compute_subsets`
    only_first: int
    only_second: int
    p: float


def run_mcnemar_tests(
    gold: GoldSet,
    predictions_by_method: dict[str, PredictionsBySpan],
    first_method: str,
    second_method: str,
) -> list[McNemarResult]:
    """Run the exact two-sided McNemar test on all mentions and on the ambiguous ones."""
    first_correct_spans = find_correct_spans(gold, predictions_by_method[first_method])
    second_correct_spans = find_correct_spans(gold, predictions_by_method[second_method])
    results = []
    for subset_name in ("all", "ambiguous"):
        subset_spans = compute_subsets(gold)[subset_name]
        win_count = len(subset_spans & (first_correct_spans - second_correct_spans))
        loss_count = len(subset_spans & (second_correct_spans - first_correct_spans))
        p_value = min(1.0, 2 * float(bdtr(min(win_count, loss_count), win_count + loss_count, 0.5)))
        results.append(
            McNemarResult(first_method, second_method, subset_name, win_count, loss_count, p_value)
        )
    return results
