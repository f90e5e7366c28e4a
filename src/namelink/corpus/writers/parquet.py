"""Parquet output: one row per document, with links or entities as a list of structs."""

from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO

import pyarrow as pa

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.document_fields import DocumentFields
from namelink.corpus.writers.row_groups import split_row_groups, write_row_groups
from namelink.corpus.writers.type_inference import append_inferred_columns
from namelink.linker.results.arrow import ENTITIES_TYPE, LINKS_TYPE
lazy from namelink.linker import Links

_MAX_ROW_GROUP_CHARACTERS = 2_000_000
_MIN_DOCUMENT_CHARACTERS = 100  # bounds the number of short documents in a row group


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    field = pa.field("links", LINKS_TYPE)
    _write_parquet(documents, stream, keep_columns, field, lambda links: links)


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    def list_entities(links: Links) -> object:
        return [entity.to_dict() for entity in links.entities()]

    field = pa.field("entities", ENTITIES_TYPE)
    _write_parquet(documents, stream, keep_columns, field, list_entities)


def _write_parquet(
    documents: Iterable[DocumentWithLinks],
    stream: BinaryIO,
    keep_columns: Sequence[str],
    field: pa.Field,
    create_cell: Callable[[Links], object],
) -> None:
    schema = pa.schema([("id", pa.string()), field, ("text", pa.string())])
    fields = DocumentFields(keep_columns)

    def create_table(row_group: list[DocumentWithLinks]) -> pa.Table:
        ids = [str(document.id) for document, _ in row_group]
        texts = [fields.get_text(document) for document, _ in row_group]
        cells = pa.array([create_cell(links) for _, links in row_group], field.type)
        return pa.table([ids, cells, texts], schema=schema)

    row_groups = split_row_groups(documents, _count_characters, _MAX_ROW_GROUP_CHARACTERS)
    if keep_columns:
        chunks = (
            (create_table(row_group), [fields.select_values(document) for document, _ in row_group])
            for row_group in row_groups
        )
        write_row_groups(append_inferred_columns(chunks, fields.names), stream)
    else:
        write_row_groups(map(create_table, row_groups), stream)


def _count_characters(linked_document: DocumentWithLinks) -> int:
    document = linked_document[0]
    kept_count = sum(len(str(value)) for value in document.extra_fields.values())
    return max(len(document.text) + kept_count, _MIN_DOCUMENT_CHARACTERS)
