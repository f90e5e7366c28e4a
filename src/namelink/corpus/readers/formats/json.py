"""Streaming reader for a JSON array or a single JSON object."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from namelink.corpus.readers.files import MAX_DOCUMENT_BYTES, InputFile
from namelink.corpus.readers.size_limits import MAX_ELEMENTS, check_element_count
from namelink.errors import InputError

_READ_AHEAD_CHARACTERS = 1 << 16  # the minimum for each read
_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n]*")
_STRING_PATTERN = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


def _parse_float_losslessly(literal: str) -> float | str:
    """Parse `literal` as a float, unless that would round it, since it may be an id."""
    value = float(literal)
    return value if len(literal) < 16 or Decimal(repr(value)) == Decimal(literal) else literal


# Python's json module writes NaN and Infinity, which the standard does not allow.
LOSSLESS_DECODER = json.JSONDecoder(
    parse_float=_parse_float_losslessly, parse_constant=lambda _: None
)


def check_value_count(json_text: str, location: str) -> None:
    """Raise InputError if `json_text` has too many values to parse in bounded memory."""
    if len(json_text) > MAX_ELEMENTS and sum(map(json_text.count, ",[{")) > MAX_ELEMENTS:
        check_element_count(location, json_text.count('"') // 2 - json_text.count('\\"') // 2)
        check_element_count(location, sum(map(_STRING_PATTERN.sub("", json_text).count, ",[{")))


def read_values(file: InputFile) -> Iterator[tuple[str, int, object]]:
    """Yield ("record", record number, parsed value) for each array item or the single object."""
    scanner = _JsonScanner(file)
    if scanner.consume_character("["):
        record_number = 0
        while not scanner.consume_character("]"):
            if record_number and not scanner.consume_character(","):
                raise scanner.make_syntax_error("Expecting ',' or ']'")
            record_number += 1
            yield "record", record_number, scanner.parse_value()
    else:
        yield "record", 1, scanner.parse_value()
    if scanner.peek_character():
        raise scanner.make_syntax_error("Extra data")


class _JsonScanner:
    """An incremental JSON scanner whose buffer grows until it contains a complete value."""

    def __init__(self, file: InputFile) -> None:
        self._file_name = file.name
        self._chunks = file.read_lines(max_chunk_length=_READ_AHEAD_CHARACTERS)
        self._buffer, self._offset, self._discarded_line_count = "", 0, 0

    def peek_character(self) -> str:
        while True:
            self._offset = _WHITESPACE_PATTERN.match(self._buffer, self._offset).end()  # type: ignore[union-attr]
            if self._offset < len(self._buffer) or not self._extend_buffer():
                return self._buffer[self._offset : self._offset + 1]

    def consume_character(self, character: str) -> bool:
        is_match = self.peek_character() == character
        self._offset += is_match
        return is_match

    def parse_value(self) -> object:
        self.peek_character()
        while True:
            try:
                value, end = LOSSLESS_DECODER.raw_decode(self._buffer, self._offset)
            except json.JSONDecodeError as error:
                is_truncated = (
                    error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 16
                )
                if not (is_truncated and self._extend_buffer()):
                    self._offset = error.pos
                    raise self.make_syntax_error(error.msg) from None
            except ValueError, RecursionError:
                raise self.make_syntax_error("Number too long or nesting too deep") from None
            else:
                if end < len(self._buffer) or not self._extend_buffer():
                    self._offset = end
                    return value

    def make_syntax_error(self, cause: str) -> InputError:
        line_number = self._discarded_line_count + self._buffer.count("\n", 0, self._offset) + 1
        excerpt = self._buffer[self._offset : self._offset + 20]
        return InputError(
            f"{self._file_name}, line {line_number} is not valid JSON: {cause}, at {excerpt!r}. "
            "Fix the syntax."
        )

    def _extend_buffer(self) -> bool:
        chunks, unparsed_length = [], len(self._buffer) - self._offset
        missing_length = max(unparsed_length, _READ_AHEAD_CHARACTERS)
        while missing_length > 0 and (chunk := next(self._chunks, "")):
            chunks.append(chunk)
            missing_length -= len(chunk)
        if not chunks:
            return False
        if unparsed_length > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{self._file_name} has a record of over {MAX_DOCUMENT_BYTES:,} bytes. Split it."
            )
        self._discarded_line_count += self._buffer.count("\n", 0, self._offset)
        self._buffer, self._offset = "".join([self._buffer[self._offset :], *chunks]), 0
        check_value_count(self._buffer, f"A record of {self._file_name}")
        return True
