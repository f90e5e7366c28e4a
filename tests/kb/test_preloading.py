import mmap
import sys

import pytest

from namelink.kb.preloading import count_uncached_bytes


@pytest.mark.skipif(sys.platform != "linux", reason="needs mincore")
def test_count_uncached_bytes_excludes_resident_pages():
    mapping = mmap.mmap(-1, 10 * mmap.PAGESIZE)
    mapping.write(b"x" * 3 * mmap.PAGESIZE)
    assert count_uncached_bytes(mapping) == 7 * mmap.PAGESIZE
