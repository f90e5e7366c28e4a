"""CSV output for spreadsheets: UTF-8 with a byte order mark, and formulas escaped."""

import codecs
import csv
import logging
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.formulas import escape_formula
from namelink.corpus.writers.rows import Rows, format_value, iter_entity_rows, iter_link_rows
from namelink.errors import create_message

log = logging.getLogger("namelink")


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    write_csv(iter_link_rows(documents, keep_columns), stream)


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    write_csv(iter_entity_rows(documents, keep_columns), stream)


def write_csv(rows: Rows, stream: BinaryIO, delimiter: str = ",") -> None:
    """Write `rows`, including any header, without closing `stream`. Values may have any type."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream), delimiter=delimiter)
    escaped_row_count = 0
    for row in rows:
        cells = list(map(format_value, row))
        escaped_cells = list(map(escape_formula, cells))
        escaped_row_count += escaped_cells != cells
        writer.writerow(escaped_cells)
    if escaped_row_count:
        log.warning(
            create_message(
                "In %d row(s), a cell that a spreadsheet would run as a formula got a leading '",
                "An .xlsx or .parquet output keeps such cells exactly.",
                client_remedy="Save the table as .xlsx first to keep such cells exactly.",
            ),
            escaped_row_count,
        )
