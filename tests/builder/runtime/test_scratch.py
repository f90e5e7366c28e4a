import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from namelink.builder.runtime.scratch import compress_array, decompress_arrays


@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1))))
def test_array_compression_round_trips_concatenated(lists):
    blocks = [compress_array(np.array(integers, np.int64)) for integers in lists]
    assert decompress_arrays(blocks, np.int64).tolist() == [
        value for integers_chunk in lists for value in integers_chunk
    ]
