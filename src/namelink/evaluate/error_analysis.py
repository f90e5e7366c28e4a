"""Classification of prediction errors by cause."""

from collections.abc import Iterator
from typing import NamedTuple

from namelink.evaluate.gold import GoldLabel, GoldSet, SpanKey
from namelink.evaluate.predictions import PredictionsBySpan, SpanPrediction

CAUSE_DESCRIPTIONS = {
    "not_in_kb": "The knowledge base lacks the article",
    "not_a_candidate": "The article is not among the name's candidates",
    "wrong_candidate": "Another candidate scored higher",
    "unsure": "The best candidate was right, but under the threshold",
    "false_link": "A name with no article was linked",
    "missed_name": "The name was not found",
    "wrong_boundary": "The name was found with other boundaries",
    "wrong_type": "The name was given another type",
    "extra_name": "Something unlabelled was taken for a name",
}


class Misprediction(NamedTuple):
    cause: str  # a key of CAUSE_DESCRIPTIONS
    span_key: SpanKey
    expected_value: str | None  # a title, a type or a mention's text
    predicted_value: str | None


def find_link_errors(gold: GoldSet, predictions: PredictionsBySpan) -> Iterator[Misprediction]:
    """Yield the incorrect predictions for the gold spans."""
    for span_key, gold_label in gold.gold_labels.items():
        prediction = predictions[span_key]
        if prediction.article != gold_label.article:
            yield Misprediction(
                _classify_link_error(gold_label, prediction),
                span_key,
                gold_label.article,
                prediction.article,
            )


def _classify_link_error(gold_label: GoldLabel, prediction: SpanPrediction) -> str:
    if gold_label.article is None:
        return "false_link"
    if not gold_label.is_reachable:
        return "not_in_kb"
    if prediction.gold_rank is None:
        return "not_a_candidate"
    return "unsure" if prediction.gold_rank == 0 else "wrong_candidate"


def find_mention_errors(gold: GoldSet, predictions: PredictionsBySpan) -> Iterator[Misprediction]:
    """Yield the detection errors: missed, spurious, mistyped and misaligned mentions."""
    span_by_offset = {
        (span_key[0], offset): span_key
        for span_key in predictions
        for offset in range(*span_key[1:])
    }
    matched_spans = set()
    for span_key, gold_label in gold.gold_labels.items():
        document_index, start, end = span_key
        text = gold.documents[document_index].text
        overlapping_spans = [
            span_by_offset[document_index, offset]
            for offset in range(start, end)
            if (document_index, offset) in span_by_offset
        ]
        matched_spans.update(overlapping_spans)
        if not overlapping_spans:
            yield Misprediction("missed_name", span_key, text[start:end], None)
        elif span_key not in predictions:
            predicted_text = " | ".join(
                text[span_start:span_end]
                for _, span_start, span_end in dict.fromkeys(overlapping_spans)
            )
            yield Misprediction("wrong_boundary", span_key, text[start:end], predicted_text)
        elif gold_label.type and gold_label.type != predictions[span_key].type:
            yield Misprediction("wrong_type", span_key, gold_label.type, predictions[span_key].type)
    for span_key, prediction in predictions.items():
        if span_key not in matched_spans:
            yield Misprediction("extra_name", span_key, None, prediction.article or prediction.type)
