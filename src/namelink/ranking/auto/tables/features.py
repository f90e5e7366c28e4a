"""The table model's feature names, in column order.

One model serves every knowledge base, so it has no count features, which scale with the wiki.
Counts affect it only through the prediction of the knowledge base's local model.
"""

from enum import auto

from namelink.candidates.cells.rewriting import Edit
from namelink.ranking.auto.features.alias import AliasFeature
from namelink.ranking.auto.features.coherence import CoherenceFeature
from namelink.ranking.auto.features.columns import (
    LOCAL_FEATURES,
    get_feature_name,
    list_feature_names,
    list_names_with_margins,
)
from namelink.ranking.auto.features.entity import EntityFeature
from namelink.ranking.auto.features.group import FeatureGroup
from namelink.ranking.auto.features.mention import MentionFeature


class QueryFeature(FeatureGroup):
    """Features of the query that gave the candidate its highest local probability."""

    PROBABILITY = auto()
    LOG_ODDS = auto()
    LOG_SHARE_OF_BEST = auto()  # relative to the cell's most probable candidate
    OTHER_QUERIES = auto()  # its summed probability under the cell's other queries
    LOG_QUERIES = auto()
    LENGTH_SHARE = auto()  # query length / cell length
    LONGER_QUERY = auto()  # the highest probability under any longer query
    # The cell is one of its aliases, with only legal forms, or also generic words, added.
    ALIAS_WITH_LEGAL_FORM = auto()
    ALIAS_WITH_DESCRIPTOR = auto()


class UnmatchedWordFeature(FeatureGroup):
    """The cell's words, other than legal forms, that the candidate's title lacks.

    All are 0 if the cell is one of its aliases, or becomes one by any edit but dropping words.
    """

    LOG_COUNT = auto()
    LOG_UNEXPLAINED_COUNT = auto()  # those that are not its context words either
    LOG_UNKNOWN_COUNT = auto()  # those that the vocabulary lacks
    DROP_RELIABILITY = auto()  # the lowest probability that dropping one preserves a name's meaning
    TOPIC_COSINE = auto()


class ColumnFeature(FeatureGroup):
    """A candidate's similarity to the mean profile of the column's other entities."""

    SAME_ENTITY = auto()
    IS_NEIGHBOUR = auto()
    HAS_NEIGHBOURS = auto()
    SHARED_NEIGHBOURS = auto()
    SHARED_TAGS = auto()
    COMMONEST_TAG = auto()  # the highest weight in the column of any of its tags
    SHARED_WORDS = auto()
    SHARED_WORDS_SHARE = auto()
    SHARED_TITLE_WORDS = auto()
    # "film" in "Chicago (2002 film)" is a context word of other films
    TITLE_WORDS_AS_CONTEXT = auto()
    TOPIC_COSINE = auto()
    ADJACENT_COSINE = auto()
    SAME_TYPE = auto()
    POPULARITY = auto()  # log inlinks, minus the column's mean
    POPULARITY_GAP = auto()  # the absolute value of POPULARITY
    HEADING_WORDS = auto()
    HEADING_COSINE = auto()


class SupportFeature(FeatureGroup):
    """The reliability of the similarities, given the column and the candidate's profile."""

    LOG_OTHER_NAMES = auto()
    LINKED_SHARE = auto()  # the fraction of the other names that have a probable entity
    TOPIC_AGREEMENT = auto()  # among the other entities
    ADJACENT_AGREEMENT = auto()
    TYPE_AGREEMENT = auto()
    LOG_CONTEXT_WORDS = auto()
    LOG_TAGS = auto()


_COUNT_FEATURES = (
    MentionFeature.LOG_LINKS,
    MentionFeature.LOG_EXACT_LINKS,
    AliasFeature.LOG_LINKS,
    AliasFeature.LOG_EXACT_LINKS,
    AliasFeature.LOG_TOTAL_LINKS,
    AliasFeature.LOG_PROSE_LINKS,
    EntityFeature.LOG_INLINKS,
)
REUSED_LOCAL_FEATURES = tuple(
    name for name in LOCAL_FEATURES if name not in map(get_feature_name, _COUNT_FEATURES)
)
TABLE_FEATURES = (
    *REUSED_LOCAL_FEATURES,
    *list_feature_names(QueryFeature),
    *list_feature_names(UnmatchedWordFeature),
    *(f"edit.{edit.name}".lower() for edit in Edit),
    *list_names_with_margins(CoherenceFeature),
    *list_feature_names(SupportFeature),
    *list_names_with_margins(ColumnFeature),
)


def get_group_offset(group: type[FeatureGroup]) -> int:
    return TABLE_FEATURES.index(get_feature_name(group(0)))
