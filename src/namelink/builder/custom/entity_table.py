"""Reading and writing the `custom_entities` table, which overlays the wiki's tables."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.custom.entity_file import CustomEntity
from namelink.builder.custom.vocabulary import filter_context_words
from namelink.jit import kernel
from namelink.jit.types import HashKeys, Mask
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.derive import compute_column_keys
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES, NAMES, Names, find_range
from namelink.kb.store import Store
from namelink.kb.tables import read_table_chunks, write_table

log = logging.getLogger("namelink")

_SCHEMA = pa.schema(
    dict.fromkeys(CustomEntity._fields, pa.string())
    | dict.fromkeys(("aliases", "related"), pa.list_(pa.string()))
    | {"id": pa.int32(), "related_ids": pa.list_(pa.int32())}
)
_MAX_LOGGED_NAMES = 5
_CHUNK_ROWS = 1 << 16


def read_entity_table(kb: Store) -> list[CustomEntity]:
    if not kb.has_table(CUSTOM_TABLE):
        return []
    return [
        CustomEntity(*row)
        for chunk in read_table_chunks(kb.get_table_path(CUSTOM_TABLE), *CustomEntity._fields)
        for row in zip(*(chunk[name].to_pylist() for name in CustomEntity._fields), strict=True)
    ]


def write_entity_table(
    kb: KnowledgeBase, entities: Sequence[CustomEntity], path: Path
) -> dict[str, str]:
    """Write `entities` to `path` with ids after those of `kb`.

    Return a mapping from old to new title for each entity whose title had to change.
    """
    entities = sorted(entities, key=lambda entity: entity.name)
    first_id = len(kb.load_index(ENTITIES).attributes)
    titles = _assign_titles(kb, entities)
    columns = {
        name: [entity[field_index] for entity in entities]
        for field_index, name in enumerate(CustomEntity._fields)
    }
    derived_columns = {
        "id": np.arange(first_id, first_id + len(entities)),
        "title": titles,
        "context_words": filter_context_words(kb, [entity.context_words for entity in entities]),
        "related_ids": _resolve_related_ids(kb, entities, titles, first_id),
    }
    write_table(
        path, _SCHEMA, [pa.table(columns | derived_columns, _SCHEMA)], sorted_columns=["id"]
    )
    pairs = zip(entities, titles, strict=True)
    return {
        stored_entity.title: title
        for stored_entity, title in pairs
        if stored_entity.title and stored_entity.title != title
    }


def log_names(message: str, names: Iterable[object]) -> None:
    """Log `message` with the first few distinct `names`, unless there are none."""
    if texts := list(dict.fromkeys(map(str, names))):
        omitted_count = len(texts) - _MAX_LOGGED_NAMES
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        log.info("%s %s%s.", message, ", ".join(map(repr, texts[:_MAX_LOGGED_NAMES])), suffix)


def _assign_titles(kb: KnowledgeBase, entities: Sequence[CustomEntity]) -> list[str]:
    """Return each entity's stored title or its name, with a qualifier if that is in use."""
    preferred_titles = [entity.title or entity.name for entity in entities]
    article_titles = {
        title
        for title in _filter_known_names(kb, preferred_titles)
        if kb.find_wiki_entity_id(title) is not None
    }
    retained_titles = {entity.title for entity in entities if entity.title} - article_titles
    reserved_titles, used_titles = set(preferred_titles), article_titles | retained_titles
    suffix_counters: dict[str, Iterable[int]] = defaultdict(lambda: count(2))
    titles, qualified_titles = [], []
    for entity, title in zip(entities, preferred_titles, strict=True):
        if title in used_titles and entity.title not in retained_titles:
            name = entity.name
            alternatives = chain(
                [f"{name} (own)"], (f"{name} (own {suffix})" for suffix in suffix_counters[name])
            )
            title = next(
                alternative
                for alternative in alternatives
                if alternative not in used_titles and alternative not in reserved_titles
            )
            qualified_titles.append(title)
        used_titles.add(title)
        titles.append(title)
    log_names("As their names are taken, some entities are titled", qualified_titles)
    return titles


def _resolve_related_ids(
    kb: KnowledgeBase, entities: Sequence[CustomEntity], titles: list[str], first_id: int
) -> list[list[int]]:
    """Return each entity's related ids. The relation is symmetric among custom entities."""
    related_names = list({name for entity in entities for name in entity.related})
    if not related_names:
        return [[]] * len(entities)
    id_by_alias = {
        alias.casefold(): candidate_id
        for candidate_id, entity in enumerate(entities, first_id)
        for alias in entity.aliases
    }
    id_by_name = {
        entity.name.casefold(): candidate_id
        for candidate_id, entity in enumerate(entities, first_id)
    }
    id_by_name |= {
        title.casefold(): candidate_id for candidate_id, title in enumerate(titles, first_id)
    }
    article_ids = {
        name: _resolve_article(kb, name) for name in _filter_known_names(kb, related_names)
    }
    related_ids: defaultdict[int, set[int]] = defaultdict(set)
    unresolved_names = []
    for entity_id, entity in enumerate(entities, first_id):
        for name in entity.related:
            candidate_ids = (
                id_by_name.get(name.casefold()),
                article_ids.get(name),
                id_by_alias.get(name.casefold()),
            )
            related_id = next(
                (
                    candidate_id
                    for candidate_id in candidate_ids
                    if candidate_id not in (None, entity_id)
                ),
                None,
            )
            if related_id is None:
                unresolved_names.append(name)
                continue
            related_ids[entity_id].add(related_id)
            if related_id >= first_id:
                related_ids[related_id].add(entity_id)
    log_names("These related entities are unknown, so only their words count:", unresolved_names)
    return [
        sorted(related_ids.get(entity_id, ()))
        for entity_id in range(first_id, first_id + len(entities))
    ]


def _resolve_article(kb: KnowledgeBase, name: str) -> int | None:
    """Return the id of the article titled `name`, or else of its most common sense."""
    if (entity_id := kb.find_wiki_entity_id(name)) is not None:
        return entity_id
    senses = kb.lookup_wiki_senses(name)
    return kb.find_wiki_entity_id(senses[0].entity.title) if senses else None


def _filter_known_names(kb: KnowledgeBase, names: list[str]) -> Iterable[str]:
    """Yield the `names` in the name index, a bulk filter before the slow look-ups."""
    for start in range(0, len(names), _CHUNK_ROWS):
        keys = compute_column_keys(kb, pa.chunked_array([names[start : start + _CHUNK_ROWS]]))[0]
        yield from (
            names[start + offset]
            for offset in np.flatnonzero(_mask_known_keys(kb.load_index(NAMES), keys))
        )


@kernel
def _mask_known_keys(names: Names, keys: HashKeys) -> Mask:
    is_known = np.empty(len(keys), np.bool_)
    for row, key in enumerate(keys):
        start, end = find_range(names.table, key)
        is_known[row] = end > start
    return is_known
