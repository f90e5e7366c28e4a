"""The global model's features for the local prediction and for the mention's immediate context."""

from enum import auto

import numpy as np

from namelink.candidates.wiki.indexes import FeatureIndexes
from namelink.entity_types import ATHLETE, SPORTS_TEAM
from namelink.jit import jit_no_refcount
from namelink.jit.types import Vector
from namelink.kb.signatures import PREFERENCE_STEPS_PER_NAT
from namelink.mentions.batch import MentionRecord
from namelink.ranking.auto.context import DocumentContext
from namelink.ranking.auto.features.group import FeatureGroup, FeatureRow, log1p
from namelink.ranking.auto.features.mention import is_after_comma
from namelink.ranking.auto.syntax import find_modified_noun
from namelink.text.tokens import NUMBER, Tokens


class PredictionFeature(FeatureGroup):
    PROBABILITY = auto()
    LOG_ODDS = auto()
    LOG_SURFACE_FORMS = auto()  # in the chunk
    SPORT_SHARE = auto()  # the fraction of teams and athletes among the chunk's entities
    # These describe this occurrence; the local model saw only one per surface form.
    FOLLOWS_COMMA = auto()
    FOLLOWS_ARTICLE = auto()  # the language's most frequent word
    OPENS_SENTENCE = auto()
    IS_MODIFIER = auto()  # as both names are in "Greek and Czech rivals"
    ADJACENT_NUMBERS = auto()
    PREDICATE_FOLLOWS = auto()  # the next word's log odds of following a name versus a noun


@jit_no_refcount
def write_prediction_features(probability: float, row: FeatureRow) -> None:
    row[PredictionFeature.PROBABILITY.value] = probability
    row[PredictionFeature.LOG_ODDS.value] = np.log((probability + 1e-4) / (1.0001 - probability))


@jit_no_refcount
def write_occurrence_features(
    indexes: FeatureIndexes,
    tokens: Tokens,
    context: DocumentContext,
    type_weights: Vector,
    mention: MentionRecord,
    row: FeatureRow,
) -> None:
    """Write the features that are equal for all candidates of `mention`."""
    start = mention["start_token"]
    end = mention["end_token"]
    document_end = context.chunk.document_end
    is_mid_sentence = not tokens[start]["boundary_type"]
    sport_weight = type_weights[ATHLETE] + type_weights[SPORTS_TEAM]
    number_count = int(is_mid_sentence and tokens[start - 1]["shape"] == NUMBER)
    number_count += end < document_end and tokens[end]["shape"] == NUMBER
    row[PredictionFeature.LOG_SURFACE_FORMS.value] = log1p(len(context.forms))
    row[PredictionFeature.SPORT_SHARE.value] = sport_weight / len(context.forms)
    row[PredictionFeature.FOLLOWS_COMMA.value] = is_after_comma(tokens, mention)
    row[PredictionFeature.FOLLOWS_ARTICLE.value] = (
        is_mid_sentence and tokens[start - 1]["word"] == 0
    )
    row[PredictionFeature.OPENS_SENTENCE.value] = not is_mid_sentence
    row[PredictionFeature.IS_MODIFIER.value] = (
        find_modified_noun(indexes, tokens, context.chunk, mention) >= 0
    )
    row[PredictionFeature.ADJACENT_NUMBERS.value] = number_count
    next_word = tokens[end]["word"] if end < document_end else -1
    predicates = indexes.profiles.predicate_log_odds
    quantised_log_odds = (
        predicates[next_word]
        if 0 <= next_word < len(predicates) and not tokens[end]["boundary_type"]
        else 0
    )
    row[PredictionFeature.PREDICATE_FOLLOWS.value] = quantised_log_odds * (
        1 / PREFERENCE_STEPS_PER_NAT
    )
