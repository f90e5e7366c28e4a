"""Cucerzan's baseline: an exact title or redirect match, else the most frequent link target."""

from namelink.jit import kernel
from namelink.jit.types import Ranges
from namelink.kb.layout import ANCHOR, NAMES, REDIRECT, TITLE
from namelink.kb.store import Store
from namelink.mentions.batch import Batch, Mentions
from namelink.ranking.alias_candidates import PAPER_SOURCES, list_candidates, set_confidences
from namelink.ranking.method import CandidateScores, Method, ScoredCandidates


class Baseline(Method):
    follows_long_forms = False

    def __init__(self, kb: Store) -> None:
        super().__init__(kb)
        self._names = kb.load_index(NAMES)

    def score(self, batch: Batch) -> ScoredCandidates:
        representatives = batch.mentions["first_occurrence"]
        candidates = list_candidates(self._names, batch, representatives, PAPER_SOURCES | ANCHOR)
        _score_by_link_count(batch.mentions, *candidates)
        return candidates


@kernel
def _score_by_link_count(mentions: Mentions, items: CandidateScores, ranges: Ranges) -> None:
    """Score by link count, with a bonus for an exact title that exceeds the total link count."""
    for mention_index in range(len(mentions)):
        if mentions[mention_index]["first_occurrence"] == mention_index:
            candidates = items[ranges[mention_index, 0] : ranges[mention_index, 1]]
            total_links = 0
            for candidate in candidates:
                total_links += candidate["links"]
            for candidate in candidates:
                is_exact_match = candidate["sources"] & (TITLE | REDIRECT)
                candidate["score"] = candidate["links"] + (total_links + 1 if is_exact_match else 0)
            set_confidences(candidates)
