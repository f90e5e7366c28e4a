"""Collection of a linker's predictions for the documents of a gold set."""

from typing import NamedTuple

from namelink.evaluate.gold import GoldSet, SpanKey, TitleResolver
from namelink.linker import Linker

_MAX_CANDIDATES = 100  # searched for the gold article


class SpanPrediction(NamedTuple):
    """The linker's prediction for one mention."""

    article: str | None  # canonical title, from `TitleResolver.resolve_title`
    type: str
    confidence: float
    gold_rank: int | None  # zero-based rank of the gold article among the candidates


type PredictionsBySpan = dict[SpanKey, SpanPrediction]


def collect_predictions(
    linker: Linker,
    gold: GoldSet,
    title_resolver: TitleResolver,
    *,
    use_gold_spans: bool,
    workers: int | None,
) -> PredictionsBySpan:
    inputs = (
        (document.text, document.spans if use_gold_spans else None) for document in gold.documents
    )
    candidate_count = _MAX_CANDIDATES if use_gold_spans else 0
    predictions = {}
    for document_index, links in enumerate(
        linker.link_many(inputs, workers=workers, candidates=candidate_count)
    ):
        for link in links:
            span_key = document_index, link.start, link.end
            gold_label = gold.gold_labels.get(span_key)
            if use_gold_spans and gold_label is None:
                continue
            gold_ranks = (
                rank
                for rank, candidate in enumerate(link.candidates or ())
                if gold_label
                and title_resolver.resolve_title(candidate.title) == gold_label.article
            )
            article = title_resolver.resolve_title(link.title)
            predictions[span_key] = SpanPrediction(
                article, link.type, link.confidence, next(gold_ranks, None)
            )
    return predictions


def find_correct_spans(gold: GoldSet, predictions: PredictionsBySpan) -> set[SpanKey]:
    """Return the spans that have a gold article and were linked to it."""
    return {
        span_key
        for span_key, gold_label in gold.gold_labels.items()
        if gold_label.article
        and span_key in predictions
        and predictions[span_key].article == gold_label.article
    }
