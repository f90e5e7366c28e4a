"""XML scanning kernel that extracts each article's newest revision from `<page>` elements.

An XML library would allocate Python objects for every page while holding the GIL.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.scan import copy_bytes, make_byte_finder
from namelink.jit.string_columns import Strings, finish_row, get_used_bytes
from namelink.jit.types import Bytes, Ids
from namelink.jit.utf8 import is_digit, read_numeric_reference, write_character


def _pack_string(word: str) -> int:
    """Return the integer that `_pack_bytes` computes for `word`."""
    return int.from_bytes(word.encode()[:7], "little") | len(word) << 56


_PAGE, _TITLE, _NS, _ID, _REDIRECT = map(_pack_string, ("page", "title", "ns", "id", "redirect"))
_REVISION, _TIMESTAMP, _MODEL, _TEXT = map(_pack_string, ("revision", "timestamp", "model", "text"))
_WIKITEXT, _DELETED, _CDATA, _COMMENT = map(_pack_string, ("wikitext", "deleted", "[CDATA[", "--"))
_ENTITIES = tuple(map(_pack_string, ("lt", "gt", "amp", "quot", "apos")))
_ENTITY_BYTES = tuple(b"<>&\"'")
_LESS_THAN, _GREATER_THAN, _AMPERSAND, _QUOTE, _APOSTROPHE = _ENTITY_BYTES
_TAB, _NEWLINE, _CARRIAGE_RETURN, _SPACE, _EXCLAMATION_MARK, _SLASH, _EQUALS = b"\t\n\r !/="
_DASH, _RIGHT_BRACKET, _SEMICOLON, _ZERO = b"-];0"
_MAX_DEPTH = 16

_find_tag_start = make_byte_finder("<", ignored_bytes="\n")
_find_escape = make_byte_finder("<&", ignored_bytes="\n")


@dataclass(frozen=True, eq=False)
class PageColumns(Arrays):
    """Output buffers for the wikitext pages whose namespace is a content one or unspecified."""

    ids: NDArray[np.int64]
    timestamps: NDArray[np.int64]
    has_namespace: NDArray[np.bool_]
    is_redirect: NDArray[np.bool_]
    titles: Strings
    redirects: Strings
    texts: Strings  # Its row count is the number of completely parsed pages.
    tag_stack: NDArray[np.int64]

    @classmethod
    def allocate(cls, xml_length: int) -> PageColumns:
        max_rows = xml_length // len("<page><title>x</title></page>") + 1
        flags = (np.empty(max_rows, np.bool_) for _ in range(2))
        strings = (Strings.allocate(xml_length, max_rows) for _ in range(3))
        columns = (
            *np.empty((2, max_rows), np.int64),
            *flags,
            *strings,
            np.empty(_MAX_DEPTH, np.int64),
        )
        return cls(*columns)  # type: ignore[arg-type]


@kernel
def scan_pages(xml: Bytes, xml_length: int, content_namespaces: Ids, columns: PageColumns) -> int:
    """Parse `xml[:xml_length]` into `columns`, and return the first error's offset or -1.

    `xml` must be padded with zeros.
    """
    offset = depth = content_start = 0
    page_id = namespace = timestamp = newest_timestamp = 0
    title_range = redirect_range = text_range = newest_text_range = (0, 0)
    is_redirect = is_wikitext = is_newest_wikitext = is_deleted = False
    while True:
        offset = _find_next_tag(xml, offset, xml_length)
        if offset == xml_length or xml[offset] != _LESS_THAN:
            return -1 if offset == xml_length and not depth else offset
        is_end_tag = xml[offset + 1] == _SLASH
        tag_name, attributes_start, tag_end = _read_tag(xml, offset + 1 + is_end_tag, xml_length)
        if tag_end < 0 or depth == _MAX_DEPTH:
            return offset
        if not depth and tag_name != _PAGE:
            offset = tag_end
            continue
        if not is_end_tag:
            columns.tag_stack[depth] = tag_name
            depth, content_start = depth + 1, tag_end
            if depth == 1:
                page_id, namespace, newest_timestamp = 0, -1, -2
                title_range = redirect_range = newest_text_range = (0, 0)
                is_redirect, is_newest_wikitext = False, True
            elif depth == 2 and tag_name == _REDIRECT:
                is_redirect = True
                redirect_range = _find_attribute(xml, attributes_start, tag_end, _TITLE)
            elif depth == 2 and tag_name == _REVISION:
                timestamp, text_range, is_wikitext, is_deleted = 0, (0, 0), True, False
            elif depth == 3 and tag_name == _TEXT:
                is_deleted = _find_attribute(xml, attributes_start, tag_end, _DELETED)[0] > 0
            if xml[tag_end - 2] != _SLASH:
                offset = tag_end
                continue
        if not depth or columns.tag_stack[depth - 1] != tag_name:
            return offset
        value_range = content_start, max(offset, content_start)
        if depth == 1:
            if title_range[0] == title_range[1]:
                return offset
            is_article = namespace <= 0
            for content_namespace in content_namespaces:
                is_article |= namespace == content_namespace
            if is_article and is_newest_wikitext:
                row = columns.texts.row_count[0]
                columns.ids[row], columns.is_redirect[row] = page_id, is_redirect
                columns.timestamps[row] = newest_timestamp
                columns.has_namespace[row] = namespace >= 0
                error_offset = _append_unescaped(xml, title_range, columns.titles)
                if error_offset < 0:
                    error_offset = _append_unescaped(xml, redirect_range, columns.redirects)
                if error_offset < 0:
                    error_offset = _append_unescaped(xml, newest_text_range, columns.texts)
                if error_offset >= 0:
                    return error_offset
        elif depth == 2:
            if tag_name == _TITLE:
                title_range = value_range
            elif tag_name == _ID:
                page_id = _parse_digits(xml, value_range)
            elif tag_name == _NS:
                namespace = _parse_digits(xml, value_range)
            elif tag_name == _REVISION and (-1 if is_deleted else timestamp) >= newest_timestamp:
                newest_timestamp = -1 if is_deleted else timestamp
                newest_text_range, is_newest_wikitext = text_range, is_wikitext
        elif depth == 3 and columns.tag_stack[1] == _REVISION:
            if tag_name == _TEXT:
                text_range = value_range
            elif tag_name == _TIMESTAMP:
                timestamp = _parse_digits(xml, value_range)
            elif tag_name == _MODEL:
                is_wikitext = (
                    value_range[0] == value_range[1]
                    or _pack_bytes(xml, value_range[0], value_range[1]) == _WIKITEXT
                )
        depth, offset = depth - 1, tag_end


@jit_no_refcount
def _pack_bytes(xml: Bytes, start: int, end: int) -> int:
    """Pack the length and the first seven bytes of `xml[start:end]` into one integer."""
    packed_word = min(end - start, 127) << 56
    for i in range(min(end - start, 7)):
        packed_word |= xml[start + i] + 0 << 8 * i
    return packed_word


@jit_no_refcount
def _parse_digits(xml: Bytes, value_range: tuple[int, int]) -> int:
    """Parse the digits in `value_range`, ignoring other bytes so that timestamps sort too."""
    value = 0
    for offset in range(value_range[0], value_range[1]):
        if is_digit(xml[offset]) and value < 10**17:
            value = 10 * value + xml[offset] - _ZERO
    return value


@jit_no_refcount
def _is_control(byte: int) -> bool:
    return byte < _SPACE and byte != _NEWLINE and byte != _TAB and byte != _CARRIAGE_RETURN


@jit_no_refcount
def _find_section_end(xml: Bytes, offset: int, xml_length: int) -> int:
    """Return the end of the comment or CDATA section at `offset`, or -1 if unterminated."""
    delimiter = _RIGHT_BRACKET if _pack_bytes(xml, offset + 2, offset + 9) == _CDATA else _DASH
    for end in range(offset + 7, xml_length + 1):
        if (
            xml[end - 1] == _GREATER_THAN
            and xml[end - 2] == delimiter
            and xml[end - 3] == delimiter
        ):
            return end
    return -1


@jit_no_refcount
def _find_next_tag(xml: Bytes, offset: int, xml_length: int) -> int:
    """Return the offset of the next tag or syntax error, or `xml_length` if there is none."""
    while True:
        offset = _find_tag_start(xml, offset, xml_length)
        if offset == xml_length or _is_control(xml[offset]):
            return offset
        if xml[offset] != _LESS_THAN:
            offset += 1
            continue
        if xml[offset + 1] != _EXCLAMATION_MARK:
            return offset
        if (
            _pack_bytes(xml, offset + 2, offset + 9) != _CDATA
            and _pack_bytes(xml, offset + 2, offset + 4) != _COMMENT
        ):
            return offset
        end = _find_section_end(xml, offset, xml_length)
        if end < 0:
            return offset
        offset = end


@jit_no_refcount
def _read_tag(xml: Bytes, start: int, xml_length: int) -> tuple[int, int, int]:
    """Return a tag's packed name, the name's end, and the tag's end (-1 if unterminated)."""
    name_end = start
    while xml[name_end] > _SPACE and xml[name_end] != _GREATER_THAN and xml[name_end] != _SLASH:
        name_end += 1
    quote = 0
    for end in range(name_end, xml_length):
        if xml[end] == _LESS_THAN:
            break
        if xml[end] == quote:
            quote = 0
        elif not quote and (xml[end] == _QUOTE or xml[end] == _APOSTROPHE):
            quote = xml[end] + 0
        elif not quote and xml[end] == _GREATER_THAN:
            return _pack_bytes(xml, start, name_end), name_end, end + 1
    return 0, name_end, -1


@jit_no_refcount
def _find_attribute(xml: Bytes, offset: int, end: int, expected_name: int) -> tuple[int, int]:
    """Return the value range of the attribute `expected_name`, or (0, 0) if it is absent."""
    name = 0
    while offset < end:
        start = offset
        offset += 1
        if xml[start] == _QUOTE or xml[start] == _APOSTROPHE:
            while offset < end and xml[offset] != xml[start]:
                offset += 1
            if name == expected_name:
                return start + 1, offset
            offset += 1
        elif xml[start] > _SPACE and xml[start] != _EQUALS:
            while offset < end and xml[offset] > _SPACE and xml[offset] != _EQUALS:
                offset += 1
            name = _pack_bytes(xml, start, offset)
    return 0, 0


@jit_no_refcount
def _append_unescaped(xml: Bytes, value_range: tuple[int, int], column: Strings) -> int:
    """Append the unescaped `value_range` to `column`, and return an error's offset or -1."""
    offset, end = value_range
    output_buffer, output_length = column.data, get_used_bytes(column)
    while True:
        escape_offset = _find_escape(xml, offset, end)
        output_length = copy_bytes(output_buffer, output_length, xml, offset, escape_offset)
        if escape_offset == end:
            finish_row(column, output_length)
            return -1
        code_point, offset = xml[escape_offset] + 0, escape_offset + 1
        if code_point == _AMPERSAND:
            code_point, offset = _read_reference(xml, escape_offset)
            if code_point < 0:
                return escape_offset
        elif code_point == _LESS_THAN:
            offset = _find_section_end(xml, escape_offset, end)
            if offset < 0:
                return escape_offset
            if xml[offset - 2] == _RIGHT_BRACKET and offset - 3 > escape_offset + 9:
                output_length = copy_bytes(
                    output_buffer, output_length, xml, escape_offset + 9, offset - 3
                )
            continue
        elif code_point == _CARRIAGE_RETURN:
            code_point, offset = _NEWLINE, offset + (xml[offset] == _NEWLINE)
        output_length = write_character(output_buffer, output_length, code_point)


@jit_no_refcount
def _read_reference(xml: Bytes, offset: int) -> tuple[int, int]:
    for end in range(offset + 3, offset + 6):
        if xml[end] == _SEMICOLON:
            name = _pack_bytes(xml, offset + 1, end)
            for i in range(len(_ENTITIES)):
                if name == _ENTITIES[i]:
                    return _ENTITY_BYTES[i], end + 1
    return read_numeric_reference(xml, offset)
