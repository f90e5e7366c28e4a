"""Excel output: a new workbook with one sheet and no formulas."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, BinaryIO

lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.rows import Rows, iter_entity_rows, iter_link_rows
from namelink.corpus.writers.xlsx_values import make_limit_error, to_excel_value
from namelink.extras import import_extra
lazy from namelink.corpus.readers.workbook_package import MAX_COLUMNS, MAX_ROWS

_COLUMN_WIDTH = 19  # Excel shows a date and time as #### in a narrower column


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    write_workbook(iter_link_rows(documents, keep_columns), stream, "The output")


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    write_workbook(iter_entity_rows(documents, keep_columns), stream, "The output")


def write_workbook(rows: Rows, stream: BinaryIO, table_name: str) -> None:
    """Write `rows`, including any header. Raise InputError if they exceed Excel's limits."""
    import_extra("openpyxl", "files", "Writing Excel files")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.sheet_format.defaultColWidth = _COLUMN_WIDTH
    try:
        for row_number, values in enumerate(rows, 1):
            if row_number > MAX_ROWS or len(values) > MAX_COLUMNS:
                excess = f"over {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns"
                raise make_limit_error(excess, table_name)
            location = f"{table_name}, row {row_number}"
            sheet.append([_make_cell(sheet, to_excel_value(value, location)) for value in values])
    finally:
        sheet.close()  # otherwise its finaliser reports incomplete XML
    with open_seekable_output(stream) as archive:
        workbook.save(archive)


@contextmanager
def open_seekable_output(stream: BinaryIO) -> Iterator[IO[bytes]]:
    """Yield a temporary file, then copy it to `stream`. A compressed stream cannot seek."""
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, stream)


def _make_cell(sheet: Any, value: Any) -> object:
    """Set the type where openpyxl would infer a formula or an error, or would round a float."""
    if isinstance(value, str) and value.startswith(("=", "#")):
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
    elif isinstance(value, float) and float(f"{value:.16g}") != value:
        cell = WriteOnlyCell(sheet, repr(value))
        cell.data_type = "n"
    else:
        return value
    return cell
