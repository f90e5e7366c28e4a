import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from namelink.kb.indexes import RaggedArray, map_files, view_index


def test_view_index_is_thread_safe_during_garbage_collection(tmp_path):
    np.save(tmp_path / "bounds.npy", np.array([0, 2, 3]))
    np.save(tmp_path / "values.npy", np.array([7, 8, 9]))
    files = map_files(tmp_path)

    def read_first_row(depth):
        return (
            read_first_row(depth - 1)
            if depth
            else view_index(files, RaggedArray).get_row(0).tolist()
        )

    def switch_threads(*_):
        time.sleep(1e-6)

    thresholds = gc.get_threshold()
    gc.callbacks.append(switch_threads)
    gc.set_threshold(5, 1_000_000)
    try:
        with ThreadPoolExecutor(4) as pool:
            rows = list(pool.map(read_first_row, [0, 1, 2, 3] * 500))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(switch_threads)
    assert rows == [[7, 8]] * 2000
