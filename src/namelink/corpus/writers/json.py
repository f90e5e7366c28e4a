"""JSON output: the records of JSON Lines output as one array."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.jsonl import encode_records


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    _write_array(encode_records(documents, "links", keep_columns), stream)


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    _write_array(encode_records(documents, "entities", keep_columns), stream)


def _write_array(records: Iterator[bytes], stream: BinaryIO) -> None:
    stream.write(b"[\n" + next(records, b""))
    for record in records:
        stream.write(b",\n" + record)
    stream.write(b"\n]\n")
