"""Coherence: a candidate's relatedness to the probable entities of the chunk's other mentions.

Their candidates' profiles are summed, weighted by the local model's probabilities, so the cost is
linear in the number of mentions, whereas pairwise comparison would be quadratic.
"""

from enum import auto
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
from namelink.candidates.wiki.candidate_lists import SurfaceForm
from namelink.candidates.wiki.embeddings import add_embedding, compute_cosine, compute_inverse_norm
from namelink.candidates.wiki.indexes import (
    ENTITY_TAGS,
    NEIGHBOURS,
    TITLE_WORDS,
    TOPIC_DIMENSIONS,
    FeatureIndexes,
    Profiles,
    get_terms,
)
from namelink.entity_types import FINE_TYPES
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.types import EntityIds, Vector
from namelink.ranking.auto.context import DocumentContext
from namelink.ranking.auto.features.group import FeatureGroup, FeatureMatrix, FeatureRow

_MIN_PROBABILITY = 0.04
_FINE_TYPE_COUNT = len(FINE_TYPES)


class CoherenceFeature(FeatureGroup):
    """A feature that ends in NEARBY counts only the mentions in the surrounding blocks."""

    SAME_ENTITY = auto()
    SAME_ENTITY_NEARBY = auto()
    IS_NEIGHBOUR = auto()  # of the other entities
    IS_NEIGHBOUR_NEARBY = auto()
    HAS_NEIGHBOURS = auto()  # among the other entities
    HAS_NEIGHBOURS_NEARBY = auto()
    SHARED_NEIGHBOURS = auto()
    SHARED_NEIGHBOURS_NEARBY = auto()
    SHARED_TAGS = auto()
    SHARED_TAGS_NEARBY = auto()
    SHARED_NEIGHBOURS_SHARE = auto()
    TOPIC_COSINE = auto()
    SHARED_TITLE_WORDS = auto()
    SHARED_TITLE_WORDS_NEARBY = auto()


class ProfileSum(NamedTuple):
    """The weighted sum of the profiles of a chunk's probable entities."""

    entities: Bag
    neighbours: Bag
    tags: Bag
    title_words: Bag
    topic: Vector
    fine_types: Vector


@jit_internal
def create_profile_sum(entity_count: int) -> ProfileSum:
    return ProfileSum(
        create_bag(4 * entity_count),
        create_bag(16 * entity_count),
        create_bag(6 * entity_count),
        create_bag(4 * entity_count),
        np.zeros(TOPIC_DIMENSIONS, np.float32),
        np.zeros(_FINE_TYPE_COUNT, np.float32),
    )


@jit_internal
def sum_profiles(
    indexes: FeatureIndexes, context: DocumentContext, excluded_antecedent: int
) -> ProfileSum:
    """Sum the profiles of all surface forms but that of `excluded_antecedent`, if not -1."""
    probable_count = 0
    for candidate in context.candidates:
        probable_count += candidate["probability"] >= _MIN_PROBABILITY
    profile_sum = create_profile_sum(probable_count)
    for form in context.forms:
        if form["antecedent"] != excluded_antecedent:
            add_form_profiles(indexes, context, form, 1.0, profile_sum)
    return profile_sum


@jit_no_refcount
def add_form_profiles(
    indexes: FeatureIndexes,
    context: DocumentContext,
    form: SurfaceForm,
    sign: float,
    profile_sum: ProfileSum,
) -> None:
    """Add the probable entities of `form` to the sum, or subtract them if `sign` is -1."""
    for candidate in context.candidates[form["start"] : form["end"]]:
        if candidate["probability"] >= _MIN_PROBABILITY:
            weight = sign * candidate["probability"]
            add_entity_profile(
                indexes.profiles, candidate["entity"], weight, form["block_mask"], profile_sum
            )


@jit_no_refcount
def add_entity_profile(
    profiles: Profiles, entity: int, weight: float, block_mask: int, profile_sum: ProfileSum
) -> None:
    add_item(profile_sum.entities, entity, weight, block_mask)
    add_terms(profile_sum.neighbours, get_terms(profiles, entity, NEIGHBOURS), weight, block_mask)
    add_terms(profile_sum.tags, get_terms(profiles, entity, ENTITY_TAGS), weight, block_mask)
    add_terms(profile_sum.title_words, get_terms(profiles, entity, TITLE_WORDS), weight, block_mask)
    add_embedding(profile_sum.topic, profiles.entities[entity]["topic_embedding"], weight)
    profile_sum.fine_types[profiles.entities[entity]["fine_type"]] += weight


@jit_no_refcount
def write_coherence_features(
    profiles: Profiles,
    other_entities: ProfileSum,
    nearby_blocks: int,
    entities: EntityIds,
    rows: FeatureMatrix,
    column_offset: int,
) -> None:
    """Write the CoherenceFeature group of each entity, starting at `column_offset`."""
    scale = compute_inverse_norm(other_entities.topic)
    for i, entity in enumerate(entities):
        row, topic = rows[i, column_offset:], profiles.entities[entity]["topic_embedding"]
        _write_link_features(profiles, other_entities, nearby_blocks, entity, row)
        tag_overlaps = compute_overlap(
            other_entities.tags, get_terms(profiles, entity, ENTITY_TAGS), nearby_blocks
        )
        title_overlaps = compute_overlap(
            other_entities.title_words, get_terms(profiles, entity, TITLE_WORDS), nearby_blocks
        )
        row[CoherenceFeature.SHARED_TAGS.value] = _dampen_overlap(tag_overlaps[0])
        row[CoherenceFeature.SHARED_TAGS_NEARBY.value] = _dampen_overlap(tag_overlaps[1])
        row[CoherenceFeature.SHARED_TITLE_WORDS.value] = title_overlaps[0]
        row[CoherenceFeature.SHARED_TITLE_WORDS_NEARBY.value] = title_overlaps[1]
        row[CoherenceFeature.TOPIC_COSINE.value] = compute_cosine(
            other_entities.topic, scale, topic
        )


@jit_no_refcount
def _write_link_features(
    profiles: Profiles,
    other_entities: ProfileSum,
    nearby_blocks: int,
    entity: int,
    row: FeatureRow,
) -> None:
    neighbours = get_terms(profiles, entity, NEIGHBOURS)
    entity_weights = get_weight(other_entities.entities, entity, nearby_blocks)
    inlink_weights = get_weight(other_entities.neighbours, entity, nearby_blocks)
    outlink_overlaps = compute_overlap(other_entities.entities, neighbours, nearby_blocks)
    neighbour_overlaps = compute_overlap(other_entities.neighbours, neighbours, nearby_blocks)
    row[CoherenceFeature.SAME_ENTITY.value], row[CoherenceFeature.SAME_ENTITY_NEARBY.value] = (
        entity_weights
    )
    row[CoherenceFeature.IS_NEIGHBOUR.value], row[CoherenceFeature.IS_NEIGHBOUR_NEARBY.value] = (
        inlink_weights
    )
    row[CoherenceFeature.HAS_NEIGHBOURS.value] = _dampen_overlap(outlink_overlaps[0])
    row[CoherenceFeature.HAS_NEIGHBOURS_NEARBY.value] = _dampen_overlap(outlink_overlaps[1])
    row[CoherenceFeature.SHARED_NEIGHBOURS.value] = _dampen_overlap(neighbour_overlaps[0])
    row[CoherenceFeature.SHARED_NEIGHBOURS_NEARBY.value] = _dampen_overlap(neighbour_overlaps[1])
    row[CoherenceFeature.SHARED_NEIGHBOURS_SHARE.value] = np.float32(neighbour_overlaps[0]) / (
        len(neighbours) + 2
    )


@jit_no_refcount
def _dampen_overlap(overlap_sum: float) -> float:
    return float(np.sqrt(np.float32(overlap_sum) + np.float32(0.01)))
