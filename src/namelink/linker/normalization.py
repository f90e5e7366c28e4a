"""Unicode normalisation: texts are linked in NFC, and offsets are mapped back to the source."""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from namelink.jit.types import CodePoints, Offsets, Positions
from namelink.linker.predictions import PredictionRows
from namelink.mentions.input_spans import InputSpans
from namelink.text.buffers import Texts, join_texts

_MIN_COMBINING_CODE_POINT = 0x300  # a text of lower code points is always in NFC


@dataclass(frozen=True)
class Composition:
    """Texts in NFC. They share their NFD with the source, so NFD offsets align the two."""

    texts: Texts
    source_bounds: Offsets
    source_nfd: Offsets  # maps each source offset to its NFD offset
    composed_nfd: Offsets

    def compose_spans(self, input_spans: InputSpans | None) -> InputSpans | None:
        """Convert `input_spans` to NFC offsets, widening any that splits off an accent."""
        if input_spans is None:
            return None
        return input_spans._replace(
            starts=np.searchsorted(self.composed_nfd, self.source_nfd[input_spans.starts], "right")
            - 1,
            ends=np.searchsorted(self.composed_nfd, self.source_nfd[input_spans.ends]),
        )

    def restore_spans(self, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        """Convert offsets into the composed texts to offsets into the source."""
        return (
            np.searchsorted(self.source_nfd, self.composed_nfd[starts], "right") - 1,
            np.searchsorted(self.source_nfd, self.composed_nfd[ends]),
        )

    def restore_predictions(self, rows: PredictionRows, input_spans: InputSpans | None) -> None:
        """Convert the offsets of `rows` in place. `input_spans` are restored exactly."""
        documents = rows["document"]
        offsets, source_offsets = self.texts.bounds[documents], self.source_bounds[documents]
        starts, ends = self.restore_spans(offsets + rows["start"], offsets + rows["end"])
        if input_spans is not None:
            is_input_span = input_spans.replaces_detected[documents]
            starts[is_input_span], ends[is_input_span] = input_spans.starts, input_spans.ends
        rows["start"], rows["end"] = starts - source_offsets, ends - source_offsets


def compose_texts(texts: Texts) -> Composition | None:
    """Return `texts` in NFC, or None if they are in NFC already, as nearly all are."""
    if texts.code_points.max(initial=0) < _MIN_COMBINING_CODE_POINT:
        return None
    # Only the higher code points, each with its predecessor, can affect normalisation.
    is_relevant = texts.code_points >= _MIN_COMBINING_CODE_POINT
    is_relevant[:-1] |= is_relevant[1:]
    if unicodedata.is_normalized("NFC", _decode_code_points(texts.code_points[is_relevant])):
        return None
    joined_text = _decode_code_points(texts.code_points)
    source_texts = (joined_text[start:end] for start, end in pairwise(texts.bounds.tolist()))
    composed_texts = join_texts([unicodedata.normalize("NFC", text) for text in source_texts])
    return Composition(
        composed_texts,
        texts.bounds,
        *map(_compute_nfd_offsets, (texts.code_points, composed_texts.code_points)),
    )


def _decode_code_points(code_points: CodePoints) -> str:
    return str(code_points.data, "utf-32-le", "surrogatepass")


def _compute_nfd_offsets(code_points: CodePoints) -> Offsets:
    lengths = np.zeros(0x110000, np.uint8)
    for code_point in np.unique(code_points).tolist():
        lengths[code_point] = len(unicodedata.normalize("NFD", chr(code_point)))
    offsets = np.zeros(len(code_points) + 1, np.int32)
    np.cumsum(lengths[code_points], dtype=np.int32, out=offsets[1:])
    return offsets
