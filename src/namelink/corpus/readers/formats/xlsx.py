"""Streaming reader for Excel workbooks, with one table for each sheet."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.headers import (
    MAX_HEADER_SEARCH_ROWS,
    find_header_index,
    generate_header,
)
from namelink.corpus.readers.rows import (
    MissingColumnError,
    Row,
    Sheet,
    Table,
    TableSelection,
    normalise_heading,
)
from namelink.corpus.readers.size_limits import open_office_archive
from namelink.errors import InputError
from namelink.extras import import_extra
lazy from namelink.corpus.readers.workbook_cells import CellDecoder
lazy from namelink.corpus.readers.workbook_package import (
    MAX_COLUMNS,
    MAX_ROWS,
    PartStream,
    WorkbookPackage,
    is_hidden,
    iter_cells,
    iter_rows,
)

log = logging.getLogger("namelink")

_MAX_CELLS = 100_000_000  # per sheet, including empty cells before a row's last value
_WIDTH_SAMPLE_ROWS = 1000  # the widest of these rows sets the table's width


def read_tables(file: InputFile, selection: TableSelection) -> Iterator[Table]:
    """Yield a table for each selected sheet that has `selection.column`."""
    import_extra("openpyxl", "files", f"Reading {file.name}")
    errors: list[MissingColumnError] = []
    table_count = 0
    with file.open_seekable() as stream, open_office_archive(stream, file.name, "Excel") as archive:
        package = WorkbookPackage(archive, file.name)
        for sheet in _select_sheets(package.sheets, selection.sheet, file.name):
            table_name = f"{file.name}, sheet {sheet.title!r}"
            try:
                table = _read_table(stream, package, sheet, table_name, selection)
            except MissingColumnError as error:
                errors.append(error)
                continue
            if table:
                table_count += 1
                yield table
    if errors and not table_count:
        raise errors[0]
    for sheet_error in errors:
        log.warning("Skipped a sheet: %s", sheet_error)


def _select_sheets(sheets: list[Sheet], title: str | None, file_name: str) -> list[Sheet]:
    if title is None:
        return sorted(sheets, key=lambda sheet: sheet.state != "visible")
    if matches := [
        sheet for sheet in sheets if normalise_heading(sheet.title) == normalise_heading(title)
    ]:
        return matches
    titles = ", ".join(repr(sheet.title) for sheet in sheets)
    raise InputError(f"{file_name} has no sheet {title!r}. Choose from: {titles}.")


def _read_table(
    stream: IO[bytes],
    package: WorkbookPackage,
    sheet: Sheet,
    table_name: str,
    selection: TableSelection,
) -> Table | None:
    row_elements = PartStream(package, sheet.part_name, "row")
    rows = _read_rows(stream, package, row_elements, table_name)
    if not (top_rows := list(islice(rows, _WIDTH_SAMPLE_ROWS))):
        return None
    if selection.has_header:
        header_index = find_header_index(
            [row.format_cells() for row in top_rows[:MAX_HEADER_SEARCH_ROWS]],
            selection.column,
            table_name,
        )
        if header_index is None:
            raise MissingColumnError(
                f"{table_name} has no header in its first {MAX_HEADER_SEARCH_ROWS} rows."
            )
        header = top_rows[header_index].format_cells()
        header += [""] * (max(len(row.cells) for row in top_rows[header_index:]) - len(header))
        title_rows, data_rows = top_rows[:header_index], top_rows[header_index + 1 :]
    else:
        header = generate_header(
            max(len(row.cells) for row in top_rows), selection.column, table_name
        )
        title_rows, data_rows = [], top_rows
    hidden_ranges = {
        range(int(columns.get("min")) - 1, min(int(columns.get("max")), MAX_COLUMNS))
        for columns in row_elements.root.iterfind("{*}cols/{*}col")
        if is_hidden(columns)
    }
    return Table(
        table_name,
        header,
        chain(data_rows, rows),
        "xlsx",
        title_rows,
        sheet=sheet.title,
        workbook_sheets=package.sheets,
        has_header=selection.has_header,
        hidden_columns=frozenset(chain.from_iterable(hidden_ranges)),
        package=package,
    )


def _read_rows(
    stream: IO[bytes], package: WorkbookPackage, row_elements: PartStream, table_name: str
) -> Iterator[Row]:
    """Yield the rows down to the last non-empty one, each without its trailing empty cells."""
    previous_position = cell_count = 0
    with open_office_archive(
        stream, table_name, "Excel"
    ):  # reports a parse error as a damaged file
        decoder = CellDecoder(package)
        for position, row in iter_rows(row_elements):
            cells = {
                column: (value, package.number_formats.get(cell.get("s", "0")))
                for column, cell in iter_cells(row)
                if (value := decoder.decode_cell(cell, position, column)) is not None
            }
            cell_count += (width := max(cells, default=0))
            if position > MAX_ROWS or cell_count > _MAX_CELLS:
                raise InputError(
                    f"{table_name} has over {MAX_ROWS:,} rows or {_MAX_CELLS:,} cells. "
                    "Save it as CSV."
                )
            if cells:
                yield from (
                    Row(empty_position, ())
                    for empty_position in range(previous_position + 1, position)
                )
                padded_cells = (cells.get(column, (None, None)) for column in range(1, width + 1))
                values, number_formats = zip(*padded_cells, strict=True)
                yield Row(position, values, number_formats, is_hidden=is_hidden(row))
                previous_position = position
