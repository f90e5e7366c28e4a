"""String columns that kernels read and write, and that Arrow uses without a copy."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from namelink.jit.arrays import Arrays
from namelink.jit.kernels import jit_no_refcount
from namelink.jit.scan import PADDING_BYTES, copy_bytes
from namelink.jit.types import Bytes


@dataclass(frozen=True, eq=False)
class Strings(Arrays):
    """A string column in Arrow's layout. `row_count[0]` is the number of rows written."""

    data: Bytes
    offsets: NDArray[np.int32]
    row_count: NDArray[np.int64]

    @classmethod
    def allocate(cls, byte_capacity: int, row_capacity: int) -> Strings:
        offsets = np.empty(row_capacity + 1, np.int32)
        offsets[0] = 0
        return cls(
            np.empty(byte_capacity + PADDING_BYTES, np.uint8), offsets, np.zeros(1, np.int64)
        )

    @classmethod
    def from_arrow(cls, column: pa.ChunkedArray | pa.StringArray) -> Strings:
        """Wrap the buffers of `column`, copying only if it has several chunks."""
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        _, offsets, data = column.buffers()
        row_offsets = np.frombuffer(offsets, np.int32)[
            column.offset : column.offset + len(column) + 1
        ]
        return cls(np.frombuffer(data, np.uint8), row_offsets, np.array([len(column)], np.int64))

    def to_arrow(self) -> pa.StringArray:
        row_count = int(self.row_count[0])
        buffers = pa.py_buffer(self.offsets[: row_count + 1]), pa.py_buffer(self.data)
        return pa.StringArray.from_buffers(row_count, *buffers)


@jit_no_refcount
def finish_row(strings: Strings, end: int) -> None:
    """Append a row that consists of the bytes already written, up to offset `end`."""
    strings.row_count[0] += 1
    strings.offsets[strings.row_count[0]] = end


@jit_no_refcount
def get_used_bytes(strings: Strings) -> int:
    byte_count: int = strings.offsets[strings.row_count[0]] + 0
    return byte_count


@jit_no_refcount
def append_string(strings: Strings, text: Bytes, start: int, end: int) -> None:
    finish_row(strings, copy_bytes(strings.data, get_used_bytes(strings), text, start, end))


@jit_no_refcount
def has_capacity(strings: Strings, byte_count: int, row_count: int) -> bool:
    """Check whether `byte_count` more bytes and `row_count` more rows fit."""
    has_byte_capacity = get_used_bytes(strings) + byte_count + PADDING_BYTES <= len(strings.data)
    return has_byte_capacity and strings.row_count[0] + row_count < len(strings.offsets)
