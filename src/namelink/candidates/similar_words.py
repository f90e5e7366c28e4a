"""Finds the vocabulary words that are one edit from a token, or that the token abbreviates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Ids, Positions, to_int64
from namelink.text.alphabet import CHARACTER_TABLE_SIZE, Alphabet
from namelink.text.buffers import Texts
from namelink.text.tokens import LOWER, Tokens, tokenize

# Match kinds: a typing error, a word's prefix, its prefix and suffix ("Dept"), or its first letter
# and any other ("TX").
MISSPELLING, TRUNCATION, CONTRACTION, CODE = (1 << bit for bit in range(4))
# An abbreviation of a word outside the most frequent ones must have a minimum length.
_COMMON_WORD_COUNT, _MIN_RARE_ABBREVIATION_LENGTH = 15_000, 6

Letters = NDArray[np.int64]  # without case and accents
LetterSets = NDArray[np.int64]  # a bit for each letter, modulo 64


@dataclass(frozen=True, eq=False)
class Vocabulary(Arrays):
    """Words sorted by first letter, and then by frequency rank."""

    letters: Letters
    words: Tokens  # `word` is the rank, and `start` and `end` are offsets into `letters`
    initials: Letters
    letter_sets: LetterSets


def build_vocabulary(alphabet: Alphabet, words: Texts) -> Vocabulary:
    """Index `words`, which are in lower case. A word's rank is its index in `words`."""
    tokens, bounds = tokenize(alphabet, words)
    tokens["word"] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    tokens = tokens[tokens["shape"] == LOWER]
    letters, letter_sets = _fold_words(alphabet, words.code_points, tokens)
    initials = letters[tokens["start"]]
    order = np.argsort(initials, stable=True)
    return Vocabulary(letters, tokens[order], initials[order], letter_sets[order])


@kernel
def _fold_words(alphabet: Alphabet, text: CodePoints, words: Tokens) -> tuple[Letters, LetterSets]:
    """Return the folded text and each word's letter set, and set each word's `end` in that text."""
    letters, letter_sets = np.zeros(len(text), np.int64), np.empty(len(words), np.int64)
    for index, word in enumerate(words):
        start = word["start"]
        word["end"] = start + fold_letters(alphabet, text[start : word["end"]], letters[start:])
        letter_sets[index] = _compute_letter_set(letters[start : word["end"]])
    return letters, letter_sets


@jit_no_refcount
def fold_letters(alphabet: Alphabet, word: CodePoints, output_letters: Letters) -> int:
    """Write the letters of `word` without case and accents, and return their count."""
    length = 0
    for code_point in word:
        output_letters[length] = alphabet.characters[
            min(to_int64(code_point), CHARACTER_TABLE_SIZE - 1)
        ]["addend"]
        length += output_letters[length] != 0
    return length


@jit_no_refcount
def _compute_letter_set(letters: Letters) -> int:
    letter_set = 0
    for letter in letters:
        letter_set |= 1 << (letter & 63)
    return letter_set


@jit_no_refcount
def find_similar_words(
    vocabulary: Vocabulary, letters: Letters, match_kinds: int, words: Positions, word_kinds: Ids
) -> int:
    """Fill `words` and `word_kinds` with the best-ranked matches, and return their count."""
    letter_set, match_count = _compute_letter_set(letters), 0
    start = np.searchsorted(vocabulary.initials, letters[0])
    for index in range(start, np.searchsorted(vocabulary.initials, letters[0] + 1)):
        word_letter_set = vocabulary.letter_sets[index]
        missing_letters = letter_set & ~word_letter_set
        extra_letters = word_letter_set & ~letter_set
        # at most one letter each
        is_near = (
            missing_letters & (missing_letters - 1) | extra_letters & (extra_letters - 1)
        ) == 0
        if (missing_letters == 0 and match_kinds != MISSPELLING) or (
            is_near and match_kinds & MISSPELLING != 0
        ):
            words[match_count] = index
            word_kinds[match_count] = _classify_match(vocabulary, letters, match_kinds, index)
            match_count += word_kinds[match_count] != 0
            if match_count == len(words):
                break
    return match_count


@jit_no_refcount
def _classify_match(vocabulary: Vocabulary, letters: Letters, match_kinds: int, index: int) -> int:
    word = vocabulary.words[index]
    spelling = vocabulary.letters[word["start"] : word["end"]]
    abbreviation_kinds = _classify_abbreviation(letters, spelling) & match_kinds
    is_plausible = (
        word["word"] < _COMMON_WORD_COUNT or len(letters) >= _MIN_RARE_ABBREVIATION_LENGTH
    )
    if abbreviation_kinds and is_plausible:
        return abbreviation_kinds
    return match_kinds & MISSPELLING * is_one_edit_away(letters, spelling)


@jit_no_refcount
def _classify_abbreviation(letters: Letters, word: Letters) -> int:
    match_count = prefix_length = 0
    for index, letter in enumerate(word):
        if match_count < len(letters) and letter == letters[match_count]:
            match_count += 1
            prefix_length += match_count == index + 1
    if match_count < len(letters) or len(word) == len(letters):
        return 0
    is_prefix = prefix_length == match_count
    return int(CODE | TRUNCATION * is_prefix | CONTRACTION * (letters[-1] == word[-1]))


@jit_no_refcount
def is_one_edit_away(letters: Letters, word: Letters) -> bool:
    """Return whether the Damerau-Levenshtein distance of `letters` and `word` is 1."""
    prefix_length, min_length = 0, min(len(letters), len(word))
    while prefix_length < min_length and letters[prefix_length] == word[prefix_length]:
        prefix_length += 1
    suffix_length = 0
    while (
        prefix_length + suffix_length < min_length
        and letters[~suffix_length] == word[~suffix_length]
    ):
        suffix_length += 1
    letters_remainder = len(letters) - prefix_length - suffix_length
    word_remainder = len(word) - prefix_length - suffix_length
    if letters_remainder == word_remainder == 2:
        return bool(
            letters[prefix_length] == word[prefix_length + 1]
            and letters[prefix_length + 1] == word[prefix_length]
        )
    return max(letters_remainder, word_remainder) == 1
