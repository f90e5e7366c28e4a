import copy
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from namelink.jit import Arrays, jit_no_refcount
from namelink.jit.hashing import build_hash_table, create_small_hash_table, find_values, insert_keys
from namelink.jit.simd import LANE_COUNT
from namelink.jit.top_k import insert_top_k, select_top_k
from namelink.jit.vectors import add_scaled_vector, compute_dot_product, sum_rows
from namelink.ragged import argsort_stable, concatenate_ranges

KEYS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)


@given(st.dictionaries(KEYS, st.integers(0, 2**62)), st.lists(KEYS))
def test_hash_table_matches_dict(entries, query_keys):
    query_keys = [*entries, *query_keys]
    table = build_hash_table(
        np.array([*entries], np.int64), np.array([*entries.values()], np.int64)
    )
    actual_values = find_values(table, np.array(query_keys, np.int64))
    assert actual_values.tolist() == [entries.get(key, -1) for key in query_keys]


@given(st.integers(0, 3000))
def test_small_hash_table_finds_only_inserted_keys(key_count):
    rng = np.random.default_rng(key_count)
    keys = rng.integers(-(2**63), 2**63, 2 * key_count)
    values = rng.integers(2**32 - 1, size=key_count)
    table = create_small_hash_table(key_count)
    insert_keys(table, keys[:key_count], values)
    assert find_values(table, keys).tolist() == [*values, *[-1] * key_count]


@dataclass(frozen=True, eq=False)
class Grid(Arrays):
    cells: np.ndarray
    row: int


@dataclass(frozen=True, eq=False)
class NestedArrays(Arrays):
    grid: Grid
    weights: np.ndarray


@jit_no_refcount
def subtract_one(value):
    return value - 1


def test_internal_function_accepts_python_calls_and_all_integer_widths():
    call_compiled = njit(
        lambda uint8_array, int32_array: (
            subtract_one(uint8_array[0]),
            subtract_one(int32_array[0]),
            subtract_one(3),
        )
    )
    assert call_compiled(np.zeros(1, np.uint8), np.ones(1, np.int32)) == (-1, 0, subtract_one(3))


def test_arrays_copy_exposes_nested_fields_to_kernels():
    get_weighted_cell = njit(
        lambda arrays: arrays.grid.cells[arrays.grid.row, 2] * arrays.weights[-1]
    )
    nested_arrays = NestedArrays(
        Grid(np.arange(6).reshape(2, 3), 1), np.array([1, 0.5], np.float32)
    )
    arrays_copy = copy.deepcopy(nested_arrays)
    nested_arrays.weights[:] = 0
    assert (get_weighted_cell(nested_arrays), get_weighted_cell(arrays_copy)) == (0, 2.5)


@njit(boundscheck=True)
def compute_vector_sums(float_vector, int8_vector, matrix, rows):
    scaled_sum, row_sum = float_vector[: len(int8_vector)].copy(), np.empty(LANE_COUNT, np.float32)
    add_scaled_vector(scaled_sum, int8_vector, 0.5)
    sum_rows(row_sum, matrix, rows)
    return compute_dot_product(float_vector, float_vector), scaled_sum, row_sum


@given(st.integers(0, 70), st.lists(st.integers(0, 4)))
def test_vector_sums_match_numpy(length, rows):
    rng = np.random.default_rng(length)
    float_vector, matrix = (
        rng.standard_normal(shape, np.float32) for shape in (length, (5, LANE_COUNT))
    )
    int8_vector = rng.integers(-127, 127, length // LANE_COUNT * LANE_COUNT, np.int8)
    product, scaled_sum, row_sum = compute_vector_sums(
        float_vector, int8_vector, matrix, np.array(rows, np.uint32)
    )
    assert product == pytest.approx(float_vector @ float_vector, rel=1e-5)
    assert scaled_sum == pytest.approx(float_vector[: len(int8_vector)] + int8_vector / 2, abs=1e-4)
    assert row_sum == pytest.approx(matrix[rows].sum(axis=0), abs=1e-4)


@given(st.lists(KEYS))
def test_stable_order_preserves_order_of_equal_keys(keys):
    expected = sorted(range(len(keys)), key=keys.__getitem__)
    assert argsort_stable(np.array(keys, np.int64)).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 4))))
def test_range_expansion_lists_all_indexes(ranges):
    starts, lengths = np.array(ranges, np.int64).reshape(-1, 2).T
    assert concatenate_ranges(starts, lengths).tolist() == [
        start + offset for start, length in ranges for offset in range(length)
    ]


@given(st.lists(st.integers(0, 9)), st.integers(0, 6))
def test_top_k_matches_stable_sort(weight_values, k):
    weights = np.array(weight_values, np.float32)
    expected = np.argsort(-weights, stable=True)[:k].tolist()
    ids, scores, item_count = np.empty(k, np.int32), np.empty(k, np.float32), 0
    for item_id, weight in enumerate(weights):
        item_count = insert_top_k(ids, scores, item_count, item_id, weight)
    assert ids[:item_count].tolist() == expected
    ids[:] = -1
    item_count = select_top_k(np.arange(len(weights)), weights, ids, scores)
    assert ids[:item_count].tolist() == expected
