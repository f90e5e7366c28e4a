"""Evaluation driver: runs linkers on a gold set and aggregates their metrics and errors."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from namelink.evaluate.error_analysis import (
    CAUSE_DESCRIPTIONS,
    Misprediction,
    find_link_errors,
    find_mention_errors,
)
from namelink.evaluate.gold import GoldSet, TitleResolver
from namelink.evaluate.metrics import (
    McNemarResult,
    Metrics,
    collect_confidence_outcomes,
    compute_calibration_bins,
    compute_link_metrics,
    compute_mention_metrics,
    compute_subsets,
    run_mcnemar_tests,
)
from namelink.evaluate.predictions import PredictionsBySpan, collect_predictions
from namelink.linker import Linker


class MethodResult(NamedTuple):
    min_confidence: float
    gold_span_metrics: Metrics  # empty if the gold set has no links
    end_to_end_metrics: Metrics  # empty unless the gold set is exhaustive
    confidence_outcomes: list[tuple[float, bool]]  # (confidence, is_correct) for the gold spans
    mispredictions: list[Misprediction]

    @property
    def error_counts(self) -> dict[str, int]:
        counts = Counter(misprediction.cause for misprediction in self.mispredictions)
        return {cause: counts[cause] for cause in CAUSE_DESCRIPTIONS}


class GoldSetResult(NamedTuple):
    gold: GoldSet
    methods: dict[str, MethodResult]
    mcnemar_results: list[McNemarResult]

    @property
    def counts(self) -> dict[str, int]:
        subset_sizes = {
            subset_name: len(spans) for subset_name, spans in compute_subsets(self.gold).items()
        }
        return {
            "documents": len(self.gold.documents),
            "names": len(self.gold.gold_labels),
            "links": subset_sizes.pop("all"),
            **subset_sizes,
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the result as a JSON-serialisable dict."""
        methods = {
            method: {
                "min_confidence": result.min_confidence,
                "given_spans": result.gold_span_metrics,
                "end_to_end": result.end_to_end_metrics,
                "calibration": [
                    bin._asdict() for bin in compute_calibration_bins(result.confidence_outcomes)
                ],
                "errors": result.error_counts,
            }
            for method, result in self.methods.items()
        }
        return {
            "gold": self.gold.name,
            **self.counts,
            "notes": self.gold.notes,
            "methods": methods,
            "mcnemar": [mcnemar_result._asdict() for mcnemar_result in self.mcnemar_results],
        }


def evaluate_linkers(
    gold: GoldSet,
    linkers: Sequence[Linker],
    title_resolver: TitleResolver,
    workers: int | None = None,
) -> GoldSetResult:
    """Evaluate each linker twice: on the gold spans, and end to end on the raw texts."""
    results_by_method: dict[str, MethodResult] = {}
    gold_span_predictions: dict[str, PredictionsBySpan] = {}
    for linker in linkers:
        result = results_by_method[linker.method] = MethodResult(
            linker.min_confidence, {}, {}, [], []
        )
        if gold.has_links:
            predictions = collect_predictions(
                linker, gold, title_resolver, use_gold_spans=True, workers=workers
            )
            gold_span_predictions[linker.method] = predictions
            result.gold_span_metrics.update(compute_link_metrics(gold, predictions))
            result.confidence_outcomes.extend(collect_confidence_outcomes(gold, predictions))
            result.mispredictions.extend(find_link_errors(gold, predictions))
        if gold.is_exhaustive:
            predictions = collect_predictions(
                linker, gold, title_resolver, use_gold_spans=False, workers=workers
            )
            result.end_to_end_metrics.update(compute_mention_metrics(gold, predictions))
            if gold.has_links:
                result.end_to_end_metrics.update(compute_link_metrics(gold, predictions))
            result.mispredictions.extend(find_mention_errors(gold, predictions))
    mcnemar_results = [
        mcnemar_result
        for method_pair in combinations(gold_span_predictions, 2)
        for mcnemar_result in run_mcnemar_tests(gold, gold_span_predictions, *method_pair)
    ]
    return GoldSetResult(gold, results_by_method, mcnemar_results)
