"""Dictionary spotting: finds aliases that the recogniser missed or segmented differently."""

import numpy as np

from namelink.candidates.custom.aliases import is_spottable
from namelink.candidates.custom.layout import (
    COMMON_RARITY,
    DISTINCTIVE_RARITY,
    STRIPPED,
    Alias,
    AliasIndex,
)
from namelink.candidates.custom.matching import (
    AMBIGUOUS_MATCH,
    STRONG_MATCH,
    build_word_table,
    compute_term_overlap,
    count_wiki_links,
    grade_alias_match,
)
from namelink.candidates.words import Affixes, strip_name
from namelink.entity_types import PER
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import PREFETCH_DISTANCE, HashTable, find_value, prefetch_slot
from namelink.jit.types import Mask, Positions
from namelink.kb.indexes import RaggedArray
from namelink.kb.layout import Names, find_range
from namelink.mentions.batch import Batch, MentionRecord
from namelink.text.keys import compute_form_key, compute_name_key, extend_name_key
from namelink.text.sentences import is_list_separator
from namelink.text.tokens import Tokens

_MIN_TERM_OVERLAP = 1.5  # for an alias that may be a common word
_MAX_ALIAS_TOKENS = 255


@kernel
def spot_aliases(
    gazetteer: AliasIndex,
    enabled_mask: Mask,
    terms: RaggedArray,
    names: Names,
    batch: Batch,
    skip_mask: Mask,
) -> tuple[Positions, Positions]:
    """Return the starts and ends of the longest aliases that are not yet mentions.

    Only the owners in `enabled_mask` are considered. An alias that may be a common word needs some
    of its owner's `terms` in the document, unless `terms` has no rows.
    """
    tokens, mentions = batch.tokens, batch.mentions
    starts, ends = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.int64)
    # A span nested in a mention is kept only if another span splits that mention.
    enclosing_rows = np.empty(len(tokens), np.int64)
    is_split = np.zeros(len(mentions) + 1, np.bool_)
    span_count = 0
    for document_index in np.flatnonzero(~skip_mask):
        token_offset = batch.token_bounds[document_index]
        token_end = batch.token_bounds[document_index + 1]
        row = batch.mention_bounds[document_index]
        end_row = batch.mention_bounds[document_index + 1]
        document_tokens = tokens[token_offset:token_end]
        word_table, min_start = build_word_table(document_tokens), 0
        for token_index in range(len(document_tokens)):
            prefetch_slot(
                gazetteer.prefixes,
                document_tokens[min(token_index + PREFETCH_DISTANCE, len(document_tokens) - 1)][
                    "key"
                ],
            )
            if token_index < min_start or document_tokens[token_index]["key"] == 0:
                continue
            start_token, end_token, alias_row = _find_longest_alias(
                gazetteer, enabled_mask, terms, document_tokens, word_table, min_start, token_index
            )
            if alias_row < 0:
                continue
            start_token, end_token = token_offset + start_token, token_offset + end_token
            while row < end_row and (
                mentions[row]["end_token"] <= start_token or not mentions[row]["is_reported"]
            ):
                row += 1
            alias, enclosing_row = gazetteer.aliases[alias_row], -1
            if row < end_row and _contains_span(mentions[row], start_token, end_token):
                if _is_same_name(gazetteer.affixes, tokens, mentions[row], start_token, end_token):
                    min_start = end_token - token_offset
                    continue
                if _is_indivisible(names, tokens, mentions[row], alias, start_token, end_token):
                    enclosing_row = row
            starts[span_count] = tokens[start_token]["start"]
            ends[span_count] = tokens[end_token - 1]["end"]
            enclosing_rows[span_count], span_count = enclosing_row, span_count + 1
            if enclosing_row < 0:
                min_start = end_token - token_offset
                is_split[row] |= row < end_row and mentions[row]["start_token"] < end_token
    output_count = 0
    for span_index in range(span_count):
        if enclosing_rows[span_index] < 0 or is_split[enclosing_rows[span_index]]:
            starts[output_count] = starts[span_index]
            ends[output_count] = ends[span_index]
            output_count = output_count + 1
    return starts[:output_count], ends[:output_count]


@jit_no_refcount
def _find_longest_alias(
    gazetteer: AliasIndex,
    enabled_mask: Mask,
    terms: RaggedArray,
    document_tokens: Tokens,
    word_table: HashTable,
    min_start: int,
    token_index: int,
) -> tuple[int, int, int]:
    """Return the span and row of the longest alias whose first word is at `token_index`.

    The row is -1 if there is none. The span starts at or after `min_start`.
    """
    best_start, best_end, alias_row, key = token_index, token_index, -1, 0
    for word_end in range(
        token_index + 1, min(len(document_tokens), token_index + _MAX_ALIAS_TOKENS) + 1
    ):
        if document_tokens[word_end - 1]["key"] == 0:
            continue
        key = extend_name_key(key, document_tokens[word_end - 1])
        if find_value(gazetteer.prefixes, key) < 0:
            break
        range_start, range_end = find_range(gazetteer.table, key)
        for row in range(range_start, range_end):
            alias = gazetteer.aliases[row]
            span_start = token_index - int(alias["leading_symbol_count"])
            span_end = word_end + int(alias["trailing_symbol_count"])
            if (
                span_start < min_start
                or span_end > len(document_tokens)
                or compute_form_key(document_tokens, span_start, span_end) != alias["form_key"]
            ):
                span_start, span_end = token_index, word_end
            if span_end > best_end and is_spottable(alias) and enabled_mask[alias["owner_index"]]:
                grade = grade_alias_match(alias, document_tokens, span_start, span_end)
                if grade == STRONG_MATCH or (
                    grade == AMBIGUOUS_MATCH
                    and _has_context_support(
                        terms, alias, document_tokens, word_table, span_start, span_end
                    )
                ):
                    best_start, best_end, alias_row = span_start, span_end, row
    return best_start, best_end, alias_row


@jit_no_refcount
def _has_context_support(
    terms: RaggedArray,
    alias: Alias,
    document_tokens: Tokens,
    word_table: HashTable,
    start: int,
    end: int,
) -> bool:
    if len(terms.bounds) == 1:
        return True
    owner_terms = terms.values[
        terms.bounds[alias["owner_index"]] : terms.bounds[alias["owner_index"] + 1]
    ]
    return (
        compute_term_overlap(
            owner_terms, word_table, len(document_tokens), document_tokens[start:end]
        )
        >= _MIN_TERM_OVERLAP
    )


@jit_no_refcount
def _contains_span(mention: MentionRecord, start: int, end: int) -> bool:
    return bool(mention["start_token"] <= start and end <= mention["end_token"])


@jit_no_refcount
def _is_same_name(
    affixes: Affixes, tokens: Tokens, mention: MentionRecord, start: int, end: int
) -> bool:
    """Return whether `mention` equals the span, apart from a company suffix."""
    name_tokens = tokens[mention["start_token"] : mention["end_token"]]
    stripped_start, stripped_end = strip_name(name_tokens, affixes)
    if (mention["start_token"], mention["end_token"]) == (start, end):
        return True
    return (
        compute_name_key(name_tokens, stripped_start, stripped_end)
        == compute_name_key(tokens, start, end)
        and compute_name_key(tokens, end, mention["end_token"]) != 0
    )


@jit_no_refcount
def _is_indivisible(
    names: Names, tokens: Tokens, mention: MentionRecord, alias: Alias, start: int, end: int
) -> bool:
    """Return whether `mention` names something other than the `alias` that it contains.

    Examples are "Apollo 11" and "Bob Vole".
    """
    mention_start, mention_end = int(mention["start_token"]), int(mention["end_token"])
    if (
        count_wiki_links(names, tokens, mention_start, mention_end) >= 0
        or alias["alias_kind"] == STRIPPED
    ):
        return True
    if (start == mention_start or is_list_separator(tokens[start - 1])) and (
        end == mention_end or is_list_separator(tokens[end])
    ):
        return False
    is_person = mention["types"][PER] > 0.5
    is_distinctive = alias["rarity"] == DISTINCTIVE_RARITY or (
        alias["is_acronym"] and alias["rarity"] != COMMON_RARITY
    )
    return bool(alias["word_count"] == 1 and (is_person or not is_distinctive))
