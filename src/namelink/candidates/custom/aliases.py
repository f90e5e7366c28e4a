"""Generates the aliases under which custom entities and rules are indexed."""

import numpy as np

from namelink.candidates.custom.layout import (
    ALIAS,
    COMMON_RARITY,
    DERIVED,
    DISTINCTIVE_RARITY,
    MEDIUM_RARITY,
    STRIPPED,
    Alias,
    Aliases,
)
from namelink.candidates.variants import (
    NO_DROPPABLE_WORDS,
    REORDERED,
    VARIANT,
    VariantOptions,
    get_lookup_key,
    write_variants,
)
from namelink.candidates.words import Affixes, find_first_word, strip_name
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import CodePoints, HashKeys, Ids, Offsets, to_int64
from namelink.text.keys import compute_form_key, compute_name_key, extend_name_key
from namelink.text.tokens import UPPER, Tokens

_MAX_VARIANT_COUNT = 10  # per name


@kernel
def make_aliases(
    text: CodePoints,
    tokens: Tokens,
    bounds: Offsets,
    rarities: Ids,
    listed_names: Aliases,
    affixes: Affixes,
) -> tuple[HashKeys, Aliases, HashKeys]:
    """Return the keys and aliases of the names, and the prefix keys of the spottable aliases.

    `text` is in lower case. `listed_names` holds each name's owner, its alias kind and, as
    `variant_kind`, the kinds of variant to derive. A name with no variant kinds is not stripped
    either.
    """
    keys = np.empty((2 + _MAX_VARIANT_COUNT) * len(listed_names), np.int64)
    aliases, prefixes = np.zeros(len(keys), ALIAS), np.empty(2 * len(tokens), np.int64)
    variant_buffer = np.empty(_MAX_VARIANT_COUNT, VARIANT)
    options = VariantOptions(affixes, NO_DROPPABLE_WORDS, 0, 0, 0.0)
    alias_count = prefix_count = 0
    for row, name in enumerate(listed_names):
        name_tokens, name_rarities = tokens[bounds[row] : bounds[row + 1]], rarities[bounds[row] :]
        start, end = strip_name(name_tokens, affixes)
        if start == end:
            continue
        stripped_tokens = name_tokens[start:end]
        first_alias = alias_count
        variant_kinds = name["variant_kind"]
        for span, offset, alias_kind in (
            (name_tokens, to_int64(0), to_int64(name["alias_kind"])),
            (stripped_tokens, start, to_int64(STRIPPED)),
        ):
            key, alias = compute_name_key(span, 0, len(span)), aliases[alias_count]
            if alias_kind != STRIPPED or (variant_kinds and key != keys[first_alias]):
                keys[alias_count] = key
                alias["alias_kind"] = alias_kind
                alias_count = alias_count + 1
                _write_alias_attributes(span, name_rarities[offset:], alias)
                if is_spottable(alias):
                    prefix_count += _write_prefixes(span, prefixes[prefix_count:])
        if len(stripped_tokens) == 1:
            variant_kinds &= ~REORDERED  # for one word, it would only match a plural
        for variant in variant_buffer[
            : write_variants(text, stripped_tokens, variant_kinds, options, variant_buffer)
        ]:
            keys[alias_count], alias = get_lookup_key(variant), aliases[alias_count]
            alias["alias_kind"] = DERIVED
            alias["variant_kind"] = variant["kind"]
            alias_count = alias_count + 1
            if variant["end"] > 0:
                offset = variant["start"]
                _write_alias_attributes(
                    stripped_tokens[offset : variant["end"]], name_rarities[start + offset :], alias
                )
        for alias in aliases[first_alias:alias_count]:
            alias["owner_index"] = name["owner_index"]
    return keys[:alias_count].copy(), aliases[:alias_count].copy(), prefixes[:prefix_count]


@jit_no_refcount
def is_spottable(alias: Alias) -> bool:
    """Return whether `alias` is spotted in the text, and not only matched against mentions."""
    alias_kind = alias["alias_kind"]
    return bool(
        alias_kind < STRIPPED or (alias_kind == STRIPPED and alias["rarity"] == DISTINCTIVE_RARITY)
    )


@jit_no_refcount
def _write_alias_attributes(tokens: Tokens, rarities: Ids, alias: Alias) -> None:
    first_word_index = last_word_index = find_first_word(tokens, 0, len(tokens))
    for token_index, token in enumerate(tokens):
        if token["key"] != 0:
            alias["word_count"] += 1
            alias["rarity"] = max(alias["rarity"], rarities[token_index])
            last_word_index = token_index
    alias["form_key"] = compute_form_key(tokens, 0, len(tokens))
    alias["leading_symbol_count"] = first_word_index
    alias["trailing_symbol_count"] = len(tokens) - 1 - last_word_index
    alias["is_acronym"] = (
        first_word_index == last_word_index and tokens[first_word_index]["shape"] == UPPER
    )
    if last_word_index > first_word_index and alias["rarity"] == COMMON_RARITY:
        alias["rarity"] = MEDIUM_RARITY


@jit_no_refcount
def _write_prefixes(tokens: Tokens, output_keys: HashKeys) -> int:
    key = 0
    for token_index, token in enumerate(tokens):
        output_keys[token_index] = key = extend_name_key(key, token)
    return len(tokens)
