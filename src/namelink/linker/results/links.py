"""Converts predictions to Link objects."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from struct import Struct
from typing import Any

import numpy as np

from namelink.entity_types import TYPES
from namelink.jit.types import Ranges
from namelink.kb.labels import EntityLabels
from namelink.linker.predictions import PREDICTION, round_confidence, select_top_candidates
from namelink.linker.results.entities import BatchEntities, aggregate_links
from namelink.linker.results.markup import to_html
from namelink.ragged import concatenate_ranges
from namelink.ranking.method import CandidateScores
from namelink.records import Candidate, DocumentEntity, Explanation, Link

_unpack_rows = Struct("".join(PREDICTION[name].char for name in PREDICTION.names or ())).iter_unpack
_CANDIDATES_FIELD_INDEX = Link._fields.index("candidates")
_SCORE_SIGNIFICANT_DIGITS = 6


class Links(list[Link]):
    """A document's links. A notebook renders them as hyperlinked text."""

    __slots__ = ("_document_index", "_entities", "_warning", "text")

    def __init__(
        self,
        links: Iterable[Link] = (),
        text: str = "",
        entities: list[DocumentEntity] | None = None,
    ) -> None:
        super().__init__(links)
        self.text = text
        self._entities: BatchEntities | list[DocumentEntity] | None = entities
        self._document_index = 0

    @property
    def warning(self) -> str | None:
        """A message if some of the text is not in the KB's language, and so was not linked."""
        # The slot is usually unset, which saves one assignment per document.
        return getattr(self, "_warning", None)

    @warning.setter
    def warning(self, message: str | None) -> None:
        self._warning = message

    def entities(self) -> list[DocumentEntity]:
        """Return one record per mentioned entity, linked or NIL, most salient first."""
        entities = self._entities
        if isinstance(entities, BatchEntities):
            return entities.list_entities(self._document_index, self.text)
        return aggregate_links(self.text, self) if entities is None else entities.copy()

    def to_dicts(self) -> list[dict[str, object]]:
        """Return the links as the JSON objects that every interface writes."""
        return list(map(Link.to_dict, self))

    def __reduce__(self) -> tuple[Any, ...]:
        # The knowledge base is not pickled, so the entity records are built now.
        return Links, (list(self), self.text, self.entities()), (None, {"warning": self.warning})

    def _repr_html_(self) -> str:
        return f'<div style="white-space: pre-wrap">{to_html(self.text, self)}</div>'


def make_links(texts: Sequence[str], batch: BatchEntities) -> list[Links]:
    """Return each text's links in text order, before any filtering by type."""
    (rows, bounds, _), labels, _ = batch
    new_tuple, label_tuples = (
        tuple.__new__,
        labels.label_tuples,
    )  # three times as fast as calling Link
    # Rows are unpacked one at a time, so the garbage collector traverses only the links.
    all_links = [
        new_tuple(Link, (
            start, end, texts[document][start:end], TYPES[type_index], title, url, wikidata,
            confidence, link_only, None, None, entity_id, fine_type, group,
        ))
        for document, start, end, type_index, entity, group, _, confidence
        in _unpack_rows(rows.tobytes())
        for title, url, wikidata, link_only, entity_id, fine_type in [label_tuples[entity]]
    ]  # fmt: skip
    results = []
    for document, (start_row, end_row) in enumerate(pairwise(bounds.tolist())):
        links = list.__new__(Links)  # skips __init__, for speed
        links += all_links[start_row:end_row]
        links.text, links._entities, links._document_index = texts[document], batch, document
        results.append(links)
    return results


def attach_details(
    link: Link, candidates: tuple[Candidate, ...], explanation: Explanation | None
) -> Link:
    index = _CANDIDATES_FIELD_INDEX
    return tuple.__new__(Link, (*link[:index], candidates, explanation, *link[index + 2 :]))


def rank_candidates(
    labels: EntityLabels, scored_candidates: CandidateScores, ranges: Ranges, max_count: int
) -> list[tuple[Candidate, ...]]:
    """Return the top `max_count` candidates of each of `ranges`, by descending score."""
    candidate_counts = ranges[:, 1] - ranges[:, 0]
    range_indexes = np.repeat(np.arange(len(ranges)), candidate_counts)
    top_records = select_top_candidates(
        range_indexes,
        scored_candidates.take(concatenate_ranges(ranges[:, 0], candidate_counts)),
        max_count,
    )[2]
    scores = top_records["score"].astype(np.float64)
    scale = 10 ** (_SCORE_SIGNIFICANT_DIGITS - np.ceil(np.log10(np.abs(scores) + 1e-12))).clip(0)
    confidences = round_confidence(top_records["confidence"].astype(np.float64))
    columns = top_records["entity"], np.rint(scores * scale) / scale, confidences
    new_tuple = tuple.__new__
    candidates = [
        new_tuple(Candidate, (title or "", url or "", score, confidence))
        for entity_id, score, confidence in zip(
            *(column.tolist() for column in columns), strict=True
        )
        for title, url in [labels.label_tuples[entity_id][:2]]
    ]
    bounds = accumulate(np.minimum(candidate_counts, max_count).tolist(), initial=0)
    return [tuple(candidates[start:end]) for start, end in pairwise(bounds)]
