from dataclasses import dataclass

import numpy as np

from namelink.jit import Arrays
from namelink.kb.indexes import IndexWriter, map_files, view_index
from namelink.kb.layout import find_range
from namelink.kb.ranges import write_ranges
from namelink.ragged import argsort_stable


@dataclass(frozen=True, eq=False)
class RangeIndex(Arrays):
    table: np.ndarray
    rows: np.ndarray


def test_find_range_returns_rows_for_short_and_long_ranges(tmp_path):
    rng = np.random.default_rng(0)
    distinct_keys = rng.integers(-(2**63), 2**63, 100)
    keys = rng.permutation(np.repeat(distinct_keys, np.arange(100)))
    writer = IndexWriter(tmp_path)
    chunks = [
        (keys[row_indices], row_indices) for row_indices in np.array_split(np.arange(len(keys)), 3)
    ]
    write_ranges(writer, ("table", "rows"), chunks, lambda keys, _: argsort_stable(keys))
    writer.finish()
    index = view_index(map_files(tmp_path), RangeIndex)
    for key in distinct_keys:
        start, end = find_range(index.table, key)
        assert index.rows[start:end].tolist() == np.flatnonzero(keys == key).tolist()
