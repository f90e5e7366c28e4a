"""The layout of the indexes that match custom entities and rules in a text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.similar_words import Vocabulary
from namelink.candidates.words import Affixes
from namelink.jit import Arrays
from namelink.jit.hashing import HashTable
from namelink.jit.types import Counts, EntityIds, Ids, Mask, Record
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.indexes import Index, RaggedArray

# Rarity levels: how distinguishable a name is from running text.
COMMON_RARITY, MEDIUM_RARITY, DISTINCTIVE_RARITY = range(3)
# Alias kinds: a listed name, such a name after `strip_name`, or a variant of the stripped name.
PRIMARY_NAME, ALTERNATIVE_NAME, STRIPPED, DERIVED = range(4)

ALIAS = np.dtype(
    [
        ("form_key", np.int64),
        ("owner_index", np.int32),  # the index of its custom entity or rule
        ("word_count", np.uint8),
        ("leading_symbol_count", np.uint8),  # as in ".NET"
        ("trailing_symbol_count", np.uint8),  # as in "C++"
        ("rarity", np.uint8),  # one of the rarity levels
        ("is_acronym", np.bool_),
        ("alias_kind", np.uint8),
        ("variant_kind", np.int32),  # 0 unless `alias_kind` is DERIVED
    ]
)
Alias = Record
Aliases = NDArray[np.void]
CUSTOM_TERM = np.dtype([("key", np.int64), ("weight", np.float32)])
CustomTerms = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class AliasIndex(Arrays):
    table: HashTable  # maps a name key to its range of aliases, listed names first
    aliases: Aliases
    prefixes: HashTable  # the name keys of every word prefix of each spottable alias
    affixes: Affixes


@dataclass(frozen=True, eq=False)
class CustomProfiles(Arrays):
    """The aliases, types, terms and related entities of the custom entities."""

    gazetteer: AliasIndex
    vocabulary: Vocabulary  # the words of the names, for spelling correction
    first_id: EntityIds  # one element: the id of the first custom entity
    max_inlink_count: Counts  # one element: the inlink count of the most linked article
    types: Ids
    terms: RaggedArray  # WeightedTerms: each entity's context words, by descending weight
    related: RaggedArray  # entity ids


@dataclass(frozen=True, eq=False)
class RuleIndex(Arrays):
    gazetteer: AliasIndex
    always: Mask
    entities: EntityIds  # NO_ENTITY matches any entity
    descriptions: RaggedArray


_WORD_TABLES = "words", "borrowed_words"
PROFILES = Index(
    "custom-profiles",
    3,
    CustomProfiles,
    (CUSTOM_TABLE, "entities", *_WORD_TABLES),
    "namelink.candidates.custom.derive:derive_profiles",
)
RULES = Index(
    "rules",
    3,
    RuleIndex,
    ("rules", "entities", "names", CUSTOM_TABLE, *_WORD_TABLES),
    "namelink.candidates.custom.derive:derive_rules",
)
