"""Intermediate build files, which are short-lived and so use fast compression."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike, NDArray

from namelink.jit import kernel
from namelink.jit.types import Bytes

_ZSTD_LEVEL = 1


def write_scratch_table(path: Path, table: pa.Table, group_rows: int | None = None) -> None:
    pq.write_table(
        table,
        path,
        row_group_size=group_rows,
        compression="zstd",
        compression_level=_ZSTD_LEVEL,
        use_dictionary=False,
        write_statistics=False,
    )


def append_block(path: Path, block: bytes) -> None:
    with path.open("ab") as file:
        file.write(len(block).to_bytes(8))
        file.write(block)


def read_blocks(path: Path) -> list[bytes]:
    blocks = []
    with path.open("rb") as file:
        while length_prefix := file.read(8):
            blocks.append(file.read(int.from_bytes(length_prefix)))
    return blocks


def compress_array(array: NDArray[Any]) -> bytes:
    """Compress with byte-stream split and Zstandard. Items must be multiples of 4 bytes."""
    planes = _split_bytes(np.ascontiguousarray(array).view(np.uint32))
    compressed_bytes: bytes = pa.Codec("zstd", _ZSTD_LEVEL).compress(planes.data, asbytes=True)
    return len(planes).to_bytes(8) + compressed_bytes


def decompress_arrays(blocks: list[bytes], dtype: DTypeLike) -> NDArray[Any]:
    """Decompress `blocks` written by `compress_array` into one concatenated array."""
    byte_counts = [int.from_bytes(block[:8]) for block in blocks]
    words, word_offset = np.empty(sum(byte_counts) // 4, np.uint32), 0
    for block, byte_count in zip(blocks, byte_counts, strict=True):
        planes = pa.decompress(memoryview(block)[8:], byte_count, "zstd", asbytes=True)
        _join_bytes(
            np.frombuffer(planes, np.uint8), words[word_offset : word_offset + byte_count // 4]
        )
        word_offset += byte_count // 4
    return words.view(dtype)


@kernel
def _split_bytes(words: NDArray[np.uint32]) -> Bytes:
    """Transpose `words` into byte planes, since the high bytes of ids compress well."""
    planes = np.empty((4, len(words)), np.uint8)
    for byte_index in range(4):
        for word_index in range(len(words)):
            planes[byte_index, word_index] = words[word_index] >> 8 * byte_index
    return planes.reshape(-1)


@kernel
def _join_bytes(planes: Bytes, words: NDArray[np.uint32]) -> None:
    word_count = len(words)
    plane_0, plane_1, plane_2, plane_3 = (
        planes,
        planes[word_count:],
        planes[2 * word_count :],
        planes[3 * word_count :],
    )
    for word_index in range(word_count):
        words[word_index] = (
            plane_0[word_index]
            | plane_1[word_index] << 8
            | plane_2[word_index] << 16
            | plane_3[word_index] << 24
        )
