"""TSV output for programs: one line per link or entity, with no byte order mark."""

import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.formulas import escape_formula
from namelink.corpus.writers.rows import Rows, format_value, iter_entity_rows, iter_link_rows

_CONTROL_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    _write_rows(iter_link_rows(documents, keep_columns), stream)


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    _write_rows(iter_entity_rows(documents, keep_columns), stream)


def _write_rows(rows: Rows, stream: BinaryIO) -> None:
    for row in rows:
        cells = [
            str(value) if type(value) in (int, float) else _format_cell(value) for value in row
        ]
        stream.write("\t".join(cells).encode() + b"\n")


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else format_value(value)
    if not text.isprintable():
        text = _CONTROL_PATTERN.sub(" ", text)
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
