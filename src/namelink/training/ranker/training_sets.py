"""Training sets for the local and global models, with easy examples subsampled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.jit.types import Counts, EntityIds, Mask
from namelink.mentions.batch import Batch
from namelink.mentions.recogniser import Recogniser
from namelink.parallel import Mapper
from namelink.ragged import concatenate_ranges
from namelink.ranking.auto.chunks import Chunks, split_chunks
from namelink.ranking.auto.features.alias import AliasFeature
from namelink.ranking.auto.features.columns import get_column_index
from namelink.ranking.auto.features.global_rows import GLOBAL_FEATURE_COUNT
from namelink.ranking.auto.features.local_rows import LOCAL_FEATURE_COUNT
from namelink.ranking.auto.features.prediction import PredictionFeature
from namelink.ranking.auto.network import Network
from namelink.training.network import TrainingSet, quantise_features
from namelink.training.ranker.documents import UNLABELLED, TrainingDocument, build_labelled_batch
from namelink.training.ranker.feature_rows import (
    LabelledRows,
    compute_global_rows,
    compute_local_rows,
)
from namelink.training.ranker.label_shift import compute_keep_probabilities, relabel_nationalities

_MAX_ROW_COUNT = 1_000_000
# More examples give almost no gain.
_MAX_LOCAL_EXAMPLES, _MAX_GLOBAL_EXAMPLES = 45_000, 160_000
_DOCUMENTS_PER_BATCH, _MENTIONS_PER_CALL = 64, 8192
# In a large corpus, one in five easy examples is kept: those whose first candidate is gold and has
# a high prior.
_MIN_DOCUMENTS_TO_SUBSAMPLE, _MIN_EASY_PRIOR, _EASY_EXAMPLE_WEIGHT = 2000, 0.85, 5


_RowFunction = Callable[[Batch, Chunks, EntityIds], LabelledRows]


@dataclass(frozen=True)
class TrainingSets:
    indexes: FeatureIndexes
    recogniser: Recogniser
    documents: Sequence[TrainingDocument]
    mapper: Mapper
    # for `build_labelled_batch`; None leaves a user's labels unchanged
    concept_mask: Mask | None

    def build_local_set(self) -> TrainingSet:
        """Read the documents in reverse, so that the global model trains on unseen text."""

        def compute_rows(batch: Batch, chunks: Chunks, gold_ids: EntityIds) -> LabelledRows:
            return compute_local_rows(
                self.indexes, batch, chunks, _label_first_occurrences(batch, gold_ids)
            )

        prior_column = get_column_index(AliasFeature.COMMONNESS)
        return self._collect_examples(
            self.documents[::-1],
            compute_rows,
            prior_column,
            LOCAL_FEATURE_COUNT,
            _MAX_LOCAL_EXAMPLES,
        )

    def build_global_set(self, local_model: Network) -> TrainingSet:
        compute_rows = partial(compute_global_rows, self.indexes, local_model)
        prior_column = get_column_index(PredictionFeature.PROBABILITY)
        return self._collect_examples(
            self.documents, compute_rows, prior_column, GLOBAL_FEATURE_COUNT, _MAX_GLOBAL_EXAMPLES
        )

    def _collect_examples(
        self,
        documents: Sequence[TrainingDocument],
        compute_rows: _RowFunction,
        prior_column: int,
        feature_count: int,
        remaining_count: int,
    ) -> TrainingSet:
        """Collect about `remaining_count` examples. `prior_column` identifies easy ones."""
        features = np.empty((_MAX_ROW_COUNT, feature_count), np.int16)
        is_gold = np.empty(_MAX_ROW_COUNT, np.bool_)
        candidate_counts: list[Counts] = [np.zeros(0, np.int64)]
        weights, row_count = candidate_counts.copy(), 0
        batch_starts = range(0, len(documents), _DOCUMENTS_PER_BATCH)
        sample_batch = partial(self._sample_batch, documents, compute_rows, prior_column)
        for subset in self.mapper(sample_batch, batch_starts):
            row_slice = slice(row_count, row_count + len(subset.is_gold))
            if row_slice.stop > _MAX_ROW_COUNT or remaining_count <= 0:
                break
            remaining_count -= len(subset.candidate_counts)
            features[row_slice], is_gold[row_slice] = subset.features, subset.is_gold
            row_count = row_slice.stop
            candidate_counts.append(subset.candidate_counts)
            weights.append(subset.weights)
        return TrainingSet(
            features[:row_count],
            is_gold[:row_count],
            *map(np.concatenate, (candidate_counts, weights)),
        )

    def _sample_batch(
        self,
        documents: Sequence[TrainingDocument],
        compute_rows: _RowFunction,
        prior_column: int,
        start: int,
    ) -> TrainingSet:
        batch_documents = documents[start : start + _DOCUMENTS_PER_BATCH]
        batch, gold_ids = build_labelled_batch(self.recogniser, batch_documents, self.concept_mask)
        chunk_groups = np.array_split(split_chunks(batch), len(gold_ids) // _MENTIONS_PER_CALL + 1)
        row_groups = [compute_rows(batch, chunks, gold_ids) for chunks in chunk_groups]
        features, is_gold, candidate_counts = map(np.concatenate, zip(*row_groups, strict=True))
        first_rows = np.cumsum(candidate_counts) - candidate_counts
        if self.concept_mask is not None:
            is_gold = relabel_nationalities(features, is_gold, candidate_counts)
        is_easy = is_gold[first_rows] & (features[first_rows, prior_column] > _MIN_EASY_PRIOR)
        is_large_corpus = len(documents) > _MIN_DOCUMENTS_TO_SUBSAMPLE
        weights = np.where(is_easy & is_large_corpus, _EASY_EXAMPLE_WEIGHT, 1)
        keep_probabilities = (
            compute_keep_probabilities(features, is_gold, first_rows)
            if is_large_corpus and self.concept_mask is not None
            else 1
        )
        is_selected = (
            np.random.default_rng(start).random(len(weights)) * weights < keep_probabilities
        )
        selected_rows = concatenate_ranges(first_rows[is_selected], candidate_counts[is_selected])
        return TrainingSet(
            quantise_features(features[selected_rows]),
            is_gold[selected_rows],
            candidate_counts[is_selected],
            weights[is_selected],
        )


def _label_first_occurrences(batch: Batch, gold_ids: EntityIds) -> EntityIds:
    """Give each surface form's first occurrence the label of its first labelled mention.

    The local model scores a surface form only once.
    """
    labelled_indexes = np.flatnonzero(gold_ids != UNLABELLED)[::-1]
    form_gold_ids = np.full_like(gold_ids, UNLABELLED)
    form_gold_ids[batch.mentions["first_occurrence"][labelled_indexes]] = gold_ids[labelled_indexes]
    return form_gold_ids
