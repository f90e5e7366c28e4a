"""Aggregates a document's links into one DocumentEntity per coreference group."""

from collections.abc import Mapping, Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from namelink.entity_types import TYPES
from namelink.kb.labels import EntityDetails, EntityLabel, EntityLabels, LabelTuple
from namelink.kb.layout import NO_ENTITY
from namelink.linker.predictions import PREDICTION, PredictionRows, Predictions
from namelink.linker.results.groups import summarise_groups
from namelink.linker.results.salience import find_dateline, load_credit_cues
from namelink.linker.type_filter import EntityFilter
from namelink.records import DocumentEntity, Link
from namelink.text.buffers import to_code_points

_get_salience, _get_span = attrgetter("salience"), attrgetter("start", "end")
_get_label = attrgetter(*EntityLabel._fields)


class BatchEntities(NamedTuple):
    """Builds the entity lists of a batch's documents lazily. It holds no text and no Link."""

    predictions: Predictions
    labels: EntityLabels
    entity_filter: EntityFilter | None

    def list_entities(self, document_index: int, text: str) -> list[DocumentEntity]:
        (rows, bounds, _), labels, entity_filter = self
        predictions = rows[bounds.item(document_index) : bounds.item(document_index + 1)]
        return _list_entities(text, predictions, labels.label_tuples, labels.details, entity_filter)


def aggregate_links(text: str, links: Sequence[Link]) -> list[DocumentEntity]:
    """Return the entities of `links` that were created without a linker, and so have no KB."""
    links = sorted(links, key=_get_span)
    labels = {NO_ENTITY: EntityLabel()} | dict(enumerate(map(_get_label, links)))
    return _list_entities(
        text, convert_to_predictions(links), labels, dict.fromkeys(labels, EntityDetails())
    )


def _list_entities(
    text: str,
    predictions: PredictionRows,
    labels: Mapping[int, LabelTuple],
    attributes: Mapping[int, EntityDetails],
    entity_filter: EntityFilter | None = None,
) -> list[DocumentEntity]:
    """Return one DocumentEntity per group of `predictions`, in descending order of salience."""
    if not len(predictions):
        return []
    dateline, cues = find_dateline(text), load_credit_cues()
    groups, member_spans = summarise_groups(to_code_points(text), predictions, dateline, cues)
    spans = tuple(zip(*member_spans.T.tolist(), strict=True))
    entities = []
    for group_index, group in enumerate(groups.tolist()):
        salience, entity_index, start, end, majority_type, span_start, span_end = group
        title, url, _, _, entity_id, fine_type = labels[entity_index]
        entity_type, description, latitude, longitude, is_custom = attributes[entity_index]
        fields = (
            text[start:end], title, url, entity_id, entity_type or TYPES[majority_type], fine_type,
            description, latitude, longitude, spans[span_start:span_end], salience,
            group_index, is_custom,
        )  # fmt: skip
        entities.append(tuple.__new__(DocumentEntity, fields))
    if entity_filter:  # last, so that salience is computed among all of the entities
        type_indices = (TYPES.index(record.type) for record in entities)
        mask = entity_filter.compute_mask(groups["entity"].tolist(), type_indices)
        entities = list(compress(entities, mask))
    entities.sort(key=_get_salience, reverse=True)
    return entities


def convert_to_predictions(links: Sequence[Link]) -> PredictionRows:
    """Convert `links` to prediction rows, using a linked row's index as its entity id.

    Links whose `group` is None are grouped by title, or else by text.
    """
    group_indexes: dict[object, int] = {}
    rows = []
    for row, link in enumerate(links):
        group_key = (link.title or link.text) if link.group is None else link.group
        entity_id = row if link.title else NO_ENTITY
        group_index = group_indexes.setdefault(group_key, len(group_indexes))
        (start, end), type_index = _get_span(link), TYPES.index(link.type)
        rows.append((0, start, end, type_index, entity_id, group_index, False, link.confidence))
    return np.array(rows, PREDICTION)
