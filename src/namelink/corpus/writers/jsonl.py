"""JSON Lines output: one object per document."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, Literal

import orjson

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.readers.rows import encode_json
from namelink.corpus.writers.document_fields import DocumentFields


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    for record in encode_records(documents, "links", keep_columns):
        stream.write(record + b"\n")


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    for record in encode_records(documents, "entities", keep_columns):
        stream.write(record + b"\n")


def encode_records(
    documents: Iterable[DocumentWithLinks],
    field_name: Literal["links", "entities"],
    keep_columns: Sequence[str],
) -> Iterator[bytes]:
    """Yield each document's JSON object."""
    fields = DocumentFields(keep_columns)
    for document, links in documents:
        # orjson cannot serialise integers wider than 64 bits.
        document_id = (
            document.id if isinstance(document.id, str) else orjson.Fragment(str(document.id))
        )
        items = links if field_name == "links" else links.entities()
        record: dict[str, object] = {
            "id": document_id,
            field_name: [item.to_dict() for item in items],
        }
        if (text := fields.get_text(document)) is not None:
            record["text"] = text
        if keep_columns:
            for name, value in fields.select_values(document).items():
                record[name] = orjson.Fragment(encode_json(value))
        yield orjson.dumps(record)
