"""Batched matching of a table's name column to entities."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence

from namelink.corpus.readers.rows import (
    CellError,
    Row,
    Table,
    UncalculatedFormula,
    align_header,
    format_cell,
    make_missing_column_error,
)
from namelink.corpus.readers.tables import iter_row_batches
from namelink.errors import InputError
from namelink.linker.matching import Cells, Matches
lazy from namelink.linker import Linker

log = logging.getLogger("namelink")


def match_table(
    linker: Linker,
    table: Table,
    column: str | int,
    context: Sequence[str] | None = None,
    workers: int | None = None,
) -> Iterator[tuple[list[Row], Matches]]:
    """Yield each batch of rows with its matches. `context` defaults to all other columns."""
    column_index = find_column_index(table, column)
    selected_indexes = (
        range(len(table.header))
        if context is None
        else [find_column_index(table, context_column) for context_column in context]
    )
    context_indexes = [index for index in dict.fromkeys(selected_indexes) if index != column_index]
    pending_batches: deque[list[Row]] = deque()

    def iter_cell_batches() -> Iterator[Cells]:
        heading = table.header[column_index] if table.has_header else ""
        formula_count = 0
        for rows in iter_row_batches(table):
            formula_count += sum(
                isinstance(row.cells[column_index], UncalculatedFormula) for row in rows
            )
            pending_batches.append(rows)
            context_texts = [_extract_column_texts(rows, index) for index in context_indexes]
            yield Cells(_extract_column_texts(rows, column_index), context_texts, heading)
        if formula_count:
            log.warning(
                "%d formula(s) in the column %r have no saved value, and are not matched. "
                "Open the workbook in Excel and save it.",
                formula_count,
                table.header[column_index],
            )

    return (
        (pending_batches.popleft(), matches)
        for matches in linker.match_batches(iter_cell_batches(), workers=workers)
    )


def find_column_index(table: Table, column: str | int) -> int:
    """Return the index of `column`, which is a heading or a zero-based index."""
    if isinstance(column, int):
        if not 0 <= column < len(table.header):
            raise InputError(
                f"{table.name} has no column with index {column}. "
                f"Use an index from 0 to {len(table.header) - 1}."
            )
        return column
    header = align_header(table.header, [column])
    if column not in header:
        raise make_missing_column_error(table.name, column, table.header)
    if header.count(column) > 1:
        raise InputError(f"{table.name} has two columns named {column!r}. Rename one.")
    return header.index(column)


def _extract_column_texts(rows: list[Row], column_index: int) -> list[str]:
    cells = (row.cells[column_index] for row in rows)
    return [format_cell(cell) if _is_matchable(cell) else "" for cell in cells]


def _is_matchable(cell: object) -> bool:
    if isinstance(cell, UncalculatedFormula | CellError):
        return False
    # Longer binary values are images or similar data.
    return not isinstance(cell, bytes) or len(cell) < 1000
