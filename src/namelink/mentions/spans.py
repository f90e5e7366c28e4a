"""Span enumeration: the lattices of overlapping spans that the CRF decodes.

Every subspan of a run of capitalised words and particles is enumerated, so "T1 and T2", "T1's T2"
and "T1 of T2" compete with each of their segmentations. The wiki's names are enumerated in any
case.
"""

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import PER
from namelink.jit import jit_no_refcount
from namelink.jit.types import Record
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken, TokenAttrs
from namelink.mentions.lexicon import (
    COMPANY,
    DATE,
    HIGH_LINK_RATE,
    IS_TITLE,
    JUNIOR,
    LINK_COUNT,
    LINK_RATE,
    LOW_CAPITAL_RATE,
    MAX_NAME_TOKENS,
    MEDIUM_LINK_RATE,
    PARTICLE,
    POSSESSIVE,
    PREFIX,
    PROPER_RATE,
    TYPE_MIX,
    Lexicon,
    can_extend_phrase,
    extend_lexicon_key,
    get_bit_field,
    get_main_type,
    get_phrase_flags,
)
from namelink.mentions.phrases import look_up_phrase
from namelink.text.tokens import NO_GAP, Tokens

SPAN_HYPOTHESIS = np.dtype(
    [
        ("key", np.int64),
        ("start_token", np.int32),
        ("end_token", np.int32),
        ("phrase_flags", np.int32),
    ],
    align=True,
)
SpanHypothesis = Record
SpanHypotheses = NDArray[np.void]
MAX_LATTICE_TOKENS = 96  # a longer run of capitalised words is split
MAX_LATTICE_SPANS = MAX_LATTICE_TOKENS * MAX_NAME_TOKENS
_MAX_CONSECUTIVE_JOINERS = 2


@jit_no_refcount
def build_next_lattice(
    lexicon: Lexicon,
    tokens: Tokens,
    attrs: AttrsByToken,
    index: int,
    end: int,
    spans: SpanHypotheses,
) -> tuple[int, int]:
    """Fill `spans` with the next lattice at or after token `index`.

    Return the span count and the index of the token after the lattice.
    """
    span_count, lattice_end, limit = 0, index, end
    while index < (lattice_end if span_count else end):
        token_attrs, next_attrs = attrs[index], attrs[index + 1]
        if token_attrs["orthography"] == casing.LOWER:
            # A lower-case word can start a name only together with the following tokens.
            can_start = token_attrs["can_be_name"] or token_attrs["word_class"] == PREFIX
            can_start |= next_attrs["orthography"] == casing.HYPHEN
            can_start |= (
                next_attrs["can_be_name"] and token_attrs["capital_rate"] > LOW_CAPITAL_RATE
            )
        else:
            can_start = token_attrs["orthography"] <= casing.NUMBER
        if can_start and not _is_word_continuation(tokens, attrs, index):
            if not span_count:
                limit = min(end, index + MAX_LATTICE_TOKENS)
            span_count = _add_spans(lexicon, tokens, attrs, index, limit, spans, span_count)
            if span_count:
                lattice_end = max(lattice_end, spans[span_count - 1]["end_token"])
        index += 1
    return span_count, index


@jit_no_refcount
def _can_start_run(attrs: AttrsByToken, index: int, limit: int) -> bool:
    """Return whether an unknown name can start at `index`, as in "de Gaulle" or "anti-Soviet"."""
    if attrs[index]["can_be_name"] or index + 1 == limit:
        return bool(attrs[index]["can_be_name"])
    next_attrs = attrs[index + 1]
    if next_attrs["orthography"] == casing.HYPHEN or next_attrs["word_class"] == PARTICLE:
        is_joined = (
            next_attrs["orthography"] == casing.HYPHEN or attrs[index]["word_class"] == PREFIX
        )
        return bool(is_joined and index + 2 < limit and attrs[index + 2]["can_be_name"])
    return bool(attrs[index]["word_class"] == PREFIX and next_attrs["can_be_name"])


@jit_no_refcount
def _is_word_continuation(tokens: Tokens, attrs: AttrsByToken, index: int) -> bool:
    """Return whether the token at `index` continues a word, as in "O'Brien" and "al-Rashid"."""
    if tokens[index]["gap"] != NO_GAP or tokens[index - 1]["gap"] != NO_GAP:
        return False
    symbol_class, first_attrs = attrs[index - 1]["orthography"], attrs[index - 2]
    if symbol_class == casing.APOSTROPHE:
        return bool(
            first_attrs["orthography"] == casing.LETTER and first_attrs["word_class"] != PARTICLE
        )
    are_both_letters = first_attrs["orthography"] == attrs[index]["orthography"] == casing.LETTER
    return bool(
        symbol_class == casing.HYPHEN and (are_both_letters or first_attrs["word_class"] == PREFIX)
    )


@jit_no_refcount
def _add_spans(
    lexicon: Lexicon,
    tokens: Tokens,
    attrs: AttrsByToken,
    start: int,
    limit: int,
    spans: SpanHypotheses,
    span_count: int,
) -> int:
    """Append the spans that begin at `start`, and return the new `span_count`."""
    is_in_run, is_in_lexicon = _can_start_run(attrs, start, limit), True
    key = joiner_count = prefix_flags = 0
    has_name_token, is_date, is_caseless = False, True, True
    for index in range(start, min(limit, start + MAX_NAME_TOKENS)):
        token, token_attrs = tokens[index], attrs[index]
        orthography, word_class = token_attrs["orthography"], token_attrs["word_class"]
        if (index > start and token["boundary_type"]) or not (is_in_run or is_in_lexicon):
            break
        key = extend_lexicon_key(key, token)
        joiner_count = 0 if token_attrs["can_be_name"] else joiner_count + 1
        is_hyphenated_suffix = (
            2 <= joiner_count <= 3 and attrs[index - 1]["orthography"] == casing.HYPHEN
        )
        if joiner_count and index > start and not is_hyphenated_suffix:
            is_in_run &= joiner_count <= _MAX_CONSECUTIVE_JOINERS and _is_joiner(
                attrs, index, limit
            )
        if orthography > casing.NUMBER:
            is_in_lexicon &= orthography != casing.DASH or token["first_char"] == ord(":")
            continue
        phrase_flags = (
            token_attrs["phrase_flags"]
            if index == start
            else get_phrase_flags(lexicon, key)
            if is_in_lexicon
            else 0
        )
        is_in_lexicon = is_in_lexicon and can_extend_phrase(lexicon, key)
        has_name_token |= token_attrs["can_be_name"]
        is_date &= _is_date_word(token_attrs, index > start)
        is_caseless &= orthography >= casing.CASELESS
        is_eligible = get_bit_field(phrase_flags, TYPE_MIX) != 0
        if is_caseless:
            is_eligible &= get_bit_field(phrase_flags, LINK_RATE) >= HIGH_LINK_RATE
        elif (
            is_in_run
            and has_name_token
            and (is_hyphenated_suffix or joiner_count <= (orthography == casing.NUMBER))
        ):
            is_eligible = True
        elif word_class == POSSESSIVE and index > start:
            is_eligible &= _is_possessive_name(phrase_flags, prefix_flags)
        elif is_eligible:
            is_eligible = _is_plausible_name(
                lexicon, tokens, attrs, start, index + 1, phrase_flags, has_name_token
            )
        prefix_flags = phrase_flags
        if is_eligible and is_date:
            is_eligible = index == start and _is_surname(lexicon, tokens, attrs, index, limit)
        if is_eligible:
            span = spans[span_count]
            span["start_token"], span["end_token"] = start, index + 1
            span["key"], span["phrase_flags"] = key, phrase_flags
            span_count += 1
    return span_count


@jit_no_refcount
def _is_date_word(token_attrs: TokenAttrs, is_inside_span: bool) -> bool:
    if token_attrs["orthography"] == casing.NUMBER or token_attrs["word_class"] == DATE:
        return True
    return bool(is_inside_span and token_attrs["word_class"] == PARTICLE)


@jit_no_refcount
def _is_possessive_name(phrase_flags: int, stem_flags: int) -> bool:
    """Return whether a name like "McDonald's" is a title, linked at least as often as its stem."""
    has_enough_links = get_bit_field(phrase_flags, LINK_COUNT) >= max(
        get_bit_field(stem_flags, LINK_COUNT), 2
    )
    return has_enough_links and get_bit_field(phrase_flags, IS_TITLE) != 0


@jit_no_refcount
def _is_plausible_name(
    lexicon: Lexicon,
    tokens: Tokens,
    attrs: AttrsByToken,
    start: int,
    end: int,
    phrase_flags: int,
    has_name_token: bool,
) -> bool:
    """Return whether a name of the wiki is plausible here, though it is not a capitalised run."""
    first_attrs, last_attrs = attrs[start], attrs[end - 1]
    is_case_uninformative = casing.HEADLINE <= last_attrs["orthography"] <= casing.UNCASED
    if get_bit_field(phrase_flags, PROPER_RATE) < 2 or not (
        has_name_token or (is_case_uninformative and get_bit_field(phrase_flags, LINK_COUNT) > 2)
    ):
        return False
    is_hyphenated_title = (
        attrs[end - 2]["orthography"] == casing.HYPHEN
        and get_bit_field(phrase_flags, IS_TITLE) != 0
    )
    if (
        last_attrs["orthography"] == casing.LOWER
        and first_attrs["orthography"] != casing.LOWER
        and not is_hyphenated_title
    ):
        # A writer who capitalises a name's first word also capitalises its last.
        has_lower_case_name = False
        for token_attrs in attrs[start:end]:
            has_lower_case_name |= (
                token_attrs["orthography"] == casing.LOWER and token_attrs["can_be_name"]
            )
        if not has_lower_case_name:
            return False
    if end - start == 1:
        return get_bit_field(phrase_flags, LINK_RATE) >= MEDIUM_LINK_RATE
    if first_attrs["can_be_name"] or first_attrs["capital_rate"] > 2:
        return True
    # "The" is part of a name only if the name is linked at least as often with it.
    suffix_flags = look_up_phrase(lexicon, tokens, attrs, start + 1, end)[1]
    return get_bit_field(phrase_flags, LINK_COUNT) >= get_bit_field(suffix_flags, LINK_COUNT)


@jit_no_refcount
def _is_joiner(attrs: AttrsByToken, index: int, limit: int) -> bool:
    """Return whether the uncapitalised token at `index` can occur inside an unknown name."""
    token_attrs = attrs[index]
    if token_attrs["orthography"] == casing.COMMA:
        # As in "Acme, Inc." and "Smith, Jones & Co".
        is_partnership = index + 3 < limit and attrs[index + 3]["word_class"] == COMPANY
        is_partnership = is_partnership and not attrs[index + 2]["can_be_name"]
        return bool(is_partnership or COMPANY <= attrs[index + 1]["word_class"] <= JUNIOR)
    return bool(
        casing.NUMBER <= token_attrs["orthography"] <= casing.APOSTROPHE
        or PREFIX <= token_attrs["word_class"] <= POSSESSIVE
    )


@jit_no_refcount
def _is_surname(
    lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, index: int, limit: int
) -> bool:
    """Return whether a month name follows a forename in the document, with no adjacent number."""
    partner_index = attrs[index]["left_partner"]
    if (
        partner_index < 0
        or attrs[partner_index]["word_class"]
        or not lexicon.words[attrs[partner_index]["word_row"]]["first_word_types"]
    ):
        return False
    type_mix = (
        lexicon.words[attrs[partner_index]["word_row"]]["first_word_types"]
        | lexicon.words[attrs[index]["word_row"]]["last_word_types"]
    )
    if get_main_type(type_mix) != PER:
        return False
    if index + 1 < limit and attrs[index + 1]["orthography"] == casing.NUMBER:
        return False
    previous_attrs = attrs[index - 1]
    is_date_context = (
        previous_attrs["orthography"] == casing.NUMBER or previous_attrs["word_class"] == PARTICLE
    )
    return bool(tokens[index]["boundary_type"] or not is_date_context)
