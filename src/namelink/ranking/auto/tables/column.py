"""Column coherence: a candidate's similarity to the probable entities of the other cells."""

from typing import NamedTuple

import numpy as np

from namelink.candidates.wiki.bags import (
    Bag,
    add_item,
    add_terms,
    compute_overlap,
    create_bag,
    get_weight,
)
from namelink.candidates.wiki.embeddings import (
    add_embedding,
    add_word_embedding,
    compute_cosine,
    compute_inverse_norm,
)
from namelink.candidates.wiki.indexes import (
    ADJACENT_DIMENSIONS,
    CONTEXT_WORDS,
    ENTITY_TAGS,
    NEIGHBOURS,
    TITLE_WORDS,
    TOPIC_DIMENSIONS,
    FeatureIndexes,
    Profiles,
    get_term_id,
    get_terms,
)
from namelink.entity_types import TYPES
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.hashing import create_hash_table, intern_key
from namelink.jit.types import Ids, Positions, Probabilities, Vector
from namelink.jit.vectors import compute_dot_product
from namelink.ranking.auto.features.coherence import (
    ProfileSum,
    add_entity_profile,
    create_profile_sum,
)
from namelink.ranking.auto.features.group import FeatureRow, copy_features, log1p, write_margins
from namelink.ranking.auto.tables.features import ColumnFeature, SupportFeature, get_group_offset
from namelink.ranking.auto.tables.rows import CellCandidates

_SUPPORT_OFFSET, _COLUMN_OFFSET = get_group_offset(SupportFeature), get_group_offset(ColumnFeature)
_MARGIN_OFFSET = _COLUMN_OFFSET + len(ColumnFeature)
_TYPE_COUNT = len(TYPES)
_MAX_SAMPLED_NAMES = 128  # more add little, and their bags would overflow the CPU cache
_MIN_PROBABILITY = 0.1


class _ColumnProfile(NamedTuple):
    """The mean profile of a sample of the column's distinct names, and its heading."""

    mean_profile: ProfileSum
    words: Bag
    adjacent_embedding: Vector
    type_weights: Vector
    log_inlinks: Vector  # a single element
    name_count: int  # the sample size
    heading_words: Bag
    heading_topic: Vector


@kernel
def write_column_features(
    indexes: FeatureIndexes,
    cells: CellCandidates,
    probabilities: Probabilities,
    heading_word_ids: Ids,
) -> None:
    """Write the support and column features, weighting candidates by `probabilities`.

    Each name is excluded from the mean that it is compared with.
    """
    profiles = indexes.profiles
    representatives, name_count = _sample_names(cells)
    column = _create_column_profile(indexes, name_count, heading_word_ids)
    for cell_index, representative in enumerate(representatives):
        if representative == cell_index:
            _add_cell(profiles, cells, probabilities, cell_index, 1.0, column)
    for cell_index, representative in enumerate(representatives):
        start, end = cells.bounds[cell_index], cells.bounds[cell_index + 1]
        if start < end:
            _add_cell(profiles, cells, probabilities, representative, -1.0, column)
            agreement_features = cells.features[start, _SUPPORT_OFFSET:_COLUMN_OFFSET]
            scales = _compute_inverse_norms(column)
            _write_agreement(column, agreement_features)
            for row in range(start, end):
                features, entity = cells.features[row], cells.entities[row]
                copy_features(features[_SUPPORT_OFFSET:], agreement_features)
                _write_profile_sizes(profiles, entity, features[_SUPPORT_OFFSET:])
                _write_overlaps(profiles, column, entity, features[_COLUMN_OFFSET:])
                _write_similarities(profiles, column, scales, entity, features[_COLUMN_OFFSET:])
            write_margins(cells.features[start:end], _COLUMN_OFFSET, _MARGIN_OFFSET)
            _add_cell(profiles, cells, probabilities, representative, 1.0, column)


@jit_internal
def _sample_names(cells: CellCandidates) -> tuple[Positions, int]:
    """Return each cell's representative, and the number of sampled names.

    The representative is the first cell with the same name, or -1 if that name is not sampled.
    """
    name_table, first_cells = (
        create_hash_table(len(cells.keys)),
        np.empty(len(cells.keys), np.int64),
    )
    representatives, distinct_count = np.empty(len(cells.keys), np.int64), 0
    for cell_index, key in enumerate(cells.keys):
        representatives[cell_index] = intern_key(name_table, key, distinct_count)
        if representatives[cell_index] == distinct_count:
            first_cells[distinct_count], distinct_count = cell_index, distinct_count + 1
    stride = (distinct_count - 1) // _MAX_SAMPLED_NAMES + 1
    for cell_index, name_index in enumerate(representatives):
        representatives[cell_index] = first_cells[name_index] if name_index % stride == 0 else -1
    return representatives, (distinct_count - 1) // stride + 1


@jit_internal
def _create_column_profile(
    indexes: FeatureIndexes, name_count: int, heading_word_ids: Ids
) -> _ColumnProfile:
    heading_words = create_bag(len(heading_word_ids))
    heading_topic = np.zeros(TOPIC_DIMENSIONS, np.float32)
    for word in heading_word_ids:
        add_item(heading_words, word, 1.0, 0)
        add_word_embedding(indexes, heading_topic, word, 1.0)
    adjacent_embedding = np.zeros(ADJACENT_DIMENSIONS, np.float32)
    type_weights = np.zeros(_TYPE_COUNT, np.float32)
    mean_profile, words = create_profile_sum(name_count), create_bag(24 * name_count)
    log_inlinks = np.zeros(1, np.float32)
    return _ColumnProfile(
        mean_profile,
        words,
        adjacent_embedding,
        type_weights,
        log_inlinks,
        name_count,
        heading_words,
        heading_topic,
    )


@jit_no_refcount
def _add_cell(
    profiles: Profiles,
    cells: CellCandidates,
    probabilities: Probabilities,
    cell_index: int,
    sign: float,
    column: _ColumnProfile,
) -> None:
    if cell_index < 0:
        return
    for row in range(cells.bounds[cell_index], cells.bounds[cell_index + 1]):
        if probabilities[row] >= _MIN_PROBABILITY:
            entity, profile = cells.entities[row], profiles.entities[cells.entities[row]]
            weight = sign * probabilities[row] / max(column.name_count - 1, 1)
            add_entity_profile(profiles, entity, weight, 0, column.mean_profile)
            add_terms(column.words, get_terms(profiles, entity, CONTEXT_WORDS), weight, 0)
            add_embedding(column.adjacent_embedding, profile["adjacent_embedding"], weight)
            column.type_weights[profile["type"]] += weight
            column.log_inlinks[0] += weight * log1p(profile["inlinks"])


@jit_no_refcount
def _compute_linked_fraction(column: _ColumnProfile) -> float:
    linked_fraction = 0.0
    for type_weight in column.type_weights:
        linked_fraction += type_weight
    return linked_fraction


@jit_no_refcount
def _write_agreement(column: _ColumnProfile, row: FeatureRow) -> None:
    """Write the features that are equal for all candidates of a cell."""
    linked_fraction = _compute_linked_fraction(column)
    scale = 1 / (linked_fraction * linked_fraction + 0.05)
    row[SupportFeature.LOG_OTHER_NAMES.value] = log1p(column.name_count - 1)
    row[SupportFeature.LINKED_SHARE.value] = linked_fraction
    row[SupportFeature.TOPIC_AGREEMENT.value] = (
        compute_dot_product(column.mean_profile.topic, column.mean_profile.topic) * scale
    )
    row[SupportFeature.ADJACENT_AGREEMENT.value] = (
        compute_dot_product(column.adjacent_embedding, column.adjacent_embedding) * scale
    )
    row[SupportFeature.TYPE_AGREEMENT.value] = (
        compute_dot_product(column.type_weights, column.type_weights) * scale
    )


@jit_no_refcount
def _write_profile_sizes(profiles: Profiles, entity: int, row: FeatureRow) -> None:
    row[SupportFeature.LOG_CONTEXT_WORDS.value] = log1p(
        len(get_terms(profiles, entity, CONTEXT_WORDS))
    )
    row[SupportFeature.LOG_TAGS.value] = log1p(len(get_terms(profiles, entity, ENTITY_TAGS)))


@jit_no_refcount
def _write_overlaps(
    profiles: Profiles, column: _ColumnProfile, entity: int, row: FeatureRow
) -> None:
    """Write the overlap features as square roots, since most weights in a mean are small."""
    mean, neighbours = column.mean_profile, get_terms(profiles, entity, NEIGHBOURS)
    words, tags = (
        get_terms(profiles, entity, CONTEXT_WORDS),
        get_terms(profiles, entity, ENTITY_TAGS),
    )
    title_words = get_terms(profiles, entity, TITLE_WORDS)
    word_overlap = compute_overlap(column.words, words, 0)[0]
    max_tag_weight = 0.0
    for tag in tags:
        max_tag_weight = max(max_tag_weight, get_weight(mean.tags, get_term_id(tag), 0)[0])
    heading_overlap = compute_overlap(column.heading_words, words, 0)[0]
    heading_overlap += compute_overlap(column.heading_words, title_words, 0)[0]
    row[ColumnFeature.SAME_ENTITY.value] = min(
        get_weight(mean.entities, entity, 0)[0] * column.name_count, 1
    )
    row[ColumnFeature.IS_NEIGHBOUR.value] = np.sqrt(get_weight(mean.neighbours, entity, 0)[0])
    row[ColumnFeature.HAS_NEIGHBOURS.value] = np.sqrt(
        compute_overlap(mean.entities, neighbours, 0)[0]
    )
    row[ColumnFeature.SHARED_NEIGHBOURS.value] = np.sqrt(
        compute_overlap(mean.neighbours, neighbours, 0)[0]
    )
    row[ColumnFeature.SHARED_TAGS.value] = np.sqrt(compute_overlap(mean.tags, tags, 0)[0])
    row[ColumnFeature.COMMONEST_TAG.value] = np.sqrt(max_tag_weight)
    row[ColumnFeature.SHARED_WORDS.value] = np.sqrt(word_overlap)
    row[ColumnFeature.SHARED_WORDS_SHARE.value] = np.sqrt(16 * word_overlap / (len(words) + 4))
    row[ColumnFeature.SHARED_TITLE_WORDS.value] = np.sqrt(
        compute_overlap(mean.title_words, title_words, 0)[0]
    )
    row[ColumnFeature.TITLE_WORDS_AS_CONTEXT.value] = np.sqrt(
        compute_overlap(column.words, title_words, 0)[0]
    )
    row[ColumnFeature.HEADING_WORDS.value] = np.sqrt(heading_overlap)


@jit_no_refcount
def _compute_inverse_norms(column: _ColumnProfile) -> tuple[float, float, float]:
    topic = column.mean_profile.topic
    adjacent_embedding = column.adjacent_embedding
    heading_topic = column.heading_topic
    return (
        compute_inverse_norm(topic),
        compute_inverse_norm(adjacent_embedding),
        compute_inverse_norm(heading_topic),
    )


@jit_no_refcount
def _write_similarities(
    profiles: Profiles,
    column: _ColumnProfile,
    scales: tuple[float, float, float],
    entity: int,
    row: FeatureRow,
) -> None:
    profile = profiles.entities[entity]
    topic = column.mean_profile.topic
    adjacent_embedding = column.adjacent_embedding
    heading_topic = column.heading_topic
    entity_topic, entity_adjacent = profile["topic_embedding"], profile["adjacent_embedding"]
    row[ColumnFeature.TOPIC_COSINE.value] = compute_cosine(topic, scales[0], entity_topic)
    row[ColumnFeature.ADJACENT_COSINE.value] = compute_cosine(
        adjacent_embedding, scales[1], entity_adjacent
    )
    row[ColumnFeature.HEADING_COSINE.value] = compute_cosine(heading_topic, scales[2], entity_topic)
    row[ColumnFeature.SAME_TYPE.value] = column.type_weights[profile["type"]]
    log_inlinks, linked_fraction = log1p(profile["inlinks"]), _compute_linked_fraction(column)
    popularity = (
        (log_inlinks * linked_fraction - column.log_inlinks[0]) / (linked_fraction + 0.05) / 4
    )
    row[ColumnFeature.POPULARITY.value] = popularity
    row[ColumnFeature.POPULARITY_GAP.value] = abs(popularity)
