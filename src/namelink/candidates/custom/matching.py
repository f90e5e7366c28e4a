"""Grades a span against an alias, and measures the document's support for its entity."""

import numpy as np

from namelink.candidates.custom.layout import (
    COMMON_RARITY,
    DISTINCTIVE_RARITY,
    Alias,
    CustomTerms,
)
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.hashing import HashTable, create_hash_table, find_value, store_value
from namelink.kb.layout import NO_ENTITY, Names, find_range
from namelink.text.keys import compute_form_key, compute_name_key
from namelink.text.tokens import LOWER, SYMBOL, UPPER, Tokens

# Grades of a span with an alias's name key: a different name, the name written as common words, a
# name that may be a common word, and a certain match.
MISMATCH, LOWER_CASE_MATCH, AMBIGUOUS_MATCH, STRONG_MATCH = range(4)

_MAX_UNDISCOUNTED_TOKENS = 200  # in longer documents, terms occur by chance


@jit_no_refcount
def grade_alias_match(alias: Alias, tokens: Tokens, start: int, end: int) -> int:
    """Return the grade of `tokens[start:end]`, which must have the name key of `alias`."""
    first_token = tokens[start]
    if compute_form_key(tokens, start, end) == alias["form_key"]:
        is_case_uninformative = first_token["shape"] == LOWER or (
            first_token["boundary_type"] and first_token["shape"] != UPPER
        )
        return (
            AMBIGUOUS_MATCH
            if alias["rarity"] == COMMON_RARITY and is_case_uninformative and end == start + 1
            else STRONG_MATCH
        )
    for token in tokens[start + 1 : end]:
        if token["boundary_type"] and token["shape"] != SYMBOL:
            return LOWER_CASE_MATCH
    if alias["rarity"] == DISTINCTIVE_RARITY and end - start >= alias["word_count"]:
        is_split_word = alias["word_count"] == 1 and end > start + 1
        return LOWER_CASE_MATCH if is_split_word and first_token["shape"] == LOWER else STRONG_MATCH
    if (
        alias["word_count"] == 1
        and alias["leading_symbol_count"] + alias["trailing_symbol_count"] > 0
    ):
        return MISMATCH
    if first_token["shape"] == LOWER or tokens[end - 1]["shape"] == LOWER:
        return LOWER_CASE_MATCH
    if alias["is_acronym"] and first_token["shape"] != UPPER and end == start + 1:
        return MISMATCH
    return AMBIGUOUS_MATCH if alias["rarity"] == COMMON_RARITY else STRONG_MATCH


@jit_no_refcount
def count_wiki_links(names: Names, tokens: Tokens, start: int, end: int) -> int:
    """Return how often the wiki links this name to an article, or -1 if it has no entity."""
    range_start, range_end = find_range(names.table, compute_name_key(tokens, start, end))
    link_count = -1
    for sense in names.senses[range_start:range_end]:
        if sense["entity"] != NO_ENTITY:
            link_count = max(link_count, 0) + sense["links"]
    return link_count


@jit_internal
def build_word_table(tokens: Tokens) -> HashTable:
    word_table = create_hash_table(len(tokens))
    for token in tokens:
        store_value(word_table, token["key"], 0)
    return word_table


@jit_no_refcount
def has_word(tokens: Tokens, key: int) -> bool:
    is_present = False
    for token in tokens:
        is_present |= token["key"] == key
    return is_present


@jit_no_refcount
def compute_term_overlap(
    terms: CustomTerms, word_table: HashTable, token_count: int, name_tokens: Tokens
) -> float:
    """Return the total weight of the `terms` in `word_table`, excluding `name_tokens`."""
    discount = 0.35 * np.log(max(1.0, token_count / _MAX_UNDISCOUNTED_TOKENS))
    total_weight = 0.0
    for term in terms:
        if find_value(word_table, term["key"]) >= 0 and not has_word(name_tokens, term["key"]):
            total_weight += max(0.0, term["weight"] - discount)
    return total_weight
