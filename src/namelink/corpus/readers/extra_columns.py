"""Selection of the columns that a document carries besides its id and text."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from namelink.corpus.readers.encodings import has_undecodable_bytes, make_decoding_error
from namelink.corpus.readers.rows import make_missing_column_error, normalise_heading
from namelink.corpus.readers.tables import InputRecord
from namelink.errors import InputError
from namelink.linker.documents import MAX_CHARACTERS

_MAX_LOOKAHEAD_RECORDS = 1000  # leading JSON records that are searched for a column


def find_heading(headings: Collection[str], column: str) -> str | None:
    """Return the heading that matches `column`, preferring one with the same letter case."""
    if column in headings:
        return column
    key = normalise_heading(column)
    return next((heading for heading in headings if normalise_heading(heading) == key), None)


def check_columns(headings: Collection[str], columns: Iterable[str], location: str) -> None:
    """Raise InputError if `headings` lacks one of `columns`. Every document has "text"."""
    for column in columns:
        if find_heading([*headings, "text"], column) is None:
            # Not a MissingColumnError, which is reported as a missing text column.
            raise InputError(str(make_missing_column_error(location, column, headings)))


def require_columns(
    records: Iterator[InputRecord], columns: Sequence[str], file_name: str
) -> Iterator[InputRecord]:
    """Yield `records`. Raise InputError if a header, or every leading record, lacks a column."""
    leading_records, keys = read_ahead(
        records, [column for column in columns if normalise_heading(column) != "text"]
    )
    if leading_records and not leading_records[0].header:
        check_columns(keys, columns, file_name)
    checked_header: Sequence[str] = ()
    for record in chain(leading_records, records):
        if record.header and record.header is not checked_header:
            location = f"{file_name}, sheet {record.sheet!r}" if record.sheet else file_name
            check_columns(checked_header := record.header, columns, location)
        yield record


def read_ahead(
    records: Iterator[InputRecord], columns: Sequence[str]
) -> tuple[list[InputRecord], Collection[str]]:
    """Read a bounded number of `records`, until `columns` are seen. Return them and their keys."""
    leading_records, character_count = [], 0
    keys: dict[str, None] = {}
    for record in islice(records, _MAX_LOOKAHEAD_RECORDS):
        leading_records.append(record)
        keys |= dict.fromkeys(record.header or record.fields)
        character_count += sum(
            len(cell) for cell in record.fields.values() if isinstance(cell, str)
        )
        if character_count > MAX_CHARACTERS or all(
            find_heading(keys, column) is not None for column in columns
        ):
            break
    return leading_records, keys


def select_values(fields: Mapping[str, Any], columns: Iterable[str], text: str) -> dict[str, Any]:
    """Return the value of each of `columns` in `fields`, or None. "text" defaults to `text`."""
    values = {}
    for column in columns:
        heading = find_heading(fields, column)
        default = text if normalise_heading(column) == "text" else None
        values[column] = default if heading is None else fields[heading]
    return values


def check_decodable(values: Iterable[object], location: str) -> None:
    """Raise InputError if a string in `values`, at any depth, has undecodable bytes."""
    for value in values:
        is_nested = isinstance(value, list | dict)
        source = json.dumps(value, ensure_ascii=False, default=str) if is_nested else value
        if isinstance(source, str) and has_undecodable_bytes(source):
            raise make_decoding_error(location)
