"""The local model's input: one row per candidate of each surface form, without coherence."""

import numpy as np

from namelink.candidates.wiki.candidate_lists import SurfaceForm
from namelink.candidates.wiki.indexes import (
    ADJACENT_DIMENSIONS,
    TOPIC_DIMENSIONS,
    FeatureIndexes,
    prefetch_terms,
)
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.types import Vector
from namelink.mentions.batch import Batch
from namelink.ranking.auto.context import DocumentContext, mask_mention
from namelink.ranking.auto.features.alias import AliasFeature, write_alias_features
from namelink.ranking.auto.features.columns import LOCAL_FEATURES, get_column_range
from namelink.ranking.auto.features.entity import (
    EntityFeature,
    write_entity_features,
    write_feature_crosses,
)
from namelink.ranking.auto.features.group import FeatureMatrix, copy_features, write_margins
from namelink.ranking.auto.features.mention import MentionFeature, write_mention_features
from namelink.ranking.auto.features.similarity import SimilarityFeature, write_similarity_features

LOCAL_FEATURE_COUNT = len(LOCAL_FEATURES)
MENTION_FEATURE_COUNT = get_column_range(MentionFeature).stop
_ALIAS_OFFSET, _ENTITY_OFFSET = (
    get_column_range(AliasFeature).start,
    get_column_range(EntityFeature).start,
)
_SIMILARITY_OFFSET = get_column_range(SimilarityFeature).start
_MARGIN_OFFSET = get_column_range(SimilarityFeature).stop


@jit_internal
def compute_local_features(
    indexes: FeatureIndexes, batch: Batch, context: DocumentContext
) -> FeatureMatrix:
    features = np.zeros((len(context.candidates), LOCAL_FEATURE_COUNT), np.float32)
    scratch = np.empty(TOPIC_DIMENSIONS + ADJACENT_DIMENSIONS, np.float32)
    _write_form_features(indexes, batch, context, scratch, features)
    return features


@jit_no_refcount
def _write_form_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    scratch: Vector,
    features: FeatureMatrix,
) -> None:
    for candidate in context.candidates:
        prefetch_terms(indexes.profiles, candidate["entity"])
    for form in context.forms:
        if form["start"] < form["end"]:
            rows, antecedent = (
                features[form["start"] : form["end"]],
                batch.mentions[form["antecedent"]],
            )
            _write_context_free_features(indexes, batch, context, form, rows)
            mask_mention(context, batch.tokens, antecedent, True)
            write_similarity_features(
                indexes, batch, context, form, scratch, rows, _SIMILARITY_OFFSET
            )
            mask_mention(context, batch.tokens, antecedent, False)
            write_margins(rows, _SIMILARITY_OFFSET, _MARGIN_OFFSET)


@jit_no_refcount
def _write_context_free_features(
    indexes: FeatureIndexes,
    batch: Batch,
    context: DocumentContext,
    form: SurfaceForm,
    rows: FeatureMatrix,
) -> None:
    antecedent = batch.mentions[form["antecedent"]]
    candidates = context.candidates[form["start"] : form["end"]]
    write_mention_features(indexes, batch, context, form, rows[0])
    total_inlinks = 1.0
    for candidate in candidates:
        total_inlinks += indexes.profiles.entities[candidate["entity"]]["inlinks"]
    for i, candidate in enumerate(candidates):
        copy_features(rows[i], rows[0, :MENTION_FEATURE_COUNT])
        write_alias_features(form, candidate, rows[i, _ALIAS_OFFSET:])
        write_entity_features(
            indexes, antecedent, candidate, total_inlinks, rows[i, _ENTITY_OFFSET:]
        )
    write_feature_crosses(indexes, candidates, rows, _ENTITY_OFFSET)
