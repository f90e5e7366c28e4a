"""JSON Lines serialisation of parsed pages, in a kernel that creates no Python objects."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.scan import PADDING_BYTES, copy_bytes, make_byte_finder
from namelink.jit.string_columns import Strings
from namelink.jit.types import Bytes, Ids, Mask, Offsets, Positions

_QUOTE, _BACKSLASH, _COMMA, _ZERO = b'"\\,0'
# Indexed by byte. XML allows no other control characters.
_ESCAPE_LETTERS = tuple(b"        btn fr")
# Upper bounds for the keys, punctuation and numbers.
_PAGE_OVERHEAD_BYTES, _ITEM_OVERHEAD_BYTES = 128, 64
_LITERALS: list[str] = []

_find_escape = make_byte_finder('"\\')


def _register_literal(text: str) -> int:
    _LITERALS.append(text)
    return len(_LITERALS) - 1


_ID, _TITLE, _TEXT, _LINKS = map(
    _register_literal, ('{"id":', ',"title":', ',"text":', ',"links":[')
)
_START, _END, _ANCHOR, _LINK_END = map(
    _register_literal, ('{"start":', ',"end":', '{"text":', "},")
)
_OTHER_LINKS, _CATEGORIES = map(_register_literal, ('],"other_links":[', '],"categories":['))
_REDIRECT, _NULL, _PAGE_END = map(_register_literal, ('],"redirect":', "null", "}\n"))


@dataclass(frozen=True, eq=False)
class _JsonColumns(Arrays):
    output_buffer: Bytes
    literals: Strings
    page_ids: Ids
    is_redirect: Mask
    category_offsets: Offsets
    link_rows: Positions
    starts: Positions
    ends: Positions
    titles: Strings
    texts: Strings
    redirects: Strings
    categories: Strings
    targets: Strings
    anchors: Strings


def to_json_lines(pages: pa.Table, links: pa.Table) -> memoryview:
    """Return one JSON line for each row of `pages`, including its rows of `links`."""
    categories = pages["categories"].combine_chunks()
    string_columns = {
        "titles": pages["title"],
        "texts": pages["text"],
        "redirects": pages["redirect"],
        "categories": categories.values,
        "targets": links["target"],
        "anchors": links["anchor"],
    }
    capacity = 2 * sum(column.nbytes for column in string_columns.values())
    capacity += _PAGE_OVERHEAD_BYTES * len(pages)
    capacity += _ITEM_OVERHEAD_BYTES * (len(links) + len(categories.values))
    columns = _JsonColumns(
        output_buffer=np.empty(capacity + PADDING_BYTES, np.uint8),
        literals=Strings.from_arrow(pa.array(_LITERALS)),
        page_ids=np.asarray(pages["id"]),
        is_redirect=np.asarray(pages["redirect"].is_valid()),
        category_offsets=np.asarray(categories.offsets),
        link_rows=np.asarray(links["row"]),
        starts=np.asarray(links["start"]),
        ends=np.asarray(links["end"]),
        **{name: Strings.from_arrow(column) for name, column in string_columns.items()},
    )
    return columns.output_buffer[: _write_pages(columns)].data


@kernel
def _write_pages(columns: _JsonColumns) -> int:
    offset = first_link = 0
    for row in range(len(columns.page_ids)):
        offset = _write_integer_field(columns, offset, _ID, columns.page_ids[row])
        offset = _write_string_field(columns, offset, _TITLE, columns.titles, row)
        offset = _write_string_field(columns, offset, _TEXT, columns.texts, row)
        end_link = first_link
        offset = _write_literal(columns, offset, _LINKS)
        while end_link < len(columns.link_rows) and columns.link_rows[end_link] == row:
            if columns.starts[end_link] >= 0:
                offset = _write_integer_field(columns, offset, _START, columns.starts[end_link] + 0)
                offset = _write_integer_field(columns, offset, _END, columns.ends[end_link] + 0)
                offset = _write_string_field(columns, offset, _TITLE, columns.targets, end_link)
                offset = _write_literal(columns, offset, _LINK_END)
            end_link += 1
        offset = _close_list(columns, offset, _OTHER_LINKS)
        for link_index in range(first_link, end_link):
            if columns.starts[link_index] < 0:
                offset = _write_string_field(columns, offset, _ANCHOR, columns.anchors, link_index)
                offset = _write_string_field(columns, offset, _TITLE, columns.targets, link_index)
                offset = _write_literal(columns, offset, _LINK_END)
        first_link = end_link
        offset = _close_list(columns, offset, _CATEGORIES)
        category_offsets = columns.category_offsets
        for category_index in range(category_offsets[row] + 0, category_offsets[row + 1] + 0):
            offset = _write_string(columns, offset, columns.categories, category_index) + 1
            columns.output_buffer[offset - 1] = _COMMA
        offset = _close_list(columns, offset, _REDIRECT)
        if columns.is_redirect[row]:
            offset = _write_string(columns, offset, columns.redirects, row)
        else:
            offset = _write_literal(columns, offset, _NULL)
        offset = _write_literal(columns, offset, _PAGE_END)
    return offset


@jit_no_refcount
def _write_literal(columns: _JsonColumns, offset: int, literal_id: int) -> int:
    start, end = columns.literals.offsets[literal_id], columns.literals.offsets[literal_id + 1]
    return copy_bytes(columns.output_buffer, offset, columns.literals.data, start, end)


@jit_no_refcount
def _close_list(columns: _JsonColumns, offset: int, literal_id: int) -> int:
    """Remove a list's trailing comma, and write the literal that closes the list."""
    return _write_literal(
        columns, offset - (columns.output_buffer[offset - 1] == _COMMA), literal_id
    )


@jit_no_refcount
def _write_string_field(
    columns: _JsonColumns, offset: int, key_id: int, column: Strings, row: int
) -> int:
    return _write_string(columns, _write_literal(columns, offset, key_id), column, row)


@jit_no_refcount
def _write_integer_field(columns: _JsonColumns, offset: int, key_id: int, value: int) -> int:
    offset = _write_literal(columns, offset, key_id)
    end, quotient = offset + 1, value
    while quotient >= 10:
        end, quotient = end + 1, quotient // 10
    for i in range(end - 1, offset - 1, -1):
        columns.output_buffer[i] = _ZERO + value % 10
        value //= 10
    return end


@jit_no_refcount
def _write_string(columns: _JsonColumns, offset: int, column: Strings, row: int) -> int:
    start, end = column.offsets[row] + 0, column.offsets[row + 1] + 0
    # Each chunk is copied before it is scanned, because only the output buffer is padded.
    columns.output_buffer[offset] = _QUOTE
    offset += 1
    while start < end:
        chunk_length = min(end - start, 256)
        copy_bytes(columns.output_buffer, offset, column.data, start, start + chunk_length)
        unescaped_length = (
            _find_escape(columns.output_buffer, offset, offset + chunk_length) - offset
        )
        offset, start = offset + unescaped_length, start + unescaped_length
        if unescaped_length < chunk_length:
            byte = column.data[start]
            columns.output_buffer[offset] = _BACKSLASH
            columns.output_buffer[offset + 1] = (
                _ESCAPE_LETTERS[byte] if byte < len(_ESCAPE_LETTERS) else byte
            )
            offset, start = offset + 2, start + 1
    columns.output_buffer[offset] = _QUOTE
    return offset + 1
