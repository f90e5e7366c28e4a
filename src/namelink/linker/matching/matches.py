"""The results of matching: each row's ranked candidates, as a table or as objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from namelink.entity_types import MISC, TYPES
from namelink.errors import InputError
from namelink.jit.types import EntityIds, Probabilities
from namelink.kb.labels import EntityLabels
from namelink.kb.layout import NO_ENTITY
from namelink.linker.results.arrow import build_label_columns

MAX_RANKED_CANDIDATES = 21  # a row's prediction and its runners-up
_LABEL_FIELDS = ("title", "url", "entity_id", "fine_type")


class Match(NamedTuple):
    """A candidate entity for a cell."""

    title: str
    url: str | None
    entity_id: str
    fine_type: str | None
    type: str
    confidence: float  # 0 to 1


class Ranking(NamedTuple):
    """Each cell's candidates, as a row in descending order. An empty cell has confidence NaN."""

    entities: EntityIds  # padded with NO_ENTITY
    confidences: Probabilities

    @classmethod
    def create_empty(cls, row_count: int) -> Ranking:
        shape = row_count, MAX_RANKED_CANDIDATES
        return cls(np.full(shape, NO_ENTITY, np.int32), np.full(shape, np.nan))

    @classmethod
    def concatenate(cls, rankings: Sequence[Ranking]) -> Ranking:
        return cls(*map(np.concatenate, zip(cls.create_empty(0), *rankings, strict=True)))

    def slice_rows(self, start: int, end: int | None = None) -> Ranking:
        return Ranking(self.entities[start:end], self.confidences[start:end])


@dataclass(frozen=True)
class Matches:
    """The results for a batch of cells, with one row per cell."""

    labels: EntityLabels
    ranking: Ranking
    min_confidence: float

    def __len__(self) -> int:
        return len(self.ranking.entities)

    def to_table(self, runners_up: int = 0) -> pa.Table:
        """Return each row's prediction, and the top `runners_up` of its other candidates."""
        check_runners_up(runners_up)
        entities, confidences = self.ranking
        is_linked = confidences[:, 0] >= self.min_confidence
        columns = build_label_columns(
            self.labels, np.where(is_linked, entities[:, 0], NO_ENTITY), _LABEL_FIELDS
        )
        columns["confidence"] = pa.array(confidences[:, 0], from_pandas=True)
        for rank in range(runners_up):
            indexes = np.arange(len(self)), is_linked + rank
            column_name, is_missing = f"candidate_{rank + 1}", entities[indexes] == NO_ENTITY
            columns[column_name] = build_label_columns(self.labels, entities[indexes], ["title"])[
                "title"
            ]
            columns[f"{column_name}_confidence"] = pa.array(confidences[indexes], mask=is_missing)
        return pa.table(columns)

    def ranked(self, max_count: int) -> list[list[Match]]:
        """Return each row's top candidates, regardless of `min_confidence`."""
        entities, confidences = (array[:, :max_count] for array in self.ranking)
        has_entity = entities != NO_ENTITY
        labels = build_label_columns(self.labels, entities[has_entity], _LABEL_FIELDS)
        types = (
            self.labels.details[entity_id].type or TYPES[MISC]
            for entity_id in entities[has_entity].tolist()
        )
        columns = (labels[name].to_pylist() for name in _LABEL_FIELDS)
        matches = map(Match, *columns, types, confidences[has_entity].tolist(), strict=False)
        return [
            [next(matches) for _ in range(match_count)]
            for match_count in has_entity.sum(axis=1).tolist()
        ]


def check_runners_up(runners_up: int) -> None:
    if not 0 <= runners_up < MAX_RANKED_CANDIDATES:
        raise InputError(
            f"runners_up must be between 0 and {MAX_RANKED_CANDIDATES - 1}, got {runners_up}."
        )
