"""Features of the candidate entity: its popularity and its type."""

from enum import auto

import numpy as np

from namelink.candidates.wiki.candidate_lists import Candidates, WikiCandidate
from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.entity_types import COUNTRY, FINE_TYPES, LOC, ORG, PER, SPORTS_TEAM
from namelink.jit import jit_no_refcount
from namelink.kb.layout import TITLE
from namelink.mentions.batch import MentionRecord
from namelink.ranking.auto.features.group import FeatureGroup, FeatureMatrix, FeatureRow, log1p
from namelink.ranking.auto.features.mention import MentionFeature


class EntityFeature(FeatureGroup):
    LOG_INLINKS = auto()
    INLINK_SHARE = auto()  # its fraction of all the candidates' inlinks
    ALIAS_SHARE = auto()  # the fraction of its inlinks that use the alias
    IS_LINK_ONLY = auto()
    HAS_APPOSITIVE = auto()
    PERSON_MISMATCH = auto()  # its difference from the recogniser's person probability
    IS_PERSON = auto()
    IS_PLACE = auto()
    IS_ORGANISATION = auto()
    IS_COMPANY = auto()
    IS_ATHLETE = auto()
    IS_POLITICIAN = auto()
    IS_SPORTS_TEAM = auto()
    IS_SCHOOL = auto()
    IS_COUNTRY = auto()
    IS_REGION = auto()
    IS_SETTLEMENT = auto()
    IS_LANGUAGE = auto()
    IS_CONCEPT = auto()
    IS_EVENT = auto()
    IS_WORK = auto()
    HAS_OTHER_FINE_TYPE = auto()
    IS_NATIONALITY = auto()  # the most linked country of an alias that is not its title
    IS_MODIFYING_NATIONALITY = auto()
    IS_TEAM_IN_SCORELINE = auto()


MIN_NATIONALITY_COMMONNESS = 0.04  # the fraction of an adjective's links to its country
_RARE_FEATURE_SCALE = 3  # standardisation scales a rare feature less, so it needs a larger value
_WORK_TYPES = ("film", "tv_series", "music", "book")
# The column that each fine type sets.
_FINE_TYPE_COLUMNS = np.array(
    [
        EntityFeature.__members__.get(
            "IS_WORK" if name in _WORK_TYPES else f"IS_{name.upper()}",
            EntityFeature.HAS_OTHER_FINE_TYPE,
        )
        for name in FINE_TYPES
    ]
)


@jit_no_refcount
def write_entity_features(
    indexes: FeatureIndexes,
    mention: MentionRecord,
    candidate: WikiCandidate,
    total_inlinks: float,
    row: FeatureRow,
) -> None:
    profile = indexes.profiles.entities[candidate["entity"]]
    # The coarse type and company features below overwrite the fine types of the same name.
    row[_FINE_TYPE_COLUMNS[profile["fine_type"]]] = 1
    row[EntityFeature.LOG_INLINKS.value] = log1p(profile["inlinks"])
    row[EntityFeature.INLINK_SHARE.value] = profile["inlinks"] / total_inlinks
    row[EntityFeature.ALIAS_SHARE.value] = min(candidate["links"] / (profile["inlinks"] + 1), 1)
    row[EntityFeature.IS_LINK_ONLY.value] = profile["link_only"]
    row[EntityFeature.HAS_APPOSITIVE.value] = profile["has_qualifier"]
    row[EntityFeature.PERSON_MISMATCH.value] = abs(mention["types"][PER] - (profile["type"] == PER))
    row[EntityFeature.IS_PERSON.value] = profile["type"] == PER
    row[EntityFeature.IS_PLACE.value] = profile["type"] == LOC
    row[EntityFeature.IS_ORGANISATION.value] = profile["type"] == ORG
    row[EntityFeature.IS_COMPANY.value] = indexes.variants.is_company[candidate["entity"]]


@jit_no_refcount
def write_feature_crosses(
    indexes: FeatureIndexes, candidates: Candidates, rows: FeatureMatrix, column_offset: int
) -> None:
    """Write feature products, which the network is slow to learn.

    `rows` must start with the mention features.
    """
    country_index, country_links, max_other_links = -1, np.float32(0), np.float32(0)
    for i, candidate in enumerate(candidates):
        profile = indexes.profiles.entities[candidate["entity"]]
        fine_type = profile["fine_type"]
        if fine_type == COUNTRY and candidate["links"] > country_links:
            country_index, country_links = i, candidate["links"]
        elif fine_type != COUNTRY and profile["type"] in (LOC, ORG):
            max_other_links = max(max_other_links, candidate["links"])
        is_team_in_scoreline = rows[i, MentionFeature.IN_SCORELINE.value] * (
            fine_type == SPORTS_TEAM
        )
        rows[i, column_offset + EntityFeature.IS_TEAM_IN_SCORELINE.value] = (
            _RARE_FEATURE_SCALE * is_team_in_scoreline
        )
    is_adjective = (
        country_links > max_other_links
        and country_links >= MIN_NATIONALITY_COMMONNESS * candidates[country_index]["alias_links"]
    )
    if is_adjective and not candidates[country_index]["sources"] & TITLE:
        modifies_noun = rows[country_index, MentionFeature.TAKES_NATIONALITY.value]
        rows[country_index, column_offset + EntityFeature.IS_NATIONALITY.value] = 1
        rows[country_index, column_offset + EntityFeature.IS_MODIFYING_NATIONALITY.value] = (
            _RARE_FEATURE_SCALE * modifies_noun
        )
