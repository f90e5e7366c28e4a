"""Index storage: directories of memory-mapped arrays derived from a KB's tables."""

import mmap
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from namelink.jit import Arrays, declare_array, jit_internal
from namelink.jit.types import Offsets

MappedFiles = dict[str, mmap.mmap]  # by field name
_MAX_BULK_WRITE_BYTES, _SMALL_WRITE_BYTES = 256 << 20, 32 << 10
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_mappings_lock = threading.Lock()


@dataclass(frozen=True)
class Index[Layout: Arrays]:
    """The specification of one index directory: its array layout and its derivation."""

    name: str
    version: int  # increment when the arrays or their derivation change
    layout: type[Layout]
    tables: tuple[str, ...]  # all source tables, including those of indexes that it reads
    # A "module:function" that takes the Store and an IndexWriter. It is resolved on demand because
    # derivation imports libraries that would slow the start-up of linking.
    derive: str


@dataclass(frozen=True, eq=False)
class RaggedArray(Arrays):
    """Row `i` is `values[bounds[i] : bounds[i + 1]]`. A row of bytes is a UTF-8 string."""

    bounds: Offsets = declare_array(np.int32)
    values: NDArray[Any] = declare_array(np.uint8)

    def get_row(self, row_index: int) -> NDArray[Any]:
        return get_ragged_row(self, row_index)

    def get_string(self, row_index: int) -> str:
        return self.get_row(row_index).tobytes().decode()


@jit_internal
def get_ragged_row(rows: RaggedArray, row_index: int) -> NDArray[Any]:
    """Return `rows.get_row(row_index)`, for use in kernels."""
    return rows.values[rows.bounds[row_index] : rows.bounds[row_index + 1]]


class IndexWriter:
    """Writes an index's arrays in chunks, so that no array has to fit in memory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._open_files: dict[str, tuple[BinaryIO, dict[str, Any]]] = {}
        # Buffered until `finish`, when the last offset determines their integer width.
        self._bounds_chunks: dict[str, list[Offsets]] = {}

    def append(self, field: str, array: NDArray[Any]) -> None:
        """Append `array` to `field`. Every field needs at least one chunk, even if empty."""
        if field not in self._open_files:
            file: BinaryIO = (self._directory / f"{field}.npy").open("wb")
            header = npy.header_data_from_array_1_0(np.empty((0, *array.shape[1:]), array.dtype))
            # NumPy pads the header so that the final length fits in the same space.
            npy.write_array_header_1_0(file, header)
            self._open_files[field] = file, header
        file, header = self._open_files[field]
        field_names = array.dtype.names or ()
        if field_names and array.itemsize > sum(array.dtype[name].itemsize for name in field_names):
            # Zero the padding between fields, which is otherwise uninitialised.
            records, array = array, np.zeros(array.shape, array.dtype)
            for name in field_names:
                array[name] = records[name]
        _write_in_blocks(file, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        header["shape"] = (header["shape"][0] + len(array), *array.shape[1:])

    def append_rows(self, field: str, values: NDArray[Any], bounds: Offsets) -> None:
        """Append rows to a RaggedArray `field`. `bounds` must start at 0."""
        bounds_chunks = self._bounds_chunks.setdefault(field, [np.zeros(1, np.int64)])
        if len(bounds) > 1:
            bounds_chunks.append(bounds[1:].astype(np.int64) + bounds_chunks[-1][-1])
        self.append(f"{field}.values", values)

    def finish(self) -> None:
        for field, bounds_chunks in self._bounds_chunks.items():
            dtype = np.int32 if bounds_chunks[-1][-1] < 2**31 else np.int64
            self.append(f"{field}.bounds", np.concatenate(bounds_chunks, dtype=dtype))
        for file, header in self._open_files.values():
            with file:
                file.seek(0)
                npy.write_array_header_1_0(file, header)

    def close(self) -> None:
        """Close any files that are still open after an error."""
        for file, _ in self._open_files.values():
            with suppress(OSError):  # flushing fails again on a full disk
                file.close()


def _write_in_blocks(file: BinaryIO, data: memoryview) -> None:
    """Write `data`, using small writes past the first `_MAX_BULK_WRITE_BYTES` of `file`.

    Linux caches a file in blocks as large as its writes and maps a whole block per page fault. With
    large blocks throughout, a few look-ups would make gigabytes of a large index resident.
    """
    bulk_byte_count = max(_MAX_BULK_WRITE_BYTES - file.tell(), 0)
    file.write(data[:bulk_byte_count])
    for start in range(bulk_byte_count, len(data), _SMALL_WRITE_BYTES):
        file.write(data[start : start + _SMALL_WRITE_BYTES])


def map_files(directory: Path) -> MappedFiles:
    """Memory-map each array file in `directory`.

    A mapping holds no file descriptor and stays valid if its file is deleted or renamed.
    """
    mapped_files = {}
    for path in directory.glob("*.npy"):
        with path.open("rb", buffering=0) as file:
            mapped_files[path.stem] = mmap.mmap(
                file.fileno(), 0, access=mmap.ACCESS_READ, trackfd=False
            )
    with _mappings_lock:
        _mappings.update(mapped_files.values())
    return mapped_files


def view_index[Layout: Arrays](
    files: MappedFiles, layout: type[Layout], prefix: str = ""
) -> Layout:
    values = [
        view_index(files, field.type, f"{prefix}{field.name}.")
        if isinstance(field.type, type) and issubclass(field.type, Arrays)
        else _view_array(files[prefix + field.name])
        for field in fields(layout)
    ]
    return layout(*values)


def release_mapped_pages() -> None:
    """Drop index pages from the resident set. They are faulted in again on access."""
    with _mappings_lock:
        mappings = list(_mappings) if hasattr(mmap, "MADV_DONTNEED") else []
    for mapping in mappings:
        mapping.madvise(mmap.MADV_DONTNEED)


def _view_array(mapping: mmap.mmap) -> NDArray[Any]:
    # Threads share the mapping's position.
    with _mappings_lock:
        mapping.seek(npy.MAGIC_LEN)
        shape, _, dtype = npy.read_array_header_1_0(mapping)
        return np.ndarray(shape, dtype, mapping, mapping.tell())
