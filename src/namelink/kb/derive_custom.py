"""Derivation of the custom entity index from the `custom_entities` table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.entity_types import TYPES
from namelink.jit.types import HashKeys
from namelink.kb.custom import CUSTOM_SENSE, CUSTOM_TABLE, NO_TYPE, CustomSenses
from namelink.kb.derive import compute_column_keys
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import REDIRECT, SHORT_TITLE, TITLE
from namelink.kb.ranges import write_ranges
from namelink.kb.store import Store
from namelink.kb.tables import read_table_chunks
from namelink.ragged import argsort_stable
from namelink.text.columns import get_column_bytes

_CHUNK_ROWS = 1 << 15
_COLUMN_BY_STRING_FIELD = {
    "titles": "title",
    "urls": "url",
    "wikidata": "wikidata",
    "descriptions": "description",
    "ids": "entity_id",
    "fine_types": "fine_type",
}


def derive_custom(store: Store, writer: IndexWriter) -> None:
    for first_row, chunk in read_custom_chunks(store):
        writer.append("first_id", chunk["id"].to_numpy()[: first_row == 0])
        types = pc.index_in(chunk["type"], pa.array(TYPES)).fill_null(NO_TYPE)
        writer.append("types", types.to_numpy().astype(np.int8))
        for field, column in _COLUMN_BY_STRING_FIELD.items():
            writer.append_rows(field, *get_column_bytes(chunk[column]))
    write_ranges(
        writer, ("table", "names"), _read_senses(store), lambda keys, _: argsort_stable(keys)
    )


def read_custom_chunks(store: Store) -> Iterator[tuple[int, pa.Table]]:
    """Yield each chunk of the custom entity table with the index of its first row."""
    first_row = 0
    for chunk in read_table_chunks(store.get_table_path(CUSTOM_TABLE), max_rows=_CHUNK_ROWS):
        yield first_row, chunk
        first_row += len(chunk)


def extract_custom_names(first_row: int, chunk: pa.Table) -> tuple[pa.ChunkedArray, CustomSenses]:
    """Return the names, titles and aliases in `chunk`, and the sense of each."""
    names, rows = chunk["name"], np.arange(len(chunk))
    short_names = pc.replace_substring_regex(names, r"([\pL\pN]) \([^()]+\)$", r"\1")
    has_distinct_title, has_qualifier = (
        pc.not_equal(variants, names).to_numpy() for variants in (chunk["title"], short_names)
    )
    aliases = chunk["aliases"].combine_chunks()
    texts = [
        names,
        chunk["title"].filter(has_distinct_title),
        short_names.filter(has_qualifier),
        aliases.flatten(),
    ]
    entity_rows = [
        rows,
        rows[has_distinct_title],
        rows[has_qualifier],
        aliases.value_parent_indices().to_numpy(),
    ]
    senses = np.zeros(sum(map(len, texts)), CUSTOM_SENSE)
    senses["entity"] = first_row + np.concatenate(entity_rows)
    senses["sources"] = np.repeat([TITLE, TITLE, SHORT_TITLE, REDIRECT], list(map(len, texts)))
    return pa.chunked_array([pa.chunked_array(column).combine_chunks() for column in texts]), senses


def _read_senses(store: Store) -> Iterator[tuple[HashKeys, CustomSenses]]:
    for first_row, chunk in read_custom_chunks(store):
        texts, senses = extract_custom_names(first_row, chunk)
        yield compute_column_keys(store, texts)[0], senses
