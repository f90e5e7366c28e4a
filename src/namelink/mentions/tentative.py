"""Tentative mentions and tags: the wiki's names that the CRF may miss."""

from namelink.entity_types import ORG, PER
from namelink.jit import jit_no_refcount
from namelink.kb.layout import Names, find_range
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import (
    DATE,
    HIGH_CAPITAL_RATE,
    LINK_COUNT,
    MEDIUM_CAPITAL_RATE,
    PROPER_RATE,
    TOP_FREQUENCY,
    TYPE_MIX,
    Lexicon,
    get_bit_field,
    get_main_type,
)
from namelink.text.alphabet import LETTER_WORD
from namelink.text.keys import compute_name_key
from namelink.text.tokens import NO_GAP, NUMBER, Tokens

_MIN_LINK_COUNT_BIN = 3
_MAX_ABBREVIATION_LENGTH = 4
_MIN_TAG_LINK_MARGIN, _MAX_TAG_SENSES = 4, 32


@jit_no_refcount
def is_tentative(lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, index: int) -> bool:
    """Return whether only context can show that the token at `index` is a name.

    Examples are "Shell" at the start of a sentence, "SF", and a single letter.
    """
    token, token_attrs, phrase_flags = tokens[index], attrs[index], attrs[index]["phrase_flags"]
    orthography, type_mix = token_attrs["orthography"], get_bit_field(phrase_flags, TYPE_MIX)
    next_index = min(index + 1, len(tokens) - 1)
    if orthography == casing.ACRONYM:
        is_short = token["end"] - token["start"] <= _MAX_ABBREVIATION_LENGTH
        precedes_handle = tokens[next_index]["first_char"] == ord("@")  # as in "RT @user"
        return bool(is_short and not precedes_handle and token_attrs["word_class"] < DATE)
    if (
        get_bit_field(phrase_flags, LINK_COUNT) < _MIN_LINK_COUNT_BIN
        or not type_mix
        or token_attrs["word_class"]
    ):
        return False
    if (
        attrs[next_index]["orthography"] in (casing.HYPHEN, casing.APOSTROPHE)
        and orthography == casing.LETTER
    ):
        return False
    if orthography == casing.LETTER:
        is_initial = attrs[next_index]["orthography"] == casing.PERIOD and next_index + 1 < len(
            tokens
        )
        is_initial = is_initial and not tokens[next_index + 1]["boundary_type"]
        is_label = (
            attrs[index - 1]["can_be_name"] or attrs[index - 1]["orthography"] == casing.NUMBER
        )
        is_standalone = token["gap"] != NO_GAP and not (
            token["boundary_type"] or is_initial or is_label
        )
        # Token flags ignore accents, but "Å" is not the word "A".
        is_word = token["flags"] & LETTER_WORD != 0 and token["first_char"] <= ord("Z")
        return bool(is_standalone and not is_word)
    if orthography != casing.SENTENCE_INITIAL and orthography != casing.HEADLINE:
        return False
    is_common_word = 0 < token_attrs["capital_rate"] <= HIGH_CAPITAL_RATE
    is_common_word &= lexicon.words[token_attrs["word_row"]]["frequency"] < TOP_FREQUENCY
    is_proper_noun = get_bit_field(phrase_flags, PROPER_RATE) >= 2 - (
        get_main_type(type_mix) == ORG
    )
    return bool(
        is_common_word and is_proper_noun and not token_attrs["seen_cases"] & casing.SEEN_CAPITAL
    )


@jit_no_refcount
def find_tag_end(
    lexicon: Lexicon, names: Names, tokens: Tokens, attrs: AttrsByToken, start: int, limit: int
) -> int:
    """Return the end of a hashtag or handle that spells a name ("#losangeles"), or `start`."""
    if tokens[start]["gap"] != NO_GAP or attrs[start - 1]["orthography"] != casing.TAG_SIGN:
        return start
    if tokens[start]["shape"] >= NUMBER or tokens[start]["boundary_type"]:
        return start
    end = start + 1
    while end + 1 < limit and tokens[end]["first_char"] == ord("_"):
        if tokens[end]["gap"] != NO_GAP or tokens[end + 1]["gap"] != NO_GAP:
            break
        end += 2
    if end == start + 1:
        word = lexicon.words[attrs[start]["word_row"]]
        is_forename = (
            word["first_word_types"] != 0 and get_main_type(word["first_word_types"]) == PER
        )
        is_user_handle = is_forename and tokens[start - 1]["first_char"] == ord("@")
        if is_user_handle or 0 < attrs[start]["capital_rate"] < MEDIUM_CAPITAL_RATE:
            return start
    sense_start, sense_end = find_range(names.table, compute_name_key(tokens, start, end))
    link_margin = 0
    for sense in names.senses[sense_start : min(sense_end, sense_start + _MAX_TAG_SENSES)]:
        link_margin += sense["links"] * (-2 if sense["is_lower_case"] else sense["entity"] >= 0)
    return end if link_margin >= _MIN_TAG_LINK_MARGIN else start
