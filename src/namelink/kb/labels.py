"""Memoised conversion of indexed entity attributes to the Python values in results."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from struct import Struct
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from namelink.entity_types import FINE_TYPES, TYPES
from namelink.kb.custom import NO_TYPE, CustomEntities
from namelink.kb.layout import ENTITY, NO_ENTITY, Entities

_URL_SAFE_CHARACTERS = "-_.~;@$!*(),/:"  # MediaWiki does not escape these in article URLs
_needs_escapes = re.compile(f"[^{_URL_SAFE_CHARACTERS}A-Za-z0-9]").search
_unpack_attributes = Struct("".join(ENTITY[name].char for name in ENTITY.names or ())).unpack_from
_ENTITY_RECORD_BYTES = ENTITY.itemsize
_FINE_TYPE_NAMES = (*FINE_TYPES, None)  # NO_FINE_TYPE indexes the final None
NO_CUSTOM_TYPES = np.frombuffer(b"", np.int8)  # read-only, like a memory-mapped array
_MAX_CACHED_ENTITIES = 30_000  # about 10 MB


class EntityLabel(NamedTuple):
    """The fields that a link copies from its entity."""

    title: str | None = None
    url: str | None = None
    wikidata: str | None = None
    link_only: bool = False
    entity_id: str | None = None
    fine_type: str | None = None


# An EntityLabel as a plain tuple, which is faster to create and unpack, and which the garbage
# collector does not track.
LabelTuple = tuple[str | None, str | None, str | None, bool, str | None, str | None]


class EntityDetails(NamedTuple):
    """The further attributes that are reported for a document's entities."""

    type: str | None = None
    description: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    custom: bool = False


class EntityLabels:
    """Labels and details by entity id, for wiki entities, custom ones and NO_ENTITY."""

    def __init__(
        self,
        entities: Entities,
        article_url: str,
        custom: CustomEntities | None,
        describe: Callable[[int], str | None],
    ) -> None:
        """Use `describe` for entities that have no stored description."""
        self.entities, self._custom = entities, custom
        self.first_custom_id = len(entities.attributes)
        self.custom_types = custom.types if custom else NO_CUSTOM_TYPES
        self.label_tuples: Mapping[int, LabelTuple] = _BoundedCache(
            _create_label_loader(entities, article_url, custom)
        )
        self.details: Mapping[int, EntityDetails] = _BoundedCache(
            _create_details_loader(entities, describe, custom)
        )

    def get_labels(self, entity_ids: Iterable[int]) -> list[EntityLabel]:
        return [EntityLabel._make(self.label_tuples[entity_id]) for entity_id in entity_ids]

    def resolve_public_id(self, entity_id: str) -> int | None:
        """Return the index of the entity whose user-defined or Wikidata id is `entity_id`."""
        entity_index = self._custom_index_by_id.get(entity_id)
        if entity_index is None and re.fullmatch("Q[1-9][0-9]{0,8}", entity_id):
            matching_rows = np.flatnonzero(
                self.entities.attributes["wikidata"] == int(entity_id[1:])
            )
            return int(matching_rows[0]) if len(matching_rows) else None
        return entity_index

    @cached_property
    def _custom_index_by_id(self) -> dict[str | None, int]:
        entity_indices = range(self.first_custom_id, self.first_custom_id + len(self.custom_types))
        return {
            label.entity_id: index
            for index, label in zip(entity_indices, self.get_labels(entity_indices), strict=True)
        }

    @cached_property
    def fine_types(self) -> set[str]:
        """The fine types that at least one entity has."""
        custom = self._custom
        custom_type_names = (
            map(custom.fine_types.get_string, range(len(custom.types))) if custom else ()
        )
        stored_type_ids = np.unique(self.entities.attributes["fine_type"]).tolist()
        return set(
            filter(
                None,
                [*custom_type_names, *(_FINE_TYPE_NAMES[type_id] for type_id in stored_type_ids)],
            )
        )


def _create_label_loader(
    entities: Entities, article_url: str, custom: CustomEntities | None
) -> Callable[[int], LabelTuple]:
    bounds, titles = entities.titles.bounds.data, entities.titles.values.data
    attribute_bytes, wiki_entity_count = (
        entities.attributes.view(np.uint8).data,
        len(entities.attributes),
    )

    def load_label(entity_id: int) -> LabelTuple:
        if custom and entity_id >= wiki_entity_count:
            columns = custom.titles, custom.urls, custom.wikidata, custom.ids, custom.fine_types
            name, url, wikidata_id, custom_id, fine_type_name = (
                column.get_string(entity_id - wiki_entity_count) or None for column in columns
            )
            return name, url, wikidata_id, False, custom_id or wikidata_id or name, fine_type_name
        if entity_id == NO_ENTITY:
            return EntityLabel()
        _, wikidata, _, _, _, fine_type, link_only, _ = _unpack_attributes(
            attribute_bytes, entity_id * _ENTITY_RECORD_BYTES
        )
        title = str(titles[bounds[entity_id] : bounds[entity_id + 1]], "utf-8")
        url_path = title.replace(" ", "_")
        if _needs_escapes(url_path):
            url_path = quote(url_path, _URL_SAFE_CHARACTERS)
        wikidata_id = f"Q{wikidata}" if wikidata else None
        return (
            title,
            article_url + url_path,
            wikidata_id,
            link_only,
            wikidata_id or title,
            _FINE_TYPE_NAMES[fine_type],
        )

    return load_label


def _create_details_loader(
    entities: Entities, describe: Callable[[int], str | None], custom: CustomEntities | None
) -> Callable[[int], EntityDetails]:
    bounds, description_bytes = entities.descriptions.bounds.data, entities.descriptions.values.data
    attribute_bytes, wiki_entity_count = (
        entities.attributes.view(np.uint8).data,
        len(entities.attributes),
    )

    def load_details(entity_id: int) -> EntityDetails:
        if custom and (row := entity_id - wiki_entity_count) >= 0:
            custom_type = None if custom.types[row] == NO_TYPE else TYPES[custom.types[row]]
            return EntityDetails(
                custom_type, custom.descriptions.get_string(row) or None, custom=True
            )
        if entity_id == NO_ENTITY:
            return EntityDetails()
        _, _, latitude, longitude, type_id, _, _, _ = _unpack_attributes(
            attribute_bytes, entity_id * _ENTITY_RECORD_BYTES
        )
        description = str(
            description_bytes[bounds[entity_id] : bounds[entity_id + 1]], "utf-8"
        ) or describe(entity_id)
        fields = (
            TYPES[type_id],
            description,
            _round_coordinate(latitude),
            _round_coordinate(longitude),
            False,
        )
        return tuple.__new__(EntityDetails, fields)

    return load_details


def _round_coordinate(degrees: float) -> float | None:
    """Round to five decimals (about a metre, the precision of float32); map NaN to None."""
    return None if math.isnan(degrees) else round(degrees * 1e5) / 1e5


class _BoundedCache[Value](dict[int, Value]):
    """A cache that is cleared when full. A few entities account for most links."""

    def __init__(self, load_value: Callable[[int], Value]) -> None:
        self._load_value = load_value

    def __missing__(self, entity_id: int) -> Value:
        if len(self) > _MAX_CACHED_ENTITIES:
            self.clear()
        value = self[entity_id] = self._load_value(entity_id)
        return value
