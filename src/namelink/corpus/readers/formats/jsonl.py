"""Reader for JSON Lines. An invalid line does not affect the other lines."""

from collections.abc import Iterator

import orjson

from namelink.corpus.readers.encodings import UNICODE_ENCODINGS, has_undecodable_bytes
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.formats.json import LOSSLESS_DECODER, check_value_count
from namelink.corpus.readers.size_limits import MAX_ELEMENTS
from namelink.errors import InputError


def read_values(file: InputFile) -> Iterator[tuple[str, int, object]]:
    """Yield ("line", line number, parsed value or InputError) for each non-blank line."""
    for line_number, line in enumerate(file.read_lines(UNICODE_ENCODINGS), 1):
        if not line.isspace():
            try:
                yield "line", line_number, _parse_line(line)
            except InputError as error:
                yield "line", line_number, InputError(f"{file.name}, line {line_number}{error}")


def _parse_line(line: str) -> object:
    if len(line) > MAX_ELEMENTS:
        check_value_count(line, "")
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        if has_undecodable_bytes(line):
            raise InputError(
                " is not valid UTF-8. Save the file as UTF-8, or pass --encoding."
            ) from None
        cause = f"{error.msg} at column {error.colno}"
    else:
        # orjson rounds an integer id of over 64 bits to a float.
        if type(value) is not dict or float not in map(type, value.values()):
            return value
        if all(abs(field) < 2**53 for field in value.values() if type(field) is float):
            return value
        cause = "it is nested too deeply"
    try:
        return LOSSLESS_DECODER.decode(line)
    except ValueError, RecursionError:
        raise InputError(f" is not valid JSON: {cause}. Fix or remove the line.") from None
