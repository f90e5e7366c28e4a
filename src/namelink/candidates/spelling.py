"""Spelling correction and abbreviation expansion, validated against a table of names.

A replacement is kept only if it turns the whole mention into a known name, so no language needs a
list of abbreviations.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.similar_words import (
    CODE,
    CONTRACTION,
    MISSPELLING,
    TRUNCATION,
    Vocabulary,
    find_similar_words,
    fold_letters,
)
from namelink.candidates.words import is_dotted
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import HashTable, extend_hash, find_value
from namelink.jit.types import CodePoints, Counts, Ids, Positions, Record
from namelink.text.alphabet import Alphabet
from namelink.text.keys import extend_name_key
from namelink.text.tokens import MIXED, UPPER, Tokens

# extends the kinds of `similar_words`: replace several words of a name at once
COMBINED = 1 << 4
CUSTOM_CORRECTION_KINDS = MISSPELLING
CELL_CORRECTION_KINDS = MISSPELLING | TRUNCATION | CONTRACTION | CODE | COMBINED

MIN_MISSPELLING_LENGTH = 5
_MAX_UNDOTTED_LENGTH, _MAX_WORD_LENGTH = 4, 32
_MAX_TOKEN_COUNT, _MAX_REPLACEMENT_COUNT, _MAX_CORRECTION_COUNT = 16, 3, 200  # per name
_MAX_SIMILAR_COUNT, _MAX_COMBINATION_COUNT = 200, 400
_COMMON_WORD_COUNT = 2000

# A known name, and the replacements that produce it: `text[start:end]` by a vocabulary word.
CORRECTION = np.dtype(
    [
        ("key", np.int64),
        ("replacement_count", np.int64),
        *(
            (field, np.int32, _MAX_REPLACEMENT_COUNT)
            for field in ("starts", "ends", "words", "kinds")
        ),
    ]
)
Corrections = NDArray[np.void]


class Speller(NamedTuple):
    alphabet: Alphabet
    vocabulary: Vocabulary  # the words that may replace a token
    name_table: HashTable  # the keys of the known names
    kinds: int
    trusted_word_count: int  # this many of the most frequent words are never misspellings


class _Replacements(NamedTuple):
    """A name's suspect tokens, and the words that may replace each."""

    token_indexes: Positions
    word_counts: Counts
    words: Positions  # one row per suspect token
    kinds: Ids


@jit_internal
def find_corrections(speller: Speller, text: CodePoints, tokens: Tokens) -> Corrections:
    """Return the known names that one replacement produces or, failing that, several.

    A combination has one byte per suspect token: 0 keeps the token, and n selects its nth
    replacement.
    """
    replacements = _list_replacements(speller, text, tokens)
    suspect_count, correction_count = len(replacements.token_indexes), 0
    corrections = np.empty(_MAX_CORRECTION_COUNT * (suspect_count > 0), CORRECTION)
    for slot in range(suspect_count):
        for option in range(1, replacements.word_counts[slot] + 1):
            if correction_count < len(corrections):
                correction_count += _apply_replacements(
                    speller, tokens, replacements, option << 8 * slot, corrections[correction_count]
                )
    if correction_count or suspect_count < 2 or not speller.kinds & COMBINED:
        return corrections[:correction_count]
    option_count = int(_MAX_COMBINATION_COUNT ** (1 / suspect_count))
    for combination_index in range(1, option_count**suspect_count):
        combination, is_valid = 0, correction_count < len(corrections)
        for slot in range(suspect_count):
            option = combination_index // option_count**slot % option_count
            combination |= option << 8 * slot
            is_valid &= option <= replacements.word_counts[slot]
        if is_valid:
            correction_count += _apply_replacements(
                speller, tokens, replacements, combination, corrections[correction_count]
            )
    return corrections[:correction_count]


@jit_internal
def _list_replacements(speller: Speller, text: CodePoints, tokens: Tokens) -> _Replacements:
    shape = _MAX_REPLACEMENT_COUNT, _MAX_SIMILAR_COUNT
    token_indexes, word_counts = np.empty(shape[0], np.int64), np.empty(shape[0], np.int64)
    words, word_kinds = np.empty(shape, np.int32), np.empty(shape, np.int32)
    letter_buffer, slot = np.empty(_MAX_WORD_LENGTH, np.int64), 0
    for index, token in enumerate(tokens):
        kinds = _get_possible_kinds(tokens, index, speller.trusted_word_count) & speller.kinds
        if kinds and slot < _MAX_REPLACEMENT_COUNT:
            word = text[token["start"] : token["end"]]
            letters = letter_buffer[: max(fold_letters(speller.alphabet, word, letter_buffer), 1)]
            token_indexes[slot] = index
            word_counts[slot] = find_similar_words(
                speller.vocabulary, letters, kinds, words[slot], word_kinds[slot]
            )
            slot += word_counts[slot] > 0
    return _Replacements(token_indexes[:slot], word_counts[:slot], words, word_kinds)


@jit_no_refcount
def _get_possible_kinds(tokens: Tokens, index: int, trusted_word_count: int) -> int:
    token = tokens[index]
    length, is_last = token["end"] - token["start"], index == len(tokens) - 1
    if token["shape"] > MIXED or length >= _MAX_WORD_LENGTH or len(tokens) > _MAX_TOKEN_COUNT:
        return 0
    is_rare = not 0 <= token["word"] < trusted_word_count
    kinds = MISSPELLING * (is_rare and length >= MIN_MISSPELLING_LENGTH)
    if len(tokens) > 1:
        is_short = length <= _MAX_UNDOTTED_LENGTH and not 0 <= token["word"] < _COMMON_WORD_COUNT
        kinds |= (TRUNCATION | CONTRACTION) * (is_short or is_dotted(tokens, index))
        kinds |= TRUNCATION * (is_rare and is_last)  # a field of fixed width cuts names off
        kinds |= CODE * (is_last and length == 2 and token["shape"] == UPPER)
    return int(kinds)


@jit_no_refcount
def _apply_replacements(
    speller: Speller,
    tokens: Tokens,
    replacements: _Replacements,
    combination: int,
    correction: Record,
) -> bool:
    """Write the combination to `correction`, and return whether it gives a known name."""
    key = slot = replacement_count = 0
    for index, token in enumerate(tokens):
        option_index = -1
        if slot < len(replacements.token_indexes) and replacements.token_indexes[slot] == index:
            option_index, slot = (combination >> 8 * slot & 255) - 1, slot + 1
        if option_index < 0:
            key = extend_name_key(key, token)
            continue
        word_index = correction["words"][replacement_count] = replacements.words[
            slot - 1, option_index
        ]
        correction["kinds"][replacement_count] = replacements.kinds[slot - 1, option_index]
        correction["starts"][replacement_count] = token["start"]
        correction["ends"][replacement_count] = tokens[index + is_dotted(tokens, index)]["end"]
        replacement = speller.vocabulary.words[word_index]
        key = extend_hash(key, replacement["factor"], replacement["key"])
        replacement_count = replacement_count + 1
    correction["key"], correction["replacement_count"] = key, replacement_count
    return find_value(speller.name_table, key) >= 0
