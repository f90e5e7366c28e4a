"""Reads and extends a user's data frame through Narwhals, preserving its library."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from namelink.errors import InputError
from namelink.linker.results.arrow import ROW_COLUMN
from namelink.linker.results.column_names import name_kept_columns


class UserFrame:
    """A wrapper around a pandas or Polars data frame, or an Arrow table."""

    def __init__(self, frame: Any) -> None:
        native_frame = pa.table(frame) if isinstance(frame, pa.RecordBatch) else frame
        try:
            self._frame = nw.from_native(native_frame, eager_only=True)
        except (TypeError, nw.exceptions.DuplicateError) as error:
            raise InputError(
                f"This {type(frame).__name__} cannot be read as a table: {error}\nPass a pandas or "
                "Polars DataFrame or an Arrow Table with distinct column names; collect a lazy one."
            ) from None
        self.columns = self._frame.columns

    def read_texts(self, column: str) -> pa.ChunkedArray:
        """Return `column` as strings, with null for each missing value."""
        series = self._get_column(column)
        try:
            values = pa.chunked_array(series.to_arrow())
            value_type = (
                values.type.value_type if pa.types.is_dictionary(values.type) else values.type
            )
            if value_type in (pa.string(), pa.large_string(), pa.string_view()):
                return values.cast(value_type).cast(pa.large_string())
            if values.null_count == len(values):
                return pa.chunked_array([pa.nulls(len(values), pa.large_string())])
            reason = f"its type is {value_type}"
        except (pa.ArrowException, UnicodeError) as error:
            reason = str(error)
        raise InputError(
            f"Column {column!r} must contain only strings: {reason}. Cast it to string."
        )

    def read_values(self, column: str) -> pa.ChunkedArray | list[Any]:
        """Return `column` as an Arrow array, or as a list if it mixes types."""
        series = self._get_column(column)
        try:
            return pa.chunked_array(series.to_arrow())
        except pa.ArrowException, UnicodeError, OverflowError:
            cells = zip(series.to_list(), series.is_null(), strict=True)
            return [None if is_null else cell for cell, is_null in cells]

    def with_columns(self, table: pa.Table) -> Any:
        """Return the native frame with the columns of `table` appended."""
        return _append_columns(self._frame, table)

    def select_source_columns(
        self, text_column: str, id_column: str | None, keep: str | Sequence[str]
    ) -> SourceColumns:
        """Return the columns to copy to each result: `id_column` (or else any `id`) and `keep`."""
        id_names = [id_column] if id_column else [name for name in self.columns if name == "id"]
        if ROW_COLUMN in id_names:
            raise _make_column_conflict_error(ROW_COLUMN)
        aliases = {} if "text" in self.columns else {"text": text_column}
        kept_series = {
            name: self._get_column(aliases.get(name, name))
            for name in ([keep] if isinstance(keep, str) else keep)
            if name not in id_names
        }
        row_indexes = np.arange(len(self._frame))
        row_series = nw.new_series(ROW_COLUMN, row_indexes, backend=self._frame.implementation)
        id_names = [self._get_column(name).name for name in id_names]
        id_frame = self._frame.with_columns(row_series).select(*id_names, ROW_COLUMN)
        return SourceColumns(id_frame, kept_series)

    def _get_column(self, name: str) -> nw.Series[Any]:
        if name not in self.columns:
            names = ", ".join(map(repr, self.columns[:20])) or "none"
            raise InputError(f"The frame has no column {name!r}. It has: {names}.")
        series: nw.Series[Any] = self._frame.get_column(name)
        return series


class SourceColumns(NamedTuple):
    """The columns of a user's frame that are copied to its links or entities."""

    id_frame: nw.DataFrame[Any]  # has the row number, any id and any pandas index
    kept_series: dict[str, nw.Series[Any]]

    def join_results(self, results: pa.Table) -> Any:
        """Return `results` as a native frame, each row prefixed with its source row's columns."""
        output_names = map(str, [*self.id_frame.columns, *results.column_names])
        names = name_kept_columns(output_names, list(map(str, self.kept_series)))
        frame = self.id_frame.with_columns(
            *(
                series.alias(name)
                for name, series in zip(names, self.kept_series.values(), strict=True)
            )
        )
        return _append_columns(
            frame[results[ROW_COLUMN].to_numpy()], results.drop_columns(ROW_COLUMN)
        )


def _append_columns(frame: nw.DataFrame[Any], table: pa.Table) -> Any:
    for name in set(table.column_names).intersection(frame.columns):
        raise _make_column_conflict_error(name)
    new_columns = nw.from_arrow(table, backend=frame.implementation)
    return frame.with_columns(*new_columns.iter_columns()).to_native()


def _make_column_conflict_error(name: str) -> InputError:
    return InputError(
        f"Input column {name!r} conflicts with an output column. Rename the input column."
    )
