"""Matches a column of a data frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from namelink.linker.matching.cells import Cells
from namelink.linker.matching.matches import Matches, check_runners_up
from namelink.linker.results.column_names import make_unique_names
from namelink.linker.results.frames import UserFrame

_ROWS_PER_BATCH = 8192


def match_frame(
    match_batches: Callable[[Iterable[Cells]], Iterator[Matches]],
    frame: Any,
    column: str,
    context: str | Sequence[str] | None,
    runners_up: int,
) -> Any:
    check_runners_up(runners_up)
    input_frame = UserFrame(frame)
    names = input_frame.read_texts(column)
    context_names = (
        input_frame.columns
        if context is None
        else [context]
        if isinstance(context, str)
        else context
    )
    context_columns = [input_frame.read_values(name) for name in context_names if name != column]
    row_slices = (
        slice(start, start + _ROWS_PER_BATCH)
        for start in range(0, len(names) or 1, _ROWS_PER_BATCH)
    )
    batches = (
        Cells(names[rows], [values[rows] for values in context_columns], str(column))
        for rows in row_slices
    )
    result_table = pa.concat_tables(
        matches.to_table(runners_up) for matches in match_batches(batches)
    )
    headings = make_unique_names(map(str, input_frame.columns), result_table.column_names)
    return input_frame.with_columns(result_table.rename_columns(headings))
