"""The indexes specific to `auto`: entity profiles and alias variants."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.words import AFFIX, Affixes
from namelink.jit import Arrays, declare_array, jit_internal, jit_no_refcount
from namelink.jit.hashing import SMALL_SLOT, HashTable
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import EntityIds, Ids, Mask, Probabilities, to_int64
from namelink.kb.indexes import Index
from namelink.kb.layout import NAMES, WORDS, Names, Words
from namelink.kb.store import Store

TOPIC_DIMENSIONS, ADJACENT_DIMENSIONS = 64, 16
QUANTISATION_SCALE = 127  # represents 1.0 in a quantised weight or embedding
Embeddings = NDArray[np.int8]  # quantised unit vectors

# The kinds of term list in an entity's profile. Each has a fixed maximum length.
CONTEXT_WORDS, NEIGHBOURS, ADJACENT_TOKENS, TITLE_WORDS, ENTITY_TAGS = range(5)
MAX_TITLE_WORDS, MAX_PROFILE_TAGS = 8, 20
WeightedTerms = NDArray[np.uint32]  # id << WEIGHT_BITS | quantised weight
WEIGHT_BITS = QUANTISATION_SCALE.bit_length()

PROFILE = np.dtype(
    [
        ("start", np.int64),  # offset of its weighted terms
        ("bounds", np.uint8, 6),  # of each term list, relative to `start`
        ("type", np.uint8),
        ("link_only", np.bool_),
        ("has_qualifier", np.bool_),
        ("fine_type", np.uint8),  # defaults to its coarse type's catch-all
        ("padding", np.uint8, 2),  # explicit, since implicit padding is uninitialised
        ("inlinks", np.int32),
        ("topic_embedding", np.int8, TOPIC_DIMENSIONS),  # of its context words
        # Of the tokens adjacent to its links.
        ("adjacent_embedding", np.int8, ADJACENT_DIMENSIONS),
    ],
    align=True,
)
EntityProfiles = NDArray[np.void]
_PROFILE_BYTES = PROFILE.itemsize

# A title that contains a name, and the rarest of its other words.
MAX_OTHER_WORDS = 3
CONTAINING_TITLE = np.dtype([("entity", np.int32), ("other_words", np.int32, MAX_OTHER_WORDS)])
ContainingTitles = NDArray[np.void]

# A region that qualifies the titles of towns, with its name key and that key's hash factor.
REGION = np.dtype([("key", np.int64), ("factor", np.int64), ("entity", np.int64)])
Regions = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class Profiles(Arrays):
    entities: EntityProfiles = declare_array(PROFILE)
    terms: WeightedTerms = declare_array(np.uint32)
    word_embeddings: Embeddings = declare_array(np.int8, 2)  # one row per frequent word
    adjacent_embeddings: Embeddings = declare_array(np.int8, 2)  # one row per adjacent token id
    # One row per adjacent token id, and one column per fine type.
    type_preferences: NDArray[np.int8] = declare_array(np.int8, 2)
    # Per frequent word, the log odds that it follows a name.
    predicate_log_odds: NDArray[np.int8] = declare_array(np.int8)
    # Per frequent word, whether a preceding "Italian" would mean the language.
    is_language_context: Mask = declare_array(np.bool_)
    # mean topic embedding of the sports teams
    team_embedding: Embeddings = declare_array(np.int8)
    # A single element: the word id of the language's locative preposition, or -1.
    locative_word_id: Ids = declare_array(np.int32)


@dataclass(frozen=True, eq=False)
class VariantIndex(Arrays):
    # Maps a variant key to a range of `entities`, in descending order of inlinks.
    table: HashTable = declare_array(SMALL_SLOT)
    entities: EntityIds = declare_array(np.int32)
    # Maps a name key to a range of `containing_titles`, in descending order of inlinks.
    containing_table: HashTable = declare_array(SMALL_SLOT)
    containing_titles: ContainingTitles = declare_array(CONTAINING_TITLE)
    # Per entity, whether one of its aliases ends in a legal form.
    is_company: Mask = declare_array(np.bool_)
    # Per word, as the first and last of an alias: the probability that the remainder, if it is an
    # alias, refers to the same entity.
    drop_reliabilities: Probabilities = declare_array(np.float32, 2)
    # Per word, its relative frequency as a person's first name and last name.
    name_frequencies: Probabilities = declare_array(np.float32, 2)
    # Maps the key of a name or abbreviation to a range of `regions`.
    region_table: HashTable = declare_array(SMALL_SLOT)
    regions: Regions = declare_array(REGION)
    affixes: Affixes = declare_array(AFFIX)


@dataclass(frozen=True, eq=False)
class FeatureIndexes(Arrays):
    """All indexes that the features are computed from."""

    names: Names
    words: Words
    profiles: Profiles
    variants: VariantIndex


PROFILES = Index(
    "profiles",
    6,
    Profiles,
    ("signatures", "entities", "words", "tags", "entity_tags", "preferences", "predicates"),
    "namelink.ranking.auto.features.derive_profiles:derive_profiles",
)
VARIANTS = Index(
    "variants",
    7,
    VariantIndex,
    ("entities", "names", "words"),
    "namelink.candidates.wiki.derive_variants:derive_variants",
)


def open_feature_indexes(kb: Store) -> FeatureIndexes:
    return FeatureIndexes(
        kb.load_index(NAMES), kb.load_index(WORDS), kb.load_index(PROFILES), kb.load_index(VARIANTS)
    )


@jit_internal
def get_terms(profiles: Profiles, entity: int, term_kind: int) -> WeightedTerms:
    profile = profiles.entities[entity]
    start, bounds = profile["start"], profile["bounds"]
    return profiles.terms[start + bounds[term_kind] : start + bounds[term_kind + 1]]


@jit_no_refcount
def get_term_id(term: int) -> int:
    return to_int64(term) >> WEIGHT_BITS


@jit_no_refcount
def get_term_weight(term: int) -> int:
    """Return the quantised weight as a uint8, so that float32 products stay float32."""
    return np.uint8(term & QUANTISATION_SCALE)  # type: ignore[return-value]


@jit_no_refcount
def prefetch_profile(indexes: FeatureIndexes, entity: int) -> None:
    prefetch_bytes(indexes.profiles.entities, entity, _PROFILE_BYTES)
    prefetch_bytes(indexes.variants.is_company, entity, 1)


@jit_no_refcount
def prefetch_terms(profiles: Profiles, entity: int) -> None:
    profile = profiles.entities[entity]
    prefetch_bytes(
        profiles.terms, profile["start"], profile["bounds"][-1] * profiles.terms.itemsize
    )
