"""Derives entity profiles from signatures: weighted terms, and embeddings by SVD."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from namelink.candidates.wiki.indexes import (
    ADJACENT_DIMENSIONS,
    ADJACENT_TOKENS,
    CONTEXT_WORDS,
    MAX_PROFILE_TAGS,
    MAX_TITLE_WORDS,
    PROFILE,
    QUANTISATION_SCALE,
    TOPIC_DIMENSIONS,
    WEIGHT_BITS,
    Embeddings,
    EntityProfiles,
    WeightedTerms,
)
from namelink.entity_types import COUNTRY, FINE_TYPES, LANGUAGE, SPORTS_TEAM
from namelink.errors import KnowledgeBaseError
from namelink.jit import kernel
from namelink.jit.hashing import find_values
from namelink.jit.types import Counts, Ids, Mask, Matrix, Offsets, Positions, Vector, Weights
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import (
    ALPHABET,
    ENTITIES,
    TAGS,
    WORDS,
    look_up_words,
    resolve_fine_types,
)
from namelink.kb.signatures import ADJACENT_ID_COUNT, PREFERENCE_STEPS_PER_NAT, RIGHT_WORD_IDS
from namelink.kb.store import Store
from namelink.kb.tables import flatten_list_column, read_columns, read_table_chunks
from namelink.languages import load_language
from namelink.svd import compute_right_singular_vectors
from namelink.text.alphabet import compute_word_key
from namelink.text.columns import decode_column
from namelink.text.tokens import tokenize

_MAX_EMBEDDED_WORDS = 60_000
_MAX_SVD_ENTITIES = 60_000
_MAX_ID_COUNT = 1 << (32 - WEIGHT_BITS)
_MIN_LANGUAGE_COSINE = 0.5
_CHUNK_ROWS = 1 << 15
# Decay factors for a term's weight, by its rank in a list.
_RANKS = np.arange(256, dtype=np.float32)
_SLOW_DECAY, _FAST_DECAY = 1 / np.sqrt(1 + _RANKS / 12), 1 / (1 + _RANKS / 3)


class _TermLists(NamedTuple):
    """The term lists of one kind for several entities, in CSR layout."""

    ids: Ids
    weights: Weights  # from 0 to 1
    bounds: Offsets


def derive_profiles(store: Store, writer: IndexWriter) -> None:
    attributes = store.load_index(ENTITIES).attributes
    if len(attributes) > _MAX_ID_COUNT:
        raise KnowledgeBaseError(
            f"The wiki has {len(attributes):,} entities, and the limit is {_MAX_ID_COUNT:,}. "
            "Rebuild the knowledge base with a higher --min-links."
        )
    weighter = _TermWeighter(store)
    with threadpool_limits(1):  # makes the result independent of the core count
        word_embeddings, adjacent_embeddings = _fit_embeddings(store, weighter)
    writer.append("word_embeddings", _quantise_embeddings(word_embeddings))
    writer.append("adjacent_embeddings", _quantise_embeddings(adjacent_embeddings))
    title_chunks = read_table_chunks(
        store.get_table_path("entities"), "title", max_rows=_CHUNK_ROWS
    )
    preferences = _read_quantised_table(store, "preferences", ADJACENT_ID_COUNT, FINE_TYPES)
    writer.append("type_preferences", preferences)
    writer.append(
        "predicate_log_odds", _read_quantised_table(store, "predicates", 0, ["log_odds"])[:, 0]
    )
    preposition = load_language(store.manifest.site.language).grammar.locative_preposition
    word_ids = find_values(store.load_index(WORDS).table, np.array([compute_word_key(preposition)]))
    writer.append("locative_word_id", word_ids.astype(np.int32))
    start, term_count, topics = 0, 0, np.zeros((2, TOPIC_DIMENSIONS))
    for chunk, title_chunk in zip(
        read_table_chunks(store.get_table_path("signatures"), max_rows=_CHUNK_ROWS),
        title_chunks,
        strict=True,
    ):
        entity_slice = slice(start, start + len(chunk))
        term_lists = [
            weighter.weight_words(chunk),
            weighter.weight_neighbours(chunk),
            weighter.weight_adjacent_tokens(chunk),
            weighter.weight_title_words(title_chunk["title"]),
            weighter.weight_tags(entity_slice),
        ]
        profiles = np.zeros(len(chunk), PROFILE)
        chunk_attributes = attributes[entity_slice]
        profiles["type"] = chunk_attributes["type"]
        profiles["link_only"] = chunk_attributes["link_only"]
        profiles["has_qualifier"] = chunk_attributes["has_qualifier"]
        profiles["inlinks"] = chunk_attributes["inlinks"]
        profiles["fine_type"] = resolve_fine_types(chunk_attributes)
        profiles["topic_embedding"] = _quantise_embeddings(
            _to_sparse_matrix(term_lists[CONTEXT_WORDS], len(word_embeddings)) @ word_embeddings
        )
        profiles["adjacent_embedding"] = _quantise_embeddings(
            _to_sparse_matrix(term_lists[ADJACENT_TOKENS], len(adjacent_embeddings))
            @ adjacent_embeddings
        )
        for topic, fine_type in zip(topics, (SPORTS_TEAM, LANGUAGE), strict=True):
            type_profiles = profiles[profiles["fine_type"] == fine_type]
            weighted_topics = type_profiles["topic_embedding"] * type_profiles["inlinks"][:, None]
            topic += weighted_topics.sum(axis=0)
        terms = _interleave_terms(term_lists, profiles)
        profiles["start"] += term_count
        writer.append("entities", profiles)
        writer.append("terms", terms)
        start, term_count = entity_slice.stop, term_count + len(terms)
    writer.append("team_embedding", _quantise_embeddings(topics)[0])
    writer.append(
        "is_language_context",
        _find_language_contexts(preferences, word_embeddings, _normalise_rows(topics)[1]),
    )


def _find_language_contexts(
    preferences: NDArray[np.int8], word_embeddings: Matrix, language_topic: Vector
) -> Mask:
    """Return, per word, whether a preceding "Italian" would mean the language.

    A frequent word is classified by the types of the links before it, and any other by its topic.
    """
    cosines = (word_embeddings * language_topic).sum(axis=1)
    is_language_context: Mask = cosines > _MIN_LANGUAGE_COSINE
    word_preferences = preferences[RIGHT_WORD_IDS][: len(is_language_context)]
    is_language_context[: len(word_preferences)] &= word_preferences[:, LANGUAGE] > 0
    is_language_context[: len(word_preferences)] |= (
        word_preferences[:, LANGUAGE]
        > word_preferences[:, COUNTRY].clip(0) + PREFERENCE_STEPS_PER_NAT
    )
    return is_language_context


def _read_quantised_table(
    store: Store, table_name: str, default_row_count: int, column_names: Sequence[str]
) -> NDArray[np.int8]:
    """Read an int8 table. If it is absent, as in format 1, return `default_row_count` zero rows."""
    if not store.has_table(table_name):
        return np.zeros((default_row_count, len(column_names)), np.int8)
    return np.column_stack(read_columns(store.get_table_path(table_name), *column_names).columns)


class _TermWeighter:
    """Weights each term by its idf and by its rank in its list."""

    def __init__(self, store: Store) -> None:
        self._store = store
        idf = store.load_index(WORDS).idf
        # The last element is for unknown words.
        self._word_idf: NDArray[np.floating] = np.append(idf / idf.max(initial=1), np.float32(1))
        self._entity_idf = _compute_idf(store.load_index(ENTITIES).attributes["inlinks"] + 1)
        self._tag_idf = _compute_idf(store.load_index(TAGS).entity_counts)

    def weight_words(self, chunk: pa.Table) -> _TermLists:
        return _weight_terms(*flatten_list_column(chunk["words"]), self._word_idf, _SLOW_DECAY)

    def weight_neighbours(self, chunk: pa.Table) -> _TermLists:
        return _weight_terms(
            *flatten_list_column(chunk["neighbours"]), self._entity_idf, _SLOW_DECAY
        )

    def weight_adjacent_tokens(self, chunk: pa.Table) -> _TermLists:
        uniform_weights = np.ones(ADJACENT_ID_COUNT, np.float32)
        return _weight_terms(*flatten_list_column(chunk["beside"]), uniform_weights, _FAST_DECAY)

    def weight_title_words(self, titles: pa.ChunkedArray) -> _TermLists:
        tokens, bounds = tokenize(self._store.load_index(ALPHABET), decode_column(titles))
        look_up_words(self._store.load_index(WORDS), tokens)
        ids = tokens["word"]
        return _filter_terms(
            _TermLists(ids, self._word_idf[ids], bounds), ids >= 0, MAX_TITLE_WORDS
        )

    def weight_tags(self, entity_slice: slice) -> _TermLists:
        entity_tags = self._store.load_index(TAGS).by_entity
        bounds = entity_tags.bounds[entity_slice.start : entity_slice.stop + 1]
        ids, bounds = entity_tags.values[bounds[0] : bounds[-1]], bounds - bounds[0]
        # Largest tags first, since two entities in a text are most likely to share those.
        ids = ids[np.lexsort((self._tag_idf[ids], _expand_row_indexes(bounds)))]
        is_shared = self._store.load_index(TAGS).entity_counts[ids] > 1
        return _filter_terms(
            _TermLists(ids, self._tag_idf[ids], bounds), is_shared, MAX_PROFILE_TAGS
        )


def _compute_idf(counts: Counts) -> Weights:
    idf: Weights = 1 - np.log1p(counts) / np.log(8 * counts.max(initial=1))
    return idf.astype(np.float32)


def _expand_row_indexes(bounds: Offsets) -> Positions:
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def _weight_terms(ids: Ids, bounds: Offsets, idf: Weights, decay: Weights) -> _TermLists:
    weights = idf.take(ids)
    _apply_decay(weights, bounds, decay)
    return _TermLists(ids, weights, bounds)


@kernel
def _apply_decay(weights: Weights, bounds: Offsets, decay: Weights) -> None:
    for row in range(len(bounds) - 1):
        for i in range(bounds[row], bounds[row + 1]):
            weights[i] *= decay[min(i - bounds[row], len(decay) - 1)]


def _filter_terms(term_lists: _TermLists, mask: Mask, max_count: int) -> _TermLists:
    """Return the first `max_count` terms of each list that are set in `mask`."""
    ids, weights, bounds = term_lists
    prefix_counts = np.append(0, np.cumsum(mask))
    mask = mask & (
        prefix_counts[:-1] - np.repeat(prefix_counts[bounds[:-1]], np.diff(bounds)) < max_count
    )
    return _TermLists(ids[mask], weights[mask], np.append(0, np.cumsum(mask))[bounds])


def _to_sparse_matrix(term_lists: _TermLists, column_count: int) -> sparse.csr_array:
    ids, weights, bounds = term_lists
    is_in_range = ids < column_count
    csr_arrays = (weights * is_in_range, ids * is_in_range, bounds)
    return sparse.csr_array(csr_arrays, (len(bounds) - 1, column_count), np.float32)


def _interleave_terms(term_lists: list[_TermLists], profiles: EntityProfiles) -> WeightedTerms:
    """Concatenate each entity's term lists, and set `start` and `bounds` in `profiles`."""
    profiles["bounds"][:, 1:] = np.cumsum([np.diff(bounds) for *_, bounds in term_lists], axis=0).T
    term_counts = profiles["bounds"][:, -1].astype(np.int64)
    profiles["start"] = np.cumsum(term_counts) - term_counts
    terms = np.zeros(term_counts.sum(), np.uint32)
    for term_kind, (ids, weights, bounds) in enumerate(term_lists):
        starts = profiles["start"] + profiles["bounds"][:, term_kind]
        _pack_terms(ids.astype(np.int32), weights, bounds, starts, terms)
    return terms


@kernel
def _pack_terms(
    ids: Ids, weights: Weights, bounds: Offsets, starts: Positions, terms: WeightedTerms
) -> None:
    for row in range(len(starts)):
        for i in range(bounds[row], bounds[row + 1]):
            weight = int(weights[i] * QUANTISATION_SCALE + 0.5)
            terms[starts[row] + i - bounds[row]] = ids[i] << WEIGHT_BITS | weight


def _fit_embeddings(store: Store, weighter: _TermWeighter) -> tuple[Matrix, Matrix]:
    """Return word and adjacent token embeddings, fitted on the most linked entities."""
    inlinks = store.load_index(ENTITIES).attributes["inlinks"]
    is_selected = np.zeros(len(inlinks), np.bool_)
    is_selected[np.argsort(-inlinks, stable=True)[:_MAX_SVD_ENTITIES]] = True
    chunks = read_table_chunks(store.get_table_path("signatures"), "entity", "words", "beside")
    signatures = pa.concat_tables(
        chunk.filter(pc.take(is_selected, chunk["entity"])) for chunk in chunks
    )
    vocabulary_size = min(len(store.load_index(WORDS).idf) + 1, _MAX_EMBEDDED_WORDS)
    return (
        _compute_column_embeddings(
            _to_sparse_matrix(weighter.weight_words(signatures), vocabulary_size), TOPIC_DIMENSIONS
        ),
        _compute_column_embeddings(
            _to_sparse_matrix(weighter.weight_adjacent_tokens(signatures), ADJACENT_ID_COUNT),
            ADJACENT_DIMENSIONS,
        ),
    )


def _compute_column_embeddings(matrix: sparse.csr_array, dimension_count: int) -> Matrix:
    """Return a unit vector per column, by randomised SVD without the dominant component."""
    matrix = matrix @ sparse.diags_array((matrix.sum(axis=0) + 1) ** np.float32(-0.35))
    return _normalise_rows(
        compute_right_singular_vectors(matrix, dimension_count, 3)[:, -dimension_count - 1 : -1]
    )


def _normalise_rows(vectors: Matrix) -> Matrix:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    unit_vectors: Matrix = vectors / np.maximum(norms, 1e-9)
    return unit_vectors


def _quantise_embeddings(vectors: Matrix) -> Embeddings:
    quantised_values: Matrix = np.rint(_normalise_rows(vectors) * QUANTISATION_SCALE)
    return quantised_values.astype(np.int8)
