"""The feature names of the local and global models, in column order."""

from namelink.ranking.auto.features.alias import AliasFeature
from namelink.ranking.auto.features.coherence import CoherenceFeature
from namelink.ranking.auto.features.entity import EntityFeature
from namelink.ranking.auto.features.group import FeatureGroup
from namelink.ranking.auto.features.mention import MentionFeature
from namelink.ranking.auto.features.prediction import PredictionFeature
from namelink.ranking.auto.features.similarity import SimilarityFeature
from namelink.ranking.auto.features.types import TypeFeature
from namelink.ranking.auto.features.window import WindowFeature


def get_feature_name(feature: FeatureGroup) -> str:
    """Return the stored name, such as "alias.commonness" for AliasFeature.COMMONNESS."""
    return f"{type(feature).__name__.removesuffix('Feature')}.{feature.name}".lower()


def list_feature_names(*groups: type[FeatureGroup]) -> tuple[str, ...]:
    return tuple(get_feature_name(feature) for group in groups for feature in group)


def list_names_with_margins(*groups: type[FeatureGroup]) -> tuple[str, ...]:
    """Return the feature names, then those of their margins over the best other candidate."""
    return list_feature_names(*groups) + tuple(
        f"{name}.margin" for name in list_feature_names(*groups)
    )


LOCAL_FEATURES = (
    *list_feature_names(MentionFeature, AliasFeature, EntityFeature),
    *list_names_with_margins(SimilarityFeature),
)
GLOBAL_FEATURES = (
    *LOCAL_FEATURES,
    *list_feature_names(PredictionFeature),
    *list_names_with_margins(CoherenceFeature, WindowFeature, TypeFeature),
)


def get_column_index(feature: FeatureGroup) -> int:
    """Return the column in either model, since global rows start with the local features."""
    return GLOBAL_FEATURES.index(get_feature_name(feature))


def get_column_range(group: type[FeatureGroup]) -> range:
    start = get_column_index(group(0))
    return range(start, start + len(group))
