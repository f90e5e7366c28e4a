"""Conversion between Arrow string columns and the arrays that kernels take."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.jit.types import Bytes, CodePoints, Offsets, Positions
from namelink.ragged import concatenate_ranges
from namelink.text.buffers import Texts, to_code_points
from namelink.text.titles import APPOSITIVE_PATTERN


def get_column_bytes(column: pa.Array | pa.ChunkedArray) -> tuple[Bytes, Offsets]:
    """Return the UTF-8 bytes of `column` and the offsets of its strings. Nulls are empty."""
    strings = column.cast(pa.large_string()).fill_null("")
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    _, offset_buffer, data_buffer = strings.buffers()
    if not len(strings):
        return np.frombuffer(b"", np.uint8), np.zeros(1, np.int64)
    bounds = np.frombuffer(offset_buffer, np.int64)[strings.offset :][: len(strings) + 1]
    view = memoryview(data_buffer or b"").toreadonly()
    return np.frombuffer(view, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def decode_column(column: pa.Array | pa.ChunkedArray) -> Texts:
    lengths = pc.utf8_length(column).fill_null(0).to_numpy()
    bounds = np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
    return Texts(to_code_points(str(get_column_bytes(column)[0].data, "utf-8")), bounds)


def slice_to_column(text: CodePoints, starts: Positions, ends: Positions) -> pa.Array:
    """Return the slices `text[start:end]` as an Arrow string array."""
    lengths = (ends - starts).astype(np.int64)
    bounds = np.concatenate(([0], np.cumsum(lengths)))
    selected_code_points = text[concatenate_ranges(starts, lengths)]
    utf8_lengths = (
        1
        + (selected_code_points > 0x7F).astype(np.uint8)
        + (selected_code_points > 0x7FF)
        + (selected_code_points > 0xFFFF)
    )
    byte_offsets = np.concatenate(([0], np.cumsum(utf8_lengths, dtype=np.int64)))[bounds].astype(
        np.int32
    )
    utf8_bytes = str(selected_code_points.data, "utf-32-le").encode()
    return pa.StringArray.from_buffers(
        len(lengths), pa.py_buffer(byte_offsets), pa.py_buffer(utf8_bytes)
    )


def split_titles(titles: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    """Apply `split_title` to a column, skipping the slow pattern for unqualified titles."""
    titles = pa.chunked_array(titles).cast(pa.string()).combine_chunks()
    is_qualified = pc.or_(pc.ends_with(titles, ")"), pc.match_substring(titles, ", ")).fill_null(
        False
    )
    base_titles, comma_appositives, bracket_appositives = pc.extract_regex(
        titles.filter(is_qualified), APPOSITIVE_PATTERN
    ).flatten()
    appositives = pc.if_else(
        pc.equal(bracket_appositives, ""), comma_appositives, bracket_appositives
    )
    return (
        pc.replace_with_mask(titles, is_qualified, base_titles),
        pc.replace_with_mask(pa.repeat("", len(titles)), is_qualified, appositives),
    )
