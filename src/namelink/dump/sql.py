"""Streaming parser for the rows of one table in a MySQL dump."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from namelink.dump.streams import StreamDecodeError, read_chunks
from namelink.errors import DumpError
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import Bytes
from namelink.jit.utf8 import is_digit

MAX_ROW_BYTES = 1 << 20  # MediaWiki limits a value to 64 kB

_LEFT_PAREN, _RIGHT_PAREN, _COMMA, _QUOTE, _BACKSLASH, _SEMICOLON = b"(),'\\;"
_MINUS, _NULL_START, _BINARY_START = b"-N_"
_INSERT_STATEMENT = re.compile(
    rb"INSERT\s+(?:IGNORE\s+)?INTO\s+([^\s(]+)\s*(?:\(([^()]*)\)\s*)?VALUES"
)
# For a dump without CREATE TABLE. Only tables whose column order has never changed are listed.
_DEFAULT_COLUMNS = {"page_props": ["pp_page", "pp_propname", "pp_value"]}
_UNESCAPE_TABLE = np.frombuffer(bytes.maketrans(b"0bnrtZ", b"\0\b\n\r\t\x1a"), np.uint8)


def read_rows(path: Path, table: str, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """Yield batches of the named `columns` as bytes, whatever their order in the schema."""
    chunks, header = _read_nonempty_chunks(path), b""
    for chunk in chunks:
        header += chunk
        if _INSERT_STATEMENT.search(header) or len(header) > MAX_ROW_BYTES:
            break
    insert_match = _INSERT_STATEMENT.search(header)
    offset = insert_match.start() if insert_match else len(header)
    if table.encode() not in (insert_match[1] if insert_match else header):
        raise _create_parse_error(path, f"is not an SQL dump of the {table} table")
    if not insert_match and (b"INSERT" in header or len(header) > MAX_ROW_BYTES):
        raise _create_parse_error(path, "has no readable INSERT statement")
    declared_columns = _parse_columns(header[:offset], insert_match and insert_match[2], table)
    if missing_columns := [column for column in columns if column not in declared_columns]:
        raise _create_parse_error(
            path, f"has no CREATE TABLE statement with the column {missing_columns[0]}"
        )
    column_indices = [declared_columns.index(column) for column in columns]
    column_count = max(column_indices) + 1
    remainder, is_terminated = b"", not insert_match
    for chunk in chain([header[offset:]], chunks):
        data = np.frombuffer(remainder + chunk, np.uint8)
        cell_ends, values = np.zeros(len(data) + column_count + 1, np.int32), np.empty_like(data)
        row_count, consumed_length, terminator = _scan_rows(data, column_count, cell_ends, values)
        remainder, offset = data[consumed_length:].tobytes(), offset + consumed_length
        if terminator < 0 or len(remainder) > MAX_ROW_BYTES:
            raise _create_parse_error(path, f"has a malformed row at byte {offset:,} of its SQL")
        if row_count:
            is_terminated = terminator == _SEMICOLON
            buffers = [None, pa.py_buffer(cell_ends), pa.py_buffer(values)]
            cells = pa.Array.from_buffers(pa.binary(), row_count * column_count, buffers)
            row_starts = np.arange(0, len(cells), column_count)
            yield pa.record_batch(
                [cells.take(row_starts + index) for index in column_indices], columns
            )
    if remainder or not is_terminated:
        raise _create_parse_error(path, f"is truncated at byte {offset:,} of its SQL")


def _parse_columns(header: bytes, insert_columns: bytes | None, table: str) -> list[str]:
    """Return the column names in row order: the INSERT's own list, or else CREATE TABLE's."""
    definitions = insert_columns
    if not definitions:
        create_match = re.search(
            rb"CREATE TABLE[^(;]*%b`?\s*\((.*)" % table.encode(), header, re.DOTALL
        )
        if not create_match:
            return _DEFAULT_COLUMNS.get(table, [])
        # Strings and type parameters, as in decimal(11,8), contain commas too.
        definitions = re.sub(rb"'(?:\\.|[^'\\])*'", b"", create_match[1])
        definitions = re.sub(rb"\([^()]*\)", b"", definitions)
    return [name.decode().lower() for name in re.findall(rb"(?:^|,)\s*`?(\w+)", definitions)]


def _read_nonempty_chunks(path: Path) -> Iterator[bytes]:
    try:
        yield from (chunk for chunk, _ in read_chunks(path, 1) if chunk)
    except StreamDecodeError as error:
        raise _create_parse_error(path, f"cannot be read ({error})") from error


def _create_parse_error(path: Path, cause: str) -> DumpError:
    return DumpError(f"{path} {cause}. Download it again, or remove it to build without it.")


@kernel
def _scan_rows(
    data: Bytes, column_count: int, cell_ends: NDArray[np.int32], values: Bytes
) -> tuple[int, int, int]:
    """Parse complete rows such as `(1,'name',NULL)`, storing `column_count` cells of each.

    Returns the row count, the number of bytes consumed, and the byte after the last row (-1 if a
    row has too few cells).
    """
    data_length = len(data)
    row_count = start = terminator = 0
    while start < data_length:
        if data[start] != _LEFT_PAREN or (
            start + 1 < data_length and not _is_value_start(data[start + 1])
        ):
            start += 1
            continue
        offset, cell_count, cell_index = start, 0, row_count * column_count
        while offset < data_length and data[offset] != _RIGHT_PAREN:
            offset, end = _read_cell(data, offset + 1, values, cell_ends[cell_index])
            if cell_count < column_count:
                cell_index += 1
                cell_ends[cell_index] = end
            cell_count += 1
        if offset + 1 >= data_length:
            break
        if cell_count < column_count:
            return row_count, start, -1
        row_count, start, terminator = row_count + 1, offset + 1, int(data[offset + 1])
    return row_count, start, terminator


@jit_no_refcount
def _is_value_start(byte: int) -> bool:
    return is_digit(byte) or byte in (_QUOTE, _MINUS, _NULL_START, _BINARY_START)


@jit_no_refcount
def _read_cell(data: Bytes, offset: int, values: Bytes, start: int) -> tuple[int, int]:
    """Copy a quoted or unquoted value from `data[offset:]` to `values[start:]`.

    Returns the value's end offsets in `data` and in `values`.
    """
    end, is_quoted = start + 0, False
    while offset + 1 < len(data):
        byte = data[offset]
        if not is_quoted and byte in (_COMMA, _RIGHT_PAREN):
            return offset, end
        if byte == _QUOTE and not (is_quoted and data[offset + 1] == _QUOTE):
            # An opening quote discards MySQL's preceding "_binary " prefix.
            end, is_quoted = end if is_quoted else start + 0, not is_quoted
        else:
            if is_quoted and byte in (_QUOTE, _BACKSLASH):
                offset += 1
                byte = _UNESCAPE_TABLE[data[offset]]
            values[end] = byte
            end += 1
        offset += 1
    return len(data), end
