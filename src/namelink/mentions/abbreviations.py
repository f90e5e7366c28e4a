"""Abbreviation definitions (Schwartz and Hearst 2003) and stock ticker symbols."""

from namelink.entity_types import ORG, PER
from namelink.jit import jit_no_refcount
from namelink.jit.types import CodePoints, to_int64
from namelink.mentions import casing
from namelink.mentions.batch import COMPANY, TENTATIVE, MentionRecord, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import (
    HIGH_CAPITAL_RATE,
    HIGH_LINK_COUNT,
    LINK_COUNT,
    TYPE_MIX,
    get_bit_field,
    get_main_type,
)
from namelink.text.tokens import LOWER, MIXED, NO_GAP, SYMBOL, UPPER, Token, Tokens

UNDEFINED = -1
_MAX_ABBREVIATION_LENGTH = 10  # characters
_TICKER_SEARCH_RADIUS = 64  # mentions on each side of a ticker symbol
_OPEN_BRACKET, _CLOSE_BRACKET, _COLON, _QUOTE, _DOLLAR = b'():"$'


@jit_no_refcount
def is_abbreviation_shaped(text: CodePoints, token: Token) -> bool:
    """Return whether `token` is short and mostly upper case, such as "DoJ"."""
    if (
        token["shape"] == LOWER
        or token["shape"] > MIXED
        or token["end"] - token["start"] > _MAX_ABBREVIATION_LENGTH
    ):
        return False
    capital_count = 0
    for code_point in text[token["start"] : token["end"]]:
        capital_count += ord("A") <= code_point <= ord("Z")
    return bool(
        token["shape"] == UPPER or 2 * capital_count > max(token["end"] - token["start"], 2)
    )


@jit_no_refcount
def find_long_form_start(
    text: CodePoints, tokens: Tokens, bracket_index: int, plural_suffix: int
) -> int:
    """Return the first token of the long form of "(ABC)" at `bracket_index`, or UNDEFINED.

    The long form contains the abbreviation's letters in order, and the first letter begins a word.
    """
    short_token = tokens[bracket_index + 1]
    letter_offset, index = to_int64(short_token["end"]) - 1, bracket_index
    letter_offset -= text[letter_offset] == plural_suffix
    for _ in range(2 * (letter_offset + 1 - short_token["start"])):
        if tokens[index]["boundary_type"] or tokens[index - 1]["first_char"] == _CLOSE_BRACKET:
            break
        index -= 1
        for offset in range(tokens[index]["end"] - 1, tokens[index]["start"] - 1, -1):
            if text[offset] | 32 == text[letter_offset] | 32:
                if letter_offset > short_token["start"]:
                    letter_offset -= 1
                elif offset == tokens[index]["start"]:
                    return index
    return UNDEFINED


@jit_no_refcount
def find_defining_mention(
    text: CodePoints,
    tokens: Tokens,
    attrs: AttrsByToken,
    mentions: Mentions,
    row: int,
    plural_suffix: int,
) -> int:
    """Return the row of the long form that the text defines for `row`, or UNDEFINED.

    `mentions` belong to one document. A ticker symbol and its company get the category COMPANY.
    """
    short_mention = mentions[row]
    start = to_int64(short_mention["start_token"])
    if start == short_mention["end_token"] or tokens[start]["boundary_type"]:
        return UNDEFINED
    if not is_abbreviation_shaped(text, tokens[start]):
        return UNDEFINED
    if _is_cashtag(tokens, start):
        short_mention["category"] = COMPANY
        return _find_ticker_company(text, tokens, mentions, row, plural_suffix)
    bracket_index = _find_listing_bracket(tokens, attrs, start)
    if bracket_index != UNDEFINED:
        long_form_row = _find_mention_before_bracket(tokens, mentions, row, bracket_index)
        short_mention["category"] = COMPANY
        if long_form_row != UNDEFINED:
            mentions[long_form_row]["is_reported"] |= (
                mentions[long_form_row]["category"] == TENTATIVE
            )
            mentions[long_form_row]["category"] = COMPANY
        return long_form_row
    bracket_index = start - 1 - (tokens[start - 1]["first_char"] == _QUOTE)
    next_index = min(to_int64(short_mention["end_token"]), len(tokens) - 1)
    is_closed = (
        tokens[next_index]["first_char"] in (_CLOSE_BRACKET, _QUOTE)
        and not tokens[next_index]["boundary_type"]
    )
    if tokens[bracket_index]["first_char"] != _OPEN_BRACKET or not is_closed:
        return UNDEFINED
    long_form_row = _find_mention_before_bracket(tokens, mentions, row, bracket_index)
    if long_form_row == UNDEFINED or mentions[long_form_row]["types"][PER] > 0.8:
        return UNDEFINED
    long_mention = mentions[long_form_row]
    if _count_missing_letters(text, tokens[start], long_mention, plural_suffix) == 0:
        return long_form_row
    # An institution's abbreviation may be from another language, or be a code such as an airport's.
    has_same_initial = text[long_mention["start"]] | 32 == text[short_mention["start"]] | 32
    is_rare = (
        short_mention["end_token"] == start + 1
        and get_bit_field(attrs[start]["phrase_flags"], LINK_COUNT) < HIGH_LINK_COUNT
    )
    is_institution = (
        long_mention["types"][ORG] > 0.5
        or long_mention["end_token"] - long_mention["start_token"] > 2
    )
    return long_form_row if is_institution and (has_same_initial or is_rare) else UNDEFINED


@jit_no_refcount
def _find_listing_bracket(tokens: Tokens, attrs: AttrsByToken, ticker_index: int) -> int:
    """Return the index of the bracket in "(NYSE: BA)", or UNDEFINED, as for "(Photo: AP)"."""
    if tokens[ticker_index - 1]["first_char"] != _COLON:
        return UNDEFINED
    for index in range(ticker_index - 3, max(ticker_index - 6, -1), -1):
        if tokens[index + 1]["boundary_type"] or tokens[index + 2]["boundary_type"]:
            break
        if tokens[index]["first_char"] == _OPEN_BRACKET:
            exchange_attrs = attrs[index + 1]
            type_mix = get_bit_field(exchange_attrs["phrase_flags"], TYPE_MIX)
            is_exchange_name = (
                exchange_attrs["orthography"] == casing.ACRONYM or get_main_type(type_mix) == ORG
            )
            if is_exchange_name and not 0 < exchange_attrs["capital_rate"] < HIGH_CAPITAL_RATE:
                return index
    return UNDEFINED


@jit_no_refcount
def _find_mention_before_bracket(
    tokens: Tokens, mentions: Mentions, row: int, bracket_index: int
) -> int:
    """Return the row of the longest mention that ends at `bracket_index`, or UNDEFINED.

    Only the few mentions before `row` are searched. One symbol may precede the bracket.
    """
    if tokens[bracket_index]["boundary_type"]:
        return UNDEFINED
    end = bracket_index - (tokens[bracket_index - 1]["shape"] == SYMBOL)
    for other_row in range(max(row - 4, 0), row):
        if end <= mentions[other_row]["end_token"] <= bracket_index:
            return other_row
    return UNDEFINED


@jit_no_refcount
def _is_cashtag(tokens: Tokens, index: int) -> bool:
    return bool(tokens[index]["gap"] == NO_GAP and tokens[index - 1]["first_char"] == _DOLLAR)


@jit_no_refcount
def _find_ticker_company(
    text: CodePoints, tokens: Tokens, mentions: Mentions, row: int, plural_suffix: int
) -> int:
    """Return the row of the nearest organisation with the ticker's letters, or UNDEFINED.

    One letter may be missing if the ticker symbol has four or more.
    """
    ticker_token = tokens[mentions[row]["start_token"]]
    max_missing_count = ticker_token["end"] - ticker_token["start"] >= 4
    for distance in range(1, _TICKER_SEARCH_RADIUS):
        for other_row in (row - distance, row + distance):
            if 0 <= other_row < len(mentions) and mentions[other_row]["types"][ORG] > 0.2:
                company = mentions[other_row]
                is_ticker = _is_cashtag(tokens, to_int64(company["start_token"]))
                if (
                    not is_ticker
                    and _count_missing_letters(text, ticker_token, company, plural_suffix)
                    <= max_missing_count
                ):
                    return other_row
    return UNDEFINED


@jit_no_refcount
def _count_missing_letters(
    text: CodePoints, short_token: Token, long_mention: MentionRecord, plural_suffix: int
) -> int:
    """Count the letters of `short_token` that do not occur, in order, in `long_mention`.

    A missing first letter gives _MAX_ABBREVIATION_LENGTH.
    """
    search_start, missing_count = to_int64(long_mention["start"]), 0
    for letter_offset in range(short_token["start"], short_token["end"]):
        match_offset = search_start
        while match_offset < long_mention["end"] and (
            text[match_offset] | 32 != text[letter_offset] | 32
            or (
                letter_offset == short_token["start"]
                and match_offset > search_start
                and text[match_offset - 1] > ord("-")
            )
        ):
            match_offset += 1
        if match_offset < long_mention["end"]:
            search_start = match_offset + 1
        elif letter_offset == short_token["start"]:
            return _MAX_ABBREVIATION_LENGTH
        else:
            missing_count += text[letter_offset] != plural_suffix
    return missing_count
