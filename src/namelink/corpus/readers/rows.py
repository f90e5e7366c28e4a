"""The table model shared by all tabular formats: a header and a stream of rows."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any, NamedTuple

import orjson

from namelink.corpus.readers.number_formats import apply_digit_mask
from namelink.errors import InputError


class TableSelection(NamedTuple):
    """The columns and sheet to read from a table. Column names are case-insensitive."""

    column: str | None = None  # a column that the header must contain
    extra_columns: Sequence[str] | None = None  # other columns to read; None for all
    sheet: str | None = None  # the workbook sheet; None for all that have `column`
    has_header: bool = True  # if False, every row is data, and the columns get generated names


class UncalculatedFormula(str):
    """The source, such as "=A2*2", of a workbook formula that has no cached value."""


class CellError(str):
    """A workbook cell's error value, such as "#N/A"."""


class Row(NamedTuple):
    position: int  # the 1-based number of its first line, or of its row
    cells: Sequence[Any]
    number_formats: Sequence[str | None] = ()  # the Excel format code of each cell
    batch: Any = None  # the Arrow batch with a Parquet row's original values
    index_in_batch: int = 0
    is_hidden: bool = False

    def format_cells(self) -> list[str]:
        """Return the cells as strings, as a CSV file would store them."""
        texts = list(map(format_cell, self.cells))
        for index, number_format in enumerate(self.number_formats):
            if number_format and type(self.cells[index]) is int:
                texts[index] = apply_digit_mask(self.cells[index], number_format)
        return texts


class Sheet(NamedTuple):
    title: str
    state: str  # "visible", "hidden" or "veryHidden"
    part_name: str  # of its XML in the ZIP package


class Table(NamedTuple):
    name: str  # such as "book.xlsx, sheet 'Firms'"
    header: list[str]
    # includes empty rows, and an error for each invalid row
    rows: Iterator[Row | InputError]
    format: str  # "csv", "tsv", "xlsx" or "parquet"
    title_rows: Sequence[Row] = ()  # above the header
    delimiter: str | None = None  # of a CSV or TSV file
    sheet: str | None = None
    workbook_sheets: Sequence[Sheet] = ()  # all sheets, including this one
    schema: Any = None  # of a Parquet file
    has_header: bool = True  # if False, `header` holds generated names that the file does not have
    hidden_columns: Collection[int] = ()  # indexes into `header`, or beyond it
    package: Any = None  # the open `WorkbookPackage` of an Excel file


class MissingColumnError(InputError):
    """A table or record lacks a column."""


def make_missing_column_error(
    location: str, column: str, available_columns: Iterable[str]
) -> MissingColumnError:
    """Return the error for a table or record at `location` that lacks `column`."""
    names = ", ".join(repr(name[:40]) for name in list(available_columns)[:20]) or "none"
    return MissingColumnError(f"{location} has no column {column!r}. It has: {names}.")


def normalise_heading(heading: str) -> str:
    return " ".join(heading.casefold().split())


def align_header(header: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Return `header`, with each heading replaced by the first of `columns` that matches it."""
    headings = list(header)
    first_spellings = {normalise_heading(column): column for column in reversed(columns)}
    missing_columns = {
        key: column for key, column in first_spellings.items() if column not in headings
    }
    return [missing_columns.pop(normalise_heading(heading), heading) for heading in headings]


def encode_json(value: object) -> str:
    """Return a cell's value as JSON. Dates and other non-JSON types become strings."""
    try:
        return orjson.dumps(value, format_cell, orjson.OPT_PASSTHROUGH_DATETIME).decode()
    except orjson.JSONEncodeError:  # an integer wider than 64 bits, or deep nesting
        return json.dumps(value, default=format_cell, ensure_ascii=False, separators=(",", ":"))


def format_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | dict):
        return encode_json(value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
