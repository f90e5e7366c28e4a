"""Feature extraction for tokens and spans, with the hashing trick."""

from namelink.jit import jit_no_refcount
from namelink.jit.hashing import HASH_BASE, extend_hash
from namelink.jit.types import CodePoints, HashKeys, Ids, to_int64
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken, TokenAttrs
from namelink.mentions.lexicon import (
    IS_TITLE,
    LINK_COUNT,
    LINK_RATE,
    MEDIUM_CAPITAL_RATE,
    PROPER_RATE,
    SPLIT_RATE,
    TYPE_MIX,
    get_bit_field,
)
from namelink.mentions.model import (
    BLANK_ROW,
    NEUTRAL_ROW_COUNT,
    ROW_COUNT,
    TAGS,
    UNTRAINED_SEED,
    RecogniserModel,
)
from namelink.mentions.spans import SpanHypothesis
from namelink.mentions.templates import (
    NEUTRAL_SPAN_FEATURE_COUNT,
    NEUTRAL_TOKEN_FEATURE_COUNT,
    SPAN_TEMPLATES,
    TOKEN_TEMPLATES,
)
from namelink.text.tokens import Token, Tokens

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_SPAN_FEATURES_PER_ROW = len(TAGS)


@jit_no_refcount
def _hash_pair(first_value: int, second_value: int) -> int:
    return extend_hash(first_value, HASH_BASE, second_value)


@jit_no_refcount
def hash_features(values: HashKeys, seeds: Ids, neutral_count: int, features_per_row: int) -> None:
    """Replace each template's value in `values` with its feature index in the weights.

    The first `neutral_count` templates hash into the language-neutral rows.
    """
    for template_index in range(len(values)):
        start, end = (
            (0, NEUTRAL_ROW_COUNT)
            if template_index < neutral_count
            else (NEUTRAL_ROW_COUNT, ROW_COUNT)
        )
        seeded_hash = extend_hash(values[template_index], HASH_BASE, seeds[template_index])
        hash_bits = (
            extend_hash(seeded_hash ^ seeded_hash >> 31, _HASH_MULTIPLIER, 0) >> 32 & 0xFFFFFFFF
        )
        feature = start * features_per_row + (hash_bits * (end - start) * features_per_row >> 32)
        values[template_index] = (
            BLANK_ROW * features_per_row if seeds[template_index] == UNTRAINED_SEED else feature
        )


@jit_no_refcount
def _get_previous_index(tokens: Tokens, index: int) -> int:
    """Return the previous token's index, or -1 (blank attributes) at a sentence boundary."""
    return -1 if index < 0 or tokens[index]["boundary_type"] else index - 1


@jit_no_refcount
def _get_next_index(tokens: Tokens, index: int) -> int:
    return (
        -1
        if index < 0 or index + 1 == len(tokens) or tokens[index + 1]["boundary_type"]
        else index + 1
    )


@jit_no_refcount
def _encode_case(token_attrs: TokenAttrs) -> int:
    return int(token_attrs["orthography"] * 16 + token_attrs["capital_rate"])


@jit_no_refcount
def extract_token_features(
    model: RecogniserModel,
    text: CodePoints,
    tokens: Tokens,
    attrs: AttrsByToken,
    index: int,
    first_token_norm: int,
    features: HashKeys,
) -> None:
    """Fill `features` with the weight rows of the token at `index`.

    `first_token_norm` is the norm of the document's first token.
    """
    lexicon = model.lexicon
    previous_index, next_index = _get_previous_index(tokens, index), _get_next_index(tokens, index)
    token_attrs, previous_attrs, next_attrs = attrs[index], attrs[previous_index], attrs[next_index]
    second_previous_attrs, second_next_attrs = (
        attrs[_get_previous_index(tokens, previous_index)],
        attrs[_get_next_index(tokens, next_index)],
    )
    word = lexicon.words[token_attrs["word_row"]]
    previous_word, next_word = (
        lexicon.words[previous_attrs["word_row"]],
        lexicon.words[next_attrs["word_row"]],
    )
    left_partner, right_partner = (
        attrs[token_attrs["left_partner"]],
        attrs[token_attrs["right_partner"]],
    )
    orthography, case_code, norm = (
        to_int64(token_attrs["orthography"]),
        _encode_case(token_attrs),
        token_attrs["norm"],
    )
    neighbour_bits = previous_attrs["can_be_name"] * 2 + next_attrs["can_be_name"]
    type_mix = get_bit_field(token_attrs["phrase_flags"], TYPE_MIX)
    start, end = tokens[index]["start"], tokens[index]["end"]
    features[TOKEN_TEMPLATES.case_and_other_uses] = _hash_pair(
        case_code, token_attrs["seen_cases"] * 4 + word["acronym_rate"]
    )
    features[TOKEN_TEMPLATES.naming_rate_and_frequency] = _hash_pair(
        orthography * 8 + word["naming_rate"], word["frequency"] * 4 + neighbour_bits
    )
    features[TOKEN_TEMPLATES.types_as_first_word] = _hash_pair(
        word["first_word_types"],
        next_attrs["can_be_name"] * 2 + (token_attrs["capital_rate"] > MEDIUM_CAPITAL_RATE),
    )
    features[TOKEN_TEMPLATES.types_as_last_word] = _hash_pair(
        word["last_word_types"],
        previous_attrs["can_be_name"] * 2 + (token_attrs["capital_rate"] > MEDIUM_CAPITAL_RATE),
    )
    features[TOKEN_TEMPLATES.types_as_name] = _hash_pair(
        type_mix, get_bit_field(token_attrs["phrase_flags"], LINK_RATE)
    )
    features[TOKEN_TEMPLATES.orthography_window] = _hash_pair(
        orthography * 32 + previous_attrs["orthography"], next_attrs["orthography"]
    )
    features[TOKEN_TEMPLATES.previous_case_and_class] = _hash_pair(
        _encode_case(previous_attrs), previous_attrs["word_class"] * 2 + token_attrs["can_be_name"]
    )
    features[TOKEN_TEMPLATES.next_case_and_class] = _hash_pair(
        _encode_case(next_attrs), next_attrs["word_class"] * 2 + token_attrs["can_be_name"]
    )
    features[TOKEN_TEMPLATES.previous_types_as_first_word] = _hash_pair(
        previous_word["first_word_types"] * previous_attrs["can_be_name"],
        orthography == casing.CAPITAL,
    )
    features[TOKEN_TEMPLATES.next_types_as_last_word] = _hash_pair(
        next_word["last_word_types"] * next_attrs["can_be_name"], orthography == casing.CAPITAL
    )
    features[TOKEN_TEMPLATES.class_and_length] = _hash_pair(
        orthography * 16 + token_attrs["word_class"], min(end - start, 6)
    )
    features[TOKEN_TEMPLATES.left_partner_types] = _hash_pair(
        lexicon.words[left_partner["word_row"]]["first_word_types"] * 2
        + (token_attrs["left_partner"] < 0),
        neighbour_bits,
    )
    features[TOKEN_TEMPLATES.right_partner_types] = _hash_pair(
        lexicon.words[right_partner["word_row"]]["last_word_types"] * 2
        + (token_attrs["right_partner"] < 0),
        neighbour_bits,
    )
    features[TOKEN_TEMPLATES.left_orthography_bigram] = _hash_pair(
        previous_attrs["orthography"] * 32 + second_previous_attrs["orthography"],
        second_previous_attrs["word_class"],
    )
    features[TOKEN_TEMPLATES.right_orthography_bigram] = _hash_pair(
        next_attrs["orthography"] * 32 + second_next_attrs["orthography"],
        second_next_attrs["word_class"],
    )
    _extract_affix_features(text, tokens[index], orthography < casing.NUMBER, features)
    features[TOKEN_TEMPLATES.word] = _hash_pair(norm, 0)
    features[TOKEN_TEMPLATES.word_and_orthography] = _hash_pair(norm, orthography)
    features[TOKEN_TEMPLATES.previous_word] = _hash_pair(previous_attrs["norm"], 0)
    features[TOKEN_TEMPLATES.next_word] = _hash_pair(next_attrs["norm"], 0)
    features[TOKEN_TEMPLATES.second_previous_word] = _hash_pair(second_previous_attrs["norm"], 0)
    features[TOKEN_TEMPLATES.second_next_word] = _hash_pair(second_next_attrs["norm"], 0)
    features[TOKEN_TEMPLATES.left_bigram] = _hash_pair(
        second_previous_attrs["norm"], previous_attrs["norm"]
    )
    features[TOKEN_TEMPLATES.right_bigram] = _hash_pair(
        next_attrs["norm"], second_next_attrs["norm"]
    )
    features[TOKEN_TEMPLATES.bigram_with_previous] = _hash_pair(previous_attrs["norm"], norm)
    features[TOKEN_TEMPLATES.bigram_with_next] = _hash_pair(norm, next_attrs["norm"])
    features[TOKEN_TEMPLATES.left_partner] = _hash_pair(left_partner["norm"], neighbour_bits)
    features[TOKEN_TEMPLATES.right_partner] = _hash_pair(right_partner["norm"], neighbour_bits)
    features[TOKEN_TEMPLATES.document_opener_and_type] = _hash_pair(
        first_token_norm, type_mix & 3 if type_mix else -1
    )
    hash_features(features, model.weights.token_seeds, NEUTRAL_TOKEN_FEATURE_COUNT, 1)


@jit_no_refcount
def _extract_affix_features(
    text: CodePoints, token: Token, is_word: bool, features: HashKeys
) -> None:
    start, end = token["start"], token["end"]
    suffix = prefix = 0
    for length in range(1, 5):
        if length <= end - start and is_word:
            suffix = suffix << 16 ^ (text[end - length] | 32)
            prefix = prefix << 16 ^ (text[start + length - 1] | 32)
        if length == 2:
            features[TOKEN_TEMPLATES.suffix_2] = _hash_pair(suffix, 0)
        elif length == 3:
            features[TOKEN_TEMPLATES.suffix_3] = _hash_pair(suffix, 0)
    features[TOKEN_TEMPLATES.suffix_4], features[TOKEN_TEMPLATES.prefix_4] = (
        _hash_pair(suffix, 0),
        _hash_pair(prefix, 0),
    )


@jit_no_refcount
def extract_span_features(
    model: RecogniserModel,
    tokens: Tokens,
    attrs: AttrsByToken,
    span: SpanHypothesis,
    features: HashKeys,
) -> None:
    """Fill `features` with the feature indexes of `span`, for `locate_span_weights`."""
    lexicon = model.lexicon
    start, end, phrase_flags = span["start_token"], span["end_token"], span["phrase_flags"]
    first_attrs, last_attrs = attrs[start], attrs[end - 1]
    previous_attrs, next_attrs = (
        attrs[_get_previous_index(tokens, start)],
        attrs[_get_next_index(tokens, end - 1)],
    )
    pattern = joiner = word_count = previous_code = 0
    min_capital_rate = 15
    for index in range(start, end):
        token_attrs = attrs[index]
        code = token_attrs["orthography"] * 16 + token_attrs["word_class"]
        if code != previous_code:
            pattern, previous_code = extend_hash(pattern, HASH_BASE, code), code
        if token_attrs["can_be_name"]:
            word_count += 1
            min_capital_rate = min(
                min_capital_rate, token_attrs["capital_rate"] if token_attrs["capital_rate"] else 9
            )
        elif not joiner and index > start:
            joiner = extend_hash(attrs[index - 1]["norm"], HASH_BASE, token_attrs["norm"])
    is_multi_token = end - start > 1
    type_mix, link_rate = (
        get_bit_field(phrase_flags, TYPE_MIX),
        get_bit_field(phrase_flags, LINK_RATE),
    )
    link_count = get_bit_field(phrase_flags, LINK_COUNT) * (type_mix != 0)
    neighbour_bits = previous_attrs["can_be_name"] * 2 + next_attrs["can_be_name"]
    shape_code = first_attrs["orthography"] * 2 + is_multi_token
    first_mix = lexicon.words[first_attrs["word_row"]]["first_word_types"]
    last_mix = lexicon.words[last_attrs["word_row"]]["last_word_types"]
    features[SPAN_TEMPLATES.gazetteer_types] = _hash_pair(type_mix * 8 + link_count, is_multi_token)
    features[SPAN_TEMPLATES.link_probability] = _hash_pair(
        link_rate * 4 + get_bit_field(phrase_flags, PROPER_RATE), shape_code
    )
    features[SPAN_TEMPLATES.link_count_and_title] = _hash_pair(
        link_count * 2 + get_bit_field(phrase_flags, IS_TITLE), shape_code * 4 + neighbour_bits
    )
    features[SPAN_TEMPLATES.orthography_pattern] = _hash_pair(
        pattern if end - start < 6 else 0, type_mix != 0
    )
    features[SPAN_TEMPLATES.split_rate] = _hash_pair(
        get_bit_field(phrase_flags, SPLIT_RATE) * 8 + link_rate,
        (joiner != 0) * 4 + is_multi_token * 2 + (type_mix != 0),
    )
    features[SPAN_TEMPLATES.length_and_boundaries] = _hash_pair(
        min(word_count, 6) * 4 + neighbour_bits, (type_mix != 0) * 2 + (joiner != 0)
    )
    features[SPAN_TEMPLATES.types_of_end_words] = _hash_pair(
        (first_mix & 0x33) * 64 + (last_mix & 0x33), min(word_count, 3)
    )
    features[SPAN_TEMPLATES.least_capital_rate] = _hash_pair(
        min_capital_rate * 8 + link_rate, shape_code
    )
    features[SPAN_TEMPLATES.surrounding_orthography] = _hash_pair(
        previous_attrs["orthography"] * 32 + next_attrs["orthography"],
        type_mix & 3 if type_mix else -1,
    )
    features[SPAN_TEMPLATES.phrase] = _hash_pair(span["key"], 0)
    features[SPAN_TEMPLATES.joiner] = _hash_pair(joiner, type_mix != 0)
    features[SPAN_TEMPLATES.surrounding_words] = _hash_pair(
        previous_attrs["norm"], next_attrs["norm"]
    )
    features[SPAN_TEMPLATES.previous_word_and_type] = _hash_pair(
        previous_attrs["norm"], type_mix & 3 if type_mix else -1
    )
    hash_features(
        features, model.weights.span_seeds, NEUTRAL_SPAN_FEATURE_COUNT, _SPAN_FEATURES_PER_ROW
    )
