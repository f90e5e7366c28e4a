"""Comparison of a base and a tuned knowledge base on held-out labels."""

from collections.abc import Sequence

from namelink.evaluate.gold import TitleResolver, build_gold_set
from namelink.evaluate.results import evaluate_linkers
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.labelled import LabelledDocument
from namelink.linker import Linker

_REGRESSION_THRESHOLD = 2  # percentage points


def compare_tuning(
    base_kb: KnowledgeBase, tuned_kb: KnowledgeBase, holdout_documents: Sequence[LabelledDocument]
) -> str:
    """Return a text table of the metrics before and after tuning, with any regressions."""
    base_metrics = _compute_metrics(base_kb, holdout_documents)
    tuned_metrics = _compute_metrics(tuned_kb, holdout_documents)
    name_count = sum(len(document.names) for document in holdout_documents)
    lines = [f"On {name_count:,} held-out names, %".ljust(36) + "Before   After"]
    lines += [
        f"{label:36}{base_metrics[label]:6.1f}{tuned_metrics[label]:8.1f}" for label in base_metrics
    ]
    if regressed_metrics := [
        label
        for label in base_metrics
        if tuned_metrics[label] < base_metrics[label] - _REGRESSION_THRESHOLD
    ]:
        lines.append(
            f"Tuning lowered: {'; '.join(regressed_metrics)}. Check that the labels mark every "
            "name and are correct before you use this knowledge base."
        )
    return "\n".join(lines)


def _compute_metrics(kb: KnowledgeBase, documents: Sequence[LabelledDocument]) -> dict[str, float]:
    title_resolver, linker = TitleResolver(kb), Linker(kb)
    metrics: dict[str, float | None] = {}
    for has_links in (True, False):
        subset = [document for document in documents if document.has_links == has_links]
        if any(document.names for document in subset):
            gold = build_gold_set("the held-out labels", subset, title_resolver)
            result = evaluate_linkers(gold, [linker], title_resolver).methods[linker.method]
            suffix = "" if has_links or not metrics else ", files without links"
            metrics |= {
                f"Accuracy on given spans{suffix}": result.gold_span_metrics.get("accuracy"),
                f"No-article recall{suffix}": result.gold_span_metrics.get("no_article_recall"),
                f"End-to-end F1{suffix}": result.end_to_end_metrics.get("f1"),
                f"Names F1{suffix}": result.end_to_end_metrics.get("names_f1"),
                f"Typed F1{suffix}": result.end_to_end_metrics.get("typed_f1"),
            }
    return {label: value for label, value in metrics.items() if value is not None}
