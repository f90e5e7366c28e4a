"""Excel table output: the input workbook with columns added, or else a new workbook."""

from collections.abc import Iterable
from operator import attrgetter
from typing import BinaryIO

from namelink.corpus.readers.rows import Table
from namelink.corpus.writers.tables import ExtendedBatch, iter_output_rows
from namelink.corpus.writers.xlsx import open_seekable_output, write_workbook
lazy from namelink.corpus.writers.tables.xlsx_patch import patch_workbook


def write_rows(
    table: Table, added_headings: list[str], batches: Iterable[ExtendedBatch], stream: BinaryIO
) -> None:
    if table.package:
        with open_seekable_output(stream) as archive:
            patch_workbook(table, added_headings, batches, archive)
    else:
        rows = iter_output_rows(table, added_headings, batches, attrgetter("cells"))
        write_workbook(rows, stream, table.name)
