"""Conversion of strings to one concatenated array of code points."""

from codecs import utf_32_le_encode
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from namelink.jit.types import CodePoints, Offsets


class Texts(NamedTuple):
    """Concatenated texts: text `i` is `code_points[bounds[i] : bounds[i + 1]]`."""

    code_points: CodePoints  # uint32, read-only
    bounds: Offsets  # int64


def to_code_points(text: str) -> CodePoints:
    return np.frombuffer(utf_32_le_encode(text, "surrogatepass")[0], np.uint32)


def join_texts(texts: Sequence[str]) -> Texts:
    bounds = np.array([0, *accumulate(map(len, texts))], np.int64)
    return Texts(to_code_points("".join(texts)), bounds)
