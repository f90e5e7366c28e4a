import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from namelink.jit.bits import count_trailing_zeros
from namelink.jit.memory import prefetch_bytes
from namelink.jit.scan import copy_bytes


@njit
def find_lowest_bit(mask):
    return count_trailing_zeros(mask)


@njit(boundscheck=True)
def copy_within(buffer, offset, start, end):
    prefetch_bytes(buffer, start, 1000)
    return copy_bytes(buffer, offset, buffer, start, end)


@given(st.integers(-(2**63), 2**63 - 1))
def test_count_trailing_zeros_matches_python(mask):
    assert find_lowest_bit(mask) == ((mask & -mask).bit_length() - 1 if mask else 64)


def test_copy_bytes_handles_overlap_and_checks_bounds():
    buffer = np.frombuffer(bytearray(b"abcdef"), np.uint8)
    assert (copy_within(buffer, 1, 0, 4), buffer.tobytes()) == (5, b"aabcdf")
    with pytest.raises(IndexError):
        copy_within(buffer, 3, 0, 4)
