"""The interface of a ranking method, which maps a batch's mentions to scored candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays
from namelink.jit.types import EntityIds, Ids, Positions, Ranges
from namelink.kb.indexes import Index
from namelink.kb.store import Store
from namelink.mentions.batch import Batch
from namelink.records import Explanation

SCORED_CANDIDATE = np.dtype(
    [
        ("entity", np.int32),
        ("score", np.float32),
        ("confidence", np.float32),
        ("links", np.int32),  # link count from the alias to the entity
        ("sources", np.uint8),
    ],
    align=True,
)
CandidateScores = NDArray[np.void]


class ScoredCandidates(NamedTuple):
    """The candidates of mention `i` are `items[ranges[i, 0] : ranges[i, 1]]`.

    Mentions may share a range. The highest score wins, and the first candidate wins a tie.
    """

    items: CandidateScores
    ranges: Ranges


class CellQueries(NamedTuple):
    """Describes a batch with one document per query: a name, followed by its table row.

    Each cell has one or more contiguous queries, the first of which is the unmodified cell text.
    """

    mention_indexes: Positions  # per query, the mention that spans its name
    cell_indexes: Positions  # per query, ascending from 0
    edit_flags: Ids  # per query, a bitwise OR of Edit members
    heading_words: Ids  # word ids of the column heading


class ScoreKernel(NamedTuple):
    """A method's `score` as a single kernel, which can be fused with the other steps."""

    function: Callable[..., Any]  # (tables, *batch) -> the fields of ScoredCandidates
    create_empty_tables: Callable[[], Arrays]  # for compiling before the indexes exist


class Method(ABC):
    """Base class of ranking methods. Each subclass needs an entry in `registry.py`."""

    indexes: ClassVar[tuple[Index[Any], ...]] = ()  # in addition to the common indexes
    default_min_confidence: ClassVar[float] = 0.0
    follows_long_forms: ClassVar[bool] = True
    score_kernel: ClassVar[ScoreKernel | None] = None
    tables = Arrays()  # the first argument of `score_kernel`
    # Whether `score` accepts tentative mentions, and returns no candidates for non-names.
    accepts_tentative_mentions = False

    def __init__(self, kb: Store) -> None:
        self.kb = kb

    @abstractmethod
    def score(self, batch: Batch) -> ScoredCandidates:
        """Score each document independently. Must be thread-safe and not modify `batch`."""

    def score_column(self, batch: Batch, queries: CellQueries) -> ScoredCandidates:
        """Score a table column. Unlike in `score`, rows may be context for each other."""
        return self.score(batch)

    def explain(
        self, batch: Batch, candidates: ScoredCandidates, predicted_entities: EntityIds
    ) -> Sequence[Explanation]:
        """Return the explanation of each mention's predicted entity, which may be NO_ENTITY."""
        return [Explanation()] * len(predicted_entities)
