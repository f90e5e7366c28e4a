"""Labelling functions, which cast weighted votes for each entity's type, and seed selection."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from namelink.builder.runtime.job import Job
from namelink.builder.stages.types.head_nouns import (
    NO_LABEL,
    label_head_nouns,
    mark_generic_subjects,
)
from namelink.builder.stages.types.phrases import (
    Phrases,
    PhraseSource,
    extract_title_phrases,
    read_page_phrases,
)
from namelink.builder.stages.types.type_words import LABELS, TypeWords
from namelink.builder.wiki import Wiki
from namelink.entity_types import FINE_TYPES, FINE_TYPES_BY_TYPE, TYPE_BY_FINE_TYPE, TYPES
from namelink.jit import kernel
from namelink.jit.types import Counts, EntityIds, Ids, Mask, to_int64
from namelink.kb.tables import read_columns, read_table_chunks
from namelink.languages import load_language

Votes = NDArray[np.uint8]  # indexed by entity id and label
# Entity ids, labels and weights, with unique (entity, label) pairs.
_VoteBatch = tuple[EntityIds, Ids, Counts | int]

SEED = np.dtype(
    [
        ("allowed_types", np.int64),  # bit mask of fine types; 0 if the votes have no majority
        ("label", np.int8),  # the most specific label that covers them, or NO_LABEL
        ("is_decisive", np.bool_),  # the classifier is skipped for this entity
    ]
)
Seeds = NDArray[np.void]

# Each source's weight per vote, and the cap on its total for one label. A band is in many
# categories of singers, which must not outweigh its definition.
_SOURCE_WEIGHTS = {
    PhraseSource.DEFINITION: (6, 6),
    PhraseSource.SHORT_DESCRIPTION: (7, 7),
    PhraseSource.QUALIFIER: (7, 7),
    PhraseSource.INFOBOX: (5, 5),
    PhraseSource.CATEGORY: (1, 4),
    PhraseSource.TITLE: (5, 5),
}
_LIFE_DATES_WEIGHT, _COMMON_NOUN_WEIGHT, _NUMBER_WEIGHT = 2, 20, 40
_MIN_VOTES, _MIN_DECISIVE_VOTES, _MIN_MAJORITY_FRACTION = 2, 11, 0.7
_DATE_PATTERN = r"\pL[^()]* \d{4}"
_PER, _MISC, _CONCEPT, _SPECIES = map(LABELS.index, ("PER", "MISC", "concept", "species"))
_PERSON_LABELS = [_PER, *map(LABELS.index, FINE_TYPES_BY_TYPE["PER"])]
_FINE_TYPE_COUNT = len(FINE_TYPES)
_TYPE_COUNT = len(TYPES)
_FINE_TO_COARSE_TYPE = np.array(TYPE_BY_FINE_TYPE)


def collect_votes(
    job: Job, wiki: Wiki, type_words: TypeWords, names_path: Path, sentences_directory: Path
) -> Votes:
    votes = np.zeros((wiki.entity_count, len(LABELS)), np.uint8)
    all_entities = np.ones(len(votes), np.bool_)
    has_definition = np.zeros(len(votes), np.bool_)
    is_common_noun = _find_lower_case_entities(names_path, len(votes))
    language = load_language(job.site.language)
    # Matches birth and death dates in brackets after the subject.
    birth_pattern = rf"({'|'.join(language.pages.birth_cues)}) [^()]*\d{{4}}"
    life_dates_pattern = (
        rf"^[^(]{{5,60}}\([^()]*({_DATE_PATTERN}[^()]*[–—-][^()]*{_DATE_PATTERN}|{birth_pattern})"
    )
    number_pattern = rf"^\d+{language.grammar.plural_suffix}?$"

    def vote_by_pages(shard: str) -> list[_VoteBatch]:
        table = read_columns(sentences_directory / shard)
        has_life_dates = pc.match_substring_regex(table["sentence"], life_dates_pattern)
        person_ids = table["entity"].filter(has_life_dates).to_numpy()
        definitions, *other_phrases = read_page_phrases(
            type_words, wiki.pages_directory / shard, sentences_directory / shard, all_entities
        )
        is_generic = mark_generic_subjects(
            type_words, definitions.tokens, definitions.bounds, definitions.starts
        )
        has_definition[definitions.entity_ids] = True
        is_common_noun[definitions.entity_ids[is_generic]] = True
        vote_batches = _vote_by_head_nouns(type_words, (definitions, *other_phrases))
        return [_cast_votes(person_ids[person_ids >= 0], _PER, _LIFE_DATES_WEIGHT), *vote_batches]

    def vote_by_titles(table: pa.Table) -> list[_VoteBatch]:
        numeric_title_ids = table["id"].filter(
            pc.match_substring_regex(table["title"], number_pattern)
        )
        vote_batches = _vote_by_head_nouns(type_words, extract_title_phrases(table))
        return [_cast_votes(numeric_title_ids.to_numpy(), _CONCEPT, _NUMBER_WEIGHT), *vote_batches]

    title_chunks = read_table_chunks(wiki.entities_path, "id", "title", "description")
    for vote_batches in chain(
        job.map_ordered(vote_by_pages, wiki.shard_names),
        job.map_ordered(vote_by_titles, title_chunks),
    ):
        for entity_ids, labels, weights in vote_batches:
            votes[entity_ids, labels] += np.asarray(weights, np.uint8)
    _demote_common_nouns(votes, np.flatnonzero(is_common_noun), has_definition[is_common_noun])
    return votes


def _cast_votes(entity_ids: EntityIds, label: int, weight: int) -> _VoteBatch:
    return entity_ids, np.full(len(entity_ids), label), weight


def _vote_by_head_nouns(
    type_words: TypeWords, phrase_batches: Iterable[Phrases]
) -> list[_VoteBatch]:
    vote_batches: list[_VoteBatch] = []
    for source, entity_ids, text, tokens, starts, ends in phrase_batches:
        labels = label_head_nouns(
            type_words, text, tokens, starts, ends, source == PhraseSource.DEFINITION
        )
        if source == PhraseSource.TITLE:  # "Vice squad leader" is a role, not a person
            labels[np.isin(labels, _PERSON_LABELS)] = NO_LABEL
        pairs = (entity_ids.astype(np.int64) * len(LABELS) + labels)[labels != NO_LABEL]
        pairs, counts = np.unique(pairs, return_counts=True)
        weight, max_weight = _SOURCE_WEIGHTS[source]
        vote_batches.append(
            (*np.divmod(pairs, len(LABELS)), np.minimum(counts * weight, max_weight))
        )
    return vote_batches


def _find_lower_case_entities(names_path: Path, entity_count: int) -> Mask:
    """Return a mask of the entities whose anchors in running text are mostly lower case."""
    lower_case_counts, total_counts = np.zeros((2, entity_count), np.float32)
    for chunk in read_table_chunks(names_path, "name", "entity", "prose_links"):
        chunk = chunk.filter(
            pc.and_(chunk["entity"].is_valid(), pc.greater(chunk["prose_links"], 0))
        )
        entity_ids = chunk["entity"].to_numpy()
        link_counts = chunk["prose_links"].to_numpy().astype(np.float32)
        np.add.at(total_counts, entity_ids, link_counts)
        np.add.at(
            lower_case_counts,
            entity_ids,
            link_counts * pc.utf8_is_lower(chunk["name"]).fill_null(False).to_numpy(),
        )
    return (lower_case_counts > 0.6 * total_counts) & (total_counts > 2)


def _demote_common_nouns(votes: Votes, entity_ids: EntityIds, has_definition: Mask) -> None:
    """Replace the votes for common nouns with votes for "concept" or "species".

    "Midfielder" is defined as a player and "Novel" as a book, but both are concepts. "Dog" is a
    species.
    """
    is_species = votes[entity_ids, _SPECIES] > 0
    votes[entity_ids] = 0
    votes[entity_ids, _MISC] = _COMMON_NOUN_WEIGHT
    votes[entity_ids, _SPECIES] = _MIN_VOTES * (is_species | ~has_definition)
    votes[entity_ids, _CONCEPT] = _MIN_VOTES * ~is_species


@kernel
def choose_seeds(votes: Votes) -> Seeds:
    """Label entities by majority vote, first on the coarse type and then on the fine type."""
    seeds = np.zeros(len(votes), SEED)
    type_votes = np.zeros(_TYPE_COUNT, np.int64)
    for entity_id, seed in enumerate(seeds):
        entity_votes, seed["label"] = votes[entity_id], NO_LABEL
        for coarse_type in range(_TYPE_COUNT):
            type_votes[coarse_type] = entity_votes[_FINE_TYPE_COUNT + coarse_type]
        for fine_type in range(_FINE_TYPE_COUNT):
            type_votes[_FINE_TO_COARSE_TYPE[fine_type]] += entity_votes[fine_type]
        coarse_type, total_votes = to_int64(type_votes.argmax()), type_votes.sum()
        if type_votes[coarse_type] < max(_MIN_VOTES, _MIN_MAJORITY_FRACTION * total_votes):
            continue
        best_fine_type = max_votes = fine_type_votes = voted_types_mask = all_types_mask = 0
        for fine_type in range(_FINE_TYPE_COUNT):
            if _FINE_TO_COARSE_TYPE[fine_type] == coarse_type:
                all_types_mask |= 1 << fine_type
                voted_types_mask |= (entity_votes[fine_type] > 0) << fine_type
                fine_type_votes += entity_votes[fine_type]
                if entity_votes[fine_type] > max_votes:
                    best_fine_type, max_votes = fine_type, entity_votes[fine_type]
        if max_votes >= max(_MIN_VOTES, _MIN_MAJORITY_FRACTION * fine_type_votes):
            seed["allowed_types"], seed["label"] = 1 << best_fine_type, best_fine_type
            seed["is_decisive"] = (
                max_votes >= _MIN_DECISIVE_VOTES and type_votes[coarse_type] > 0.85 * total_votes
            )
        else:
            seed["allowed_types"] = voted_types_mask if max_votes >= _MIN_VOTES else all_types_mask
            seed["label"] = _FINE_TYPE_COUNT + coarse_type
    return seeds
