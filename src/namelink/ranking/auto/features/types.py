"""Type agreement: how well a candidate's fine type matches the adjacent words and mentions."""

from enum import auto

from namelink.candidates.wiki.indexes import FeatureIndexes, Profiles
from namelink.jit import jit_no_refcount
from namelink.jit.types import EntityIds, Vector
from namelink.kb.signatures import PREFERENCE_STEPS_PER_NAT, encode_adjacent_tokens
from namelink.mentions.batch import Batch
from namelink.ranking.auto.context import DocumentContext, get_adjacent_ids
from namelink.ranking.auto.features.group import FeatureGroup, FeatureMatrix
from namelink.ranking.auto.syntax import (
    COORDINATED,
    UNRELATED,
    classify_relation,
    find_modified_noun,
)


class TypeFeature(FeatureGroup):
    LEFT_PREFERENCE = auto()  # the adjacent token's selectional preference for the type
    RIGHT_PREFERENCE = auto()
    SHARE_IN_CHUNK = auto()  # the type's fraction of the other entities
    COORDINATED = auto()  # the probability that a coordinated mention has the same type
    OPPOSITE = auto()  # likewise, for a mention across a verb, a preposition or a score


@jit_no_refcount
def get_type_preference(profiles: Profiles, token_id: int, entity: int) -> float:
    """Return the pointwise mutual information of an adjacent token and the entity's fine type."""
    quantised_pmi: int = profiles.type_preferences[token_id, profiles.entities[entity]["fine_type"]]
    return quantised_pmi * (1 / PREFERENCE_STEPS_PER_NAT)


@jit_no_refcount
def write_type_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    type_weights: Vector,
    mention_index: int,
    entities: EntityIds,
    rows: FeatureMatrix,
    column_offset: int,
) -> None:
    """Write the TypeFeature group of each entity, starting at `column_offset`.

    `type_weights` holds the fine type weights of the chunk's other entities.
    """
    profiles, weight_sum = indexes.profiles, 1.0
    left_id, right_id = get_adjacent_ids(
        indexes, batch.tokens, context.chunk, batch.mentions[mention_index]
    )
    noun_index = find_modified_noun(
        indexes, batch.tokens, context.chunk, batch.mentions[mention_index]
    )
    if noun_index >= 0:
        right_id = encode_adjacent_tokens(batch.tokens, noun_index, noun_index, noun_index + 1)[1]
    for weight in type_weights:
        weight_sum += weight
    for i, entity in enumerate(entities):
        row, fine_type = rows[i, column_offset:], profiles.entities[entity]["fine_type"]
        row[TypeFeature.LEFT_PREFERENCE.value] = get_type_preference(profiles, left_id, entity)
        row[TypeFeature.RIGHT_PREFERENCE.value] = get_type_preference(profiles, right_id, entity)
        row[TypeFeature.SHARE_IN_CHUNK.value] = type_weights[fine_type] / weight_sum
        row[TypeFeature.COORDINATED.value] = row[TypeFeature.OPPOSITE.value] = 0
    for other_index in (mention_index - 1, mention_index + 1):
        relation_type = classify_relation(batch, context.chunk, min(mention_index, other_index))
        if relation_type != UNRELATED:
            is_coordinated = relation_type == COORDINATED
            feature = (
                TypeFeature.COORDINATED.value if is_coordinated else TypeFeature.OPPOSITE.value
            )
            form = context.forms[context.form_indexes[other_index - context.chunk.start_mention]]
            for candidate in context.candidates[form["start"] : form["end"]]:
                fine_type = profiles.entities[candidate["entity"]]["fine_type"]
                for i, entity in enumerate(entities):
                    is_same_type = profiles.entities[entity]["fine_type"] == fine_type
                    rows[i, column_offset + feature] += candidate["probability"] * is_same_type
