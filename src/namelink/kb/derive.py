"""Derivation of the common indexes from a KB's Parquet tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.entity_types import FINE_TYPES, NO_FINE_TYPE, TYPES
from namelink.jit.hashing import build_hash_table
from namelink.jit.types import HashKeys, Positions
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import (
    ALPHABET,
    ENTITIES,
    ENTITY,
    NO_ENTITY,
    REDIRECT,
    SENSE,
    SHARED_ANCHOR,
    TITLE,
    NameSenses,
)
from namelink.kb.ranges import write_ranges
from namelink.kb.store import Store
from namelink.kb.tables import ROWS_PER_GROUP, flatten_list_column, read_columns, read_table_chunks
from namelink.ragged import argsort_stable, find_run_starts
from namelink.text.alphabet import make_alphabet
from namelink.text.columns import decode_column, get_column_bytes, split_titles
from namelink.text.keys import compute_text_keys
from namelink.text.tokens import tokenize


def compute_column_keys(
    store: Store, column: pa.ChunkedArray
) -> tuple[HashKeys, HashKeys, HashKeys]:
    """Return the name, phrase and form keys of each string in `column`."""
    return compute_text_keys(*tokenize(store.load_index(ALPHABET), decode_column(column)))


def read_names(store: Store, max_rows: int = ROWS_PER_GROUP) -> Iterator[pa.Table]:
    """Yield the `names` table in chunks, restoring the names that pruning elided.

    A null name stands for the entity's title, and an empty name for its short title.
    """
    for chunk in read_table_chunks(store.get_table_path("names"), max_rows=max_rows):
        names = chunk["name"]
        if names.null_count or pc.any(pc.equal(names, "")).as_py():
            titles = get_title_column(store).take(chunk["entity"]).cast(pa.string())
            is_short_title = pc.equal(names, "")
            short_titles = split_titles(pc.if_else(is_short_title, titles, ""))[0]
            names = pc.coalesce(pc.if_else(is_short_title, short_titles, names), titles)
        yield chunk.set_column(0, "name", names)


def get_title_column(store: Store) -> pa.Array:
    """Return the entity titles as an Arrow array that shares the index's memory."""
    titles = store.load_index(ENTITIES).titles
    buffers = map(pa.py_buffer, (titles.bounds, titles.values))
    array_type = pa.StringArray if titles.bounds.dtype == np.int32 else pa.LargeStringArray
    return array_type.from_buffers(len(titles.bounds) - 1, *buffers)


def derive_alphabet(store: Store, writer: IndexWriter) -> None:
    writer.append("characters", make_alphabet().characters)
    writer.append("references", make_alphabet().references)
    writer.append("word_flags", make_alphabet().word_flags)


def derive_entities(store: Store, writer: IndexWriter) -> None:
    for chunk in read_table_chunks(store.get_table_path("entities")):
        attributes = np.zeros(len(chunk), ENTITY)
        attributes["inlinks"] = chunk["inlinks"]
        attributes["wikidata"] = pc.utf8_ltrim(chunk["wikidata"].fill_null("Q0"), "Q").cast(
            pa.int32()
        )
        attributes["type"] = pc.index_in(chunk["type"].cast(pa.string()), pa.array(TYPES))
        fine_types = pc.index_in(chunk["fine_type"].cast(pa.string()), pa.array(FINE_TYPES))
        attributes["fine_type"] = fine_types.fill_null(NO_FINE_TYPE)
        attributes["latitude"], attributes["longitude"] = chunk["latitude"], chunk["longitude"]
        attributes["link_only"] = chunk["link_only"]
        attributes["has_qualifier"] = pc.not_equal(split_titles(chunk["title"])[1], "")
        writer.append("attributes", attributes)
        writer.append_rows("titles", *get_column_bytes(chunk["title"]))
        writer.append_rows("descriptions", *get_column_bytes(chunk["description"]))


def derive_names(store: Store, writer: IndexWriter) -> None:
    write_ranges(writer, ("table", "senses"), _read_senses(store), _rank_senses)


def _rank_senses(keys: HashKeys, senses: NameSenses) -> Positions:
    """Return a row order by key, with titles and redirects first, then by link count."""
    entity_order = argsort_stable(senses["entity"])
    order: Positions = entity_order[argsort_stable(keys[entity_order])]
    keys, senses = keys[order], senses.take(order)
    run_offsets = find_run_starts(keys, senses["entity"])
    is_title_or_redirect = (
        np.maximum.reduceat(senses["sources"] & (TITLE | REDIRECT), run_offsets) > 0
    )
    priorities = np.add.reduceat(senses["links"], run_offsets) + (is_title_or_redirect << 32)
    name_indices = np.cumsum(np.diff(keys[run_offsets], prepend=keys[0]) != 0)
    ranks = np.repeat((name_indices << 33) - priorities, np.diff(run_offsets, append=len(keys)))
    return order[np.argsort(ranks, stable=True)]


def _read_senses(store: Store) -> Iterator[tuple[HashKeys, NameSenses]]:
    for chunk in read_names(store):
        keys, _, form_keys = compute_column_keys(store, chunk["name"])
        senses = np.zeros(len(chunk), SENSE)
        senses["entity"] = chunk["entity"].fill_null(NO_ENTITY)
        senses["form_key"] = form_keys
        senses["links"] = chunk["links"]
        senses["prose_share"] = (
            chunk["prose_links"].to_numpy() / np.maximum(senses["links"], 1) * 255
        )
        is_shared_anchor = chunk["articles"].to_numpy() >= 2
        senses["sources"] = chunk["sources"].to_numpy() | is_shared_anchor * SHARED_ANCHOR
        senses["is_lower_case"] = pc.utf8_is_lower(chunk["name"])
        # A name that consists only of symbols has key 0, like the empty string.
        yield keys[keys != 0], senses.compress(keys != 0)


def derive_words(store: Store, writer: IndexWriter) -> None:
    words = read_columns(store.get_table_path("words"), "word", "idf")
    keys = compute_column_keys(store, words["word"])[0]
    writer.append("table", build_hash_table(keys, np.arange(len(keys))))
    writer.append("idf", words["idf"].to_numpy())
    writer.append_rows("spellings", *get_column_bytes(words["word"]))


def derive_tags(store: Store, writer: IndexWriter) -> None:
    for chunk in read_table_chunks(store.get_table_path("tags")):
        writer.append("entity_counts", chunk["entities"].to_numpy())
        writer.append_rows("names", *get_column_bytes(chunk["tag"]))
    for chunk in read_table_chunks(store.get_table_path("entity_tags")):
        writer.append_rows("by_entity", *flatten_list_column(chunk["tags"]))
