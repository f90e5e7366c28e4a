"""The base class of feature groups, and arithmetic shared between groups."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount

FeatureRow = NDArray[np.float32]  # a candidate's features, or one group of them
FeatureMatrix = NDArray[np.float32]  # one row per candidate


class FeatureGroup(IntEnum):
    """A member is a feature's column within its group.

    Stored weights are matched to features by name, so members may be added or moved freely. A
    feature whose meaning changes must get a new name. Kernels index by a member's `value`, which
    Numba 0.62 needs.
    """

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> int:
        return count


@jit_no_refcount
def log1p(value: float) -> float:
    return float(np.log(np.float32(1 + value)))


@jit_no_refcount
def copy_features(target: FeatureRow, source: FeatureRow) -> None:
    for column in range(len(source)):
        target[column] = source[column]


@jit_no_refcount
def write_margins(rows: FeatureMatrix, start: int, end: int) -> None:
    """After columns `start:end`, write their margins over the best other candidate."""
    for column in range(start, end):
        max_value = second_value = np.float32(0)
        # unsigned, to avoid negative index checks
        value_column, margin_column = np.uint64(column), np.uint64(column + end - start)
        for row in range(len(rows)):
            value = rows[row, value_column]
            max_value, second_value = (
                max(max_value, value),
                max(second_value, min(max_value, value)),
            )
        for row in range(len(rows)):
            value = rows[row, value_column]
            rows[row, margin_column] = value - (second_value if value == max_value else max_value)
