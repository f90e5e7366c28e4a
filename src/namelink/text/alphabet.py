"""The tokenizer's character tables: each character's class and its effect on token keys.

A key is a polynomial hash, which a character updates with a factor and an addend. One character can
therefore hash as several ("ß" as "ss") or as none (an accent), in any Unicode normalisation form.
"""

import html.entities
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, declare_array
from namelink.jit.hashing import HASH_BASE, SLOT, HashTable, build_hash_table
from namelink.languages import load_language

# Character classes. Consecutive characters of the classes from LOWER to KANA form one token.
SPACE, NEWLINE, IGNORED, MARK, SYMBOL, STANDALONE, LOWER, UPPER, CASELESS, DIGIT, KANA = range(11)
CHARACTER_TABLE_SIZE = 0x20000  # higher code points are rare ideographs and variation selectors

# Bits of a token's `flags`, for the word lists of languages.schema.TokenWords.
(
    COMPANY_SUFFIX, LEADING_ABBREVIATION, TRAILING_ABBREVIATION, SENTENCE_OPENER, COORDINATOR,
    LETTER_WORD, CITATION_OPENER, AUTHOR_CUE, WEAK_AUTHOR_CUE, ET_AL_FIRST, ET_AL_SECOND,
) = (1 << bit for bit in range(11))  # fmt: skip
_FLAG_TABLE_CAPACITY = 1300  # sparse, so that most lookups need one probe

CHARACTER = np.dtype(
    [
        ("factor", np.int64),  # for the key without case, accents and punctuation
        ("addend", np.int64),
        ("exact_factor", np.int64),
        ("exact_addend", np.int64),
        ("canonical", np.int32),  # the same for all apostrophes, all hyphens and so on
        ("char_class", np.uint8),
    ],
    align=True,
)

_VARIANTS_BY_CANONICAL = {"'": "’‘ʼ`´′＇", '"': "“”„«»＂", "-": "‐‑‒–−", "—": "―", ".": "．"}
_CANONICAL_BY_VARIANT = {
    variant: canonical
    for canonical, variants in _VARIANTS_BY_CANONICAL.items()
    for variant in variants
}
# Letters that Unicode does not decompose, and "&", which hashes as a word.
_TRANSLITERATIONS = str.maketrans(
    {"&": "and", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
)
# Scripts without a space after a name: Thai, Lao, Tibetan, Myanmar, Khmer, hiragana, ideographs and
# Hangul.
_UNSPACED_SCRIPT_RANGES = (
    (0xE00, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x309F),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7A3),
    (0xF900, 0xFAFF),
)
_KATAKANA_RANGES = ((0x30A1, 0x30FF), (0xFF66, 0xFF9F))
# Latin, Greek and Cyrillic accents, and the optional vowel points of Hebrew and Arabic.
_ACCENT_RANGES = ((0x300, 0x36F), (0x591, 0x5C7), (0x64B, 0x65F))


@dataclass(frozen=True, eq=False)
class Alphabet(Arrays):
    """The tokenizer's lookup tables."""

    characters: NDArray[np.void] = declare_array(CHARACTER)  # indexed by code point
    references: HashTable = declare_array(
        SLOT
    )  # from a character reference's name to its code point
    word_flags: HashTable = declare_array(SLOT)  # from a word's key to its token flags


@cache
def make_alphabet() -> Alphabet:
    """Build the tables from Python's Unicode data. A KB memory-maps a saved copy."""
    characters = np.array(
        [_make_character_record(chr(code_point)) for code_point in range(CHARACTER_TABLE_SIZE)],
        CHARACTER,
    )
    named_references = {
        _compute_polynomial_hash(name[:-1])[1]: ord(value)
        for name, value in html.entities.html5.items()
        if name.endswith(";") and len(value) == 1
    }
    keys, code_points = (
        np.array(list(column), np.int64) for column in (named_references, named_references.values())
    )
    return Alphabet(characters, build_hash_table(keys, code_points), _make_flag_table())


def _make_flag_table() -> HashTable:
    word_lists = load_language().tokens
    flags: defaultdict[int, int] = defaultdict(int)
    for flag, words in (
        (COMPANY_SUFFIX, word_lists.company_suffixes),
        (LEADING_ABBREVIATION, word_lists.leading_abbreviations),
        (TRAILING_ABBREVIATION, word_lists.trailing_abbreviations),
        (
            TRAILING_ABBREVIATION,
            word_lists.abbreviated_company_suffixes + word_lists.personal_suffixes,
        ),
        (SENTENCE_OPENER, word_lists.sentence_openers),
        (COORDINATOR, word_lists.coordinators),
        (LETTER_WORD, word_lists.letter_words),
        (CITATION_OPENER, word_lists.citation_openers),
        (AUTHOR_CUE, word_lists.author_cues),
        (WEAK_AUTHOR_CUE, word_lists.weak_author_cues),
        (ET_AL_FIRST, word_lists.et_al_first),
        (ET_AL_SECOND, word_lists.et_al_second),
    ):
        for word in words:
            flags[compute_word_key(word)] |= flag
    return build_hash_table(np.array([*flags]), np.array([*flags.values()]), _FLAG_TABLE_CAPACITY)


def compute_word_key(word: str) -> int:
    """Return the `key` of a token spelled `word`, for use as a constant in kernels."""
    return _compute_polynomial_hash(_fold_case_and_accents(word))[1]


def compute_word_factor(word: str) -> int:
    """Return the hash `factor` of a token spelled `word`."""
    return _compute_polynomial_hash(_fold_case_and_accents(word))[0]


def _make_character_record(character: str) -> tuple[int, int, int, int, int, int]:
    character = _CANONICAL_BY_VARIANT.get(character, character)
    char_class = _classify_character(character)
    code_point = ord(character)
    if char_class <= IGNORED:
        return 1, 0, 1, 0, code_point, char_class
    if char_class == SYMBOL and character != "&":
        return 1, 0, HASH_BASE, code_point, code_point, char_class
    spelling = unicodedata.normalize("NFKD", character)
    return (
        *_compute_polynomial_hash(_fold_case_and_accents(spelling)),
        *_compute_polynomial_hash(spelling),
        code_point,
        char_class,
    )


def _fold_case_and_accents(spelling: str) -> str:
    letters = unicodedata.normalize("NFKD", spelling.casefold()).translate(_TRANSLITERATIONS)
    return "".join(
        character
        for character in letters
        if character < "\u0300" or not _is_in_ranges(character, _ACCENT_RANGES)
    )


def _compute_polynomial_hash(spelling: str) -> tuple[int, int]:
    factor, addend = 1, 0
    for character in spelling:
        factor, addend = factor * HASH_BASE, addend * HASH_BASE + ord(character)
    return (factor + 2**63) % 2**64 - 2**63, (addend + 2**63) % 2**64 - 2**63


def _is_in_ranges(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    code_point = ord(character)
    return any(range_start <= code_point <= range_last for range_start, range_last in ranges)


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character in "\n\x0b\x0c\x85\u2028\u2029\r":
        return NEWLINE
    if category in ("Zs", "Cc") or character == "\u200b":
        return SPACE
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return IGNORED
    if category[0] == "M":
        return MARK
    if category in ("Lu", "Lt"):
        return UPPER
    if category == "Nd":
        return DIGIT
    if category[0] != "L" and category != "Nl":
        return SYMBOL
    if _is_in_ranges(character, _UNSPACED_SCRIPT_RANGES):
        return STANDALONE
    if _is_in_ranges(character, _KATAKANA_RANGES):
        return KANA
    # Unicode classifies Georgian as lower case, but it is written without capitals.
    is_georgian = "\u10d0" <= character <= "\u10ff"
    return LOWER if category == "Ll" and not is_georgian else CASELESS
