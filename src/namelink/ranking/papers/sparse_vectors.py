"""Sparse vectors in CSR layout, and a sparse accumulator for summing them."""

from dataclasses import dataclass

import numpy as np

from namelink.jit import Arrays, jit_internal
from namelink.jit.top_k import select_top_k
from namelink.jit.types import Counts, Ids, Offsets, Positions, Weights
from namelink.jit.vectors import compute_dot_product


@dataclass(frozen=True, eq=False)
class SparseVectors(Arrays):
    """Vector `i` has the `columns` and `weights` from `bounds[i]` to `bounds[i + 1]`."""

    bounds: Offsets  # int64
    columns: Ids  # int32; empty if every vector is either dense or empty
    weights: Weights  # float32

    def __len__(self) -> int:
        return len(self.bounds) - 1


@dataclass(frozen=True, eq=False)
class Accumulator(Arrays):
    """A sparse accumulator. Clearing it takes time linear in its nonzero count."""

    # Each column's index in `columns` and `weights`. Slot 0 means absent, and has weight 0.
    slots: Positions
    columns: Ids
    weights: Weights
    nonzero_count: Counts  # a single element


def create_accumulator(dimension_count: int) -> Accumulator:
    slots, columns = np.zeros((2, dimension_count + 1), np.int32)
    return Accumulator(
        slots, columns, np.zeros(dimension_count + 1, np.float32), np.zeros(1, np.int64)
    )


@jit_internal
def get_vector(vectors: SparseVectors, row: int) -> tuple[Ids, Weights]:
    """Return the columns and weights of `row`, which are empty if it is out of range."""
    row_count = len(vectors.bounds) - 1
    start, end = vectors.bounds[min(row, row_count)], vectors.bounds[min(row + 1, row_count)]
    return vectors.columns[start:end], vectors.weights[start:end]


@jit_internal
def add_vector(accumulator: Accumulator, columns: Ids, weights: Weights, factor: float) -> None:
    nonzero_count, scale = accumulator.nonzero_count[0], np.float32(factor)
    for i in range(len(weights)):
        column = columns[i] if len(columns) else i
        nonzero_count = _add_to_column(accumulator, nonzero_count, column, scale * weights[i])
    accumulator.nonzero_count[0] = nonzero_count


@jit_internal
def increment_column(accumulator: Accumulator, column: int) -> None:
    accumulator.nonzero_count[0] = _add_to_column(
        accumulator, accumulator.nonzero_count[0], column, np.float32(1)
    )


@jit_internal
def _add_to_column(
    accumulator: Accumulator, nonzero_count: int, column: int, weight: np.float32
) -> int:
    """Add `weight` to `column`, and return the updated nonzero count."""
    # Branchless, since a branch on whether the column is new would often be mispredicted.
    existing_slot = accumulator.slots[np.uint32(column)]
    nonzero_count += int(existing_slot == 0)
    slot = np.uint32(existing_slot + nonzero_count * (existing_slot == 0))
    accumulator.slots[np.uint32(column)], accumulator.columns[slot] = slot, column
    accumulator.weights[slot] += weight
    return nonzero_count


@jit_internal
def add_row(accumulator: Accumulator, vectors: SparseVectors, row: int, factor: float) -> None:
    columns, weights = get_vector(vectors, row)
    add_vector(accumulator, columns, weights, factor)


@jit_internal
def compute_sparse_dot_product(accumulator: Accumulator, columns: Ids, weights: Weights) -> float:
    product = 0.0
    for i in range(len(weights)):
        column = columns[i] if len(columns) else i
        product += accumulator.weights[accumulator.slots[column]] * weights[i]
    return product


@jit_internal
def normalise_vector(weights: Weights) -> None:
    norm = np.sqrt(compute_dot_product(weights, weights))
    if norm > 0:
        for i in range(len(weights)):
            weights[i] /= norm


@jit_internal
def get_nonzeros(accumulator: Accumulator) -> tuple[Ids, Weights]:
    """Return views of the accumulator's columns and weights."""
    return accumulator.columns[1 : accumulator.nonzero_count[0] + 1], accumulator.weights[
        1 : accumulator.nonzero_count[0] + 1
    ]


@jit_internal
def clear_accumulator(accumulator: Accumulator) -> None:
    for slot in range(1, accumulator.nonzero_count[0] + 1):
        accumulator.slots[np.uint32(accumulator.columns[slot])], accumulator.weights[slot] = 0, 0
    accumulator.nonzero_count[0] = 0


@jit_internal
def pop_top_k(accumulator: Accumulator, max_count: int) -> tuple[Ids, Weights]:
    """Clear `accumulator`, and return its `max_count` columns with the largest weights.

    If it has more columns than that, the weights must be positive.
    """
    columns, weights = get_nonzeros(accumulator)
    top_columns = np.empty(min(max_count, len(columns)), np.int32)
    top_weights = np.empty(len(top_columns), np.float32)
    if len(columns) <= max_count:
        for i in range(len(columns)):
            top_columns[i], top_weights[i] = columns[i], weights[i]
    else:
        select_top_k(columns.copy(), weights.copy(), top_columns, top_weights)
    clear_accumulator(accumulator)
    return top_columns, top_weights
