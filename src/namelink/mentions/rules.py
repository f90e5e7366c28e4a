"""Soft constraints on mention boundaries: rules whose scores are added to the CRF's.

If the model was tuned on a user's labels, only the rule for caseless scripts applies.
"""

from namelink.entity_types import LOC, PER
from namelink.jit import jit_no_refcount
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken, TokenAttrs
from namelink.mentions.lexicon import (
    COMPANY,
    CONJUNCTION,
    DATE,
    HIGH_CAPITAL_RATE,
    HIGH_FREQUENCY,
    HIGH_LINK_RATE,
    IS_TITLE,
    JUNIOR,
    LINK_COUNT,
    LINK_RATE,
    LOW_CAPITAL_RATE,
    MEDIUM_CAPITAL_RATE,
    PARTICLE,
    POSSESSIVE,
    PREFIX,
    PROPER_RATE,
    SPLIT_RATE,
    TITLE,
    TOP_FREQUENCY,
    TYPE_MIX,
    VERY_HIGH_CAPITAL_RATE,
    Lexicon,
    extend_lexicon_key,
    get_bit_field,
    get_main_type,
    get_phrase_flags,
)
from namelink.mentions.model import RecogniserModel
from namelink.mentions.spans import SpanHypothesis
from namelink.text.tokens import CAPITALISED, NO_GAP, Tokens

RULE_SCORE = 3.0  # outweighs most of the CRF's score differences
_COMMA = ord(",")
_MAX_SYLLABLE_LENGTH = 5


@jit_no_refcount
def score_outside_token(
    model: RecogniserModel, tokens: Tokens, attrs: AttrsByToken, index: int
) -> float:
    """Return the score of a token outside all names. A mid-sentence capital is penalised."""
    token_attrs = attrs[index]
    if (
        model.tuned_name_count
        or not token_attrs["can_be_name"]
        or token_attrs["word_class"] >= DATE
    ):
        return 0.0
    if _is_company_suffix(tokens, attrs, index + 1):
        return -2 * RULE_SCORE
    if token_attrs["orthography"] == casing.SENTENCE_INITIAL:
        # "Young said", in a text that also has "John Young" and never "young".
        is_surname = (
            token_attrs["left_partner"] >= 0 and not token_attrs["seen_cases"] & casing.SEEN_LOWER
        )
        return (
            -2
            * RULE_SCORE
            * (is_surname and _is_forename(model.lexicon, attrs[token_attrs["left_partner"]]))
        )
    if token_attrs["orthography"] == casing.LETTER:
        if tokens[index]["gap"] != NO_GAP or attrs[index - 1]["orthography"] != casing.PERIOD:
            return 0.0
        return -RULE_SCORE if attrs[index - 2]["orthography"] == casing.LETTER else 0.0
    if token_attrs["orthography"] != casing.CAPITAL:
        return 0.0
    if attrs[index + 1]["word_class"] == JUNIOR and not tokens[index + 1]["boundary_type"]:
        return -2 * RULE_SCORE  # "King" is not a title in "King Jr."
    if (
        token_attrs["capital_rate"] <= 2
        and model.lexicon.words[token_attrs["word_row"]]["frequency"] == TOP_FREQUENCY
    ):
        return 0.0
    for next_index in range(index + 1, min(index + 3, len(tokens))):
        if tokens[next_index]["boundary_type"] or not attrs[next_index]["can_be_name"]:
            break
        if attrs[next_index]["word_class"] == TITLE:
            return 0.0
    return -RULE_SCORE


@jit_no_refcount
def _is_company_suffix(tokens: Tokens, attrs: AttrsByToken, end: int) -> bool:
    """Return whether token `end` is a company suffix such as "AG" that follows no location."""
    last_attrs, next_attrs = attrs[end - 1], attrs[end]
    if next_attrs["word_class"] != COMPANY or next_attrs["orthography"] != casing.ACRONYM:
        return False
    type_mix = get_bit_field(last_attrs["phrase_flags"], TYPE_MIX)
    is_location = (
        type_mix != 0 and get_main_type(type_mix) == LOC
    )  # "Ohio AG" is an attorney general
    return not (is_location or last_attrs["word_class"] or tokens[end]["boundary_type"])


@jit_no_refcount
def _is_forename(lexicon: Lexicon, token_attrs: TokenAttrs) -> bool:
    type_mix = lexicon.words[token_attrs["word_row"]]["first_word_types"]
    return bool(type_mix != 0 and get_main_type(type_mix) == PER and not token_attrs["word_class"])


@jit_no_refcount
def apply_span_rules(
    model: RecogniserModel, tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis, score: float
) -> float:
    """Return the CRF's `score` for `span`, adjusted by the rules."""
    start, end, phrase_flags = span["start_token"], span["end_token"], span["phrase_flags"]
    if attrs[start]["orthography"] == casing.CASELESS and not attrs[end - 1]["can_be_name"]:
        # Caseless scripts are segmented by longest match, then by link rate.
        return float(RULE_SCORE * (end - start) ** 2 + get_bit_field(phrase_flags, LINK_RATE))
    if model.tuned_name_count:
        return score
    if _is_list_tail(tokens, attrs, span):
        return score - 2 * RULE_SCORE
    has_violation = _has_bad_boundary(tokens, attrs, span) or _is_overextended(
        model.lexicon, attrs, span
    )
    has_violation = has_violation or _has_spurious_capital(model.lexicon, tokens, attrs, span)
    has_violation = has_violation or _has_truncated_syllable(model.lexicon, tokens, attrs, span)
    return score + 2 * RULE_SCORE * (_is_compound_name(tokens, attrs, span) - has_violation)


@jit_no_refcount
def _is_list_tail(tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis) -> bool:
    """Return whether `span` is "B and C" in the list "A, B and C".

    B and C must each have more links than "B and C".
    """
    start = span["start_token"]
    if span["end_token"] != start + 3 or attrs[start + 1]["word_class"] != CONJUNCTION:
        return False
    if start < 2 or tokens[start]["boundary_type"] or tokens[start - 1]["first_char"] != _COMMA:
        return False
    is_list = attrs[start - 2]["orthography"] == casing.CAPITAL
    for item_attrs in (attrs[start], attrs[start + 2]):
        is_list &= item_attrs["capital_rate"] >= VERY_HIGH_CAPITAL_RATE
        is_list &= get_bit_field(item_attrs["phrase_flags"], LINK_COUNT) > get_bit_field(
            span["phrase_flags"], LINK_COUNT
        )
    return bool(is_list)


@jit_no_refcount
def _has_spurious_capital(
    lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis
) -> bool:
    """Return whether a word is capitalised only as the start of a sentence or unmarked quote."""
    start, end = span["start_token"], span["end_token"]
    first_attrs, last_attrs = attrs[start], attrs[end - 1]
    is_usually_lower = 0 < last_attrs["capital_rate"] <= LOW_CAPITAL_RATE
    if end - start == 1:
        is_frequent = lexicon.words[last_attrs["word_row"]]["frequency"] == TOP_FREQUENCY
        return bool(is_usually_lower and is_frequent and tokens[start]["shape"] == CAPITALISED)
    # As in "A Boeing spokesman".
    is_article = first_attrs["orthography"] == casing.LETTER and tokens[start]["boundary_type"]
    is_separate_word = (
        tokens[start + 1]["gap"] != NO_GAP and attrs[start + 1]["orthography"] == casing.CAPITAL
    )
    return bool(
        is_article and is_separate_word and not get_bit_field(span["phrase_flags"], TYPE_MIX)
    )


@jit_no_refcount
def _has_truncated_syllable(
    lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis
) -> bool:
    """Return whether `span` is "Kim Ha" in "Kim Ha-neul", not "New York" in "New York-based"."""
    start, end = span["start_token"], span["end_token"]
    if attrs[end]["orthography"] != casing.HYPHEN or attrs[end + 1]["orthography"] != casing.LOWER:
        return False
    last_token, syllable_token = tokens[end - 1], tokens[end + 1]
    if syllable_token["gap"] != NO_GAP:
        return False
    extended_flags = get_phrase_flags(lexicon, extend_lexicon_key(span["key"], syllable_token))
    if (
        get_bit_field(extended_flags, IS_TITLE)
        and get_bit_field(extended_flags, PROPER_RATE) == 3
        and end - start > 1
    ):
        return get_bit_field(extended_flags, LINK_COUNT) >= get_bit_field(
            span["phrase_flags"], LINK_COUNT
        )
    is_short = (
        max(
            last_token["end"] - last_token["start"], syllable_token["end"] - syllable_token["start"]
        )
        <= _MAX_SYLLABLE_LENGTH
    )
    is_rare = lexicon.words[attrs[end + 1]["word_row"]]["frequency"] < HIGH_FREQUENCY
    return bool(is_short and is_rare and get_bit_field(span["phrase_flags"], LINK_COUNT) < 3)


@jit_no_refcount
def _is_overextended(lexicon: Lexicon, attrs: AttrsByToken, span: SpanHypothesis) -> bool:
    """Return whether a preposition follows a complete name, as in "Mary Jones of Acme".

    A company suffix also completes a name, as in "Acme Ltd of Ohio".
    """
    start = span["start_token"]
    for index in range(
        start + 2, span["end_token"] * (not get_bit_field(span["phrase_flags"], TYPE_MIX))
    ):
        token_attrs, previous_attrs = attrs[index], attrs[index - 1]
        if token_attrs["word_class"] == PARTICLE and token_attrs["capital_rate"] == 1:
            is_surname = not 0 < previous_attrs["capital_rate"] < VERY_HIGH_CAPITAL_RATE
            is_person = index == start + 2 and is_surname and _is_forename(lexicon, attrs[start])
            return bool(is_person or previous_attrs["word_class"] == COMPANY)
    return False


@jit_no_refcount
def _is_compound_name(tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis) -> bool:
    """Return whether a particle or hyphen joins `span` into one name.

    The wiki's names decide, or else the phrase counts of its text.
    """
    start, end, phrase_flags = span["start_token"], span["end_token"], span["phrase_flags"]
    if not phrase_flags or not attrs[start]["can_be_name"] or attrs[start]["word_class"] == TITLE:
        return False
    is_hyphenated = end - start > 3 and attrs[end - 2]["orthography"] == casing.HYPHEN
    has_joiner = is_hyphenated and attrs[end - 1]["orthography"] == casing.LOWER  # "Kim Ha-neul"
    for index in range(start + 1, end):
        has_joiner |= PARTICLE <= attrs[index]["word_class"] <= POSSESSIVE
        has_joiner |= attrs[index]["orthography"] == casing.AMPERSAND
    if not has_joiner or get_bit_field(phrase_flags, PROPER_RATE) < 3:
        return False
    # The span may be only part of a longer name.
    previous_attrs, next_attrs = attrs[start - 1], attrs[end]
    if (
        not tokens[start]["boundary_type"]
        and previous_attrs["can_be_name"]
        and previous_attrs["word_class"] != TITLE
    ):
        return False
    if (
        end < len(tokens)
        and not tokens[end]["boundary_type"]
        and next_attrs["can_be_name"]
        and not next_attrs["word_class"]
    ):
        return False
    if not get_bit_field(phrase_flags, TYPE_MIX):
        return get_bit_field(phrase_flags, SPLIT_RATE) == 1
    is_attested = (
        get_bit_field(phrase_flags, IS_TITLE) != 0 or get_bit_field(phrase_flags, LINK_COUNT) > 1
    )
    return (
        is_attested
        and get_bit_field(phrase_flags, SPLIT_RATE) < 3
        and get_bit_field(phrase_flags, LINK_RATE) >= HIGH_LINK_RATE
    )


@jit_no_refcount
def _is_mid_word_start(tokens: Tokens, attrs: AttrsByToken, start: int) -> bool:
    """Return whether a hyphen joins token `start` to a preceding capitalised token."""
    if tokens[start]["gap"] != NO_GAP or attrs[start - 1]["orthography"] != casing.HYPHEN:
        return False
    return bool(attrs[start - 2]["orthography"] == attrs[start]["orthography"] == casing.CAPITAL)


@jit_no_refcount
def _is_implausible(attrs: AttrsByToken, start: int, end: int) -> bool:
    """Return whether the token range has two prepositions, or only single letters."""
    preposition_count = word_count = 0
    for index in range(start, end):
        token_attrs = attrs[index]
        if (
            index > start
            and token_attrs["orthography"] == casing.LOWER
            and attrs[index - 1]["can_be_name"]
        ):
            preposition_count += PREFIX <= token_attrs["word_class"] <= PARTICLE
        word_count += (
            token_attrs["orthography"] != casing.LETTER and token_attrs["word_class"] != CONJUNCTION
        )
    return preposition_count > 1 or not word_count


@jit_no_refcount
def _has_bad_boundary(tokens: Tokens, attrs: AttrsByToken, span: SpanHypothesis) -> bool:
    start, end = span["start_token"], span["end_token"]
    first_attrs, last_attrs = attrs[start], attrs[end - 1]
    is_known_name = get_bit_field(span["phrase_flags"], TYPE_MIX) != 0
    ends_in_acronym = (
        last_attrs["orthography"] == casing.ACRONYM or last_attrs["orthography"] == casing.LETTER
    )
    if ends_in_acronym and not last_attrs["word_class"] and not tokens[end - 1]["boundary_type"]:
        # "Acme Corp ACM" ends in the company's ticker symbol.
        suffix_attrs = attrs[end - 2]
        if suffix_attrs["word_class"] == COMPANY and suffix_attrs["orthography"] == casing.CAPITAL:
            return end - start == 1 or not is_known_name
    if first_attrs["word_class"] == COMPANY and (
        end - start == 1 or last_attrs["word_class"] == COMPANY
    ):
        return True
    if end - start == 1 and first_attrs["word_class"] == JUNIOR:
        return True
    if not is_known_name and _is_mid_word_start(tokens, attrs, start):
        return True
    if (not is_known_name or end - start == 1) and _is_implausible(attrs, start, end):
        return True
    if end - start > 1 and not is_known_name:
        # A date is not part of an adjacent name, but "April" and "May" are also personal names.
        if (
            last_attrs["word_class"] == DATE
            and 0 < attrs[end - 2]["capital_rate"] < HIGH_CAPITAL_RATE
        ):
            return True
        if first_attrs["word_class"] == DATE and not attrs[start + 1]["can_be_name"]:
            return True
    return (
        end < len(tokens)
        and not tokens[end]["boundary_type"]
        and _is_truncated(tokens, attrs, start, end)
    )


@jit_no_refcount
def _is_truncated(tokens: Tokens, attrs: AttrsByToken, start: int, end: int) -> bool:
    """Return whether the name continues after `end` with a company suffix or a surname."""
    last_attrs, next_attrs = attrs[end - 1], attrs[end]
    if next_attrs["word_class"] == COMPANY:
        return bool(next_attrs["orthography"] == casing.CAPITAL) or _is_company_suffix(
            tokens, attrs, end
        )
    if next_attrs["word_class"] == JUNIOR and next_attrs["orthography"] == casing.CAPITAL:
        return True
    if next_attrs["word_class"] == CONJUNCTION or next_attrs["orthography"] == casing.AMPERSAND:
        partner_attrs = attrs[end + 1]
        is_same_sentence = end + 1 < len(tokens) and not tokens[end + 1]["boundary_type"]
        return bool(
            is_same_sentence
            and partner_attrs["word_class"] == COMPANY
            and partner_attrs["can_be_name"]
        )
    # "Mary J" of "Mary J. Smith".
    is_initial = (
        last_attrs["orthography"] == casing.LETTER and next_attrs["orthography"] == casing.PERIOD
    )
    if (
        not is_initial
        or end - start != 2
        or end + 1 == len(tokens)
        or tokens[end + 1]["boundary_type"]
    ):
        return False
    surname_attrs = attrs[end + 1]
    return bool(
        surname_attrs["orthography"] == casing.CAPITAL
        and not 0 < surname_attrs["capital_rate"] < MEDIUM_CAPITAL_RATE
    )
