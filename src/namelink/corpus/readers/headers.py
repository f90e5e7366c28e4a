"""Header detection: distinguishes a table's header row from title rows and data rows."""

from collections.abc import Sequence
from statistics import median_high

from namelink.corpus.readers.rows import (
    MissingColumnError,
    make_missing_column_error,
    normalise_heading,
)

MAX_HEADER_SEARCH_ROWS = 30

type CellTexts = Sequence[str]


def contains_column(cells: CellTexts, column: str) -> bool:
    return normalise_heading(column) in map(normalise_heading, cells)


def count_filled_cells(cells: CellTexts) -> int:
    """Count the non-empty cells, plus the empty heading of a data frame's index column."""
    filled_count = sum(bool(cell.strip()) for cell in cells)
    return filled_count + bool(
        filled_count and filled_count == len(cells) - 1 and not cells[0].strip()
    )


def generate_header(column_count: int, column: str | None, table_name: str) -> list[str]:
    """Name the columns of a table with no header row "column1", "column2" and so on.

    Raise MissingColumnError if `column` is none of these names.
    """
    header = [f"column{column_number}" for column_number in range(1, column_count + 1)]
    if column is not None and not contains_column(header, column):
        raise make_missing_column_error(table_name, column, header)
    return header


def find_header_index(rows: Sequence[CellTexts], column: str | None, table_name: str) -> int | None:
    """Return the index of the header in `rows`, or None if all rows are empty.

    The header is the first row that contains `column`, provided that only title rows precede it. If
    `column` is None, it is the first row that is over half the median width.
    """
    widths = list(map(count_filled_cells, rows))
    if not any(widths):
        return None
    median_width = median_high(filter(None, widths))
    default_index = next(index for index, width in enumerate(widths) if 2 * width > median_width)
    if column is None:
        return default_index
    header_index = next(
        (index for index, row in enumerate(rows) if contains_column(row, column)), None
    )
    if header_index is None:
        raise make_missing_column_error(table_name, column, rows[default_index])
    for title_index in range(header_index):
        has_blank_row_below = 0 in widths[title_index:header_index]
        has_digits = any(map(str.isdigit, "".join(rows[title_index])))
        if widths[title_index] >= widths[header_index] and not (
            has_blank_row_below and (has_digits or widths[header_index] == 1)
        ):
            raise MissingColumnError(
                f"{make_missing_column_error(table_name, column, rows[title_index])} "
                f"If the header is row {header_index + 1}, remove the rows above it."
            )
    return header_index
