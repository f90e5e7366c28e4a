"""Validates input documents, batches them and packs their spans for the kernels."""

import operator
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from namelink.errors import InputError
from namelink.mentions.input_spans import InputSpans
from namelink.records import Span

MAX_CHARACTERS = 50_000_000
MAX_SPAN_CHARACTERS = 10_000
BATCH_CHARACTERS = 1 << 15
DOCUMENT_OVERHEAD = 32  # in characters, so that a stream of empty texts still fills batches

TextWithSpans = tuple[str, Sequence[Span] | None]


def check_document(text: str, spans: Iterable[Span] | None = None) -> TextWithSpans:
    """Return `text` and `spans` as a list, or raise the InputError that linking would raise."""
    if not isinstance(text, str):
        remedy = "Decode it first" if isinstance(text, bytes) else "Drop or fill missing texts"
        raise InputError(f"The text must be a string, got {text!r:.40}. {remedy}.")
    if len(text) > MAX_CHARACTERS:
        raise make_length_error("The text", len(text))
    if spans is None:
        return text, None
    if not isinstance(spans, Iterable):
        raise InputError(f"spans must be a list of [start, end] pairs, got {spans!r:.80}.")
    return text, [_check_span(span, len(text)) for span in spans]


def make_length_error(subject: str, length: int) -> InputError:
    return InputError(
        f"{subject} has {length:,} characters, and the limit is {MAX_CHARACTERS:,}. "
        "Split it into several documents."
    )


def _check_span(span: Span, text_length: int) -> Span:
    try:
        start, end = map(operator.index, span)
    except TypeError, ValueError:
        raise InputError(
            f"The span {span!r:.80} must be a pair of integers, [start, end]."
        ) from None
    if not 0 <= start < end <= text_length:
        reason = "is empty or reversed" if start >= end else "is outside its text"
        raise InputError(
            f"The span [{start}, {end}] {reason}. Offsets count code points "
            f"and must satisfy 0 <= start < end <= {text_length}."
        )
    if end - start > MAX_SPAN_CHARACTERS:
        raise InputError(
            f"The span [{start}, {end}] exceeds the limit of {MAX_SPAN_CHARACTERS:,} "
            "characters. Pass the span of a single name."
        )
    return start, end


def batch_documents(documents: Iterable[str | TextWithSpans]) -> Iterator[list[TextWithSpans]]:
    """Yield batches of validated documents. Those before an invalid one precede the error."""
    batch: list[TextWithSpans] = []
    character_count = 0
    try:
        for row, document in enumerate(documents):
            has_spans = isinstance(document, tuple | list) and len(document) == 2
            try:
                batch.append(check_document(*document) if has_spans else check_document(document))  # type: ignore[arg-type]
            except InputError as error:
                raise InputError(f"Row {row} (zero-based): {error}") from None
            character_count += len(batch[-1][0]) + DOCUMENT_OVERHEAD
            if character_count >= BATCH_CHARACTERS:
                yield batch
                batch, character_count = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def pack_spans(documents: Sequence[TextWithSpans]) -> InputSpans | None:
    """Return the spans as offsets into the concatenated texts, or None if all are None."""
    replaces_detected = [spans is not None for _, spans in documents]
    if not any(replaces_detected):
        return None
    packed_spans: list[Span] = []
    bounds, offset = [0], 0
    for text, spans in documents:
        packed_spans += [(start + offset, end + offset) for start, end in sorted(spans or ())]
        bounds.append(len(packed_spans))
        offset += len(text)
    starts, ends = np.array(packed_spans, np.int64).reshape(-1, 2).T
    return InputSpans(starts.copy(), ends.copy(), np.array(bounds), np.array(replaces_detected))
