"""The lexicon: a gazetteer of the wiki's names, with binned statistics of words and phrases."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, declare_array, jit_no_refcount
from namelink.jit.hashing import (
    HASH_BASE,
    SLOT,
    SMALL_SLOT,
    HashTable,
    extend_hash,
    find_value,
    mix_hash,
    prefetch_slot,
)
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import Bytes, Ids, Mask
from namelink.kb.indexes import Index
from namelink.text.keys import extend_phrase_key
from namelink.text.tokens import SYMBOL, Token, Tokens

MAX_NAME_TOKENS = 12

# Closed word classes, as in languages.schema.WordClasses.
WORD_CLASSES = (
    "",
    "prefix", "particle", "conjunction", "possessive", "company", "junior", "date", "title",
)  # fmt: skip
NO_WORD_CLASS, PREFIX, PARTICLE, CONJUNCTION, POSSESSIVE, COMPANY, JUNIOR, DATE, TITLE = range(
    len(WORD_CLASSES)
)

# A rate's bin is one plus the number of these edges that it reaches. Bin 0 means unknown.
CAPITAL_RATE_BINS = (0.01, 0.05, 0.15, 0.35, 0.6, 0.85, 0.97)
LOW_CAPITAL_RATE, MEDIUM_CAPITAL_RATE, HIGH_CAPITAL_RATE, VERY_HIGH_CAPITAL_RATE = 3, 5, 6, 7
LINK_RATE_BINS = (0.004, 0.015, 0.05, 0.12, 0.3, 0.6)
MEDIUM_LINK_RATE, HIGH_LINK_RATE = 4, 5
HIGH_FREQUENCY, TOP_FREQUENCY = 4, 5  # word frequency bins
HIGH_LINK_COUNT, TOP_LINK_COUNT = 4, 5  # phrase link count bins

WORD = np.dtype(
    [
        ("phrase_flags", np.int32),  # of the word as a one-word phrase
        ("capital_rate", np.uint8),  # binned share of mid-sentence uses with a capital
        ("acronym_rate", np.uint8),  # binned share of uses in upper case, 0 to 2
        ("frequency", np.uint8),
        ("naming_rate", np.uint8),  # binned share of its articles that link a name containing it
        ("word_class", np.uint8),
        ("first_word_types", np.uint8),  # TYPE_MIX of the longer names that it starts
        ("last_word_types", np.uint8),
    ],
    align=True,
)
LexiconWords = NDArray[np.void]

# A phrase's flags are bit fields in one integer, which is 0 for an unknown phrase. These are the
# fields' bit offsets. TYPE_MIX has 6 bits: a name's two most frequent types and the margin between
# them, or 0 if the phrase is not a name in the wiki.
TYPE_MIX = 0
LINK_COUNT = 6  # binned count of the links and titles that use it
LINK_RATE = 9  # binned share of the articles containing it that link it
PROPER_RATE = 12  # 0 to 3: from always lower case to never
SPLIT_RATE = 15  # 1 to 3: how often only part of it is linked; 0 if not counted
IS_TITLE = 18  # 1 if it is a title or redirect


@dataclass(frozen=True, eq=False)
class Lexicon(Arrays):
    # Rows: the unknown word, the knowledge base's words, then the extra words.
    words: LexiconWords = declare_array(WORD)
    extra_words: HashTable = declare_array(SLOT)  # token key to row of `words`
    phrases: HashTable = declare_array(SMALL_SLOT)  # multi-word key to phrase flags
    # A single-hash Bloom filter of the keys of the phrases' prefixes.
    prefixes: Bytes = declare_array(np.uint8)
    # One element: whether the language capitalises all nouns.
    has_capitalised_nouns: Mask = declare_array(np.bool_)
    plural_suffix: Ids = declare_array(np.int32)  # one code point


LEXICON = Index(
    "lexicon",
    6,
    Lexicon,
    ("names", "entities", "words", "phrases", "borrowed_words"),
    "namelink.mentions.derive_lexicon:derive_lexicon",
)


@jit_no_refcount
def get_bit_field(phrase_flags: int, bit_offset: int) -> int:
    return phrase_flags >> bit_offset & (63 if bit_offset == TYPE_MIX else 7)


@jit_no_refcount
def get_main_type(type_mix: int) -> int:
    return type_mix & 3


@jit_no_refcount
def extend_lexicon_key(key: int, token: Token) -> int:
    """Append `token` to `key`. Commas and slashes count; word-internal punctuation does not."""
    if token["shape"] != SYMBOL or token["key"] != 0:
        return extend_phrase_key(key, token)
    if (
        token["first_char"] == ord(".")
        or token["first_char"] == ord("-")
        or token["first_char"] == ord("'")
    ):
        return key
    return extend_hash(key, HASH_BASE, token["first_char"])


@jit_no_refcount
def get_phrase_flags(lexicon: Lexicon, key: int) -> int:
    return max(find_value(lexicon.phrases, key), 0)


@jit_no_refcount
def locate_bloom_bit(bloom_filter: Bytes, key: int) -> tuple[int, int]:
    """Return the byte index and the bit mask of `key` in a single-hash Bloom filter."""
    hash_value = mix_hash(key)
    return hash_value >> 3 & len(bloom_filter) - 1, 1 << (hash_value & 7)


@jit_no_refcount
def is_in_bloom_filter(bloom_filter: Bytes, key: int) -> bool:
    byte_index, bit_mask = locate_bloom_bit(bloom_filter, key)
    return bool(bloom_filter[byte_index] & bit_mask)


@jit_no_refcount
def can_extend_phrase(lexicon: Lexicon, key: int) -> bool:
    """Return whether the phrase with `key` may be a prefix of a longer one in the lexicon."""
    return is_in_bloom_filter(lexicon.prefixes, key)


@jit_no_refcount
def prefetch_phrases(lexicon: Lexicon, tokens: Tokens) -> None:
    """Prefetch the lexicon entries of the prefixes of `tokens`."""
    key = 0
    for index, token in enumerate(tokens):
        key = extend_lexicon_key(key, token)
        prefetch_bytes(lexicon.prefixes, locate_bloom_bit(lexicon.prefixes, key)[0], 1)
        if index:
            prefetch_slot(lexicon.phrases, key)
