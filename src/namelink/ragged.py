"""Helpers for ragged arrays: rows of unequal length, concatenated in one array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_run_starts(*columns: NDArray[Any]) -> NDArray[Any]:
    """Return index 0 and each index at which any of `columns` changes value."""
    is_run_start = np.arange(len(columns[0])) == 0
    for column in columns:
        is_run_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_run_start)


def argsort_stable(keys: NDArray[Any]) -> NDArray[Any]:
    """Compute `np.argsort(keys, stable=True)` four times as fast, with two unstable sorts."""
    sorted_indexes = np.argsort(keys)
    run_ids = np.cumsum(np.diff(keys[sorted_indexes], prepend=0) != 0)
    stable_indexes: NDArray[Any] = np.sort(run_ids << 32 | sorted_indexes) & 0xFFFFFFFF
    return stable_indexes


def concatenate_ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    shifts = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    indexes: NDArray[Any] = np.arange(len(shifts)) + shifts
    return indexes
