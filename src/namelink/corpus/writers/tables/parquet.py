"""Parquet table output. Parquet input keeps its column types; other input becomes strings."""

import logging
from collections.abc import Iterable
from itertools import groupby
from typing import BinaryIO

import pyarrow as pa

from namelink.corpus.readers.rows import Row, Table
from namelink.corpus.writers.row_groups import split_row_groups, write_row_groups
from namelink.corpus.writers.tables import ExtendedBatch

log = logging.getLogger("namelink")

_MAX_ROW_GROUP_BYTES = 1 << 25


def write_rows(
    table: Table, added_headings: list[str], batches: Iterable[ExtendedBatch], stream: BinaryIO
) -> None:
    if any(any(row.format_cells()) for row in table.title_rows):
        log.warning("Parquet output omits the rows above the header of %s.", table.name)
    input_schema = table.schema or _create_string_schema(table.header)
    chunks = (
        _append_columns(rows, input_schema, added_columns.rename_columns(added_headings))
        for rows, added_columns in batches
    )
    row_groups = split_row_groups(chunks, lambda chunk: chunk.nbytes, _MAX_ROW_GROUP_BYTES)
    write_row_groups(map(pa.concat_tables, row_groups), stream)


def _create_string_schema(header: list[str]) -> pa.Schema:
    """Return a string schema for `header`, numbering duplicate names as pandas does.

    Parquet readers require distinct column names.
    """
    names: dict[str, None] = {}
    for heading in header:
        name, suffix_number = heading, 0
        while name in names or (suffix_number and name in header):
            name = f"{heading}.{(suffix_number := suffix_number + 1)}"
        names[name] = None
    return pa.schema((name, pa.string()) for name in names)


def _append_columns(rows: list[Row], schema: pa.Schema, added_columns: pa.Table) -> pa.Table:
    if rows and rows[0].batch is None:
        columns = zip(*(row.format_cells() for row in rows), strict=True)
        output_table = pa.table(
            [pa.array(column, pa.string()) for column in columns], schema=schema
        )
    else:
        runs = (list(run) for _, run in groupby(rows, lambda row: id(row.batch)))
        record_batches = [
            run[0].batch.slice(run[0].index_in_batch, len(run)).cast(schema) for run in runs
        ]
        output_table = pa.Table.from_batches(record_batches, schema)
    for field, column in zip(added_columns.schema, added_columns.columns, strict=True):
        output_table = output_table.append_column(field, column)
    return output_table
