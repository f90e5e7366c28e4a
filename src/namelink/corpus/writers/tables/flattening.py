"""Preparing a worksheet for CSV or Parquet, which have neither hidden cells nor formulas."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from namelink.corpus.readers.rows import Row, Table, UncalculatedFormula
from namelink.errors import InputError
lazy from namelink.corpus.writers.tables import ExtendedBatch

log = logging.getLogger("namelink")

type HiddenPolicy = Literal["include", "omit"] | None  # None raises InputError on hidden data


def flatten_sheet(
    table: Table, batches: Iterable[ExtendedBatch], hidden: HiddenPolicy
) -> tuple[Table, Iterator[ExtendedBatch]]:
    """Apply the `hidden` policy to `table` and `batches`, and log what the output loses."""
    if len(table.workbook_sheets) > 1:
        log.warning("Only %s is written. An .xlsx output keeps the other sheets.", table.name)
    sheet_state = next(sheet.state for sheet in table.workbook_sheets if sheet.title == table.sheet)
    if sheet_state != "visible" and hidden != "include":
        raise InputError(
            f"{table.name} is hidden. Write .xlsx to keep it hidden, or pass --hidden include."
        )

    def filter_columns[Cell](cells: Sequence[Cell]) -> list[Cell]:
        return [cell for index, cell in enumerate(cells) if index not in table.hidden_columns]

    def filter_rows(rows: Sequence[Row]) -> dict[int, Row]:
        """Return the rows to write, keyed by their index in `rows`."""
        if hidden == "omit":
            return {
                index: Row(
                    row.position, filter_columns(row.cells), filter_columns(row.number_formats)
                )
                for index, row in enumerate(rows)
                if not row.is_hidden
            }
        if hidden is None:
            for row in rows:
                _check_visible(table, row)
        return dict(enumerate(rows))

    def filter_batches() -> Iterator[ExtendedBatch]:
        formula_count = 0
        for rows, added_columns in batches:
            selected_rows = filter_rows(rows)
            for row in selected_rows.values():
                formula_count += sum(isinstance(cell, UncalculatedFormula) for cell in row.cells)
            yield (
                list(selected_rows.values()),
                added_columns.take(list(selected_rows)) if selected_rows else added_columns[:0],
            )
        if formula_count:
            log.warning(
                "%d formula(s) of %s have no saved value, and are written as text. "
                "To get their values, open the workbook in Excel and save it.",
                formula_count,
                table.name,
            )

    if hidden is None and table.has_header:
        _check_visible(table, Row(len(table.title_rows) + 1, table.header))
    header = filter_columns(table.header) if hidden == "omit" else table.header
    title_rows = list(filter_rows(table.title_rows).values())
    return table._replace(header=header, title_rows=title_rows), filter_batches()


def _check_visible(table: Table, row: Row) -> None:
    for index, cell in enumerate(row.cells):
        if (row.is_hidden or index in table.hidden_columns) and cell not in (None, ""):
            location = f"row {row.position}" if row.is_hidden else f"column {index + 1}"
            raise InputError(
                f"{table.name} has hidden data in {location}, which this format would show. "
                "Write .xlsx to keep it hidden, or pass --hidden omit or --hidden include."
            )
