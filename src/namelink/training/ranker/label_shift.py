"""Label shift correction between the wiki's links and the entities in users' texts."""

import numpy as np

from namelink.jit.types import Counts, Mask, Positions, Probabilities
from namelink.ranking.auto.features.alias import AliasFeature
from namelink.ranking.auto.features.columns import get_column_index
from namelink.ranking.auto.features.entity import EntityFeature
from namelink.ranking.auto.features.group import FeatureMatrix
from namelink.ranking.auto.features.mention import MentionFeature
from namelink.ranking.auto.features.similarity import SimilarityFeature

_POPULARITY_EXPONENT = 0.12
_MIN_SPORT_COSINE, _MAX_RARE_SENSE_COMMONNESS, _UNCUED_TEAM_FACTOR = 0.25, 0.3, 0.3


def compute_keep_probabilities(
    features: FeatureMatrix, is_gold: Mask, first_rows: Positions
) -> Probabilities:
    """Return the probability of keeping each example, for importance sampling.

    Users mention popular entities more often than editors link them, and use a location's name for
    its team only in a sports context.
    """
    log_inlinks = features[:, get_column_index(EntityFeature.LOG_INLINKS)]
    popularity_gap = np.maximum.reduceat(log_inlinks, first_rows) - np.add.reduceat(
        log_inlinks * is_gold, first_rows
    )
    keep_probabilities = np.exp(-_POPULARITY_EXPONENT * popularity_gap)
    is_team = features[:, get_column_index(EntityFeature.IS_SPORTS_TEAM)] > 0
    is_team &= (
        features[:, get_column_index(AliasFeature.PROSE_COMMONNESS)] < _MAX_RARE_SENSE_COMMONNESS
    )
    has_sport_cue = (
        features[first_rows, get_column_index(SimilarityFeature.SPORT_COSINE)] > _MIN_SPORT_COSINE
    )
    has_sport_cue |= features[first_rows, get_column_index(MentionFeature.IN_SCORELINE)] > 0
    keep_probabilities[np.logical_or.reduceat(is_team & is_gold, first_rows) & ~has_sport_cue] *= (
        _UNCUED_TEAM_FACTOR
    )
    return np.where(np.logical_or.reduceat(is_gold, first_rows), keep_probabilities, 1)


def relabel_nationalities(features: FeatureMatrix, is_gold: Mask, candidate_counts: Counts) -> Mask:
    """Return `is_gold` with the country for "Italian" before a noun, unless a team is gold.

    Editors link such a word inconsistently to the people, the language or the cuisine.
    """
    first_rows = np.cumsum(candidate_counts) - candidate_counts
    is_nationality = features[:, get_column_index(EntityFeature.IS_MODIFYING_NATIONALITY)] > 0
    is_gold_non_team = is_gold & (features[:, get_column_index(EntityFeature.IS_SPORTS_TEAM)] == 0)
    is_relabelled = np.logical_or.reduceat(is_nationality, first_rows) & np.logical_or.reduceat(
        is_gold_non_team, first_rows
    )
    return np.where(np.repeat(is_relabelled, candidate_counts), is_nationality, is_gold)
