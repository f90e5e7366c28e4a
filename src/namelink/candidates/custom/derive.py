"""Derives the alias indexes from the tables of custom entities and rules."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.candidates.custom import layout
from namelink.candidates.custom.aliases import make_aliases
from namelink.candidates.custom.layout import ALIAS, CUSTOM_TERM, Aliases, CustomTerms
from namelink.candidates.similar_words import build_vocabulary
from namelink.candidates.spelling import MIN_MISSPELLING_LENGTH
from namelink.candidates.variants import CUSTOM_NAME_KINDS, INITIALS, PERSON_KINDS
from namelink.candidates.words import hash_affixes
from namelink.jit.hashing import build_hash_table, find_values
from namelink.jit.types import HashKeys, Ids, Mask, Offsets, Positions, Weights
from namelink.kb.custom import CUSTOM
from namelink.kb.derive import compute_column_keys
from namelink.kb.derive_custom import extract_custom_names, read_custom_chunks
from namelink.kb.indexes import IndexWriter
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ALPHABET, ENTITIES, NO_ENTITY, REDIRECT, WORDS, look_up_words
from namelink.kb.ranges import select_first_per_key, write_ranges, write_small_table
from namelink.kb.rules import ANY_TITLE, read_rules
from namelink.kb.store import Store
from namelink.kb.tables import flatten_list_column, read_columns
from namelink.ragged import argsort_stable, find_run_starts
from namelink.text.buffers import Texts
from namelink.text.columns import decode_column, get_column_bytes, slice_to_column
from namelink.text.tokens import LOWER, NUMBER, Tokens, tokenize

MAX_CANDIDATES_PER_NAME = 64
_MAX_TERMS_PER_ENTITY = 64

# A word's rarity ranges from 0, if it occurs in every article, to 1.
_COMMON_RARITY_THRESHOLD = 0.45
_MIN_TERM_RARITY = 0.15
_MIN_RARITY_RANK, _MAX_RARITY_RANK = 30, 1_000_000  # frequency ranks with rarity 0 and 1
_MAX_TERM_WEIGHT = 2.0
_MIN_LOWER_CASE_ODDS = 4
# A small wiki lacks many common words, so there only a long unknown word counts as rare.
_MIN_FULL_VOCABULARY_SIZE = 10_000
_MIN_RARE_WORD_LENGTH = frozendict({True: 4, False: 7})  # by whether the vocabulary is full


class _NameBatch(NamedTuple):
    texts: pa.ChunkedArray
    owners: Ids
    kinds: Ids
    variant_kinds: Ids


def derive_profiles(store: Store, writer: IndexWriter) -> None:
    word_rarities, custom_entities = _WordRarities(store), store.load_index(CUSTOM)
    writer.append("first_id", custom_entities.first_id)
    writer.append(
        "max_inlink_count",
        store.load_index(ENTITIES).attributes["inlinks"].max(initial=1, keepdims=True),
    )
    writer.append("types", custom_entities.types)
    for _, chunk in read_custom_chunks(store):
        writer.append_rows("related", *flatten_list_column(chunk["related_ids"]))
        writer.append_rows("terms", *_compute_weighted_terms(word_rarities, chunk))
    words = _write_gazetteer(store, word_rarities, _read_custom_names(store), writer)
    for field, array in asdict(build_vocabulary(store.load_index(ALPHABET), words)).items():
        writer.append(f"vocabulary.{field}", array)


def derive_rules(store: Store, writer: IndexWriter) -> None:
    """Write the rule index, omitting any rule whose title is no longer in the wiki."""
    assert isinstance(store, KnowledgeBase)
    entity_by_rule = {
        rule: NO_ENTITY if rule.title == ANY_TITLE else store.find_entity_id(rule.title)
        for rule in read_rules(store)
    }
    rules = [rule for rule, entity_id in entity_by_rule.items() if entity_id is not None]
    writer.append("always", np.array([rule.always for rule in rules], np.bool_))
    writer.append("entities", np.array([entity_by_rule[rule] for rule in rules], np.int32))
    writer.append_rows("descriptions", *get_column_bytes(pa.array(map(str, rules), pa.string())))
    texts = pa.chunked_array([[rule.name for rule in rules]], pa.string())
    rule_indexes = np.arange(len(rules))
    names = _NameBatch(
        texts,
        rule_indexes,
        np.full_like(rule_indexes, layout.PRIMARY_NAME),
        np.zeros_like(rule_indexes),
    )
    _write_gazetteer(store, _WordRarities(store), [names], writer)


class _WordRarities:
    """Word rarity, from the wiki's counts or, for a small English wiki, `borrowed_words`."""

    def __init__(self, store: Store) -> None:
        self._alphabet, self._words = store.load_index(ALPHABET), store.load_index(WORDS)
        idf = self._words.idf
        # the last is for word id -1
        self._rarities = np.append(idf / idf.max(initial=1.0), 1.0)
        column_names = "word", "lower", "capitalised", "upper"
        wiki_words, borrowed_words = (
            read_columns(store.get_table_path(table_name), *column_names)
            for table_name in ("words", "borrowed_words")
        )
        borrowed_keys = compute_column_keys(store, borrowed_words["word"])[0]
        lower_case_keys = [
            compute_column_keys(store, _select_lower_case_words(words))[0]
            for words in (wiki_words, borrowed_words)
        ]
        self._lower_case_table = build_hash_table(
            keys := np.concatenate(lower_case_keys), np.zeros_like(keys)
        )
        self._rank_table = build_hash_table(borrowed_keys, np.arange(len(borrowed_keys)))
        self._min_rare_length = _MIN_RARE_WORD_LENGTH[
            len(idf) + len(borrowed_keys) >= _MIN_FULL_VOCABULARY_SIZE
        ]

    def mask_lower_case_words(self, tokens: Tokens) -> Mask:
        """Return which of `tokens` are words that are seldom capitalised (truecasing)."""
        return find_values(self._lower_case_table, tokens["key"].copy()) >= 0

    def analyse_tokens(self, texts: Texts) -> tuple[Tokens, Offsets, Weights, Mask]:
        """Return the tokens, their bounds, their rarities and a mask of distinctive words."""
        tokens, bounds = tokenize(self._alphabet, texts)
        look_up_words(self._words, tokens)
        rarities = self._rarities[tokens["word"]]
        ranks = find_values(self._rank_table, tokens["key"].copy())
        rank_rarities = np.log(np.maximum(ranks / _MIN_RARITY_RANK, 1)) / np.log(
            _MAX_RARITY_RANK / _MIN_RARITY_RANK
        )
        rarities = np.where(ranks >= 0, np.minimum(rarities, rank_rarities), rarities)
        is_unknown = (tokens["word"] < 0) & (ranks < 0)
        is_long = tokens["end"] - tokens["start"] >= self._min_rare_length
        is_distinctive = is_unknown & is_long & (tokens["shape"] != NUMBER)
        return (
            tokens,
            bounds,
            np.where(is_unknown & ~is_distinctive, _COMMON_RARITY_THRESHOLD, rarities),
            is_distinctive,
        )


def _select_lower_case_words(words: pa.Table) -> pa.ChunkedArray:
    lower_case_counts, *other_case_counts = (
        words[case].to_numpy() for case in ("lower", "capitalised", "upper")
    )
    return words["word"].filter(
        lower_case_counts >= _MIN_LOWER_CASE_ODDS * (sum(other_case_counts) + 2)
    )


def _read_custom_names(store: Store) -> Iterator[_NameBatch]:
    for first_entity_id, chunk in read_custom_chunks(store):
        texts, senses = extract_custom_names(first_entity_id, chunk)
        alias_kinds = np.where(
            senses["sources"] == REDIRECT, layout.ALTERNATIVE_NAME, layout.PRIMARY_NAME
        )
        person_mask = pc.equal(chunk["type"], "PER").fill_null(False).to_numpy()
        is_person = person_mask[senses["entity"] - first_entity_id]
        excluded_kinds = PERSON_KINDS * ~is_person | INITIALS * (
            is_person | (alias_kinds != layout.PRIMARY_NAME)
        )
        yield _NameBatch(texts, senses["entity"], alias_kinds, CUSTOM_NAME_KINDS & ~excluded_kinds)


def _write_gazetteer(
    store: Store,
    word_rarities: _WordRarities,
    name_batches: Iterable[_NameBatch],
    writer: IndexWriter,
) -> Texts:
    """Write the alias index, and return the distinct words eligible for spelling correction."""
    alias_batches, prefixes, words, affixes = [], [], [], hash_affixes(store.manifest.site.language)
    for names in name_batches:
        texts = decode_column(names.texts)
        tokens, bounds, rarity_scores, is_distinctive = word_rarities.analyse_tokens(texts)
        is_common = (
            rarity_scores < _COMMON_RARITY_THRESHOLD
        ) | word_rarities.mask_lower_case_words(tokens)
        base_levels = np.where(is_common, layout.COMMON_RARITY, layout.MEDIUM_RARITY)
        rarity_levels = np.where(is_distinctive, layout.DISTINCTIVE_RARITY, base_levels).astype(
            np.uint8
        )
        listed_names = np.zeros(len(names.owners), ALIAS)
        listed_names["owner_index"], listed_names["alias_kind"] = names.owners, names.kinds
        listed_names["variant_kind"] = names.variant_kinds
        text = decode_column(pc.utf8_lower(names.texts)).code_points
        keys, aliases, prefix_keys = make_aliases(
            text, tokens, bounds, rarity_levels, listed_names, affixes
        )
        long_tokens = tokens[tokens["end"] - tokens["start"] >= MIN_MISSPELLING_LENGTH - 1]
        words.append(pc.unique(slice_to_column(text, long_tokens["start"], long_tokens["end"])))
        alias_batches.append((keys, aliases))
        prefixes.append(prefix_keys)
    write_ranges(writer, ("gazetteer.table", "gazetteer.aliases"), alias_batches, _order_aliases)
    keys = np.sort(np.concatenate(prefixes))
    keys = keys[find_run_starts(keys)]
    write_small_table(writer, "gazetteer.prefixes", [(keys, np.zeros_like(keys))])
    writer.append("gazetteer.affixes", affixes)
    return decode_column(pc.unique(pa.chunked_array(words)))


def _order_aliases(keys: HashKeys, aliases: Aliases) -> Positions:
    order = argsort_stable(aliases["alias_kind"].astype(np.int64))
    return order[select_first_per_key(MAX_CANDIDATES_PER_NAME, keys[order])]


def _compute_weighted_terms(
    word_rarities: _WordRarities, chunk: pa.Table
) -> tuple[CustomTerms, Offsets]:
    """Return the distinct words in each entity's text columns, weighted by rarity."""
    joined_lists = (pc.binary_join(chunk[column], " ") for column in ("aliases", "related"))
    text_columns = (
        chunk["name"],
        *joined_lists,
        chunk["fine_type"],
        chunk["description"],
        chunk["context_words"],
    )
    texts = pc.binary_join_element_wise(*text_columns, " ", null_handling="replace")
    tokens, bounds, rarities, _ = word_rarities.analyse_tokens(decode_column(texts))
    weights = np.minimum(4 * (rarities - _MIN_TERM_RARITY), _MAX_TERM_WEIGHT)
    # Short words are uninformative, even those that are rare in a small wiki.
    length_weights = (tokens["end"] - tokens["start"] - 3) / 2
    weights = np.where(tokens["shape"] == LOWER, np.minimum(weights, length_weights), weights)
    token_indexes = np.flatnonzero((tokens["key"] != 0) & (weights > 0))
    entity_rows = np.repeat(np.arange(len(chunk)), np.diff(bounds))[token_indexes]
    keys, weights = tokens["key"][token_indexes], weights[token_indexes]

    order = argsort_stable(keys + entity_rows)
    order = order[find_run_starts(keys[order], entity_rows[order])]
    weight_sort_keys = (1000 * (_MAX_TERM_WEIGHT - weights[order])).astype(np.int64)
    order = order[argsort_stable(entity_rows[order] << 16 | weight_sort_keys)]
    starts = np.searchsorted(entity_rows[order], np.arange(len(chunk) + 1))
    order = order[np.arange(len(order)) - starts[entity_rows[order]] < _MAX_TERMS_PER_ENTITY]
    terms = np.empty(len(order), CUSTOM_TERM)
    terms["key"], terms["weight"] = keys[order], weights[order]
    return terms, np.searchsorted(entity_rows[order], np.arange(len(chunk) + 1))
