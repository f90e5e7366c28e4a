"""Streaming writers of linked documents, one module per output format."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import BinaryIO, NamedTuple

from namelink.corpus.document import DocumentWithLinks
from namelink.errors import InputError, create_message

# The last argument names the kept columns, which are keys of each `Document.extra_fields`.
DocumentWriter = Callable[[Iterable[DocumentWithLinks], BinaryIO, Sequence[str]], None]


class OutputFormat(NamedTuple):
    suffix: str
    media_type: str


# Each key names a module of this package that has `write_links` and optionally `write_entities`.
OUTPUT_FORMATS = {
    "text": OutputFormat(".txt", "text/plain; charset=utf-8"),
    "jsonl": OutputFormat(".jsonl", "application/jsonl"),
    "json": OutputFormat(".json", "application/json"),
    "tsv": OutputFormat(".tsv", "text/tab-separated-values; charset=utf-8"),
    "csv": OutputFormat(".csv", "text/csv; charset=utf-8"),
    "xlsx": OutputFormat(
        ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ),
    "html": OutputFormat(".html", "text/html; charset=utf-8"),
    "markdown": OutputFormat(".md", "text/markdown; charset=utf-8"),
    "parquet": OutputFormat(".parquet", "application/vnd.apache.parquet"),
}


def load_writer(format: str, *, entities: bool = False) -> DocumentWriter:
    """Return the function that writes links, or entities if `entities`, in `format`."""
    module = import_module(f"{__name__}.{format}")
    document_writer: DocumentWriter | None = getattr(
        module, "write_entities" if entities else "write_links", None
    )
    if document_writer is None:
        raise InputError(
            create_message(
                f"Format {format} does not support entity records",
                "Use jsonl or csv, or omit --entities.",
                client_remedy="Use jsonl or csv.",
            )
        )
    return document_writer


def write_documents(
    documents: Iterable[DocumentWithLinks],
    stream: BinaryIO,
    format: str,
    *,
    entities: bool = False,
    keep_columns: Sequence[str] = (),
) -> None:
    """Write `documents` to `stream` in `format`, without closing `stream`."""
    load_writer(format, entities=entities)(documents, stream, keep_columns)
