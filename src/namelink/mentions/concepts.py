"""Keyphrase detection by link probability: the common nouns that wiki editors would link."""

import numpy as np

from namelink.entity_types import MISC
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import Offsets
from namelink.mentions import casing
from namelink.mentions.batch import MENTION, Batch, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.decoding import fill_mention
from namelink.mentions.lexicon import (
    LINK_RATE,
    MAX_NAME_TOKENS,
    MEDIUM_LINK_RATE,
    NO_WORD_CLASS,
    PROPER_RATE,
    TYPE_MIX,
    Lexicon,
    can_extend_phrase,
    extend_lexicon_key,
    get_bit_field,
    get_phrase_flags,
)
from namelink.text.tokens import Tokens


@kernel
def add_concepts(lexicon: Lexicon, batch: Batch, attrs: AttrsByToken) -> tuple[Mentions, Offsets]:
    """Return the batch's mentions plus the longest frequently linked phrases between them."""
    name_mentions = batch.mentions
    mentions = np.zeros(len(batch.tokens), MENTION)
    mention_bounds = np.zeros(len(batch.mention_bounds), np.int64)
    mention_count = name_row = 0
    for document in range(len(mention_bounds) - 1):
        index, end = batch.token_bounds[document], batch.token_bounds[document + 1]
        while index < end:
            limit = (
                name_mentions[name_row]["start_token"]
                if name_row < batch.mention_bounds[document + 1]
                else end
            )
            if index == limit:
                mentions[mention_count] = name_mentions[name_row]
                index, name_row, mention_count = (
                    name_mentions[name_row]["end_token"],
                    name_row + 1,
                    mention_count + 1,
                )
                continue
            concept_end = _find_concept_end(lexicon, batch.tokens, attrs, index, limit)
            if concept_end > index:
                fill_mention(mentions[mention_count], batch.tokens, index, concept_end)
                mentions[mention_count]["types"][MISC] = 1
                mention_count += 1
            index = max(concept_end, index + 1)
        mention_bounds[document + 1] = mention_count
    return mentions[:mention_count], mention_bounds


@jit_no_refcount
def _find_concept_end(
    lexicon: Lexicon, tokens: Tokens, attrs: AttrsByToken, start: int, limit: int
) -> int:
    end, key, is_date = start, 0, True
    for index in range(start, min(limit, start + MAX_NAME_TOKENS)):
        token_attrs = attrs[index]
        if attrs[start]["orthography"] >= casing.NUMBER or (
            index > start and tokens[index]["boundary_type"]
        ):
            break
        key = extend_lexicon_key(key, tokens[index])
        if token_attrs["orthography"] > casing.NUMBER:
            continue
        phrase_flags = (
            token_attrs["phrase_flags"] if index == start else get_phrase_flags(lexicon, key)
        )
        is_date &= (
            token_attrs["orthography"] == casing.NUMBER
            or token_attrs["word_class"] != NO_WORD_CLASS
        )
        is_common_noun = (
            get_bit_field(phrase_flags, PROPER_RATE) < 3
            or lexicon.has_capitalised_nouns[0]
            or not token_attrs["capital_rate"]
        )
        is_linked = (
            get_bit_field(phrase_flags, TYPE_MIX)
            and get_bit_field(phrase_flags, LINK_RATE) >= MEDIUM_LINK_RATE
        )
        if is_linked and is_common_noun and not is_date:
            end = index + 1
        if not can_extend_phrase(lexicon, key):
            break
    return end
