"""The `Method` implementation of `auto`."""

from collections.abc import Sequence

from namelink.candidates.wiki.indexes import (
    PROFILES,
    VARIANTS,
    FeatureIndexes,
    Profiles,
    VariantIndex,
    open_feature_indexes,
)
from namelink.jit.types import EntityIds
from namelink.kb.layout import Names, Words
from namelink.kb.store import Store
from namelink.mentions.batch import Batch
from namelink.ranking.auto.cascade import RankingTables, rank_candidates
from namelink.ranking.auto.explanations import Explainer
from namelink.ranking.auto.features.columns import get_column_index
from namelink.ranking.auto.features.mention import MentionFeature
from namelink.ranking.auto.model import RANKER, Ranker
from namelink.ranking.auto.network import Network
from namelink.ranking.method import CellQueries, Method, ScoredCandidates, ScoreKernel
from namelink.records import Explanation
lazy from namelink.ranking.auto.tables.ranking import rank_column  # imports PyArrow


def _create_empty_tables() -> RankingTables:
    indexes = FeatureIndexes(Names(), Words(), Profiles(), VariantIndex())
    return RankingTables(indexes, Ranker(Network(), Network()))


class Auto(Method):
    indexes = (PROFILES, VARIANTS, RANKER)
    default_min_confidence = 0.5
    score_kernel = ScoreKernel(rank_candidates, _create_empty_tables)
    tables: RankingTables

    def __init__(self, kb: Store) -> None:
        super().__init__(kb)
        self.feature_indexes, self.ranker = open_feature_indexes(kb), kb.load_index(RANKER)
        self.tables = RankingTables(self.feature_indexes, self.ranker)
        self._explainer = Explainer(kb, self.feature_indexes)
        # A ranker that was not trained on tentative mentions would link all of them.
        tentative_weights = self.ranker.global_model.weights[
            get_column_index(MentionFeature.IS_DOUBTFUL)
        ]
        self.accepts_tentative_mentions = bool(tentative_weights.any())

    def score(self, batch: Batch) -> ScoredCandidates:
        return ScoredCandidates(*rank_candidates(self.tables, *batch))

    def score_column(self, batch: Batch, queries: CellQueries) -> ScoredCandidates:
        return rank_column(self.feature_indexes, self.ranker.local_model, batch, queries)

    def explain(
        self, batch: Batch, candidates: ScoredCandidates, predicted_entities: EntityIds
    ) -> Sequence[Explanation]:
        return self._explainer.explain(batch, predicted_entities)
