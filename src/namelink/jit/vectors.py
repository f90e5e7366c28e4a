"""Float32 vector arithmetic with a fixed summation order.

If the compiler chose the order, a cached kernel would round differently from a newly compiled one.
"""

from typing import Any

import numpy as np

from namelink.jit.bits import MASK_BITS, count_trailing_zeros
from namelink.jit.kernels import jit_no_refcount
from namelink.jit.simd import (
    LANE_COUNT,
    broadcast_scalar,
    compare_not_equal,
    load_lanes,
    multiply_add,
    store_lanes,
    sum_lanes,
)
from namelink.jit.types import Ids, Matrix, QuantisedMatrix, Vector

MATRIX_WIDTH = 4 * LANE_COUNT
_VectorSums = tuple[Any, Any, Any, Any]  # MATRIX_WIDTH floats, in registers


@jit_no_refcount
def compute_dot_product(left: Vector, right: Vector) -> float:
    """Return the dot product over the length of `left`."""
    sums, simd_length = broadcast_scalar(0), len(left) // LANE_COUNT * LANE_COUNT
    for offset in range(0, simd_length, LANE_COUNT):
        sums = multiply_add(load_lanes(left, offset), load_lanes(right, offset), sums)
    product: float = sum_lanes(sums)
    for offset in range(simd_length, len(left)):
        product += left[offset] * right[offset]
    return product


@jit_no_refcount
def sum_vector(vector: Vector) -> float:
    """Sum `vector`. With NumPy's sum, loading a kernel would import SciPy's linear algebra."""
    result = 0.0
    for value in vector:
        result += value
    return result


@jit_no_refcount
def add_scaled_vector(output: Vector, vector: Vector, factor: float) -> None:
    """Compute `output += factor * vector`, for a length that is a multiple of LANE_COUNT."""
    for offset in range(0, len(vector), LANE_COUNT):
        store_lanes(
            output,
            offset,
            multiply_add(
                broadcast_scalar(factor), load_lanes(vector, offset), load_lanes(output, offset)
            ),
        )


@jit_no_refcount
def sum_rows(output: Vector, matrix: Matrix | QuantisedMatrix, rows: Ids) -> None:
    """Compute `output = matrix[rows].sum(axis=0)`, for a matrix of LANE_COUNT columns."""
    sums = broadcast_scalar(0)
    for row in rows:
        sums = multiply_add(
            broadcast_scalar(1), load_lanes(matrix, np.int64(row) * LANE_COUNT), sums
        )
    store_lanes(output, 0, sums)


@jit_no_refcount
def add_product(output: Vector, addend: Vector, vector: Vector, matrix: Matrix) -> None:
    """Compute `output = addend + vector @ matrix`, for a matrix of MATRIX_WIDTH columns.

    The sums stay in registers, whereas a plain loop stores and reloads them for every row.
    """
    sums = _load_sums(addend)
    for row in range(len(vector)):
        sums = _add_row(sums, vector, matrix, row)
    _store_sums(output, sums)


@jit_no_refcount
def add_sparse_product(
    output: Vector, addend: Vector, vector: Vector, matrix: Matrix, start: int, end: int
) -> None:
    """Like `add_product` for rows `start` to `end`, skipping those where `vector` is 0."""
    sums = _load_sums(addend)
    for block_start in range(start, end, MASK_BITS):
        row_mask = _compute_nonzero_mask(vector, block_start, min(block_start + MASK_BITS, end))
        while row_mask:
            sums = _add_row(sums, vector, matrix, block_start + count_trailing_zeros(row_mask))
            row_mask = row_mask & row_mask - 1
    _store_sums(output, sums)


@jit_no_refcount
def _load_sums(addend: Vector) -> _VectorSums:
    return (
        load_lanes(addend, 0),
        load_lanes(addend, LANE_COUNT),
        load_lanes(addend, 2 * LANE_COUNT),
        load_lanes(addend, 3 * LANE_COUNT),
    )


@jit_no_refcount
def _add_row(sums: _VectorSums, vector: Vector, matrix: Matrix, row: int) -> _VectorSums:
    factor, offset = broadcast_scalar(vector[np.uint64(row)]), row * MATRIX_WIDTH
    return (
        multiply_add(factor, load_lanes(matrix, offset), sums[0]),
        multiply_add(factor, load_lanes(matrix, offset + LANE_COUNT), sums[1]),
        multiply_add(factor, load_lanes(matrix, offset + 2 * LANE_COUNT), sums[2]),
        multiply_add(factor, load_lanes(matrix, offset + 3 * LANE_COUNT), sums[3]),
    )


@jit_no_refcount
def _store_sums(output: Vector, sums: _VectorSums) -> None:
    store_lanes(output, 0, sums[0])
    store_lanes(output, LANE_COUNT, sums[1])
    store_lanes(output, 2 * LANE_COUNT, sums[2])
    store_lanes(output, 3 * LANE_COUNT, sums[3])


@jit_no_refcount
def _compute_nonzero_mask(vector: Vector, start: int, end: int) -> int:
    if len(vector) < LANE_COUNT:
        return (1 << end - start) - 1
    mask = 0
    for offset in range(start, end, LANE_COUNT):
        load_offset = min(offset, len(vector) - LANE_COUNT)
        mask |= (
            compare_not_equal(load_lanes(vector, load_offset), broadcast_scalar(0))
            >> offset - load_offset
            << offset - start
        )
    return mask if end - start == MASK_BITS else mask & (1 << end - start) - 1
