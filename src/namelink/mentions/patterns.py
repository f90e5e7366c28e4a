"""Patterns applied after the CRF: citations, tags, definitions and tentative mentions."""

import numpy as np

from namelink.entity_types import MISC, PER
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.types import CodePoints, Mask, Offsets, to_bool, to_int64
from namelink.kb.layout import Names
from namelink.mentions import casing
from namelink.mentions.abbreviations import (
    UNDEFINED,
    find_defining_mention,
    find_long_form_start,
    is_abbreviation_shaped,
)
from namelink.mentions.batch import (
    AUTHOR,
    COMMON_WORD,
    COMPANY,
    MENTION,
    REGULAR,
    TENTATIVE,
    MentionRecord,
    Mentions,
)
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.citations import find_authors_end
from namelink.mentions.decoding import fill_mention
from namelink.mentions.lexicon import TYPE_MIX, Lexicon, get_bit_field, get_main_type
from namelink.mentions.model import TYPE_COUNT
from namelink.mentions.tentative import find_tag_end, is_tentative
from namelink.text.tokens import CAPITALISED, Tokens

_OPEN_BRACKET, _CLOSE_BRACKET = b"()"


@jit_internal
def apply_patterns(
    lexicon: Lexicon,
    names: Names,
    text: CodePoints,
    tokens: Tokens,
    token_bounds: Offsets,
    attrs: AttrsByToken,
    detected_mentions: Mentions,
    mention_bounds: Offsets,
    replaces_detected: Mask,
    include_tentative: bool,
) -> Mentions:
    """Return the mentions with their category, and the antecedent that the text defines.

    The antecedent is UNDEFINED if there is no definition. `mention_bounds` is updated in place.
    `replaces_detected` comes from `InputSpans`, and is empty without input spans.
    """
    mentions, mention_count, row = np.empty(len(detected_mentions) + len(tokens), MENTION), 0, 0
    for document in range(len(mention_bounds) - 1):
        document_mentions, row = (
            detected_mentions[row : mention_bounds[document + 1]],
            mention_bounds[document + 1],
        )
        start, end = token_bounds[document], token_bounds[document + 1]
        is_reported = not (len(replaces_detected) and replaces_detected[document])
        adds_tentative = include_tentative and is_reported
        output_mentions = mentions[mention_count:]
        output_count = _insert_pattern_mentions(
            lexicon,
            names,
            text,
            tokens,
            attrs,
            start,
            end,
            document_mentions,
            is_reported,
            adds_tentative,
            output_mentions,
        )
        for output_row in range(output_count):
            mention, is_tentative_word = (
                output_mentions[output_row],
                output_mentions[output_row]["category"] == TENTATIVE,
            )
            antecedent = find_defining_mention(
                text,
                tokens,
                attrs,
                output_mentions[:output_count],
                output_row,
                lexicon.plural_suffix[0],
            )
            mention["antecedent"] = (
                antecedent if antecedent == UNDEFINED else mention_count + antecedent
            )
            if is_tentative_word and (antecedent != UNDEFINED or mention["category"] == COMPANY):
                mention["is_reported"], mention["category"] = (
                    True,
                    COMPANY * (mention["category"] == COMPANY),
                )
        mention_count += output_count
        mention_bounds[document + 1] = mention_count
    return mentions[:mention_count]


@jit_no_refcount
def _insert_pattern_mentions(
    lexicon: Lexicon,
    names: Names,
    text: CodePoints,
    tokens: Tokens,
    attrs: AttrsByToken,
    start: int,
    end: int,
    detected_mentions: Mentions,
    is_reported: bool,
    include_tentative: bool,
    output_mentions: Mentions,
) -> int:
    """Copy one document's mentions to `output_mentions`, inserting new ones; return the count."""
    mention_count = row = 0
    covered_end = citation_end = start
    for index in range(start, end + 1):
        orthography = attrs[index]["orthography"] if index < end else casing.PADDING
        is_uncovered = covered_end <= index < end
        if is_uncovered and citation_end <= index and tokens[index]["shape"] == CAPITALISED:
            citation_end = find_authors_end(tokens, attrs, index, end)
        is_tentative_word = (
            include_tentative
            and casing.ACRONYM <= orthography <= casing.HEADLINE
            and citation_end <= index
        )
        is_tentative_word = is_tentative_word and is_tentative(lexicon, tokens, attrs, index)
        while row < len(detected_mentions) and detected_mentions[row]["start_token"] <= index:
            output_mentions[mention_count] = detected_mentions[row]
            mention, mention_count, row = output_mentions[mention_count], mention_count + 1, row + 1
            covered_end, is_uncovered = max(covered_end, mention["end_token"]), False
            mention["category"] = COMMON_WORD * (
                is_tentative_word and mention["end_token"] == index + 1
            )
            if index < citation_end and mention["end_token"] <= citation_end + 1:
                mention["category"] = AUTHOR
                _set_type(mention, to_int64(PER))
        if not is_uncovered:
            continue
        tag_end_index = find_tag_end(lexicon, names, tokens, attrs, index, end)
        while (
            is_reported
            and row < len(detected_mentions)
            and detected_mentions[row]["end_token"] <= tag_end_index
        ):
            row += 1  # such as "africa" in "#south_africa"
        if tag_end_index > index and (
            row == len(detected_mentions) or detected_mentions[row]["start_token"] >= tag_end_index
        ):
            _init_mention(
                output_mentions[mention_count], tokens, attrs, index, tag_end_index, is_reported
            )
            mention_count, covered_end = mention_count + 1, tag_end_index
        elif is_tentative_word:
            _init_mention(
                output_mentions[mention_count], tokens, attrs, index, index + 1, to_bool(False)
            )
            output_mentions[mention_count]["category"], mention_count = TENTATIVE, mention_count + 1
        elif orthography == casing.OPEN_BRACKET and index + 2 < end:
            mention_count = _add_long_form(
                lexicon, text, tokens, attrs, index, output_mentions, mention_count
            )
    return mention_count


@jit_no_refcount
def _add_long_form(
    lexicon: Lexicon,
    text: CodePoints,
    tokens: Tokens,
    attrs: AttrsByToken,
    bracket_index: int,
    output_mentions: Mentions,
    mention_count: int,
) -> int:
    """Insert an unreported mention for the long form in "body mass index (BMI)".

    Return the new `mention_count`.
    """
    if (
        tokens[bracket_index]["first_char"] != _OPEN_BRACKET
        or tokens[bracket_index + 2]["first_char"] != _CLOSE_BRACKET
    ):
        return mention_count
    if not is_abbreviation_shaped(text, tokens[bracket_index + 1]):
        return mention_count
    if (
        mention_count
        and output_mentions[mention_count - 1]["end_token"] >= bracket_index - 1
        and attrs[bracket_index - 1]["can_be_name"]
    ):
        return mention_count  # a name already precedes the bracket
    start = find_long_form_start(text, tokens, bracket_index, lexicon.plural_suffix[0])
    if start == UNDEFINED:
        return mention_count
    row = mention_count
    while row and output_mentions[row - 1]["start_token"] > start:
        output_mentions[row], row = output_mentions[row - 1], row - 1
    _init_mention(output_mentions[row], tokens, attrs, start, bracket_index, to_bool(False))
    return mention_count + 1


@jit_no_refcount
def _init_mention(
    mention: MentionRecord,
    tokens: Tokens,
    attrs: AttrsByToken,
    start: int,
    end: int,
    is_reported: bool,
) -> None:
    fill_mention(mention, tokens, start, end)
    type_mix = get_bit_field(attrs[start]["phrase_flags"], TYPE_MIX) * (end == start + 1)
    mention["is_reported"], mention["category"] = is_reported, REGULAR
    _set_type(mention, get_main_type(type_mix) if type_mix else to_int64(MISC))


@jit_no_refcount
def _set_type(mention: MentionRecord, entity_type: int) -> None:
    for type_index in range(TYPE_COUNT):
        mention["types"][type_index] = type_index == entity_type
