"""Reader for Parquet, which streams Arrow batches of bounded size."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from namelink.corpus.readers.files import MAX_DOCUMENT_BYTES, InputFile
from namelink.corpus.readers.rows import (
    Row,
    Table,
    TableSelection,
    align_header,
    make_missing_column_error,
)
from namelink.corpus.readers.size_limits import check_compression_ratio
from namelink.errors import InputError, create_message

_MAX_BATCH_ROWS, _MAX_BATCH_BYTES = 1024, 1 << 24
_MAX_VALUES_PER_ROW = 1_000_000  # on average, in a column of lists


def read_tables(file: InputFile, selection: TableSelection) -> Iterator[Table]:
    if not selection.has_header:
        raise InputError(
            create_message(
                f"{file.name} is Parquet, which stores column names",
                "Omit --no-header.",
                client_remedy="Omit has_header.",
            )
        )
    with file.open_seekable() as stream:
        with _convert_arrow_errors(file.name):
            parquet_file = pq.ParquetFile(stream)
            schema = parquet_file.schema_arrow
        selected_columns = [*filter(None, [selection.column]), *(selection.extra_columns or ())]
        header = align_header(schema.names, selected_columns)
        if selection.column and selection.column not in header:
            raise make_missing_column_error(file.name, selection.column, schema.names)
        reads_all_columns = selection.extra_columns is None
        column_names = [
            name
            for name, aligned_name in zip(schema.names, header, strict=True)
            if reads_all_columns or aligned_name in selected_columns
        ]
        rows = _iter_rows(
            stream, parquet_file.metadata, None if reads_all_columns else column_names, file.name
        )
        yield Table(file.name, column_names, rows, "parquet", schema=schema)


@contextmanager
def _convert_arrow_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(
            create_message(
                f"{file_name} cannot be read as Parquet",
                "Get a complete copy of it.",
                library_error=error,
            )
        ) from None


def _iter_rows(
    stream: IO[bytes], metadata: Any, column_names: list[str] | None, file_name: str
) -> Iterator[Row]:
    position = 0
    with _convert_arrow_errors(file_name):
        for batch in _iter_batches(stream, metadata, column_names, file_name):
            for index_in_batch, cells in enumerate(
                zip(*map(_convert_column, batch.columns), strict=True)
            ):
                position += 1
                yield Row(position, cells, (), batch, index_in_batch)


def _iter_batches(
    stream: IO[bytes], metadata: Any, column_names: list[str] | None, file_name: str
) -> Iterator[Any]:
    for group_index in range(metadata.num_row_groups):
        row_group = metadata.row_group(group_index)
        chunks = [
            chunk
            for chunk in map(row_group.column, range(row_group.num_columns))
            if column_names is None
            or f"{chunk.path_in_schema}.".startswith(
                tuple(f"{column_name}." for column_name in column_names)
            )
        ]
        chunk_sizes = [
            (chunk.total_compressed_size, chunk.total_uncompressed_size) for chunk in chunks
        ]
        check_compression_ratio(file_name, chunk_sizes, MAX_DOCUMENT_BYTES)
        if any(chunk.num_values > _MAX_VALUES_PER_ROW * row_group.num_rows for chunk in chunks):
            raise InputError(
                f"{file_name} has lists of over {_MAX_VALUES_PER_ROW:,} items. Split them."
            )
        # Keep dictionary encoding, so that a long string shared by many rows is stored once.
        dictionary_columns = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
        parquet_file = pq.ParquetFile(
            stream,
            metadata=metadata,
            read_dictionary=dictionary_columns,
            buffer_size=1 << 20,
            pre_buffer=False,
        )
        row_bytes = sum(_estimate_row_bytes(chunk, row_group.num_rows) for chunk in chunks)
        batch_size = min(max(_MAX_BATCH_BYTES // (row_bytes + 1), 1), _MAX_BATCH_ROWS)
        yield from parquet_file.iter_batches(
            batch_size, [group_index], columns=column_names, use_threads=False
        )


def _estimate_row_bytes(chunk: Any, row_count: int) -> int:
    # With DELTA_BYTE_ARRAY, each row can be as long as all preceding data.
    divisor = 1 if "DELTA_BYTE_ARRAY" in chunk.encodings else row_count or 1
    return int(chunk.total_uncompressed_size // divisor + 8 * chunk.num_values // (row_count or 1))


def _convert_column(column: Any) -> list[Any]:
    if pa.types.is_dictionary(column.type):
        indices = column.indices.to_pylist()
        if len(set(indices)) == len(indices):
            return _convert_column(column.dictionary_decode())
        unique_indices = list(set(indices) - {None})
        values = dict(
            zip(
                unique_indices,
                column.dictionary.take(pa.array(unique_indices, pa.int64())).to_pylist(),
                strict=True,
            )
        )
        return list(map(values.get, indices))
    if pa.types.is_float32(column.type):  # otherwise 0.1 becomes 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    with suppress(ValueError, OverflowError):  # Python has no nanoseconds, and no year 10000
        return list(column.to_pylist())
    return list(column.cast(pa.string()).to_pylist())
