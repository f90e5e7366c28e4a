"""Writers that copy an input table row by row and append columns to it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from typing import BinaryIO

lazy import pyarrow as pa

from namelink.corpus.readers.rows import Row, Table
from namelink.corpus.writers import OUTPUT_FORMATS
from namelink.corpus.writers.tables.flattening import HiddenPolicy, flatten_sheet
lazy from namelink.linker.results.column_names import make_unique_names

log = logging.getLogger("namelink")

type ExtendedBatch = tuple[list[Row], pa.Table]  # input rows, and the columns to append

TABLE_FORMATS = {name: OUTPUT_FORMATS[name] for name in ("csv", "tsv", "xlsx", "parquet")}


def describe_losses(table: Table) -> list[str]:
    """Return a message for each feature that `table` loses even in its own format."""
    if table.package and table.package.is_signed:
        return ["The workbook's digital signature is not valid for the result. Sign it again."]
    return []


def write_table(
    table: Table,
    batches: Iterable[ExtendedBatch],
    stream: BinaryIO,
    format: str,
    hidden: HiddenPolicy = None,
) -> None:
    """Write the non-empty `batches` to `stream` in `format`, a key of TABLE_FORMATS.

    An added column is renamed if `table` already has its name. `hidden` is the policy for a
    workbook's hidden rows and columns in non-Excel output. `stream` is not closed.
    """
    batch_iterator = iter(batches)
    first_batch = next(batch_iterator)
    added_headings = make_unique_names(table.header, first_batch[1].column_names)
    batches = chain([first_batch], batch_iterator)
    for message in describe_losses(table):
        log.warning("%s", message)
    if table.package and format != "xlsx":
        table, batches = flatten_sheet(table, batches, hidden)
    if format in ("csv", "tsv"):
        # Reuse the input's delimiter: Excel expects a semicolon in some locales.
        delimiter = "\t" if format == "tsv" else (table.format == "csv" and table.delimiter) or ","
        table = table._replace(delimiter=delimiter)
    module = import_module(f"{__name__}.{'csv' if format == 'tsv' else format}")
    module.write_rows(table, added_headings, batches, stream)


def iter_output_rows(
    table: Table,
    added_headings: list[str],
    batches: Iterable[ExtendedBatch],
    get_cells: Callable[[Row], Sequence[object]],
) -> Iterator[Sequence[object]]:
    """Yield the title rows, the header and the extended data rows."""
    yield from map(get_cells, table.title_rows)
    if table.has_header:
        yield [*table.header, *added_headings]
    for row, values in iter_extended_rows(batches):
        yield [*get_cells(row), *values]


def iter_extended_rows(
    batches: Iterable[ExtendedBatch],
) -> Iterator[tuple[Row, tuple[object, ...]]]:
    """Yield each input row with the values to append to it."""
    for rows, added_columns in batches:
        values = zip(*(column.to_pylist() for column in added_columns.columns), strict=True)
        yield from zip(rows, values, strict=True)
