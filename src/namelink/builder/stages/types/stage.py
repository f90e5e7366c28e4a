"""The types stage: collect votes, train a classifier on the seeds, and classify the rest."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from namelink.builder.runtime.job import Job
from namelink.builder.stages.types.feature_reader import TypeFeatureReader
from namelink.builder.stages.types.features import (
    MAX_TYPING_CONTEXTS,
)
from namelink.builder.stages.types.seeds import Seeds, Votes, choose_seeds, collect_votes
from namelink.builder.stages.types.type_words import LABELS, read_type_words
from namelink.builder.wiki import Wiki
from namelink.entity_types import FALLBACK_FINE_TYPES, MISC, NO_FINE_TYPE, TYPE_BY_FINE_TYPE, TYPES
from namelink.jit import kernel
from namelink.jit.types import EntityIds, Ids, Matrix, Positions
from namelink.kb.store import Store
from namelink.training.type_classifier import (
    CLASS_COUNT,
    TypeEvidence,
    fit_type_classifier,
    score_bags,
)

ENTITY_TYPES = np.dtype([("type", np.int8), ("fine_type", np.int8)])
EntityTypes = NDArray[np.void]

_MIN_EXAMPLES, _MAX_EXAMPLES, _SEED_SAMPLING_INTERVAL = 2500, 6000, 5  # per label
_BYTES_PER_ENTITY = 10 * CLASS_COUNT  # so that the scores take under half of the spare memory
_SCORE_PER_VOTE = 0.5
# Of the coarse type's probability. Below it, an entity gets that type's fallback fine type.
_MIN_FINE_TYPE_FRACTION = 0.3
_TYPE_COUNT, _FINE_TO_COARSE_TYPE = len(TYPES), np.array(TYPE_BY_FINE_TYPE)
_FALLBACK_FINE_TYPE_IDS = np.array(FALLBACK_FINE_TYPES)


def infer_types(
    job: Job,
    wiki: Wiki,
    kb: Store,
    sentences_directory: Path,
    token_cache_directory: Path,
    output_directory: Path,
) -> None:
    """Write `types.npy`, which holds an ENTITY_TYPES record for each entity."""
    type_words_file = job.options.type_words
    type_words = read_type_words(
        job.site.language, Path(type_words_file) if type_words_file else None
    )
    with job.track_step("Reading entities' types"):
        votes = collect_votes(
            job, wiki, type_words, kb.get_table_path("names"), sentences_directory
        )
        seeds = choose_seeds(votes)
    with job.track_step("Learning entities' types"):
        seed_labels = seeds["label"].copy()
        reader = TypeFeatureReader(
            job, wiki, kb, type_words, sentences_directory, token_cache_directory, seed_labels
        )
        model = _train_classifier(reader, seeds)
        fine_types, undecided_ids = seed_labels.copy(), np.flatnonzero(~seeds["is_decisive"])
        # Each chunk reads the whole token cache, so chunks are as large as memory allows.
        chunk_size = job.available_memory // _BYTES_PER_ENTITY
        for start in range(0, len(undecided_ids), chunk_size):
            entity_ids = undecided_ids[start : start + chunk_size]
            fine_types[entity_ids] = _predict_fine_types(
                _score_entities(reader, model, entity_ids), votes[entity_ids]
            )
    entity_types = np.empty(len(fine_types), ENTITY_TYPES)
    entity_types["type"] = _FINE_TO_COARSE_TYPE[fine_types]
    entity_types["fine_type"] = fine_types if type_words.has_fine_types else NO_FINE_TYPE
    np.save(output_directory / "types.npy", entity_types)


def _train_classifier(reader: TypeFeatureReader, seeds: Seeds) -> Matrix:
    """Train on a sample of `seeds` that is stratified by label and favours linked entities."""
    rng = np.random.default_rng(0)
    priority = rng.random(len(seeds)) / np.clip(reader.inlinks, 1, MAX_TYPING_CONTEXTS)
    samples = []
    for label in range(len(LABELS)):
        label_entity_ids = np.flatnonzero(seeds["label"] == label)
        sample_size = np.clip(
            len(label_entity_ids) // _SEED_SAMPLING_INTERVAL, _MIN_EXAMPLES, _MAX_EXAMPLES
        )
        samples.append(
            label_entity_ids[np.argsort(priority[label_entity_ids], stable=True)[:sample_size]]
        )
    entity_ids = np.concatenate(samples)
    batches = reader.map_feature_batches(entity_ids, lambda batch: batch)
    features = TypeEvidence(*map(np.concatenate, zip(*batches, strict=True)))
    return fit_type_classifier(features, seeds["allowed_types"][entity_ids])


def _score_entities(reader: TypeFeatureReader, model: Matrix, entity_ids: EntityIds) -> Matrix:
    scores = np.zeros((len(entity_ids), CLASS_COUNT), np.float32)

    def score_batch(features: TypeEvidence) -> tuple[Positions, Matrix]:
        return features.example_indexes, score_bags(model, features.bags, features.weights)

    for owners, increments in reader.map_feature_batches(entity_ids, score_batch):
        _add_rows(scores, owners, increments)
    return scores


@kernel
def _add_rows(totals: Matrix, rows: Positions, increments: Matrix) -> None:
    for index, row in enumerate(rows):
        for column in range(totals.shape[1]):
            totals[row, column] += increments[index, column]


@kernel
def _predict_fine_types(scores: Matrix, votes: Votes) -> Ids:
    """Return the most probable fine type within each entity's most probable coarse type.

    `votes` act as a prior. `scores` is overwritten.
    """
    fine_types = np.empty(len(scores), np.int8)
    type_masses = np.empty(_TYPE_COUNT)
    for entity_index, entity_scores in enumerate(scores):
        for fine_type in range(CLASS_COUNT):
            coarse_type_votes = votes[entity_index, CLASS_COUNT + _FINE_TO_COARSE_TYPE[fine_type]]
            entity_scores[fine_type] += _SCORE_PER_VOTE * (
                votes[entity_index, fine_type] + coarse_type_votes
            )
        max_score = entity_scores.max()
        type_masses[:] = 0
        for fine_type in range(CLASS_COUNT):
            entity_scores[fine_type] = np.exp(entity_scores[fine_type] - max_score)
            type_masses[_FINE_TO_COARSE_TYPE[fine_type]] += entity_scores[fine_type]
        coarse_type = MISC if type_masses[MISC] == type_masses.max() else type_masses.argmax()
        best_fine_type = _FALLBACK_FINE_TYPE_IDS[coarse_type]
        max_mass = _MIN_FINE_TYPE_FRACTION * type_masses[coarse_type]
        for fine_type in range(CLASS_COUNT):
            if (
                _FINE_TO_COARSE_TYPE[fine_type] == coarse_type
                and entity_scores[fine_type] > max_mass
            ):
                best_fine_type, max_mass = fine_type, entity_scores[fine_type]
        fine_types[entity_index] = best_fine_type
    return fine_types
