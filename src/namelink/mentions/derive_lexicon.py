"""Derivation of the lexicon from the tables of names, phrases and words."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from namelink.entity_types import LOC, MISC
from namelink.jit import kernel
from namelink.jit.hashing import (
    PREFETCH_DISTANCE,
    HashTable,
    build_hash_table,
    create_hash_table,
    find_values,
    intern_key,
    prefetch_slot,
)
from namelink.jit.types import (
    Bytes,
    Counts,
    HashKeys,
    Ids,
    Mask,
    Matrix,
    Offsets,
    Positions,
    Vector,
    Weights,
)
from namelink.kb import layout
from namelink.kb.derive import compute_column_keys, read_names
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import ALPHABET, ENTITIES, WORDS, look_up_words
from namelink.kb.ranges import partition_by_key, write_small_table
from namelink.kb.store import Store
from namelink.kb.tables import read_columns, read_table_chunks
from namelink.languages import Language, load_common_language, load_language
from namelink.mentions import lexicon
from namelink.mentions.lexicon import (
    CAPITAL_RATE_BINS,
    LINK_RATE_BINS,
    MAX_NAME_TOKENS,
    extend_lexicon_key,
    locate_bloom_bit,
)
from namelink.text.columns import decode_column
from namelink.text.tokens import LOWER, NO_GAP, NUMBER, SYMBOL, Tokens, tokenize

_MIN_UNSPLIT_ARTICLES = 3  # to conclude that a phrase is never split
_CASE_COLUMNS = ("lower", "capitalised", "upper")
_NAME_SUMMARY = np.dtype(
    [
        ("key", np.int64),
        ("word_count", np.int32),
        ("first_word", np.int32),  # rows of the knowledge base's words, or -1
        ("last_word", np.int32),
        ("is_proper", np.bool_),
        ("has_number", np.bool_),
    ],
    align=True,
)
_NameSummaries = NDArray[np.void]
# A sense of a name or, with zero weight, a reference to a row of the phrases table.
_NAME_USE = np.dtype(
    [
        ("weight", np.float32),
        ("phrase_row", np.int32),
        ("type", np.uint8),
        ("is_proper", np.bool_),
        ("is_title", np.bool_),
    ],
    align=True,
)
_NameUses = NDArray[np.void]
_PHRASE_COUNT_COLUMNS = ("articles", "linked", "split", "capitalised")
# Columns of a phrase's totals. The first four hold a weight for each entity type.
(
    _USE_COUNT,
    _PROPER_COUNT,
    _TITLE_COUNT,
    _ARTICLE_COUNT,
    _LINKED_COUNT,
    _SPLIT_COUNT,
    _COLUMN_COUNT,
) = range(4, 11)
_FIRST_WORD, _LAST_WORD, _ANY_POSITION = 0, 4, 8  # Columns of a word's totals by position in names.


def derive_lexicon(store: Store, writer: IndexWriter) -> None:
    """Write the lexicon, aggregating one hash partition at a time to bound memory use."""
    language = load_language(store.manifest.site.language)
    tables = [store.get_table_path(name) for name in ("names", "phrases") if store.has_table(name)]
    capacity = sum(pq.read_metadata(table).num_rows for table in tables)
    prefix_filter = np.zeros(1 << (2 * capacity).bit_length(), np.uint8)
    position_totals = np.zeros(
        (len(store.load_index(WORDS).idf) + 1, _ANY_POSITION + 1), np.float32
    )
    phrase_keys, phrase_counts = _read_phrase_counts(store, prefix_filter)
    word_keys = _compute_word_keys(store, language)
    word_rows = build_hash_table(word_keys.all_keys, np.arange(len(word_keys.all_keys)))
    word_totals = np.zeros((len(word_keys.all_keys), _COLUMN_COUNT), np.float32)
    phrase_uses = np.zeros(len(phrase_counts), _NAME_USE)
    phrase_uses["phrase_row"] = np.arange(len(phrase_counts))
    uses = chain(
        _read_name_uses(store, language, prefix_filter, position_totals),
        [(phrase_keys, phrase_uses)],
    )
    entries = []
    for keys, totals in (
        _aggregate_uses(*partition, phrase_counts) for partition in partition_by_key(uses)
    ):
        entries.append((keys, _encode_phrase_flags(totals)))
        rows = find_values(word_rows, keys)
        word_totals[rows[rows >= 0]] = totals[rows >= 0]
    words, extra_words = _build_word_records(
        store, language, word_keys, word_totals, position_totals
    )
    writer.append("words", words)
    writer.append("extra_words", extra_words)
    write_small_table(writer, "phrases", entries)
    writer.append("prefixes", prefix_filter)
    writer.append("has_capitalised_nouns", np.array([language.capitalised_nouns]))
    writer.append("plural_suffix", np.array([ord(language.grammar.plural_suffix)], np.int32))


def classify_words(language: Language) -> dict[str, int]:
    """Map each word of a closed class to its index in WORD_CLASSES. The last listing wins."""
    common_data = load_common_language()
    return {suffix.lower(): lexicon.COMPANY for suffix in common_data.tokens.company_suffixes} | {
        word: lexicon.WORD_CLASSES.index(class_name)
        for classes in (common_data.word_classes, language.word_classes)
        for class_name, words in classes._asdict().items()
        for word in words
    }


def is_adjective(names: pa.ChunkedArray, sources: Bytes, language: Language) -> Mask:
    """Return a mask of the location `names` that denote a people or language, such as "German"."""
    ending_pattern = "|".join(language.adjective_endings) or r"\n"
    has_ending = pc.match_substring_regex(names, rf"\p{{Ll}}(?:{ending_pattern})$").to_numpy()
    adjective_mask: Mask = has_ending & (sources & (layout.TITLE | layout.SHORT_TITLE) == 0)
    return adjective_mask


def _read_name_uses(
    store: Store, language: Language, prefix_filter: Bytes, position_totals: Matrix
) -> Iterator[tuple[HashKeys, _NameUses]]:
    """Yield chunks of keys and uses, with one use for each sense of a name.

    The names' first and last words are also counted in `position_totals`.
    """
    entity_types = store.load_index(ENTITIES).attributes["type"]
    for chunk in read_names(store):
        names = chunk.filter(chunk["entity"].is_valid())
        types, sources = entity_types[names["entity"].to_numpy()], names["sources"].to_numpy()
        location_rows = np.flatnonzero(types == LOC)
        types[
            location_rows[
                is_adjective(names["name"].take(location_rows), sources[location_rows], language)
            ]
        ] = MISC
        summaries = _summarise_names(store, names["name"], prefix_filter)
        is_title = sources & (layout.TITLE | layout.SHORT_TITLE | layout.REDIRECT) > 0
        uses = np.zeros(len(names), _NAME_USE)
        uses["weight"] = np.maximum(names["links"].to_numpy() + is_title, 0.5)
        uses["type"], uses["is_proper"], uses["phrase_row"] = types, summaries["is_proper"], -1
        uses["is_title"] = sources & (layout.TITLE | layout.REDIRECT)
        proper_weights = uses["weight"].astype(np.float64) * (
            uses["is_proper"] & ~summaries["has_number"]
        )
        is_multi_word = summaries["word_count"] > 1
        for word_field, column in (("first_word", _FIRST_WORD), ("last_word", _LAST_WORD)):
            _scatter_add(
                position_totals,
                summaries[word_field] + 1,
                column + types,
                np.sqrt(proper_weights) * is_multi_word,
            )
            _scatter_add(
                position_totals,
                summaries[word_field] + 1,
                _ANY_POSITION,
                proper_weights * (is_multi_word | (word_field == "first_word")),
            )
        yield summaries["key"].copy(), uses


def _read_phrase_counts(store: Store, prefix_filter: Bytes) -> tuple[HashKeys, Counts]:
    """Return the keys of the phrases table, and its _PHRASE_COUNT_COLUMNS."""
    if not store.has_table("phrases"):
        return np.zeros(0, np.int64), np.zeros((0, len(_PHRASE_COUNT_COLUMNS)), np.int32)
    chunks = read_table_chunks(store.get_table_path("phrases"), "phrase")
    keys = [_summarise_names(store, chunk["phrase"], prefix_filter)["key"] for chunk in chunks]
    counts = read_columns(store.get_table_path("phrases"), *_PHRASE_COUNT_COLUMNS).columns
    return np.concatenate(keys), np.column_stack(counts)


def _summarise_names(store: Store, column: pa.ChunkedArray, prefix_filter: Bytes) -> _NameSummaries:
    tokens, bounds = tokenize(store.load_index(ALPHABET), decode_column(column))
    look_up_words(store.load_index(WORDS), tokens)
    return _summarise_tokenized_names(tokens, bounds, prefix_filter)


@kernel
def _summarise_tokenized_names(
    tokens: Tokens, bounds: Offsets, prefix_filter: Bytes
) -> _NameSummaries:
    """Return a summary of each name, and add the names' prefixes to `prefix_filter`."""
    summaries = np.zeros(len(bounds) - 1, _NAME_SUMMARY)
    for name_index in range(len(summaries)):
        summary, key = summaries[name_index], 0
        summary["first_word"] = summary["last_word"] = -1
        for index in range(bounds[name_index], bounds[name_index + 1]):
            token = tokens[index]
            if token["shape"] != SYMBOL:
                if summary["word_count"] == 0:
                    summary["first_word"], key = token["word"], 0
                elif bounds[name_index + 1] - bounds[name_index] <= MAX_NAME_TOKENS + 1:
                    byte_index, bit_mask = locate_bloom_bit(prefix_filter, summary["key"])
                    prefix_filter[byte_index] |= bit_mask
                summary["word_count"] += 1
                summary["has_number"] |= token["shape"] == NUMBER
                is_attached = token["gap"] == NO_GAP and summary["is_proper"]
                summary["is_proper"] = token["shape"] != LOWER or is_attached
                summary["last_word"] = token["word"]
                summary["key"] = extend_lexicon_key(key, token)
            key = extend_lexicon_key(key, token)
    return summaries


@kernel
def _factorize_keys(keys: HashKeys) -> tuple[Positions, HashKeys]:
    """Return each key's index among the distinct keys, and the distinct keys."""
    table, distinct_count = create_hash_table(len(keys)), 0
    rows, distinct_keys = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        prefetch_slot(table, keys[min(index + PREFETCH_DISTANCE, len(keys) - 1)])
        rows[index] = row = intern_key(table, keys[index], distinct_count)
        distinct_keys[row], distinct_count = keys[index], distinct_count + (row == distinct_count)
    return rows, distinct_keys[:distinct_count]


def _scatter_add(
    totals: Matrix, rows: Positions, columns: Positions | int, amounts: Weights
) -> None:
    np.add.at(totals.ravel(), rows * totals.shape[1] + columns, amounts.astype(np.float32))


def _aggregate_uses(
    keys: HashKeys, uses: _NameUses, phrase_counts: Counts
) -> tuple[HashKeys, Matrix]:
    """Return the distinct keys, and a row of totals for each."""
    rows, distinct_keys = _factorize_keys(keys)
    totals = np.zeros((len(distinct_keys), _COLUMN_COUNT), np.float32)
    weights = uses["weight"].astype(np.float64)
    proper_weights = weights * uses["is_proper"]
    # A title is capitalised whether or not it is a proper name.
    _scatter_add(totals, rows, uses["type"], np.maximum(proper_weights, weights / 50))
    _scatter_add(totals, rows, _USE_COUNT, weights)
    _scatter_add(totals, rows, _PROPER_COUNT, proper_weights)
    _scatter_add(totals, rows, _TITLE_COUNT, uses["is_title"])
    is_phrase_row = uses["phrase_row"] >= 0
    rows, counts = rows[is_phrase_row], phrase_counts[uses["phrase_row"][is_phrase_row]]
    totals[rows, _ARTICLE_COUNT:] = counts[:, :-1]
    totals[rows, _USE_COUNT] += totals[rows, _ARTICLE_COUNT]
    totals[rows, _PROPER_COUNT] += counts[:, -1]
    return distinct_keys, totals


def _assign_bins(shares: Vector, edges: Sequence[float]) -> Ids:
    bins = np.ones(len(shares), np.int32)
    for edge in edges:
        bins += shares >= edge
    return bins


def _encode_type_mix(type_weights: Matrix) -> Ids:
    """Pack the most frequent type, the second if significant, and the binned margin."""
    type_order = np.argsort(-type_weights, axis=1, stable=True)
    total_weights = type_weights.sum(axis=1)
    max_weights = type_weights[np.arange(len(type_order)), type_order[:, 0]]
    margin_bins = _assign_bins(max_weights / (total_weights + 0.3), (0.65, 0.92))
    second_types = np.where(max_weights < 0.92 * total_weights, type_order[:, 1], type_order[:, 0])
    return np.where(total_weights > 0, type_order[:, 0] | second_types << 2 | margin_bins << 4, 0)


def _encode_phrase_flags(totals: Matrix) -> Ids:
    use_counts, article_counts = totals[:, _USE_COUNT], totals[:, _ARTICLE_COUNT]
    type_mix = _encode_type_mix(totals[:, :_USE_COUNT])
    link_rates = (totals[:, _LINKED_COUNT] + (type_mix > 0) / 2) / (article_counts + 0.5)
    split_bins = _assign_bins(totals[:, _SPLIT_COUNT] / (article_counts + 0.5), (0.1, 0.4))
    split_bins *= article_counts >= np.where(split_bins == 1, _MIN_UNSPLIT_ARTICLES, 1)
    phrase_flags: Ids = (
        type_mix << lexicon.TYPE_MIX
        | _assign_bins(totals[:, :_USE_COUNT].sum(axis=1), (1.5, 4, 15, 100)) << lexicon.LINK_COUNT
        | _assign_bins(link_rates, LINK_RATE_BINS) << lexicon.LINK_RATE
        | _assign_bins(totals[:, _PROPER_COUNT] / (use_counts + 1e-6), (0.15, 0.5, 0.9)) - 1
        << lexicon.PROPER_RATE
        | split_bins << lexicon.SPLIT_RATE
        | (totals[:, _TITLE_COUNT] > 0) << lexicon.IS_TITLE
    )
    return phrase_flags * (use_counts > 0)


class _WordKeys(NamedTuple):
    all_keys: HashKeys  # the unknown word, the knowledge base's words, then the extra words
    wiki_keys: HashKeys
    borrowed_keys: HashKeys
    closed_class_keys: HashKeys


def _read_borrowed_words(store: Store) -> pa.Table:
    if store.has_table("borrowed_words"):
        return read_columns(store.get_table_path("borrowed_words"))
    return pq.read_schema(store.get_table_path("words")).empty_table()


def _compute_word_keys(store: Store, language: Language) -> _WordKeys:
    columns = (
        read_columns(store.get_table_path("words"), "word")["word"],
        _read_borrowed_words(store)["word"],
        pa.chunked_array([list(classify_words(language))]),
    )
    wiki_keys, *other_keys = (compute_column_keys(store, column)[0] for column in columns)
    extra_keys = np.setdiff1d(np.concatenate(other_keys), wiki_keys)
    return _WordKeys(np.concatenate(([0], wiki_keys, extra_keys)), wiki_keys, *other_keys)


def _build_word_records(
    store: Store,
    language: Language,
    word_keys: _WordKeys,
    word_totals: Matrix,
    position_totals: Matrix,
) -> tuple[lexicon.LexiconWords, HashTable]:
    """Return the WORD records, and a hash table of the words missing from the words table."""
    wiki_words, borrowed_words = (
        read_columns(store.get_table_path("words"), "articles", *_CASE_COLUMNS),
        _read_borrowed_words(store),
    )
    keys, extra_keys = word_keys.all_keys, word_keys.all_keys[1 + len(wiki_words) :]
    key_rows = build_hash_table(keys, np.arange(len(keys)))
    wiki_rows, borrowed_rows, class_rows = (
        find_values(key_rows, key_group) for key_group in word_keys[1:]
    )
    lower_counts, capitalised_counts, upper_counts, article_counts, name_counts = np.zeros(
        (5, len(keys)), np.float32
    )
    for counts, column_name in zip(
        (lower_counts, capitalised_counts, upper_counts), _CASE_COLUMNS, strict=True
    ):
        counts[wiki_rows] = wiki_words[column_name]
        counts[borrowed_rows] += borrowed_words[column_name].to_numpy()
    article_counts[wiki_rows], name_counts[1 : len(position_totals)] = (
        wiki_words["articles"],
        position_totals[1:, _ANY_POSITION],
    )
    if language.capitalised_nouns:
        capitalised_counts += name_counts  # a word may have occurred only at sentence starts
    total_counts = lower_counts + capitalised_counts + upper_counts
    naming_rates = name_counts / np.maximum(article_counts, 1)
    capital_rates = (capitalised_counts + upper_counts + 0.1) / (total_counts + 0.2)
    if language.capitalised_nouns:
        capital_rates = np.minimum(capital_rates, 4 * naming_rates)
    words = np.zeros(len(keys), lexicon.WORD)
    words["capital_rate"] = _assign_bins(capital_rates, CAPITAL_RATE_BINS) * (total_counts > 0)
    words["acronym_rate"] = _assign_bins(upper_counts / (total_counts + 1), (0.05, 0.5)) - 1
    words["frequency"] = _assign_bins(
        total_counts / (total_counts.sum() + 1e6), (3e-7, 3e-6, 3e-5, 5e-4)
    ) * (total_counts > 0)
    words["naming_rate"] = _assign_bins(naming_rates, LINK_RATE_BINS) * (article_counts > 0)
    words["word_class"][class_rows] = list(classify_words(language).values())
    words["first_word_types"][1 : len(position_totals)] = _encode_type_mix(
        position_totals[1:, _FIRST_WORD:_LAST_WORD]
    )
    words["last_word_types"][1 : len(position_totals)] = _encode_type_mix(
        position_totals[1:, _LAST_WORD:_ANY_POSITION]
    )
    word_totals = word_totals[find_values(key_rows, keys)]  # for words that share a key
    word_totals[:, _ARTICLE_COUNT], word_totals[:, _LINKED_COUNT] = (
        article_counts,
        word_totals[:, _USE_COUNT],
    )
    words["phrase_flags"][1:] = _encode_phrase_flags(word_totals)[1:]
    return words, build_hash_table(extra_keys, np.arange(len(keys) - len(extra_keys), len(keys)))
