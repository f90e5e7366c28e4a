"""Entity and name lookups, and weighted name sampling, for data augmentation."""

from collections import Counter
from functools import cache
from itertools import accumulate
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.candidates.wiki.indexes import NEIGHBOURS, PROFILES, VARIANTS, get_term_id, get_terms
from namelink.entity_types import COUNTRY, FINE_TYPES, LOC, ORG, PER, SCHOOL, SPORTS_TEAM
from namelink.kb.derive import read_names
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES, NO_ENTITY, WORDS
from namelink.kb.signatures import STOP_WORD_IDF
from namelink.kb.tables import read_columns
from namelink.languages import load_language
from namelink.ranking.auto.features.entity import MIN_NATIONALITY_COMMONNESS
from namelink.ranking.auto.syntax import is_nationality_context
from namelink.text.titles import split_title

_LEAGUE_TYPES = [FINE_TYPES.index(name) for name in ("organization", "event")]
_CONCEPT_TYPES = [FINE_TYPES.index(name) for name in ("concept", "species")]
_MIN_TEAM_LINKS, _MIN_DEMONYM_LINKS = 5, 5
_MAX_PERSON_COUNT, _MAX_WORD_COUNT, _MAX_NATIONALITY_COUNT = 40_000, 30_000, 80
_MAX_POPULAR_SENSES, _MIN_PROSE_LINKS, _LINK_COUNT_EXPONENT = 30_000, 5, 1.2
_CELEBRITY_RANK = 300
_POPULARITY_EXPONENT = 0.7  # oversamples hard negatives


class AugmentationGazetteer:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, attributes = kb, kb.load_index(ENTITIES).attributes
        self.language = load_language(kb.manifest.site.language)
        self.types, self.fine_types = attributes["type"], attributes["fine_type"]
        self.inlink_counts, self.is_company = (
            attributes["inlinks"],
            kb.load_index(VARIANTS).is_company,
        )
        self.is_concept = np.isin(self.fine_types, _CONCEPT_TYPES)
        words = read_columns(kb.get_table_path("words"), "word", "lower", "capitalised")[
            :_MAX_WORD_COUNT
        ]
        is_common = 3 * words["lower"].to_numpy() > words["capitalised"].to_numpy()
        self.common_words = set(words["word"].filter(is_common).to_pylist())
        self._namesakes, self._namesake_weights = self._compute_namesake_weights()
        self._popular_senses = _read_popular_senses(kb)
        self._word_ids = {word: word_id for word_id, word in enumerate(words["word"].to_pylist())}
        self._idf, self._profiles = kb.load_index(WORDS).idf, kb.load_index(PROFILES)
        self._get_weighted_senses = cache(self._compute_sense_weights)
        self.get_title = cache(self._get_title)
        self.find_top_sense = cache(self._find_top_sense)
        self.find_country = cache(self._find_country)
        self.find_team_home = cache(self._find_team_home)
        self.is_predicate = cache(self._is_predicate)
        self.is_common_noun = cache(self._is_common_noun)
        self.can_follow_nationality = cache(self._can_follow_nationality)
        self.common_word_organisations = [
            (name, entity_id)
            for name, entity_id in self._get_weighted_senses(None)[0]
            if self.types[entity_id] == ORG and name.istitle() and name.lower() in self.common_words
        ]
        self.nationalities = [
            (name, country_id)
            for name, country_id in self._get_weighted_senses(COUNTRY)[0]
            if name.isalpha() and name.istitle() and self.find_country(name) == country_id
        ][:_MAX_NATIONALITY_COUNT]

    def sample_namesake(self, rng: Random) -> tuple[str, int] | None:
        """Sample a person's name by its estimated frequency among private people, as NIL.

        A celebrity's name is returned with its entity id, since it rarely refers to anyone else.
        """
        if not self._namesakes:
            return None
        name, person_id, rank = rng.choices(self._namesakes, cum_weights=self._namesake_weights)[0]
        is_celebrity = rng.random() * (1 + (rank / _CELEBRITY_RANK) ** 2) < 1
        return name, person_id if is_celebrity else NO_ENTITY

    def sample_popular_sense(self, fine_type: int | None, rng: Random) -> tuple[str, int] | None:
        """Sample a name and entity id by prose link count. None allows any type but concepts."""
        senses, weights = self._get_weighted_senses(fine_type)
        return rng.choices(senses, cum_weights=weights)[0] if senses else None

    def find_league(self, team_id: int) -> str | None:
        """Return the title of the first organisation or event among the team's neighbours."""
        neighbour_ids = map(get_term_id, get_terms(self._profiles, team_id, NEIGHBOURS).tolist())
        for neighbour_id in neighbour_ids:
            if self.fine_types[neighbour_id] in _LEAGUE_TYPES:
                return self.get_title(neighbour_id)
        return None

    def _is_predicate(self, word: str) -> bool:
        """Check whether `word` follows a sentence's subject more often if that is a name."""
        word_id, odds = self._word_ids.get(word, -1), self._profiles.predicate_log_odds
        return bool(0 <= word_id < len(odds) and odds[word_id] > 0)

    def _is_common_noun(self, word: str) -> bool:
        """Check whether `word` is a common noun or another common content word."""
        return word in self.common_words and self._idf[self._word_ids[word]] >= 2 * STOP_WORD_IDF

    def _can_follow_nationality(self, word: str) -> bool:
        word_id = self._word_ids.get(word, -1)
        is_content = word_id >= 0 and self._idf[word_id] >= STOP_WORD_IDF
        return is_content and is_nationality_context(self._profiles, word_id)

    def _compute_sense_weights(
        self, fine_type: int | None
    ) -> tuple[list[tuple[str, int]], list[float]]:
        sense_entity_ids = self._popular_senses["entity"].to_numpy()
        has_type = (
            ~self.is_concept[sense_entity_ids]
            if fine_type is None
            else self.fine_types[sense_entity_ids] == fine_type
        )
        names, entity_ids, link_counts = self._popular_senses.filter(has_type).to_pydict().values()
        weights = accumulate(link_count**_LINK_COUNT_EXPONENT for link_count in link_counts)
        return list(zip(names, entity_ids, strict=True)), list(weights)

    def _get_title(self, entity_id: int) -> str:
        """Return the entity's title without its appositive."""
        return split_title(self._kb.load_index(ENTITIES).titles.get_string(entity_id))[0]

    def _find_top_sense(self, name: str) -> int:
        senses = self._kb.find_sense_rows(name)[0]
        return int(senses["entity"][senses["links"].argmax()]) if len(senses) else NO_ENTITY

    def _find_country(self, word: str) -> int:
        """Return the country id for an adjective such as "Italian", or NO_ENTITY."""
        senses = self._kb.find_sense_rows(word)[0]
        entity_ids = senses["entity"]
        is_country = (entity_ids >= 0) & (self.fine_types[entity_ids] == COUNTRY)
        competing_senses = senses[
            (entity_ids >= 0) & ~is_country & np.isin(self.types[entity_ids], (LOC, ORG))
        ]
        min_link_count = max(
            competing_senses["links"].max(initial=_MIN_DEMONYM_LINKS),
            MIN_NATIONALITY_COMMONNESS * senses["links"].sum(),
        )
        senses = senses[is_country]
        if senses["links"].max(initial=0) < min_link_count:
            return NO_ENTITY
        country_id = int(senses["entity"][senses["links"].argmax()])
        return NO_ENTITY if self.get_title(country_id) == word else country_id

    def _find_team_home(self, entity_id: int) -> str | None:
        """Return the location or university name that is a prefix of a team's title."""
        if (
            self.fine_types[entity_id] != SPORTS_TEAM
            or self.inlink_counts[entity_id] < _MIN_TEAM_LINKS
        ):
            return None
        if self.find_top_sense(self.get_title(entity_id)) != entity_id:
            return None  # a historical team with the same name
        words = self.get_title(entity_id).split()
        for word_count in range(min(len(words) - 1, 3), 0, -1):
            home_id = self.find_top_sense(name := " ".join(words[:word_count]))
            if home_id >= 0 and (self.types[home_id] == LOC or self.fine_types[home_id] == SCHOOL):
                return name
        return None

    def _compute_namesake_weights(self) -> tuple[list[tuple[str, int, int]], list[float]]:
        """Return (name, entity id, rank by inlinks) for people, and cumulative weights."""
        person_ids = np.flatnonzero(self.types == PER)
        order = np.argsort(-self.inlink_counts[person_ids], stable=True)
        person_ids = person_ids[order[:_MAX_PERSON_COUNT]].tolist()
        ranked_people = (
            (self._get_title(person_id), person_id, rank)
            for rank, person_id in enumerate(person_ids)
        )
        two_word_entries = [entry for entry in ranked_people if entry[0].count(" ") == 1]
        split_names = [name.split(" ") for name, _, _ in two_word_entries]
        first_name_counts, last_name_counts = (
            Counter(name[word_index] for name in split_names) for word_index in range(2)
        )
        weights = (
            (first_name_counts[first_name] - 0.9)
            * (last_name_counts[last_name] - 0.9)
            * (link_count + 1) ** _POPULARITY_EXPONENT
            for (first_name, last_name), link_count in zip(
                split_names,
                self.inlink_counts[[person_id for _, person_id, _ in two_word_entries]].tolist(),
                strict=True,
            )
        )
        return two_word_entries, list(accumulate(weights))


def _read_popular_senses(kb: KnowledgeBase) -> pa.Table:
    row_filter = (pc.field("prose_links") >= _MIN_PROSE_LINKS) & pc.field("entity").is_valid()
    chunks = (
        chunk.select(["name", "entity", "prose_links"]).filter(row_filter)
        for chunk in read_names(kb)
    )
    return pa.concat_tables(chunks).sort_by([("prose_links", "descending")])[:_MAX_POPULAR_SENSES]
