"""Accuracy regression tests for `auto`, with thresholds slightly below the current values."""

import pytest

from namelink import Linker
from namelink.evaluate.gold import TitleResolver, read_gold_set
from namelink.evaluate.holdout import build_holdout_gold_set
from namelink.evaluate.results import evaluate_linkers
from namelink.training.ranker import fitting


@pytest.mark.parametrize(
    ("gold_name", "min_accuracy", "min_f1"), [("msnbc", 82.5, 74.5), ("aida-c", 66, 67)]
)
def test_starter_accuracy_on_news(shared, starter, gold_name, min_accuracy, min_f1):
    resolver = TitleResolver(starter.kb, shared / "data/gold/same-article.tsv")
    gold = read_gold_set(shared / f"data/gold/{gold_name}.jsonl", resolver)
    unthresholded_result = evaluate_linkers(
        gold, [starter.with_options(min_confidence=0)], resolver
    ).methods["auto"]
    default_result = evaluate_linkers(gold, [starter], resolver).methods["auto"]
    assert unthresholded_result.gold_span_metrics["accuracy"] >= min_accuracy
    assert unthresholded_result.gold_span_metrics["calibration_error"] <= 8
    assert default_result.end_to_end_metrics["f1"] >= min_f1


def test_ranker_accuracy_when_trained_from_scratch(shared, build_dump, monkeypatch):
    """Train on Scottish Gaelic Wikipedia, which by default fine-tunes the starter's weights."""
    monkeypatch.setattr(fitting, "_MIN_NAMES_FROM_SCRATCH", 0)
    linker = Linker(build_dump(shared / "data/gdwiki-2009", "--leave-out", 600), min_confidence=0)
    resolver = TitleResolver(linker.kb)
    metrics = (
        evaluate_linkers(build_holdout_gold_set(resolver), [linker], resolver)
        .methods["auto"]
        .gold_span_metrics
    )
    assert metrics["accuracy"] >= 97
    assert metrics["accuracy_ambiguous"] >= 85
    assert metrics["calibration_error"] <= 9


def test_small_wiki_accuracy_at_default_threshold(shared, build_dump):
    dump_path = shared / "data/formats/ltgwiki-2017-pages-articles.xml.bz2"
    linker = Linker(build_dump(dump_path, "--leave-out", 150))
    resolver = TitleResolver(linker.kb)
    metrics = (
        evaluate_linkers(build_holdout_gold_set(resolver), [linker], resolver)
        .methods["auto"]
        .gold_span_metrics
    )
    assert metrics["accuracy"] >= 94.5
