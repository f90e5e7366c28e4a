"""Array layouts and look-up kernels of the indexes that every method uses."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import FALLBACK_FINE_TYPES, NO_FINE_TYPE
from namelink.jit import Arrays, declare_array, jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import (
    PREFETCH_DISTANCE,
    SLOT,
    SMALL_SLOT,
    HashTable,
    find_value,
    prefetch_slot,
)
from namelink.jit.types import Counts, HashKeys, Ids, Positions, Record, Records, Weights
from namelink.kb.indexes import Index, RaggedArray
from namelink.text.alphabet import Alphabet
from namelink.text.tokens import Tokens

NO_ENTITY = -1
# Bit flags for the sources of a sense. Only the index has SHARED_ANCHOR, which marks an anchor text
# that at least two articles use.
TITLE, SHORT_TITLE, REDIRECT, DISAMBIGUATION, ANCHOR, SHARED_ANCHOR = (1 << bit for bit in range(6))
SOURCE_NAMES = ("title", "short title", "redirect", "disambiguation", "anchor")

ENTITY = np.dtype(
    [
        ("inlinks", np.int32),
        ("wikidata", np.int32),  # the number after "Q"; 0 for none
        ("latitude", np.float32),  # degrees; NaN for none
        ("longitude", np.float32),
        ("type", np.uint8),  # index into entity_types.TYPES
        ("fine_type", np.int8),  # index into FINE_TYPES, or NO_FINE_TYPE
        ("link_only", np.bool_),
        ("has_qualifier", np.bool_),  # the title has an appositive
    ],
    align=True,
)
SENSE = np.dtype(
    [
        ("entity", np.int32),  # NO_ENTITY counts the name's red links
        ("form_key", np.int32),  # low 32 bits of the form key of this spelling
        ("links", np.int32),
        ("sources", np.uint8),
        ("prose_share", np.uint8),  # share of its links that are in prose, scaled to 255
        ("is_lower_case", np.bool_),  # the name has no upper-case letter
    ],
    align=True,
)
EntityAttributes = NDArray[np.void]
NameSense = Record
NameSenses = NDArray[np.void]
_COUNT_BITS = 5
_MAX_PACKED_COUNT = (1 << _COUNT_BITS) - 1
MAX_RANGE_ROWS = (1 << 32 - _COUNT_BITS) - 1


@dataclass(frozen=True, eq=False)
class Entities(Arrays):
    """Per-entity arrays. Entity ids follow the byte order of the titles."""

    attributes: EntityAttributes = declare_array(ENTITY)
    titles: RaggedArray = field(default_factory=RaggedArray)
    descriptions: RaggedArray = field(default_factory=RaggedArray)


@dataclass(frozen=True, eq=False)
class Names(Arrays):
    """The alias table. Senses are contiguous by name key, and within that by entity.

    Entities that have the name as a title or redirect come first, then the most linked.
    """

    table: HashTable = declare_array(SMALL_SLOT)  # maps a name key to its range in `senses`
    senses: NameSenses = declare_array(SENSE)


@dataclass(frozen=True, eq=False)
class Words(Arrays):
    """The case- and accent-folded vocabulary, with ids in descending order of frequency."""

    table: HashTable = declare_array(SLOT)  # maps a token key to a word id
    idf: Weights = declare_array(np.float32)  # inverse document frequency over articles
    spellings: RaggedArray = field(default_factory=RaggedArray)


@dataclass(frozen=True, eq=False)
class Tags(Arrays):
    by_entity: RaggedArray  # tag ids in ascending order
    entity_counts: Counts
    names: RaggedArray


ALPHABET = Index("alphabet", 3, Alphabet, (), "namelink.kb.derive:derive_alphabet")
ENTITIES = Index("entities", 2, Entities, ("entities",), "namelink.kb.derive:derive_entities")
NAMES = Index("names", 2, Names, ("names", "entities"), "namelink.kb.derive:derive_names")
WORDS = Index("words", 1, Words, ("words",), "namelink.kb.derive:derive_words")
TAGS = Index("tags", 1, Tags, ("tags", "entity_tags"), "namelink.kb.derive:derive_tags")
COMMON_INDEXES = (ALPHABET, ENTITIES, NAMES, WORDS, TAGS)


def resolve_fine_types(records: Records) -> Ids:
    """Return each record's `fine_type`, or the fallback fine type of its `type`."""
    has_fine_type = records["fine_type"] != NO_FINE_TYPE
    return np.where(
        has_fine_type, records["fine_type"], np.take(FALLBACK_FINE_TYPES, records["type"])
    )


def pack_ranges(
    keys: HashKeys, starts: Positions, row_counts: Counts
) -> tuple[HashKeys, Positions]:
    """Return the keys and values of a hash table for `find_range`.

    The end of a range too long to pack is stored in a second entry, under `~key`.
    """
    is_long = row_counts >= _MAX_PACKED_COUNT
    packed_ranges = starts << _COUNT_BITS | np.minimum(row_counts, _MAX_PACKED_COUNT)
    return np.append(keys, ~keys[is_long]), np.append(packed_ranges, (starts + row_counts)[is_long])


@kernel
def find_range(table: HashTable, key: int) -> tuple[int, int]:
    """Return the start and end of the range of `key`, which is empty if it is absent."""
    packed_range = max(find_value(table, key), 0)
    start, row_count = packed_range >> _COUNT_BITS, packed_range & _MAX_PACKED_COUNT
    return start, start + row_count if row_count < _MAX_PACKED_COUNT else max(
        start, find_value(table, ~key)
    )


@jit_no_refcount
def is_name(names: Names, key: int) -> bool:
    return find_value(names.table, key) >= 0


@jit_internal
def truncate_form_key(form_key: int) -> int:
    """Return the low 32 bits of `form_key`, as stored in a sense."""
    return np.int32(form_key)  # type: ignore[return-value]


@kernel
def look_up_words(words: Words, tokens: Tokens) -> None:
    """Set each token's `word` field to its word id."""
    for token_index, token in enumerate(tokens):
        prefetch_slot(
            words.table, tokens[min(token_index + PREFETCH_DISTANCE, len(tokens) - 1)]["key"]
        )
        if token["key"] != 0:
            token["word"] = find_value(words.table, token["key"])
