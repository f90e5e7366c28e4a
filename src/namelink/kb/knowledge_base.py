"""KnowledgeBase: queries for the senses of names and the attributes of entities."""

import os
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property, partial
from itertools import islice

import numpy as np

from namelink.errors import KnowledgeBaseError
from namelink.jit.types import HashKeys
from namelink.kb.custom import CUSTOM, CUSTOM_TABLE, CustomEntities
from namelink.kb.labels import EntityLabels
from namelink.kb.layout import (
    ALPHABET,
    ENTITIES,
    NAMES,
    NO_ENTITY,
    REDIRECT,
    SOURCE_NAMES,
    TAGS,
    NameSenses,
    Tags,
    find_range,
)
from namelink.kb.manifest import Manifest
from namelink.kb.store import STARTER, Store
from namelink.records import Entity, Sense
from namelink.text.buffers import join_texts
from namelink.text.keys import compute_text_keys
from namelink.text.titles import normalise_title
from namelink.text.tokens import tokenize

_MAX_DESCRIPTION_TAGS = 3


class KnowledgeBase(Store):
    """A directory written by `namelink build`. Opening it memory-maps its files.

    `path` defaults to the environment variable NAMELINK_KB, or else to the starter KB.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, manifest: Manifest | None = None
    ) -> None:
        environment_path = os.environ.get("NAMELINK_KB") if path is None else None
        try:
            super().__init__(environment_path or STARTER if path is None else path, manifest)
        except KnowledgeBaseError as error:
            if not environment_path:
                raise
            raise KnowledgeBaseError(f"NAMELINK_KB is {environment_path}: {error}") from error

    def close(self) -> None:
        super().close()
        for property_name in ("custom", "labels"):
            vars(self).pop(property_name, None)

    @cached_property
    def custom(self) -> CustomEntities | None:
        """The index of custom entities, or None if the KB has none."""
        return self.load_index(CUSTOM) if self.has_table(CUSTOM_TABLE) else None

    @cached_property
    def labels(self) -> EntityLabels:
        article_url, describe = (
            self.manifest.site.article_url,
            partial(_describe_by_categories, self.load_index(TAGS)),
        )
        return EntityLabels(self.load_index(ENTITIES), article_url, self.custom, describe)

    def lookup(self, name: str) -> list[Sense]:
        """Return the senses of `name` by commonness, ignoring case, accents and punctuation.

        Custom entities have no link counts and precede all other senses.
        """
        wiki_senses, custom_senses = self.lookup_wiki_senses(name), self._find_custom_senses(name)
        custom_commonness = 0.0 if wiki_senses else 1 / max(len(custom_senses), 1)
        return [
            Sense(
                self.get_entity(entity_id),
                0,
                custom_commonness,
                ("custom", *_decode_source_flags(source_flags)),
            )
            for entity_id, source_flags in custom_senses.items()
        ] + wiki_senses

    def lookup_wiki_senses(self, name: str) -> list[Sense]:
        link_counts: Counter[int] = Counter()
        flags_by_entity: defaultdict[int, int] = defaultdict(int)
        for entity_id, link_count, source_flags in self.find_sense_rows(name)[0][
            ["entity", "links", "sources"]
        ].tolist():
            link_counts[entity_id] += link_count
            flags_by_entity[entity_id] |= source_flags
        total_link_count = max(link_counts.total(), 1)
        return [
            Sense(
                self.get_entity(entity_id),
                link_count,
                link_count / total_link_count,
                _decode_source_flags(flags_by_entity[entity_id]),
            )
            for entity_id, link_count in link_counts.most_common()
            if entity_id != NO_ENTITY
        ]

    def find_entity(self, title: str) -> Entity | None:
        """Return the entity that has `title` as its title or as a redirect, or None."""
        entity_id = self.find_entity_id(title)
        return None if entity_id is None else self.get_entity(entity_id)

    def find_entity_id(self, title: str) -> int | None:
        """Return the id of the custom or wiki entity with `title`, or None."""
        custom_ids = list(self._find_custom_senses(title))
        for entity_id, label in zip(custom_ids, self.labels.get_labels(custom_ids), strict=True):
            if label.title in (title, normalise_title(title)):
                return entity_id
        return self.find_wiki_entity_id(title)

    def find_wiki_entity_id(self, title: str) -> int | None:
        """Return the id of the wiki entity with `title` as its title or redirect, or None."""
        title = self._normalise_title(title)
        titles = self.load_index(ENTITIES).titles
        entity_id = self._bisect_titles(title)
        if entity_id < len(titles.bounds) - 1 and titles.get_string(entity_id) == title:
            return entity_id
        senses, form_key = self.find_sense_rows(title)
        redirects = senses[(senses["form_key"] == form_key) & (senses["sources"] & REDIRECT > 0)]
        return int(redirects[0]["entity"]) if len(redirects) else None

    def suggest_entities(self, prefix: str, limit: int = 10) -> list[Entity]:
        """Return the `limit` most linked entities whose titles start with `prefix`."""
        inlinks = self.load_index(ENTITIES).attributes["inlinks"]
        matching_ids: set[int] = set()
        for spelling in {self._normalise_title(prefix), self._normalise_title(prefix.title())}:
            start, end = self._bisect_titles(spelling), self._bisect_titles(spelling + "\U0010ffff")
            matching_ids.update(
                (start + np.argsort(-inlinks[start:end], stable=True)[:limit]).tolist()
            )
        top_ids = sorted(matching_ids, key=lambda entity_id: (-inlinks[entity_id], entity_id))[
            :limit
        ]
        custom_ids = (
            custom_id
            for title, custom_id in self._custom_titles
            if title.startswith(prefix.casefold())
        )
        return list(map(self.get_entity, [*islice(custom_ids, limit), *top_ids][:limit]))

    def get_entity(self, entity_index: int) -> Entity:
        (label,), details = (
            self.labels.get_labels([int(entity_index)]),
            self.labels.details[int(entity_index)],
        )
        inlinks = (
            0 if details.custom else self.load_index(ENTITIES).attributes[entity_index]["inlinks"]
        )
        tag_names = () if details.custom else _list_tag_names(self.load_index(TAGS), entity_index)
        return Entity(
            title=label.title or "",
            url=label.url or "",
            wikidata=label.wikidata,
            type=details.type or "MISC",
            description=details.description,
            inlinks=int(inlinks),
            link_only=label.link_only,
            tags=tag_names,
            entity_id=label.entity_id or "",
            fine_type=label.fine_type,
            latitude=details.latitude,
            longitude=details.longitude,
            custom=details.custom,
        )

    def find_sense_rows(self, name: str) -> tuple[NameSenses, np.int32]:
        """Return the name index's rows for `name`, and the form key of that spelling."""
        keys, _, form_keys = self._compute_keys(name)
        names = self.load_index(NAMES)
        start, end = find_range(names.table, keys[0])
        return names.senses[start:end], form_keys.astype(np.int32)[0]

    def _find_custom_senses(self, name: str) -> dict[int, int]:
        """Map the id of each custom entity called `name` to its source flags."""
        flags_by_entity: defaultdict[int, int] = defaultdict(int)
        if custom := self.custom:
            start, end = find_range(custom.table, self._compute_keys(name)[0][0])
            for row, source_flags in custom.names[start:end].tolist():
                flags_by_entity[int(custom.first_id[0]) + row] |= source_flags
        return flags_by_entity

    @cached_property
    def _custom_titles(self) -> list[tuple[str, int]]:
        if not (custom := self.custom):
            return []
        return [
            (custom.titles.get_string(row).casefold(), custom.first_id[0] + row)
            for row in range(len(custom.types))
        ]

    def _compute_keys(self, name: str) -> tuple[HashKeys, HashKeys, HashKeys]:
        return compute_text_keys(*tokenize(self.load_index(ALPHABET), join_texts([name])))

    def _normalise_title(self, title: str) -> str:
        title = normalise_title(title)
        keep_case = self.manifest.site.case_sensitive or len(title[:1].upper()) != 1
        return title if keep_case else title[:1].upper() + title[1:]

    def _bisect_titles(self, title: str) -> int:
        titles = self.load_index(ENTITIES).titles
        return bisect_left(range(len(titles.bounds) - 1), title, key=titles.get_string)


def _decode_source_flags(source_flags: int) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(SOURCE_NAMES) if source_flags >> bit & 1)


def _list_tag_names(tags: Tags, entity_id: int) -> tuple[str, ...]:
    tags_by_size = sorted(
        tags.by_entity.get_row(entity_id).tolist(), key=lambda tag: -tags.entity_counts[tag]
    )
    return tuple(map(tags.names.get_string, tags_by_size))


def _describe_by_categories(tags: Tags, entity_id: int) -> str | None:
    """Join an entity's largest categories, as a fallback for a missing description."""
    names = _list_tag_names(tags, entity_id)
    categories = [name.removeprefix("Category:") for name in names if name.startswith("Category:")]
    return "; ".join(categories[:_MAX_DESCRIPTION_TAGS]) or None
