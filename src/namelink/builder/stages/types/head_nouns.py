"""Head-noun extraction from definitions, categories and titles, using a language's word lists."""

import numpy as np

from namelink.builder.stages.types.type_words import (
    CONJUNCTION,
    COPULA,
    FICTIONAL,
    IGNORED,
    LABELS,
    PHRASE_BOUNDARY,
    PLURAL_COPULA,
    TRANSPARENT,
    TypeWords,
)
from namelink.entity_types import FINE_TYPES, PER, TYPE_BY_FINE_TYPE, TYPES
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import HASH_BASE, NOT_FOUND, extend_hash, find_value
from namelink.jit.types import CodePoints, Ids, Mask, Offsets, Positions, to_int64
from namelink.text.keys import compute_phrase_key
from namelink.text.tokens import LOWER, NO_GAP, NUMBER, SYMBOL, Token, Tokens

NO_LABEL = NOT_FOUND
_MAX_TERM_TOKENS, _MAX_PHRASE_TOKENS = 4, 24
_MAX_SUFFIX_LENGTH = 4
_CHARACTER, _CONCEPT, _COUNTRY = map(LABELS.index, ("character", "concept", "country"))
_LABEL_TO_TYPE = np.array([*TYPE_BY_FINE_TYPE, *range(len(TYPES))])
_FINE_TYPE_COUNT = len(FINE_TYPES)


@kernel
def find_predicate_starts(type_words: TypeWords, tokens: Tokens, bounds: Offsets) -> Positions:
    """Return the token index after each sentence's first unbracketed copula, or its end."""
    starts = bounds[1:].copy()
    for sentence_index in range(len(starts)):
        bracket_depth = 0
        for token_index in range(bounds[sentence_index], bounds[sentence_index + 1]):
            token = tokens[token_index]
            bracket_depth += (token["first_char"] == ord("(")) - (token["first_char"] == ord(")"))
            if (
                bracket_depth <= 0
                and COPULA <= _get_word_function(type_words, token) <= PLURAL_COPULA
            ):
                starts[sentence_index] = token_index + 1
                break
    return starts


@kernel
def mark_generic_subjects(
    type_words: TypeWords, tokens: Tokens, bounds: Offsets, predicate_indexes: Positions
) -> Mask:
    """Mark the sentences that define a common noun, as in "In baseball, the pitcher is"."""
    is_generic = np.zeros(len(predicate_indexes), np.bool_)
    for sentence_index, predicate_index in enumerate(predicate_indexes):
        subject = tokens[bounds[sentence_index] : max(bounds[sentence_index], predicate_index - 1)]
        if predicate_index < bounds[sentence_index + 1] and len(subject) > 1:
            first_word_function = _get_word_function(type_words, subject[0])
            is_generic[sentence_index] = first_word_function in (
                IGNORED,
                PHRASE_BOUNDARY,
            ) and _is_lower_case(subject[1:])
    return is_generic


@jit_no_refcount
def _is_lower_case(tokens: Tokens) -> bool:
    for token in tokens:
        if token["first_char"] == ord("("):
            break
        if token["shape"] != LOWER and token["first_char"] not in (ord(","), ord("-")):
            return False
    return bool(tokens[0]["shape"] == LOWER)


@kernel
def label_head_nouns(
    type_words: TypeWords,
    text: CodePoints,
    tokens: Tokens,
    starts: Positions,
    ends: Positions,
    follows_copula: bool,
) -> Ids:
    """Return the LABELS index of the head of the noun phrase that starts each token range."""
    labels = np.empty(len(starts), np.int8)
    for phrase_index in range(len(starts)):
        start = starts[phrase_index]
        end = min(ends[phrase_index], starts[phrase_index] + _MAX_PHRASE_TOKENS)
        label = _label_phrase(type_words, text, tokens, start, end)
        if follows_copula and label != NO_LABEL and label != _CHARACTER:
            is_plural = _get_word_function(type_words, tokens[start - 1]) == PLURAL_COPULA
            if is_plural and (_LABEL_TO_TYPE[label] == PER or label == _COUNTRY):
                label = _CONCEPT  # an ethnic group, a profession or a group of countries
        labels[phrase_index] = label
    return labels


@jit_no_refcount
def _label_phrase(
    type_words: TypeWords, text: CodePoints, tokens: Tokens, start: int, end: int
) -> int:
    """Return the label of a noun phrase that may be coordinated.

    The head is the first noun in "singer and actor", but the last in "rock and roll band".
    """
    label, is_fictional, has_content_word = NO_LABEL, False, False
    for token_index in range(start, end + 1):
        word_function = (
            PHRASE_BOUNDARY
            if token_index == end
            else _get_function_in_context(type_words, tokens, token_index)
        )
        is_fictional |= word_function == FICTIONAL
        if word_function != PHRASE_BOUNDARY and word_function != CONJUNCTION:
            has_content_word |= word_function != IGNORED and word_function != FICTIONAL
            continue
        if not has_content_word:
            if word_function == PHRASE_BOUNDARY:
                break
            start = token_index + 1
            continue
        conjunct_label = _label_conjunct(type_words, text, tokens, start, token_index, end)
        is_transparent = _get_word_function(type_words, tokens[token_index - 1]) == TRANSPARENT
        if word_function == PHRASE_BOUNDARY and conjunct_label == NO_LABEL and is_transparent:
            start, has_content_word = token_index + 1, False  # as in "one of the cities"
            continue
        if conjunct_label != NO_LABEL and _should_override(
            type_words, tokens, start, token_index, conjunct_label, label
        ):
            label = conjunct_label
        if word_function == PHRASE_BOUNDARY:
            break
        start = token_index + 1
    if is_fictional and (label == NO_LABEL or _LABEL_TO_TYPE[label] == PER):
        return _CHARACTER
    return label


@jit_no_refcount
def _should_override(
    type_words: TypeWords, tokens: Tokens, start: int, end: int, label: int, previous_label: int
) -> bool:
    """Return whether a conjunct's `label` replaces the `previous_label` of earlier conjuncts."""
    if previous_label == NO_LABEL:
        return True
    if _LABEL_TO_TYPE[label] == _LABEL_TO_TYPE[previous_label]:
        return previous_label >= _FINE_TYPE_COUNT
    # The previous conjunct may be only a modifier, as in "a film and television company".
    is_bare_noun_phrase = (
        tokens[start - 1]["shape"] != SYMBOL
        and _get_word_function(type_words, tokens[start]) != IGNORED
    )
    return bool(is_bare_noun_phrase and end - start > 1 and _LABEL_TO_TYPE[previous_label] != PER)


@jit_no_refcount
def _label_conjunct(
    type_words: TypeWords, text: CodePoints, tokens: Tokens, start: int, end: int, phrase_end: int
) -> int:
    """Return the label of the longest term at the head of `tokens[start:end]`."""
    if type_words.is_head_first:
        while start < end and _get_word_function(type_words, tokens[start]) == IGNORED:
            start += 1
        for length in range(min(_MAX_TERM_TOKENS, phrase_end - start), 0, -1):
            label = _look_up_term(type_words, tokens, start, start + length)
            if label != NO_LABEL:
                return label
        return NO_LABEL
    while end > start and (
        tokens[end - 1]["key"] == 0
        or tokens[end - 1]["shape"] == NUMBER
        or _get_word_function(type_words, tokens[end - 1]) == IGNORED
    ):
        end -= 1
    if end == start:
        return NO_LABEL
    # A term may extend past the head noun, as in "head of state".
    for length in range(min(_MAX_TERM_TOKENS, phrase_end - end + 1), 2, -1):
        label = _look_up_term(type_words, tokens, end - 1, end - 1 + length)
        if label != NO_LABEL:
            return label
    label = _label_last_term(type_words, tokens, start, end)
    if label == NO_LABEL and _is_participle(type_words, text, tokens[end - 1]):
        return _label_last_term(type_words, tokens, start, end - 1)  # as in "a war waged by"
    return label


@jit_no_refcount
def _label_last_term(type_words: TypeWords, tokens: Tokens, start: int, end: int) -> int:
    for length in range(min(_MAX_TERM_TOKENS, end - start), 0, -1):
        label = _look_up_term(type_words, tokens, end - length, end)
        if label != NO_LABEL:
            return label
    return NO_LABEL


@jit_no_refcount
def _is_participle(type_words: TypeWords, text: CodePoints, token: Token) -> bool:
    for length in range(1, min(_MAX_SUFFIX_LENGTH, token["end"] - token["start"] - 2) + 1):
        key = 0
        for code_point in text[token["end"] - length : token["end"]]:
            key = extend_hash(key, HASH_BASE, code_point)
        if find_value(type_words.participle_suffixes, key) != NOT_FOUND:
            return True
    return False


@jit_no_refcount
def _look_up_term(type_words: TypeWords, tokens: Tokens, start: int, end: int) -> int:
    return find_value(type_words.nouns, compute_phrase_key(tokens, start, end))


@jit_no_refcount
def _get_word_function(type_words: TypeWords, token: Token) -> int:
    return find_value(
        type_words.word_functions, token["key"] if token["key"] else to_int64(token["first_char"])
    )


@jit_no_refcount
def _get_function_in_context(type_words: TypeWords, tokens: Tokens, token_index: int) -> int:
    """Return a token's word function, classifying punctuation too.

    Numbers and parts of hyphenated words such as "made-up" have none.
    """
    token = tokens[token_index]
    if token["shape"] == SYMBOL:
        if token["first_char"] == ord(",") or token["first_char"] == ord("/"):
            return CONJUNCTION
        return (
            PHRASE_BOUNDARY
            if token["first_char"] in (ord("("), ord(";"), ord(":"), ord("—"))
            else IGNORED
        )
    is_hyphenated = token["gap"] == NO_GAP and tokens[token_index - 1]["first_char"] == ord("-")
    if token_index + 1 < len(tokens) and tokens[token_index + 1]["gap"] == NO_GAP:
        is_hyphenated |= tokens[token_index + 1]["first_char"] == ord("-")
    return (
        NOT_FOUND
        if is_hyphenated or token["shape"] == NUMBER
        else _get_word_function(type_words, token)
    )
