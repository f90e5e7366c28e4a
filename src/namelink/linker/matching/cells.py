"""The input batches of table cells, and their conversion to windows of rows for matching."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from namelink.candidates.cells.rewriting import clean_cell
from namelink.errors import InputError

type Column = pa.Array | pa.ChunkedArray | Sequence[str | None]

WINDOW_ROWS = 512
CELL_SEPARATOR = " | "
# In characters. Longer context would only slow matching down.
_MAX_CELL_LENGTH, _MAX_CONTEXT_LENGTH = 200, 800
_MAX_NAME_LENGTH = 300  # Wikipedia titles have at most 255 characters
_INFORMATIVE_PATTERN = r"[A-Za-z]|[^\x00-\x7f]|\b(?:1\d|20)\d\d\b"  # a possible letter, or a year


class Cells(NamedTuple):
    """A batch of table rows: a column of names, and any context columns."""

    names: Column
    context: Sequence[Column] = ()
    heading: str = ""  # the heading of the `names` column


class Window(NamedTuple):
    """Consecutive rows that are disambiguated jointly."""

    names: list[str]
    contexts: list[str]
    heading: str


def to_window(cells: Cells) -> Window:
    names = _cast_to_strings(cells.names)
    if names is None:
        raise InputError(
            f"Column {cells.heading!r} cannot be cast to strings. Pass a column of names."
        )
    contexts = pa.repeat(pa.scalar("", pa.large_string()), len(names))
    for column in cells.context:
        if len(column) != len(names):
            raise InputError(
                f"Each context column must have one cell per name, got {len(column):,} cells "
                f"for {len(names):,} names."
            )
        if (cell_texts := _cast_to_strings(column)) is not None:
            cell_texts = pc.utf8_slice_codeunits(cell_texts, 0, _MAX_CELL_LENGTH)
            separator = pa.scalar(CELL_SEPARATOR, pa.large_string())
            extended_contexts = pc.binary_join_element_wise(contexts, cell_texts, separator)
            extended_contexts = pc.utf8_slice_codeunits(extended_contexts, 0, _MAX_CONTEXT_LENGTH)
            contexts = pc.if_else(
                pc.match_substring_regex(cell_texts, _INFORMATIVE_PATTERN),
                extended_contexts,
                contexts,
            )
    return Window(
        pc.utf8_trim_whitespace(names).to_pylist(),
        contexts.to_pylist(),
        cells.heading[:_MAX_CELL_LENGTH],
    )


def _cast_to_strings(column: Column) -> pa.Array | pa.ChunkedArray | None:
    """Cast `column` to strings, with "" for null. Return None for a type such as a list."""
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        with suppress(pa.ArrowException, UnicodeError):
            return pa.array(column, pa.large_string()).fill_null("")
        cells = ("" if cell is None else str(cell) for cell in column)
        return pa.array([cell.encode(errors="replace") for cell in cells], pa.large_string())
    try:
        return column.cast(pa.large_string()).fill_null("")
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None


def select_matchable_rows(window: Window) -> tuple[Window, list[int]]:
    """Return the cleaned rows whose cells could be names, and their indexes in `window`."""
    names = [clean_cell(name) if len(name) <= _MAX_NAME_LENGTH else "" for name in window.names]
    rows = [row for row, name in enumerate(names) if name]
    contexts = [normalize("NFC", window.contexts[row]) for row in rows]
    return Window([names[row] for row in rows], contexts, normalize("NFC", window.heading)), rows


def rebatch_windows(batches: Iterable[Window]) -> Iterator[Window]:
    """Regroup `batches` into windows of WINDOW_ROWS rows. The last one absorbs the remainder."""
    names: list[str] = []
    contexts: list[str] = []
    heading = ""
    for batch in batches:
        names, contexts, heading = names + batch.names, contexts + batch.contexts, batch.heading
        ready_count = max(len(names) // WINDOW_ROWS - 1, 0) * WINDOW_ROWS
        for start in range(0, ready_count, WINDOW_ROWS):
            end = start + WINDOW_ROWS
            yield Window(names[start:end], contexts[start:end], heading)
        names, contexts = names[ready_count:], contexts[ready_count:]
    if names:
        yield Window(names, contexts, heading)
