"""Derives the regions that qualify titles, as in "Portland, Maine", and their abbreviations."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.candidates.wiki.indexes import REGION, Regions
from namelink.entity_types import LOC
from namelink.jit.types import EntityIds, HashKeys
from namelink.kb.derive import compute_column_keys, get_title_column
from namelink.kb.layout import ALPHABET, ENTITIES, NAMES, find_range
from namelink.kb.store import Store
from namelink.text.columns import decode_column, split_titles
from namelink.text.tokens import tokenize

_MAX_REGIONS, _MIN_TOWNS_PER_REGION = 600, 2
_MAX_SCANNED_SENSES = 64
# An abbreviation's priority: it is an alias of the region, follows a convention, or is only
# possible.
_ATTESTED, _CONVENTIONAL, _POSSIBLE = range(3)


def build_region_keys(store: Store, entities: EntityIds) -> tuple[HashKeys, Regions]:
    """Return the key and region of each name and abbreviation, by priority and then size.

    `entities` must be in descending order of inlinks.
    """
    names, regions = _find_regions(store, entities)
    abbreviations = [
        (row, *abbreviation)
        for row, name in enumerate(names)
        for abbreviation in _generate_abbreviations(name)
    ]
    rows, spellings, priorities = (
        [abbreviation[column] for abbreviation in abbreviations] for column in range(3)
    )
    keys = compute_column_keys(store, pa.chunked_array([spellings], pa.string()))[0]
    name_index = store.load_index(NAMES)
    for i, key in enumerate(keys.tolist()):
        senses = name_index.senses[slice(*find_range(name_index.table, key))][:_MAX_SCANNED_SENSES]
        if regions[rows[i]]["entity"] in senses["entity"]:
            priorities[i] = _ATTESTED
    order = np.argsort(priorities, stable=True)
    return keys[order], regions[np.array(rows, np.int64)[order]]


def _find_regions(store: Store, entities: EntityIds) -> tuple[list[str], Regions]:
    """Return the regions: the most linked location for each common title qualifier."""
    locations = entities[store.load_index(ENTITIES).attributes["type"][entities] == LOC]
    titles = get_title_column(store).take(locations)
    base_titles, qualifiers = split_titles(titles)
    qualifier_counts = pc.value_counts(qualifiers.filter(pc.match_substring(titles, ", ")))
    qualifier_counts = qualifier_counts.filter(
        pc.greater_equal(qualifier_counts.field("counts"), _MIN_TOWNS_PER_REGION)
    )
    names = qualifier_counts.field("values").take(
        np.argsort(-qualifier_counts.field("counts").to_numpy(), stable=True)
    )
    names = names.filter(pc.is_in(names, base_titles))[:_MAX_REGIONS]
    regions = np.zeros(len(names), REGION)
    regions["entity"] = locations[pc.index_in(names, base_titles).to_numpy()]
    regions["key"] = compute_column_keys(store, names)[0]
    tokens, bounds = tokenize(store.load_index(ALPHABET), decode_column(names))
    regions["factor"] = np.multiply.reduceat(np.append(tokens["factor"], 1), bounds[:-1])
    return names.to_pylist(), regions


def _generate_abbreviations(name: str) -> Iterator[tuple[str, int]]:
    """Yield the name, its initials, prefixes and contractions, each with a priority."""
    *leading_words, last_word = words = [
        word for word in name.lower().split() if len(word) > 2
    ] or [name]
    initials = "".join(word[0] for word in leading_words) + last_word[0]
    conventional_forms = {
        name,
        initials + last_word[-1],
        initials + last_word[1:2] + last_word[-1],
        initials if leading_words else name,
    }
    conventional_forms |= {initials + last_word[1:end] for end in range(2, 6)}
    possible_forms = {initials + letter for letter in last_word[1:]} if len(words) == 1 else set()
    yield from ((form, _CONVENTIONAL) for form in sorted(conventional_forms))
    yield from ((form, _POSSIBLE) for form in sorted(possible_forms - conventional_forms))
    if not leading_words:  # as in "Fla." and "QLD"
        consonants = [letter for letter in last_word[1:] if letter not in "aeiou"]
        yield from (
            (f"{initials}{middle}{end}", _POSSIBLE)
            for middle in consonants[:2]
            for end in last_word[-2:]
        )
