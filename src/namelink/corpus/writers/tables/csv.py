"""CSV and TSV table output."""

from collections.abc import Iterable
from typing import BinaryIO

from namelink.corpus.readers.rows import Row, Table
from namelink.corpus.writers.csv import write_csv
from namelink.corpus.writers.tables import ExtendedBatch, iter_output_rows


def write_rows(
    table: Table, added_headings: list[str], batches: Iterable[ExtendedBatch], stream: BinaryIO
) -> None:
    rows = iter_output_rows(table, added_headings, batches, Row.format_cells)
    write_csv(rows, stream, table.delimiter or ",")
