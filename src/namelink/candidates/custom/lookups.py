"""Candidate generation: looks up the custom aliases that match each mention."""

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.custom.layout import STRIPPED, AliasIndex, CustomProfiles
from namelink.candidates.custom.matching import count_wiki_links
from namelink.candidates.spelling import CUSTOM_CORRECTION_KINDS, Speller, find_corrections
from namelink.candidates.variants import (
    CUSTOM_MENTION_KINDS,
    INITIALS,
    MAX_VARIANT_COUNT,
    NO_DROPPABLE_WORDS,
    VARIANT,
    VariantOptions,
    Variants,
    get_lookup_key,
    make_variant_key,
    write_variants,
)
from namelink.candidates.words import strip_name
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Record
from namelink.kb.layout import Names, find_range
from namelink.mentions.batch import Batch
from namelink.text.alphabet import Alphabet
from namelink.text.keys import compute_name_key
from namelink.text.tokens import UPPER, Tokens

_MIN_ACRONYM_LENGTH = 3
_TRUSTED_WORD_COUNT = 2**31  # no word in the wiki counts as a misspelling

# The transformation applied to a mention to find its aliases, from strictest to loosest.
UNCHANGED, SUFFIX_DROPPED, LOOSE_KEY, SPELLING_CORRECTED = range(4)

ALIAS_MATCH = np.dtype(
    [
        ("source_row", np.int32),  # the mention that was matched: itself or its antecedent
        ("alias_start", np.int32),  # the range of matching gazetteer aliases
        ("alias_end", np.int32),
        ("transformation", np.int32),
        ("link_count", np.int32),  # see `count_wiki_links`
    ]
)
AliasMatch = Record
AliasMatches = NDArray[np.void]


@kernel
def match_mentions(
    profiles: CustomProfiles, names: Names, alphabet: Alphabet, batch: Batch
) -> AliasMatches:
    """Return each mention's possibly empty match, or its antecedent's unless that is looser."""
    mentions, gazetteer = batch.mentions, profiles.gazetteer
    speller = Speller(
        alphabet, profiles.vocabulary, gazetteer.table, CUSTOM_CORRECTION_KINDS, _TRUSTED_WORD_COUNT
    )
    variant_buffer = np.empty(MAX_VARIANT_COUNT, VARIANT)
    direct_matches = np.zeros(len(mentions), ALIAS_MATCH)
    for row, mention in enumerate(mentions):
        if mention["first_occurrence"] < row:
            direct_matches[row] = direct_matches[mention["first_occurrence"]]
        else:
            tokens = batch.tokens[mention["start_token"] : mention["end_token"]]
            _match_mention(
                gazetteer, names, speller, batch.text, tokens, variant_buffer, direct_matches[row]
            )
        direct_matches[row]["source_row"] = row
    matches = direct_matches.copy()
    for row, mention in enumerate(mentions):
        antecedent_match, match = direct_matches[mention["antecedent"]], direct_matches[row]
        is_stricter = (
            match["alias_end"] > match["alias_start"]
            and match["transformation"] < antecedent_match["transformation"]
        )
        if (
            mention["antecedent"] != mention["first_occurrence"]
            and antecedent_match["alias_end"] > antecedent_match["alias_start"]
            and not is_stricter
        ):
            matches[row] = antecedent_match
    return matches


@jit_internal
def _match_mention(
    gazetteer: AliasIndex,
    names: Names,
    speller: Speller,
    text: CodePoints,
    tokens: Tokens,
    variant_buffer: Variants,
    match: AliasMatch,
) -> None:
    """Fill `match`. Variants and corrections are tried only for a name unknown to the wiki."""
    key = compute_name_key(tokens, 0, len(tokens))
    if key == 0:
        return
    match["link_count"] = count_wiki_links(names, tokens, 0, len(tokens))
    start, end = strip_name(tokens, gazetteer.affixes)
    if _set_alias_range(match, find_range(gazetteer.table, key), UNCHANGED):
        return
    stripped_key = compute_name_key(tokens, start, end)
    if stripped_key != key and _set_alias_range(
        match, find_range(gazetteer.table, stripped_key), SUFFIX_DROPPED
    ):
        return
    if match["link_count"] >= 0 or start == end:
        return
    stripped_tokens, first_token = tokens[start:end], tokens[start]
    is_acronym = first_token["shape"] == UPPER and len(stripped_tokens) == 1
    if is_acronym and first_token["end"] - first_token["start"] >= _MIN_ACRONYM_LENGTH:
        alias_range = find_range(gazetteer.table, make_variant_key(stripped_key, INITIALS))
        if _set_alias_range(match, alias_range, LOOSE_KEY):
            return
    options = VariantOptions(gazetteer.affixes, NO_DROPPABLE_WORDS, 0, 0, 0.0)
    variant_kinds = CUSTOM_MENTION_KINDS * (not is_acronym)
    for variant in variant_buffer[
        : write_variants(text, stripped_tokens, variant_kinds, options, variant_buffer)
    ]:
        if _set_alias_range(match, find_range(gazetteer.table, get_lookup_key(variant)), LOOSE_KEY):
            return
    for correction in find_corrections(speller, text, stripped_tokens):
        alias_range = find_range(gazetteer.table, correction["key"])
        if gazetteer.aliases[alias_range[0]]["alias_kind"] <= STRIPPED:
            _set_alias_range(match, alias_range, SPELLING_CORRECTED)
            return


@jit_no_refcount
def _set_alias_range(match: AliasMatch, alias_range: tuple[int, int], transformation: int) -> bool:
    """Store `alias_range` in `match`, and return whether the range is non-empty."""
    match["alias_start"], match["alias_end"] = alias_range
    match["transformation"] = transformation
    return alias_range[1] > alias_range[0]
