"""Alias variants: alternative forms of a name, for the wiki, custom entities and table cells.

To add a kind, assign it a bit below 24, generate it in `write_variants`, and add it to the sets
that need it. If an indexed set changes, raise the version of its index.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.words import (
    AMPERSAND,
    DEFINITE_ARTICLE,
    GENITIVE_PREPOSITION,
    PLURAL_SUFFIX,
    Affixes,
    find_first_word,
    find_last_word,
    is_capitalised,
    is_legal_form,
)
from namelink.jit import jit_no_refcount
from namelink.jit.hashing import HASH_BASE, extend_hash, retract_hash
from namelink.jit.types import CodePoints, Probabilities, Record
from namelink.text.keys import compute_name_key, extend_name_key
from namelink.text.tokens import LOWER, NO_GAP, Token, Tokens

SURNAME = 1 << 0  # "Ludwig van Beethoven" gives "van Beethoven" and "Beethoven"
SHORTENED = 1 << 1  # without words at its ends, such as an honorific or a legal form
INITIALS = 1 << 2
ABBREVIATED = 1 << 3  # "California" gives "Calif" and "CA"
REORDERED = 1 << 4  # a key that ignores word order
RESPELLED = 1 << 5  # a phonetic key
GIVEN_NAME = 1 << 6  # the first name with a later one; written as SHORTENED
INFLECTED = 1 << 7
MIDDLE_DROPPED = 1 << 8
INVERTED = 1 << 9  # "Labor Department" gives "Department of Labor"
ARTICLE = 1 << 10  # dropped or added, before the name and before any subtitle

# The keys of these kinds are not name keys, so they match only a variant of the same kind.
CODED_KINDS = INITIALS | ABBREVIATED | REORDERED | RESPELLED
PERSON_KINDS = SURNAME | GIVEN_NAME

# The kinds that each candidate source indexes for entity names, and looks up for a mention.
WIKI_TITLE_KINDS = CODED_KINDS | PERSON_KINDS | SHORTENED
WIKI_MENTION_KINDS = REORDERED | RESPELLED | INFLECTED | SHORTENED | MIDDLE_DROPPED | INVERTED
CUSTOM_NAME_KINDS = SURNAME | INITIALS | REORDERED
CUSTOM_MENTION_KINDS = REORDERED
CELL_KINDS = ARTICLE | SHORTENED

MAX_VARIANT_COUNT = 24  # per name
NO_AFFIX = -1
LEADING, TRAILING = range(2)  # the two ends of a name
NO_DROPPABLE_WORDS = np.zeros((1, 2), np.float32)


class _Phrase(NamedTuple):
    """The words `prefix`, `tokens[start:end]`, `infix` and `tokens[tail_start:tail_end]`."""

    prefix: int  # an index into the affixes, or NO_AFFIX
    start: int
    end: int
    infix: int
    tail_start: int
    tail_end: int


VARIANT = np.dtype(
    [
        ("key", np.int64),
        ("reliability", np.float64),  # the probability that it keeps the meaning
        ("kind", np.int32),
        *((field, np.int32) for field in _Phrase._fields),  # `end` is 0 if it has only a key
    ],
    align=True,
)
Variant = Record
Variants = NDArray[np.void]

_LEGAL_FORM_RELIABILITY = 0.85
_MAX_PARTICLE_LENGTH = 3
_MIN_CONSONANT_COUNT = 4
# Spellings vary in their vowels, and between c, k and q, s and z, v and w.
_PHONETIC_CODES = np.array(
    [0 if sound == "-" else ord(sound) for sound in "-bkd-fg--jklmn-pkrst-vvx-s"]
)


class VariantOptions(NamedTuple):
    """The language's affixes, and the limits of SHORTENED."""

    affixes: Affixes
    # Indexed by word and end (LEADING or TRAILING): the probability that dropping the word
    # preserves the name's meaning.
    droppable: Probabilities
    max_leading: int  # the maximum number of words dropped
    max_trailing: int
    min_reliability: float


@jit_no_refcount
def make_variant_key(key: Any, variant_kind: int) -> Any:
    """Return the key under which an index stores a variant. Python may pass an array of keys."""
    return extend_hash(key, HASH_BASE, variant_kind)


@jit_no_refcount
def get_lookup_key(variant: Variant) -> int:
    """Return the variant's key in a table that also holds name keys."""
    key: int = variant["key"]
    return make_variant_key(key, variant["kind"]) if variant["kind"] & CODED_KINDS else key


@jit_no_refcount
def write_variants(
    text: CodePoints, tokens: Tokens, variant_kinds: int, options: VariantOptions, output: Variants
) -> int:
    """Write the `variant_kinds` variants of `tokens` to `output`, and return their count.

    INITIALS and ABBREVIATED need `text` in lower case.
    """
    affixes, variant_count = options.affixes, 0
    first_index = find_first_word(tokens, 0, len(tokens))
    last_index = find_last_word(tokens, first_index, len(tokens))
    if variant_kinds & REORDERED:
        variant_count = _add_key(
            output, variant_count, REORDERED, _compute_unordered_key(text, tokens, affixes)
        )
    if variant_kinds & RESPELLED:
        variant_count = _add_key(
            output, variant_count, RESPELLED, _compute_phonetic_key(text, tokens)
        )
    if variant_kinds & ABBREVIATED and len(tokens) <= 2:
        variant_count = _add_abbreviations(output, variant_count, text, tokens)
    if variant_kinds & INITIALS:
        variant_count = _add_initials(output, variant_count, text, tokens)
    if variant_kinds & INFLECTED:
        variant_count = _add_inflections(output, variant_count, text, tokens, affixes)
    if variant_kinds & SURNAME:
        for start in range(first_index + 1, last_index + 1):
            if tokens[start]["key"] != 0:
                variant_count = _add_phrase(
                    output, variant_count, SURNAME, tokens, affixes, _make_span(start, last_index)
                )
    if variant_kinds & GIVEN_NAME:
        for later_index in range(first_index + 2, last_index + 1):
            if is_capitalised(tokens[later_index]):
                variant_count = _add_phrase(
                    output,
                    variant_count,
                    SHORTENED,
                    tokens,
                    affixes,
                    _make_pair(first_index, later_index),
                )
    if variant_kinds & SHORTENED:
        variant_count = _add_shortened(
            output, variant_count, tokens, first_index, last_index, options
        )
    if variant_kinds & MIDDLE_DROPPED and first_index + 1 < last_index < first_index + 5:
        variant_count = _add_phrase(
            output,
            variant_count,
            MIDDLE_DROPPED,
            tokens,
            affixes,
            _make_pair(first_index, last_index),
        )
    if variant_kinds & INVERTED:
        for head_index in range(max(first_index + 1, last_index - 1), last_index + 1):
            phrase = _Phrase(
                NO_AFFIX, head_index, last_index + 1, GENITIVE_PREPOSITION, first_index, head_index
            )
            variant_count = _add_phrase(output, variant_count, INVERTED, tokens, affixes, phrase)
    if variant_kinds & ARTICLE and first_index <= last_index:
        variant_count = _add_article_variants(output, variant_count, tokens, affixes)
    return variant_count


@jit_no_refcount
def _make_span(first_index: int, last_index: int) -> _Phrase:
    return _Phrase(NO_AFFIX, first_index, last_index + 1, NO_AFFIX, 0, 0)


@jit_no_refcount
def _make_pair(first_index: int, last_index: int) -> _Phrase:
    return _Phrase(NO_AFFIX, first_index, first_index + 1, NO_AFFIX, last_index, last_index + 1)


@jit_no_refcount
def _add_key(output: Variants, variant_count: int, variant_kind: int, key: int) -> int:
    """Append a variant unless `key` is 0 or `output` is full, and return the new count."""
    if key == 0 or variant_count == len(output):
        return variant_count
    variant = output[variant_count]
    variant["key"] = key
    variant["kind"] = variant_kind
    variant["reliability"] = 1.0
    variant["end"] = 0
    return variant_count + 1


@jit_no_refcount
def _add_phrase(
    output: Variants,
    variant_count: int,
    variant_kind: int,
    tokens: Tokens,
    affixes: Affixes,
    phrase: _Phrase,
) -> int:
    key = 0 if phrase.prefix == NO_AFFIX else affixes[phrase.prefix]["key"]
    for index in range(phrase.start, phrase.end):
        key = extend_name_key(key, tokens[index])
    if phrase.infix != NO_AFFIX:
        key = extend_hash(key, affixes[phrase.infix]["factor"], affixes[phrase.infix]["key"])
    for index in range(phrase.tail_start, phrase.tail_end):
        key = extend_name_key(key, tokens[index])
    if _add_key(output, variant_count, variant_kind, key) == variant_count:
        return variant_count
    variant = output[variant_count]
    variant["prefix"], variant["start"], variant["end"] = phrase.prefix, phrase.start, phrase.end
    variant["infix"], variant["tail_start"] = phrase.infix, phrase.tail_start
    variant["tail_end"] = phrase.tail_end
    return variant_count + 1


@jit_no_refcount
def _add_shortened(
    output: Variants,
    variant_count: int,
    tokens: Tokens,
    first_index: int,
    last_index: int,
    options: VariantOptions,
) -> int:
    """Add the spans within `tokens[first : last + 1]`. Each dropped word lowers the reliability."""
    leading_reliability = 1.0
    for leading_count in range(options.max_leading + 1):
        new_last_index, reliability = last_index, leading_reliability
        for trailing_count in range(options.max_trailing + 1):
            if new_last_index < first_index or reliability < options.min_reliability:
                break
            if leading_count + trailing_count > 0 and variant_count < len(output):
                span, variant = _make_span(first_index, new_last_index), output[variant_count]
                variant_count = _add_phrase(
                    output, variant_count, SHORTENED, tokens, options.affixes, span
                )
                variant["reliability"] = reliability
            reliability *= _get_drop_probability(options, tokens[new_last_index], TRAILING)
            new_last_index = find_last_word(tokens, first_index, new_last_index)
        if first_index >= last_index:
            break
        leading_reliability *= _get_drop_probability(options, tokens[first_index], LEADING)
        first_index = find_first_word(tokens, first_index + 1, last_index)
    return variant_count


@jit_no_refcount
def _get_drop_probability(options: VariantOptions, token: Token, side: int) -> float:
    if side == TRAILING and is_legal_form(token):
        return _LEGAL_FORM_RELIABILITY
    return float(options.droppable[min(token["word"], len(options.droppable) - 1), side])


@jit_no_refcount
def _add_inflections(
    output: Variants, variant_count: int, text: CodePoints, tokens: Tokens, affixes: Affixes
) -> int:
    """Add the name without a final "+" or plural suffix, and with that suffix."""
    key, suffix = compute_name_key(tokens, 0, len(tokens)), affixes[PLURAL_SUFFIX]
    ending = ord("+") if text[tokens[-1]["end"] - 1] == ord("+") else suffix["key"]
    # If the name lacks the ending, retracting it gives the key of no name.
    variant_count = _add_key(output, variant_count, INFLECTED, retract_hash(key, ending))
    return _add_key(
        output, variant_count, INFLECTED, extend_hash(key, suffix["factor"], suffix["key"])
    )


@jit_no_refcount
def _add_article_variants(
    output: Variants, variant_count: int, tokens: Tokens, affixes: Affixes
) -> int:
    end = subtitle_start = len(tokens)
    for index in range(end - 1, 0, -1):
        if tokens[index - 1]["first_char"] == ord(":") and tokens[index]["gap"] != NO_GAP:
            subtitle_start = index
    prefix, start = _toggle_article(tokens, 0, affixes)
    phrase = _Phrase(prefix, start, end, NO_AFFIX, 0, 0)
    variant_count = _add_phrase(output, variant_count, ARTICLE, tokens, affixes, phrase)
    if subtitle_start < end:
        infix, tail_start = _toggle_article(tokens, subtitle_start, affixes)
        phrase = _Phrase(NO_AFFIX, 0, subtitle_start, infix, tail_start, end)
        variant_count = _add_phrase(output, variant_count, ARTICLE, tokens, affixes, phrase)
        phrase = _Phrase(prefix, start, subtitle_start, infix, tail_start, end)
        variant_count = _add_phrase(output, variant_count, ARTICLE, tokens, affixes, phrase)
    return variant_count


@jit_no_refcount
def _toggle_article(tokens: Tokens, start: int, affixes: Affixes) -> tuple[int, int]:
    """Return the affix and start that drop the article from `tokens[start:]`, or else add it."""
    is_separate = start + 1 < len(tokens) and tokens[start + 1]["gap"] != NO_GAP
    if is_separate and tokens[start]["key"] == affixes[DEFINITE_ARTICLE]["key"]:
        return NO_AFFIX, start + 1
    return DEFINITE_ARTICLE, start


@jit_no_refcount
def _add_initials(output: Variants, variant_count: int, text: CodePoints, tokens: Tokens) -> int:
    """Add the initials of the capitalised words, and those of all words if they differ."""
    capitals_key = words_key = capital_count = 0
    for token in tokens:
        if token["key"] != 0:
            words_key = extend_hash(words_key, HASH_BASE, text[token["start"]])
            if is_capitalised(token):
                capitals_key = extend_hash(capitals_key, HASH_BASE, text[token["start"]])
                capital_count += 1
    if capital_count >= 2:
        variant_count = _add_key(output, variant_count, INITIALS, capitals_key)
        variant_count = _add_key(
            output, variant_count, INITIALS, words_key * (words_key != capitals_key)
        )
    return variant_count


@jit_no_refcount
def _add_abbreviations(
    output: Variants, variant_count: int, text: CodePoints, tokens: Tokens
) -> int:
    """Add the last word's prefixes, and its first and last letters with at most one between."""
    word = text[tokens[-1]["start"] : tokens[-1]["end"]]
    if len(word) < 4:
        return variant_count
    key = initials_key = extend_hash(
        int(text[tokens[0]["start"]]) * (len(tokens) - 1), HASH_BASE, word[0]
    )
    for letter in word[1 : min(len(word) - 2, 5)]:
        key = extend_hash(key, HASH_BASE, letter)
        variant_count = _add_key(output, variant_count, ABBREVIATED, key)
    for key in (initials_key, extend_hash(initials_key, HASH_BASE, word[1])):
        variant_count = _add_key(
            output, variant_count, ABBREVIATED, extend_hash(key, HASH_BASE, word[-1])
        )
    return variant_count


@jit_no_refcount
def _compute_unordered_key(text: CodePoints, tokens: Tokens, affixes: Affixes) -> int:
    """Hash the words in any order, without plurals, possessives, particles and legal forms.

    A conjunction counts, unless it leads to a legal form: "Marks & Wood" is not "Mark Wood".
    """
    key, plural_key = 0, affixes[PLURAL_SUFFIX]["key"]
    for index, token in enumerate(tokens):
        is_short, word_key = token["end"] - token["start"] <= _MAX_PARTICLE_LENGTH, token["key"]
        is_particle = token["shape"] == LOWER and is_short
        if word_key == AMPERSAND:
            is_particle = index + 1 == len(tokens) or is_legal_form(tokens[index + 1])
        if word_key == 0 or is_particle or (index and is_legal_form(token)):
            continue
        if not is_short and text[token["end"] - 1] | 32 == plural_key:
            word_key = retract_hash(word_key, plural_key)
        key = extend_hash(word_key ^ (word_key >> 31), HASH_BASE, key)
    return key


@jit_no_refcount
def _compute_phonetic_key(text: CodePoints, tokens: Tokens) -> int:
    """Hash the first letter and the Latin consonants, like Soundex. Return 0 if they are few."""
    key = previous_code = code_count = 0
    for token in tokens:
        for code_point in text[token["start"] : token["end"]]:
            letter_index = int(code_point | 32) - ord("a")
            code = (
                int(_PHONETIC_CODES[letter_index])
                if 0 <= letter_index < 26
                else int(code_point) * (48 <= code_point <= 57)
            )
            if code_count == 0 and code == 0:
                code = 1
            if code and code != previous_code:
                key, code_count = extend_hash(key, HASH_BASE, code), code_count + 1
            previous_code = code
        key = extend_hash(key, 1, token["gap"] != NO_GAP and token["start"] > tokens[0]["start"])
    return key if code_count >= _MIN_CONSONANT_COUNT else 0
