"""Returning a build's unused memory to the operating system."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import pyarrow as pa

from namelink.kb.indexes import release_mapped_pages

_PROCESS = psutil.Process()
_RELEASE_THRESHOLD_RATIO = 0.7
_MAX_GROWTH_BYTES_PER_SECOND = 40 * 10**9  # when threads fault in a large index
_MIN_POLL_SECONDS = 0.005


def get_resident_bytes() -> int:
    resident_bytes: int = _PROCESS.memory_info().rss
    return resident_bytes


def release_free_memory() -> None:
    """Release mapped index pages and the free memory that Arrow and malloc retain."""
    release_mapped_pages()
    pa.default_memory_pool().release_unused()
    malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if psutil.LINUX else None
    if malloc_trim:
        malloc_trim(0)


@contextmanager
def limit_memory(max_bytes: int) -> Iterator[None]:
    """Release free memory whenever the resident set approaches `max_bytes`."""
    stop_event = threading.Event()

    def monitor_memory() -> None:
        allocated_baseline = mapped_baseline = resident_bytes = 0
        while not stop_event.wait(
            max(
                (max_bytes * _RELEASE_THRESHOLD_RATIO - resident_bytes)
                / _MAX_GROWTH_BYTES_PER_SECOND,
                _MIN_POLL_SECONDS,
            )
        ):
            memory_info = _PROCESS.memory_info()
            resident_bytes, mapped_bytes = (
                memory_info.rss,
                getattr(memory_info, "shared", memory_info.rss),
            )
            allocated_bytes = resident_bytes - getattr(memory_info, "shared", 0)
            # Released pages are slow to fault in again, so wait until there are many.
            if (
                resident_bytes > max_bytes * _RELEASE_THRESHOLD_RATIO
                and mapped_bytes > mapped_baseline + max_bytes // 10
            ):
                release_mapped_pages()
                mapped_baseline = getattr(_PROCESS.memory_info(), "shared", 0)
            mapped_baseline = min(mapped_baseline, mapped_bytes)
            # Trimming the heap is slow, so repeat it only after growth past the baseline.
            if allocated_bytes > max(
                max_bytes * _RELEASE_THRESHOLD_RATIO, allocated_baseline + max_bytes // 20
            ):
                release_free_memory()
                allocated_bytes = allocated_baseline = get_resident_bytes()
            allocated_baseline = min(allocated_baseline, allocated_bytes)

    threading.Thread(target=monitor_memory, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
