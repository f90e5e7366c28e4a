"""Format-independent reading of a file's tables and records."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from namelink.corpus.document import ErrorHandler, raise_error
from namelink.corpus.readers.encodings import has_undecodable_bytes, make_decoding_error
from namelink.corpus.readers.file_formats import (
    DOCUMENT_FORMATS,
    FILE_FORMATS,
    detect_file_format,
    load_reader,
)
from namelink.corpus.readers.files import InputFile, open_input
from namelink.corpus.readers.rows import Row, Table, TableSelection, align_header
from namelink.errors import InputError

log = logging.getLogger("namelink")

_MAX_BATCH_ROWS, _MAX_BATCH_CHARACTERS = 2000, 1 << 22


class InputRecord(NamedTuple):
    """A row or a JSON object."""

    fields: dict[str, Any]
    record_number: int  # 1-based, among the file's records
    position: int  # the number of its first line, or of its row
    location_prefix: str  # such as "news.csv, line"
    sheet: str | None = None
    workbook_sheets: Sequence[str] = ()
    header: Sequence[str] = ()  # the table's original headings; empty for JSON
    workbook_row: Row | None = None  # the typed values of `fields`, which are strings
    field_names: Sequence[str] = ()  # the key in `fields` of each cell

    @property
    def location(self) -> str:
        return f"{self.location_prefix} {self.position}"

    def get_typed_fields(self) -> dict[str, Any]:
        """Return `fields` with a workbook's value types. A masked integer, like 007, stays text."""
        if (row := self.workbook_row) is None:
            return self.fields
        values = (
            text if type(value) is int and text != str(value) else value
            for value, text in zip(row.cells, row.format_cells(), strict=True)
        )
        return dict.fromkeys(self.fields) | dict(zip(self.field_names, values, strict=False))


def detect_table_format(file: InputFile) -> str:
    """Return the table format of `file`, which is CSV if its name and content identify none."""
    file_format = detect_file_format(file.name, file.head)
    if FILE_FORMATS[file_format].is_extracted:
        raise InputError(f"{file.name} is a document. Save its table as CSV, Excel or Parquet.")
    return "csv" if file_format in DOCUMENT_FORMATS else file_format


def read_records(
    path: Path, columns: Sequence[str], on_error: ErrorHandler = raise_error
) -> Iterator[InputRecord]:
    """Yield the records of the table at `path`."""
    with open_input(path) as file:
        yield from read_file_records(file, detect_table_format(file), columns, on_error)


def read_file_records(
    file: InputFile,
    file_format: str,
    columns: Sequence[str],
    on_error: ErrorHandler,
    sheet: str | None = None,
    optional_columns: Sequence[str] = (),
) -> Iterator[InputRecord]:
    """Return an iterator over the records of `file`, skipping empty rows.

    `columns` are matched case-insensitively, and records use their spelling as keys. A file with a
    header must have the first of them. Only `columns` are read from a Parquet file.
    `optional_columns` are read likewise, but one whose heading is repeated is ignored.
    """
    columns = [*columns, *optional_columns]
    if FILE_FORMATS[file_format].reader_name == "read_values":
        return _convert_json_values(load_reader(file_format)(file), file.name, columns, on_error)
    return _convert_table_rows(
        load_reader(file_format)(file, TableSelection(columns[0], columns[1:], sheet)),
        columns,
        on_error,
        optional_columns,
    )


@contextmanager
def open_table(
    file: InputFile, column: str | None = None, sheet: str | None = None, *, has_header: bool = True
) -> Iterator[Table]:
    """Open the table in `file` with all columns; in a workbook, the first sheet with `column`."""
    file_format = detect_table_format(file)
    if FILE_FORMATS[file_format].reader_name != "read_tables":
        raise InputError(f"{file.name} has no header row. Save it as CSV, Excel or Parquet.")
    with closing(
        load_reader(file_format)(file, TableSelection(column, None, sheet, has_header))
    ) as tables:
        table: Table | None = next(tables, None)
        if table is None:
            raise InputError(f"{file.name} is empty. Provide a table with a header row.")
        for cells in (table.header, *(row.format_cells() for row in table.title_rows)):
            if has_undecodable_bytes("".join(cells)):
                raise make_decoding_error(f"The header or a title row of {table.name}")
        yield table


def iter_row_batches(table: Table) -> Iterator[list[Row]]:
    """Yield one or more batches of rows padded to the header's width. Raise on an invalid row."""
    batch: list[Row] = []
    character_count = 0
    for row in _iter_padded_rows(table):
        if len(batch) == _MAX_BATCH_ROWS or character_count > _MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
        batch.append(row)
        character_count += sum(
            [len(cell) if isinstance(cell, str | bytes) else 8 for cell in row.cells]
        )
    yield batch


def _iter_padded_rows(table: Table) -> Iterator[Row]:
    column_count = len(table.header)
    blank_line_count = 0  # deferred, because trailing blank lines are not rows
    for row in table.rows:
        if isinstance(row, InputError):
            raise row
        if not row.cells:
            blank_line_count += 1
            continue
        if len(row.cells) > column_count:
            raise InputError(
                f"{table.name}, row {row.position} has a cell to the right of the table. "
                "Give its column a heading."
            )
        if table.delimiter and has_undecodable_bytes("".join(row.cells)):
            raise make_decoding_error(f"{table.name}, line {row.position}")
        for position in range(row.position - blank_line_count, row.position):
            yield Row(position, [None] * column_count)
        blank_line_count = 0
        missing_cell_count = column_count - len(row.cells)
        yield (
            row._replace(cells=[*row.cells, *[None] * missing_cell_count])
            if missing_cell_count
            else row
        )


def coerce_integer(value: object) -> object:
    """Convert 12.0 or "12", as data frames write integers, to 12. Return other values unchanged."""
    if type(value) is not int and re.fullmatch(r"-?[0-9]{1,15}(\.0)?", str(value)):
        return int(float(str(value)))
    return value


def _convert_json_values(
    values: Iterator[tuple[str, int, object]],
    file_name: str,
    columns: Sequence[str],
    on_error: ErrorHandler,
) -> Iterator[InputRecord]:
    @lru_cache(maxsize=64)  # most records have the same keys
    def align_keys(*keys: str) -> list[str] | None:
        aligned_keys = align_header(keys, columns)
        return None if aligned_keys == list(keys) else aligned_keys

    for record_number, (unit, position, value) in enumerate(values, 1):
        if isinstance(value, dict):
            if keys := align_keys(*value):
                value = dict(zip(keys, value.values(), strict=True))
            yield InputRecord(value, record_number, position, f"{file_name}, {unit}")
        elif isinstance(value, InputError):
            on_error(value)
        else:
            location = f"{file_name}, {unit} {position}"
            on_error(InputError(f"{location} is not a JSON object. Write each record as {{...}}."))


def _convert_table_rows(
    tables: Iterator[Table],
    columns: Sequence[str],
    on_error: ErrorHandler,
    optional_columns: Sequence[str],
) -> Iterator[InputRecord]:
    record_number = 0
    for table in tables:
        header = align_header(table.header, columns)
        for column in columns:
            if header.count(column) > 1:
                message = f"{table.name} has two columns named {column!r}."
                if column not in optional_columns:
                    raise InputError(f"{message} Rename one.")
                log.warning("%s Neither is read until you rename one.", message)
                header = ["" if heading == column else heading for heading in header]
        location_prefix = f"{table.name}, {'line' if table.delimiter else 'row'}"
        sheet_titles = tuple(sheet.title for sheet in table.workbook_sheets)
        original_header = table.header if table.schema is None else table.schema.names
        for row in table.rows:
            if isinstance(row, InputError):
                record_number += 1
                on_error(row)
                continue
            cells = row.cells
            if table.sheet:
                cells = row.format_cells() + [""] * (len(header) - len(cells))
            if table.schema is not None or any(map(str.strip, cells)):
                record_number += 1
                fields = dict(zip(header, cells, strict=False))
                yield InputRecord(
                    fields, record_number, row.position, location_prefix, table.sheet, sheet_titles,
                    original_header, row if table.sheet else None, header,
                )  # fmt: skip
