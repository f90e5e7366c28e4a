"""Labelled feature rows for training, computed by the same code as at inference."""

import numpy as np

from namelink.candidates.wiki.candidate_lists import MAX_FORM_CANDIDATES
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.jit import jit_internal, jit_no_refcount, kernel
from namelink.jit.types import Counts, EntityIds, Mask, Positions
from namelink.mentions.batch import Batch
from namelink.ranking.auto.cascade import apply_local_model
from namelink.ranking.auto.chunks import Chunks, get_chunk
from namelink.ranking.auto.context import DocumentContext, build_context, get_next_mention
from namelink.ranking.auto.features.global_rows import (
    GLOBAL_FEATURE_COUNT,
    MAX_TOP_CANDIDATES,
    compute_global_features,
)
from namelink.ranking.auto.features.group import FeatureMatrix, copy_features
from namelink.ranking.auto.features.local_rows import LOCAL_FEATURE_COUNT, compute_local_features
from namelink.ranking.auto.network import Network
from namelink.training.ranker.documents import UNLABELLED

# The features, whether each row is the gold entity's, and each example's candidate count.
LabelledRows = tuple[FeatureMatrix, Mask, Counts]


@kernel
def compute_local_rows(
    indexes: FeatureIndexes, batch: Batch, chunks: Chunks, gold_ids: EntityIds
) -> LabelledRows:
    """Return the local model's rows for each surface form with a labelled first mention."""
    features, is_gold, candidate_counts = _allocate_rows(
        chunks, MAX_FORM_CANDIDATES, LOCAL_FEATURE_COUNT
    )
    row = example_count = 0
    for chunk_index in range(len(chunks)):
        context = build_context(indexes, batch, get_chunk(chunks, chunk_index))
        local_matrix = compute_local_features(indexes, batch, context)
        for form in context.forms:
            gold_id = gold_ids[form["antecedent"]]
            if gold_id != UNLABELLED and form["end"] > form["start"]:
                candidate_counts[example_count] = form["end"] - form["start"]
                example_count += 1
                for candidate_index in range(form["start"], form["end"]):
                    copy_features(features[row], local_matrix[candidate_index])
                    is_gold[row] = context.candidates[candidate_index]["entity"] == gold_id
                    row += 1
    return features[:row], is_gold[:row], candidate_counts[:example_count]


@kernel
def compute_global_rows(
    indexes: FeatureIndexes, local_model: Network, batch: Batch, chunks: Chunks, gold_ids: EntityIds
) -> LabelledRows:
    """Return the global model's rows for each labelled mention that is not a short form."""
    features, is_gold, candidate_counts = _allocate_rows(
        chunks, MAX_TOP_CANDIDATES, GLOBAL_FEATURE_COUNT
    )
    row = example_count = 0
    for chunk_index in range(len(chunks)):
        context = build_context(indexes, batch, get_chunk(chunks, chunk_index))
        local_matrix = compute_local_features(indexes, batch, context)
        apply_local_model(local_model, context, local_matrix)
        candidate_rows = compute_global_features(
            indexes, batch, context, local_matrix, _find_labelled_forms(context, gold_ids)
        )
        for row_range in candidate_rows.ranges:
            gold_id = gold_ids[row_range["mention"]]
            if gold_id != UNLABELLED:
                candidate_counts[example_count] = row_range["end"] - row_range["start"]
                example_count += 1
                for candidate_index in range(row_range["start"], row_range["end"]):
                    copy_features(features[row], candidate_rows.features[candidate_index])
                    is_gold[row], row = candidate_rows.entities[candidate_index] == gold_id, row + 1
    return features[:row], is_gold[:row], candidate_counts[:example_count]


@jit_internal
def _allocate_rows(chunks: Chunks, max_candidate_count: int, feature_count: int) -> LabelledRows:
    mention_count = 0
    for chunk_index in range(len(chunks)):
        chunk = get_chunk(chunks, chunk_index)
        mention_count += chunk.end_mention - chunk.start_mention
    features = np.empty((mention_count * max_candidate_count, feature_count), np.float32)
    return features, np.empty(len(features), np.bool_), np.empty(mention_count, np.int64)


@jit_internal
def _find_labelled_forms(context: DocumentContext, gold_ids: EntityIds) -> Positions:
    form_indexes, form_count = np.empty(len(context.forms), np.int64), 0
    for form_index, form in enumerate(context.forms):
        if _has_labelled_mention(context, form["first_mention"], gold_ids):
            form_indexes[form_count], form_count = form_index, form_count + 1
    return form_indexes[:form_count]


@jit_no_refcount
def _has_labelled_mention(
    context: DocumentContext, mention_index: int, gold_ids: EntityIds
) -> bool:
    while mention_index >= 0 and gold_ids[mention_index] == UNLABELLED:
        mention_index = get_next_mention(context, mention_index)
    return mention_index >= 0
