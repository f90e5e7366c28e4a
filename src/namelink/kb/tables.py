"""Chunked reading and writing of a KB's Parquet tables."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from namelink.jit.types import Offsets

ROWS_PER_GROUP = 1 << 17
# Their cardinality is too high for dictionary encoding.
_ENTITY_COLUMNS = ("entity", "neighbours", "contexts", "page_id")


class TableWriter:
    """Writes a table in chunks. The output bytes do not depend on the chunk sizes.

    The integer columns in `sorted_columns` are delta-encoded. BYTE_STREAM_SPLIT would be smaller
    for lists, but DuckDB 1.5 reads it only for floats.
    """

    def __init__(
        self,
        path: Path | pa.NativeFile,
        schema: pa.Schema,
        brotli_level: int | None = None,
        sorted_columns: Sequence[str] = (),
        group_rows: int = ROWS_PER_GROUP,
    ) -> None:
        encodings, dictionary_columns = {}, []
        for field in schema:
            is_list = pa.types.is_list(field.type)
            if field.name in (*sorted_columns, *_ENTITY_COLUMNS):
                encodings[field.name + ".list.element" * is_list] = "DELTA_BINARY_PACKED"
            elif pa.types.is_string(field.type):
                encodings[field.name] = "DELTA_BYTE_ARRAY"
            elif pa.types.is_integer(field.type) or pa.types.is_dictionary(field.type):
                dictionary_columns.append(field.name)
        self._parquet_writer = pq.ParquetWriter(
            path,
            schema,
            compression="brotli" if brotli_level else "zstd",
            compression_level=brotli_level or 1,
            data_page_size=16 << 20,
            max_rows_per_page=group_rows,
            use_dictionary=dictionary_columns,
            column_encoding=encodings,
            write_statistics=False,
        )
        self._buffered_rows = schema.empty_table()
        self._group_rows = group_rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        with self._parquet_writer:
            if len(self._buffered_rows) and error is None:
                self._parquet_writer.write_table(self._buffered_rows.combine_chunks())

    def write(self, chunk: pa.Table | pa.RecordBatch) -> None:
        schema = self._buffered_rows.schema
        chunk = pa.table(chunk).select(schema.names).cast(schema)
        self._buffered_rows = pa.concat_tables([self._buffered_rows, chunk])
        while len(self._buffered_rows) >= self._group_rows:
            self._parquet_writer.write_table(
                self._buffered_rows[: self._group_rows].combine_chunks()
            )
            self._buffered_rows = self._buffered_rows[self._group_rows :]


def write_table(
    path: Path,
    schema: pa.Schema,
    chunks: Iterable[pa.Table | pa.RecordBatch],
    *,
    sorted_columns: Sequence[str] = (),
) -> None:
    with TableWriter(path, schema, sorted_columns=sorted_columns) as writer:
        for chunk in chunks:
            writer.write(chunk)


def read_table_chunks(
    path: Path, *columns: str, max_rows: int = ROWS_PER_GROUP
) -> Iterator[pa.Table]:
    """Yield a table in chunks of at most `max_rows`. An empty table is one empty chunk."""
    with pq.ParquetFile(path) as file:
        for group_index in range(file.num_row_groups):
            row_group = file.read_row_group(group_index, columns or None)
            yield from (
                row_group[start : start + max_rows] for start in range(0, len(row_group), max_rows)
            )
        if not file.num_row_groups:
            yield file.read(columns or None)


def read_columns(path: Path, *columns: str) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns or None)


def flatten_list_column(column: pa.ChunkedArray) -> tuple[NDArray[Any], Offsets]:
    """Return the flattened values of a list `column` and its zero-based row offsets."""
    lists = column.combine_chunks()
    bounds = lists.offsets.to_numpy() if len(lists) else np.zeros(1)
    return lists.flatten().to_numpy(), (bounds - bounds[0]).astype(np.int64)


def create_list_column(values: NDArray[Any], bounds: Offsets) -> pa.Array:
    return pa.ListArray.from_arrays(bounds.astype(np.int32), values)
