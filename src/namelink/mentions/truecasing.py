"""Truecasing: deciding whether each token's case is evidence of a name.

A capital is uninformative at a sentence start, in a headline or in a dateline, and so is its
absence in a lower-case text. There, the wiki's counts and the word's other occurrences decide.
"""

import numpy as np

from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import HashTable, create_hash_table, find_value, intern_key
from namelink.jit.types import Offsets
from namelink.mentions.casing import (
    ACRONYM,
    ALL_CAPS,
    AMPERSAND,
    APOSTROPHE,
    CAPITAL,
    CASELESS,
    CLOSE_BRACKET,
    COMMA,
    DASH,
    HEADLINE,
    HYPHEN,
    LETTER,
    LOWER,
    MIXED,
    NUMBER,
    OPEN_BRACKET,
    OTHER_SYMBOL,
    PADDING,
    PERIOD,
    QUOTE,
    SEEN_CAPITAL,
    SEEN_LOWER,
    SENTENCE_INITIAL,
    TAG_SIGN,
    TOKEN_ATTRS,
    UNCASED,
    AttrsByToken,
    TokenAttrs,
)
from namelink.mentions.lexicon import (
    COMPANY,
    HIGH_CAPITAL_RATE,
    LOW_CAPITAL_RATE,
    MEDIUM_CAPITAL_RATE,
    PROPER_RATE,
    TITLE,
    TYPE_MIX,
    VERY_HIGH_CAPITAL_RATE,
    Lexicon,
    can_extend_phrase,
    extend_lexicon_key,
    get_bit_field,
    get_phrase_flags,
    prefetch_phrases,
)
from namelink.text import tokens as shapes
from namelink.text.sentences import NO_BOUNDARY, SENTENCE, is_abbreviation
from namelink.text.tokens import LINE_BREAK, NO_GAP, Token, Tokens

_SYMBOL_CLASSES = np.full(128, OTHER_SYMBOL, np.uint8)
for _symbols, _orthography in (
    ("&", AMPERSAND), ("-", HYPHEN), (".", PERIOD), ("'", APOSTROPHE), (",", COMMA),
    ('"', QUOTE), (":|", DASH), ("([", OPEN_BRACKET), (")]", CLOSE_BRACKET), ("@#", TAG_SIGN),
):  # fmt: skip
    _SYMBOL_CLASSES[list(_symbols.encode())] = _orthography
_SHAPE_CLASSES = np.array(
    [LOWER, CAPITAL, ACRONYM, MIXED, CASELESS, NUMBER, OTHER_SYMBOL, OTHER_SYMBOL], np.uint8
)
_MIN_ALL_CAPS_TOKENS = 3
_PREFETCH_TOKENS = 2  # of the phrases that start at a capitalised token
_MIN_RELIABLE_CAPITALS = 5  # a document with this many rarely omits a capital


@jit_internal
def compute_token_attributes(lexicon: Lexicon, tokens: Tokens, bounds: Offsets) -> AttrsByToken:
    """Return the TOKEN_ATTRS of `tokens`, after sentence marking and word lookup."""
    attrs = np.zeros(len(tokens) + 1, TOKEN_ATTRS)
    for document in range(len(bounds) - 1):
        _join_wrapped_names(lexicon, tokens, bounds[document], bounds[document + 1])
        _truecase_document(lexicon, tokens, bounds[document], bounds[document + 1], attrs)
    return attrs


@jit_no_refcount
def _join_wrapped_names(lexicon: Lexicon, tokens: Tokens, start: int, end: int) -> None:
    """Remove the sentence boundary at a line break inside one of the wiki's names."""
    for index in range(start + 1, end):
        if tokens[index]["gap"] != LINE_BREAK or not tokens[index]["boundary_type"]:
            continue
        if tokens[index - 1]["shape"] == shapes.SYMBOL and (
            index - 2 < start or tokens[index - 2]["end"] - tokens[index - 2]["start"] > 1
        ):
            continue
        for name_start in range(max(start, index - 4), index):
            key = 0
            for last_index in range(name_start, min(end, index + 4)):
                if tokens[last_index]["boundary_type"] and name_start < last_index != index:
                    break
                key = extend_lexicon_key(key, tokens[last_index])
                phrase_flags = get_phrase_flags(lexicon, key) if last_index >= index else 0
                if (
                    tokens[name_start]["key"]
                    and get_bit_field(phrase_flags, TYPE_MIX)
                    and get_bit_field(phrase_flags, PROPER_RATE) == 3
                ):
                    tokens[index]["boundary_type"] = NO_BOUNDARY
                if not can_extend_phrase(lexicon, key):
                    break


@jit_internal
def _truecase_document(
    lexicon: Lexicon, tokens: Tokens, start: int, end: int, attrs: AttrsByToken
) -> None:
    """Fill one document's `attrs`, which must be zero-initialised."""
    sentence_start, capital_count, has_undotted_suffix = start, 0, False
    for index in range(start, end):
        _look_up_token(lexicon, tokens[index], attrs[index])
        if CAPITAL <= attrs[index]["orthography"] <= LETTER:
            capital_count += 1
            prefetch_phrases(lexicon, tokens[index : min(index + _PREFETCH_TOKENS, end)])
        if attrs[index]["word_class"] == COMPANY and index + 1 < end:
            has_undotted_suffix |= (
                is_abbreviation(tokens[index]) and tokens[index + 1]["shape"] == shapes.LOWER
            )
    for index in range(start, end):
        if attrs[index]["orthography"] == PERIOD:
            _classify_period(tokens, index, has_undotted_suffix, attrs)
        if index + 1 == end or tokens[index + 1]["boundary_type"]:
            _classify_sentence(tokens, sentence_start, index + 1, attrs)
            sentence_start = index + 1
    if lexicon.has_capitalised_nouns[0]:
        _lowercase_common_nouns(start, end, attrs)
    first_occurrences = create_hash_table(capital_count)
    is_case_reliable = (
        _pool_occurrences(tokens, start, end, first_occurrences, attrs) >= _MIN_RELIABLE_CAPITALS
    )
    _mark_name_tokens(start, end, is_case_reliable, first_occurrences, attrs)


@jit_no_refcount
def _look_up_token(lexicon: Lexicon, token: Token, token_attrs: TokenAttrs) -> None:
    token_attrs["left_partner"] = token_attrs["right_partner"] = -1
    token_attrs["orthography"], token_attrs["norm"] = _SHAPE_CLASSES[token["shape"]], token["key"]
    if token["shape"] == shapes.SYMBOL:
        orthography = (
            DASH
            if token["first_char"] == ord("—")
            else _SYMBOL_CLASSES[min(token["first_char"], 127)]
        )
        if token["gap"] != NO_GAP and HYPHEN <= orthography <= PERIOD:
            orthography = DASH if orthography == HYPHEN else OTHER_SYMBOL
        token_attrs["orthography"], token_attrs["norm"] = orthography, token["first_char"]
    elif token["shape"] == shapes.NUMBER:
        token_attrs["norm"] = -min(token["end"] - token["start"], 5)
    elif token["key"] != 0:
        row = token["word"] + 1
        if row == 0:
            row = max(find_value(lexicon.extra_words, token["key"]), 0)
        word = lexicon.words[row]
        token_attrs["word_row"], token_attrs["word_class"] = row, word["word_class"]
        token_attrs["capital_rate"] = word["capital_rate"]
        token_attrs["phrase_flags"] = (
            word["phrase_flags"] if row else get_phrase_flags(lexicon, token["key"])
        )
        if token["shape"] == shapes.CAPITALISED and token["end"] - token["start"] == 1:
            token_attrs["orthography"] = LETTER
        elif (
            token["shape"] == shapes.LOWER
            and word["acronym_rate"]
            and token["end"] - token["start"] < 4
        ):
            # A short acronym in lower case is more likely a unit.
            token_attrs["capital_rate"] = min(token_attrs["capital_rate"], HIGH_CAPITAL_RATE)


@jit_no_refcount
def _classify_period(
    tokens: Tokens, index: int, has_undotted_suffix: bool, attrs: AttrsByToken
) -> None:
    """Mark a sentence boundary after an abbreviation's period if a common word follows.

    If the document writes "Corp" without a period (`has_undotted_suffix`), the period in "Corp."
    belongs to the sentence only.
    """
    previous_attrs, next_attrs = attrs[index - 1], attrs[index + 1]
    is_sentence_end = (
        0 < next_attrs["capital_rate"] < LOW_CAPITAL_RATE and previous_attrs["word_class"] != TITLE
    )
    if has_undotted_suffix and previous_attrs["word_class"] == COMPANY:
        attrs[index]["orthography"], is_sentence_end = OTHER_SYMBOL, True
    if (
        is_sentence_end
        and CAPITAL <= next_attrs["orthography"] <= MIXED
        and tokens[index + 1]["gap"] != NO_GAP
    ):
        tokens[index + 1]["boundary_type"] = max(tokens[index + 1]["boundary_type"], SENTENCE)


@jit_no_refcount
def _classify_sentence(tokens: Tokens, start: int, end: int, attrs: AttrsByToken) -> None:
    """Mark the tokens whose case is determined by their position or the sentence's style."""
    capital_count = title_case_count = long_lower_count = lower_count = 0
    run_start, upper_count, common_word_count, is_clause_start = start, 0, 0, True
    for index in range(start, end + 1):
        orthography = attrs[index]["orthography"] if index < end else PADDING
        if orthography <= CAPITAL or orthography == MIXED:
            if (upper_count >= _MIN_ALL_CAPS_TOKENS and common_word_count) or (
                upper_count and run_start == start and index == end
            ):
                for token_attrs in attrs[run_start:index]:
                    if token_attrs["orthography"] == ACRONYM:
                        token_attrs["orthography"] = ALL_CAPS
            run_start, upper_count, common_word_count = index + 1, 0, 0
        if index == end:
            break
        token_attrs = attrs[index]
        is_usually_lower = 0 < token_attrs["capital_rate"] <= MEDIUM_CAPITAL_RATE
        if orthography == LOWER:
            lower_count += 1
            long_lower_count += tokens[index]["end"] - tokens[index]["start"] > 4
        elif orthography == ACRONYM:
            upper_count, common_word_count = upper_count + 1, common_word_count + is_usually_lower
        elif orthography == CAPITAL and is_clause_start:
            token_attrs["orthography"] = SENTENCE_INITIAL
        elif orthography == CAPITAL:
            title_case_count += 0 < token_attrs["capital_rate"] <= LOW_CAPITAL_RATE
        capital_count += CAPITAL <= orthography <= MIXED + is_clause_start
        if orthography <= NUMBER:
            is_clause_start = False
        elif orthography == DASH or (orthography == QUOTE and tokens[index]["gap"] != NO_GAP):
            is_clause_start = True
    is_headline = not long_lower_count and 3 * title_case_count >= capital_count >= 2 + lower_count
    if is_headline or not capital_count:
        for token_attrs in attrs[start:end]:
            if token_attrs["orthography"] == (CAPITAL if is_headline else LOWER):
                token_attrs["orthography"] = HEADLINE if is_headline else UNCASED


@jit_no_refcount
def _lowercase_common_nouns(start: int, end: int, attrs: AttrsByToken) -> None:
    """Treat rarely linked nouns as lower case, for a language that capitalises all nouns."""
    is_in_name = False
    for token_attrs in attrs[start:end]:
        if (
            token_attrs["orthography"] == CAPITAL
            or SENTENCE_INITIAL <= token_attrs["orthography"] <= HEADLINE
        ):
            if token_attrs["capital_rate"]:
                is_in_name = token_attrs["capital_rate"] >= MEDIUM_CAPITAL_RATE
            else:
                is_in_name |= token_attrs["phrase_flags"] != 0
            if not is_in_name:
                token_attrs["orthography"], token_attrs["capital_rate"] = (
                    LOWER,
                    max(token_attrs["capital_rate"], 1),
                )
        else:
            is_in_name = False


@jit_no_refcount
def _pool_occurrences(
    tokens: Tokens, start: int, end: int, first_occurrences: HashTable, attrs: AttrsByToken
) -> int:
    """Share case evidence among a word's occurrences, and return the CAPITAL token count.

    `first_occurrences` is an empty hash table with capacity for the capitalised words.
    """
    capital_count = 0
    for index in range(start, end):
        token_attrs = attrs[index]
        capital_count += token_attrs["orthography"] == CAPITAL
        if CAPITAL <= token_attrs["orthography"] <= ALL_CAPS:
            pooled_attrs = attrs[intern_key(first_occurrences, token_attrs["norm"], index)]
            if token_attrs["orthography"] <= MIXED:
                pooled_attrs["seen_cases"] |= SEEN_CAPITAL
            if token_attrs["orthography"] == CAPITAL and not tokens[index]["boundary_type"]:
                previous_attrs = attrs[index - 1]
                if previous_attrs["orthography"] == CAPITAL or (
                    previous_attrs["orthography"] == SENTENCE_INITIAL
                    and not 0 < previous_attrs["capital_rate"] < MEDIUM_CAPITAL_RATE
                ):
                    if pooled_attrs["left_partner"] < 0:
                        pooled_attrs["left_partner"] = index - 1
                    partner_attrs = attrs[find_value(first_occurrences, previous_attrs["norm"])]
                    if partner_attrs["right_partner"] < 0:
                        partner_attrs["right_partner"] = index
    for token_attrs in attrs[start:end]:
        first_index = (
            find_value(first_occurrences, token_attrs["norm"])
            if token_attrs["orthography"] == LOWER and token_attrs["capital_rate"] != 1
            else -1
        )
        if first_index >= 0:
            attrs[first_index]["seen_cases"] |= SEEN_LOWER
    return capital_count


@jit_no_refcount
def _mark_name_tokens(
    start: int, end: int, is_case_reliable: bool, first_occurrences: HashTable, attrs: AttrsByToken
) -> None:
    """Mark the tokens that may be part of a name. If `is_case_reliable`, trust lower case."""
    for token_attrs in attrs[start:end]:
        if is_case_reliable and token_attrs["orthography"] == UNCASED:
            token_attrs["orthography"] = LOWER
        orthography, capital_rate = token_attrs["orthography"], token_attrs["capital_rate"]
        if CAPITAL <= orthography <= ALL_CAPS:
            pooled_attrs = attrs[find_value(first_occurrences, token_attrs["norm"])]
            token_attrs["seen_cases"] = pooled_attrs["seen_cases"]
            token_attrs["left_partner"], token_attrs["right_partner"] = (
                pooled_attrs["left_partner"],
                pooled_attrs["right_partner"],
            )
        if orthography == LOWER:
            token_attrs["can_be_name"] = capital_rate >= VERY_HIGH_CAPITAL_RATE + is_case_reliable
        elif orthography <= LETTER:
            token_attrs["can_be_name"] = True
        elif orthography <= UNCASED:
            min_capital_rate = LOW_CAPITAL_RATE + (orthography == UNCASED)
            token_attrs["can_be_name"] = (
                capital_rate == 0
                or capital_rate >= min_capital_rate
                or token_attrs["seen_cases"] & SEEN_CAPITAL > 0
            )
