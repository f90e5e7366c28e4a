"""The recogniser's feature templates, by name.

Weights are stored with the names of the templates that they were trained with, and any other
template scores zero. Templates may therefore be added, removed and reordered. A template whose
meaning changes must get a new name.
"""

from typing import NamedTuple


class TokenTemplates(NamedTuple):
    """Token features. A partner is a capitalised word adjacent to any occurrence of the word."""

    # Language-neutral.
    case_and_other_uses: int
    naming_rate_and_frequency: int
    types_as_first_word: int
    types_as_last_word: int
    types_as_name: int
    orthography_window: int
    previous_case_and_class: int
    next_case_and_class: int
    previous_types_as_first_word: int
    next_types_as_last_word: int
    class_and_length: int
    left_partner_types: int
    right_partner_types: int
    left_orthography_bigram: int
    right_orthography_bigram: int
    # Lexical, from `word` on.
    word: int
    suffix_2: int
    suffix_3: int
    suffix_4: int
    prefix_4: int
    word_and_orthography: int
    previous_word: int
    next_word: int
    second_previous_word: int
    second_next_word: int
    left_bigram: int
    right_bigram: int
    bigram_with_previous: int
    bigram_with_next: int
    left_partner: int
    right_partner: int
    document_opener_and_type: int


class SpanTemplates(NamedTuple):
    """Span features. A joiner is an uncapitalised word inside the span."""

    # Language-neutral.
    gazetteer_types: int
    link_probability: int
    link_count_and_title: int
    orthography_pattern: int
    split_rate: int
    length_and_boundaries: int
    types_of_end_words: int
    least_capital_rate: int
    surrounding_orthography: int
    # Lexical, from `phrase` on.
    phrase: int
    joiner: int
    surrounding_words: int
    previous_word_and_type: int


# Each template's index in the feature vector of a token or span.
TOKEN_TEMPLATES = TokenTemplates(*range(len(TokenTemplates._fields)))
SPAN_TEMPLATES = SpanTemplates(*range(len(SpanTemplates._fields)))
TOKEN_FEATURE_COUNT, NEUTRAL_TOKEN_FEATURE_COUNT = len(TOKEN_TEMPLATES), TOKEN_TEMPLATES.word
SPAN_FEATURE_COUNT, NEUTRAL_SPAN_FEATURE_COUNT = len(SPAN_TEMPLATES), SPAN_TEMPLATES.phrase
TEMPLATE_NAMES = (
    *(f"token.{name}" for name in TOKEN_TEMPLATES._fields),
    *(f"span.{name}" for name in SPAN_TEMPLATES._fields),
)
