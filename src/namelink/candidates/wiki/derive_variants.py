"""Derives the index of alias variants from the names and titles."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from namelink.candidates.variants import (
    ABBREVIATED,
    INITIALS,
    LEADING,
    MAX_VARIANT_COUNT,
    PERSON_KINDS,
    RESPELLED,
    SHORTENED,
    TRAILING,
    VARIANT,
    WIKI_TITLE_KINDS,
    VariantOptions,
    make_variant_key,
    write_variants,
)
from namelink.candidates.wiki.candidate_lists import TEAM_KEY_SALT
from namelink.candidates.wiki.containing_titles import (
    MAX_VARIANT_TITLE_TOKENS,
    extract_partial_names,
)
from namelink.candidates.wiki.derive_regions import build_region_keys
from namelink.candidates.wiki.indexes import ContainingTitles
from namelink.candidates.words import (
    find_first_word,
    find_last_word,
    hash_affixes,
    is_capitalised,
    is_legal_form,
)
from namelink.entity_types import LOC, PER, SPORTS_TEAM
from namelink.jit import kernel
from namelink.jit.hashing import PREFETCH_DISTANCE, prefetch_slot
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import (
    CodePoints,
    Counts,
    EntityIds,
    HashKeys,
    Ids,
    Mask,
    Matrix,
    Offsets,
    Probabilities,
)
from namelink.kb.derive import get_title_column, read_names
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import (
    ALPHABET,
    ENTITIES,
    NAMES,
    NO_ENTITY,
    WORDS,
    EntityAttributes,
    Names,
    find_range,
    look_up_words,
)
from namelink.kb.ranges import select_first_per_key, write_ranges
from namelink.kb.store import Store
from namelink.text.columns import decode_column, split_titles
from namelink.text.keys import compute_name_key
from namelink.text.tokens import TokenizedTexts, Tokens, tokenize

_MAX_ENTITIES = 1_500_000  # the most linked; bounds the index size for any wiki
_MAX_ENTITIES_PER_VARIANT, _MAX_TITLES_PER_PARTIAL_NAME = 6, 64
_MAX_REGIONS_PER_KEY = 12
_PERSON_PSEUDOCOUNT = 5000  # smoothing, so that no name is frequent in a small wiki
_MAX_ABBREVIATED_LOCATIONS = 1500
_MIN_LINKS_FOR_RESPELLING, _MIN_LINKS_FOR_INITIALS = 2, 3
_MIN_DROP_RATE = 0.12
_MAX_SCANNED_SENSES = 64
_CHUNK_ROWS = 1 << 14

# A name without its first or last word.
_SHORTENED_NAME = np.dtype(
    [("key", np.int64), ("entity", np.int32), ("dropped_word", np.int32), ("side", np.int32)]
)
_ShortenedNames = NDArray[np.void]


def derive_variants(store: Store, writer: IndexWriter) -> None:
    attributes = store.load_index(ENTITIES).attributes
    # The last row is for unknown words.
    counts = np.zeros((3, len(store.load_index(WORDS).idf) + 1, 2), np.float32)
    is_company = np.zeros(len(attributes), np.bool_)
    for chunk in read_names(store, _CHUNK_ROWS):
        entities = chunk["entity"].fill_null(NO_ENTITY).to_numpy().copy()
        shortened_names = _shorten_names(
            *_tokenize_column(store, chunk["name"]), entities, is_company
        )
        _count_dropped_words(store.load_index(NAMES), shortened_names, counts)
    counts[:, -1] = 0
    drop_counts, alias_counts, same_entity_counts = counts
    inlinks = attributes["inlinks"]
    selected_entities = np.argsort(-inlinks, stable=True)[:_MAX_ENTITIES].astype(np.int32)
    selected_entities = selected_entities[
        (inlinks[selected_entities] > 0) | ~attributes["link_only"][selected_entities]
    ]
    affixes = hash_affixes(store.manifest.site.language)
    is_often_dropped = (same_entity_counts / (drop_counts + 5) > _MIN_DROP_RATE).astype(np.float32)
    options = VariantOptions(
        affixes, is_often_dropped, max_leading=1, max_trailing=2, min_reliability=0.5
    )
    variant_chunks = _iter_variant_keys(store, selected_entities, options)
    write_ranges(
        writer,
        ("table", "entities"),
        variant_chunks,
        partial(select_first_per_key, _MAX_ENTITIES_PER_VARIANT),
    )
    write_ranges(
        writer,
        ("containing_table", "containing_titles"),
        _iter_containing_titles(store, selected_entities),
        partial(select_first_per_key, _MAX_TITLES_PER_PARTIAL_NAME),
    )
    writer.append("affixes", affixes)
    writer.append("is_company", is_company)
    writer.append("drop_reliabilities", same_entity_counts / (alias_counts + 2))
    writer.append("name_frequencies", _compute_name_frequencies(store, selected_entities))
    regions = [build_region_keys(store, selected_entities)]
    write_ranges(
        writer,
        ("region_table", "regions"),
        regions,
        partial(select_first_per_key, _MAX_REGIONS_PER_KEY),
    )


def _iter_title_chunks(store: Store, entities: EntityIds) -> Iterator[tuple[EntityIds, pa.Array]]:
    titles = get_title_column(store)
    for start in range(0, max(len(entities), 1), _CHUNK_ROWS):
        entity_chunk = entities[start : start + _CHUNK_ROWS]
        yield entity_chunk, titles.take(entity_chunk)


def compute_min_abbreviation_links(attributes: EntityAttributes) -> int:
    """Return the minimum inlink count for a location to get abbreviation variants."""
    inlinks = np.sort(attributes["inlinks"][attributes["type"] == LOC])
    return int(inlinks[-_MAX_ABBREVIATED_LOCATIONS:].min(initial=2**31 - 1))


def _iter_variant_keys(
    store: Store, entities: EntityIds, options: VariantOptions
) -> Iterator[tuple[HashKeys, NDArray[Any]]]:
    attributes = store.load_index(ENTITIES).attributes
    min_location_links = compute_min_abbreviation_links(attributes)
    for entity_chunk, titles in _iter_title_chunks(store, entities):
        base_titles = split_titles(titles)[0]
        text = decode_column(pc.utf8_lower(base_titles)).code_points
        variant_kinds = _select_kinds(attributes[entity_chunk], min_location_links)
        keys, key_counts = _hash_variants(
            text, *_tokenize_column(store, base_titles), variant_kinds, options
        )
        yield keys, np.repeat(entity_chunk, key_counts)


def _select_kinds(attributes: EntityAttributes, min_location_links: int) -> Ids:
    """Return each entity's variant kinds. The least precise kinds require enough inlinks."""
    inlinks, types = attributes["inlinks"], attributes["type"]
    excluded_kinds = np.where(types == PER, SHORTENED, PERSON_KINDS)
    excluded_kinds |= RESPELLED * (inlinks < _MIN_LINKS_FOR_RESPELLING)
    excluded_kinds |= INITIALS * (inlinks < _MIN_LINKS_FOR_INITIALS)
    excluded_kinds |= ABBREVIATED * ((types != LOC) | (inlinks < min_location_links))
    return WIKI_TITLE_KINDS & ~excluded_kinds


@kernel
def _hash_variants(
    text: CodePoints, tokens: Tokens, bounds: Offsets, variant_kinds: Ids, options: VariantOptions
) -> tuple[HashKeys, Counts]:
    """Return the index keys of all titles' variants, and the key count of each title."""
    keys = np.empty(len(variant_kinds) * MAX_VARIANT_COUNT, np.int64)
    key_counts = np.zeros_like(variant_kinds)
    variant_buffer, key_count = np.empty(MAX_VARIANT_COUNT, VARIANT), 0
    for row in range(len(variant_kinds)):
        start = find_first_word(tokens, bounds[row], bounds[row + 1])
        title = tokens[start : find_last_word(tokens, start, bounds[row + 1]) + 1]
        if 0 < len(title) <= MAX_VARIANT_TITLE_TOKENS:
            key_counts[row] = write_variants(
                text, title, variant_kinds[row], options, variant_buffer
            )
            for variant in variant_buffer[: key_counts[row]]:
                keys[key_count] = make_variant_key(variant["key"], variant["kind"])
                key_count += 1
    return keys[:key_count], key_counts


def _iter_containing_titles(
    store: Store, entities: EntityIds
) -> Iterator[tuple[HashKeys, ContainingTitles]]:
    attributes, idf = store.load_index(ENTITIES).attributes, store.load_index(WORDS).idf
    for entity_chunk, titles in _iter_title_chunks(store, entities):
        keys, containing_titles = extract_partial_names(
            *_tokenize_column(store, titles), entity_chunk, attributes, idf
        )
        yield keys, containing_titles
        is_team = attributes["fine_type"][containing_titles["entity"]] == SPORTS_TEAM
        yield make_variant_key(keys[is_team], TEAM_KEY_SALT), containing_titles[is_team]


def _compute_name_frequencies(store: Store, entities: EntityIds) -> Probabilities:
    counts = np.zeros((len(store.load_index(WORDS).idf) + 1, 2), np.float32)
    people = entities[store.load_index(ENTITIES).attributes["type"][entities] == PER]
    for _, titles in _iter_title_chunks(store, people):
        tokens, bounds = _tokenize_column(store, split_titles(titles)[0])
        is_multiword = np.diff(bounds) > 1
        for column, token_indexes in ((LEADING, bounds[:-1]), (TRAILING, bounds[1:] - 1)):
            np.add.at(counts[:, column], tokens["word"][token_indexes[is_multiword]], np.float32(1))
    counts[-1] = 0
    return counts / np.float32(len(people) + _PERSON_PSEUDOCOUNT)


def _tokenize_column(store: Store, column: pa.ChunkedArray) -> TokenizedTexts:
    tokens = tokenize(store.load_index(ALPHABET), decode_column(column))
    look_up_words(store.load_index(WORDS), tokens.tokens)
    return tokens


@kernel
def _shorten_names(
    tokens: Tokens, bounds: Offsets, entities: EntityIds, is_company: Mask
) -> _ShortenedNames:
    """Return each proper name without its first word and without its last; fill `is_company`."""
    shortened_names, name_count = np.empty(2 * len(entities), _SHORTENED_NAME), 0
    for row, entity in enumerate(entities):
        first_index = find_first_word(tokens, bounds[row], bounds[row + 1])
        last_index = find_last_word(tokens, first_index, bounds[row + 1])
        if entity == NO_ENTITY or last_index <= first_index:
            continue
        if not (is_capitalised(tokens[first_index]) or is_capitalised(tokens[last_index])):
            continue
        is_company[entity] |= is_capitalised(tokens[last_index]) and is_legal_form(
            tokens[last_index]
        )
        for side, dropped_index, start in (
            (LEADING, first_index, first_index + 1),
            (TRAILING, last_index, first_index),
        ):
            name, name_count = shortened_names[name_count], name_count + 1
            name["key"] = compute_name_key(tokens, start, start + last_index - first_index)
            name["entity"] = entity
            name["dropped_word"], name["side"] = tokens[dropped_index]["word"], side
    return shortened_names[:name_count]


@kernel
def _count_dropped_words(names: Names, shortened_names: _ShortenedNames, counts: Matrix) -> None:
    """Count how often each word is dropped, leaves an alias, and leaves one of the same entity."""
    drop_counts = counts[0]
    alias_counts = counts[1]
    same_entity_counts = counts[2]
    last_index = len(shortened_names) - 1
    for i, name in enumerate(shortened_names):
        prefetch_slot(
            names.table, shortened_names[min(i + 2 * PREFETCH_DISTANCE, last_index)]["key"]
        )
        prefetch_index = find_range(
            names.table, shortened_names[min(i + PREFETCH_DISTANCE, last_index)]["key"]
        )[0]
        prefetch_bytes(names.senses, prefetch_index, 1)
        start, end = find_range(names.table, name["key"])
        word, side = name["dropped_word"], name["side"]
        drop_counts[word, side] += 1
        alias_counts[word, side] += end > start
        for sense in names.senses[start : min(end, start + _MAX_SCANNED_SENSES)]:
            if sense["entity"] == name["entity"]:
                same_entity_counts[word, side] += 1
                break
