"""Prefaulting: populating an index's page tables in one call, not fault by fault."""

import ctypes
import mmap
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields

import numpy as np

from namelink.jit import Arrays

_MAX_PRELOAD_BYTES = 1 << 30  # most pages of a larger index would never be used
_MAX_UNCACHED_BYTES = 16 << 20  # per file of a large index
_MADV_POPULATE_READ = 22  # Linux 5.14 and later


def preload_indexes(*indexes: Arrays) -> None:
    """Prefault all files of small `indexes`, or only the page-cached files of large ones."""
    if sys.platform != "linux":
        return
    mappings = {mapping for index in indexes for mapping in _iter_mappings(index)}
    is_small = sum(map(len, mappings)) <= _MAX_PRELOAD_BYTES
    with suppress(OSError):
        for mapping in mappings:
            if is_small or count_uncached_bytes(mapping) <= _MAX_UNCACHED_BYTES:
                mapping.madvise(_MADV_POPULATE_READ)


def count_uncached_bytes(mapping: mmap.mmap) -> int:
    """Return the bytes of `mapping` absent from the page cache (all, if mincore fails)."""
    residency_flags = np.zeros(-(-len(mapping) // mmap.PAGESIZE), np.uint8)
    address = np.frombuffer(mapping, np.uint8).ctypes
    ctypes.CDLL(None).mincore(address, ctypes.c_size_t(len(mapping)), residency_flags.ctypes)
    return int(np.count_nonzero(residency_flags & 1 == 0)) * mmap.PAGESIZE


def _iter_mappings(index: Arrays) -> Iterator[mmap.mmap]:
    for field in fields(index):
        value = getattr(index, field.name)
        if isinstance(value, Arrays):
            yield from _iter_mappings(value)
        else:
            yield value.base
