"""Document retrieval by mentioned entity."""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path

import orjson

from namelink.corpus.index import lookup
from namelink.corpus.index.database import open_transaction, read_format_version
from namelink.corpus.index.dates import PeriodUnit, parse_date_range
from namelink.corpus.index.graph import (
    DEFAULT_NODE_COUNT,
    IS_NOT_CREDIT_SQL,
    EntityGraph,
    create_credits_table,
    read_graph,
)
from namelink.corpus.index.periods import IS_IN_RANGE_SQL, choose_period_unit, count_by_period
from namelink.corpus.index.results import EntityCount, Hit, IndexedDocument, Mention, Results
from namelink.corpus.index.snippets import extract_headline, extract_snippets
from namelink.errors import InputError
from namelink.filesystem import TemporaryDirectory, report_full_disk
from namelink.options import TypeFilter, parse_type_names
from namelink.records import DocumentEntity, Link
lazy from namelink.kb.knowledge_base import KnowledgeBase
lazy from namelink.linker import Links

_MAX_SQLITE_INTEGER = 2**63 - 1
_QUERY_ENTITIES_SQL = (
    "(SELECT number FROM entities WHERE key IN (SELECT value FROM json_each(:keys)))"
)
_HITS_CTE = f"""
    WITH hits AS (
        SELECT document, sum(weight) AS score FROM mentions WHERE entity IN {_QUERY_ENTITIES_SQL}
        AND {IS_IN_RANGE_SQL} GROUP BY document HAVING count(*) = json_array_length(:keys)
    )
"""
_PAGE_SQL = (
    f"{_HITS_CTE} SELECT * FROM hits ORDER BY score DESC, document LIMIT :limit OFFSET :offset"
)
_DATE_COUNTS_SQL = f"""
    {_HITS_CTE} SELECT date, count(*) FROM hits LEFT JOIN metadata USING (document) GROUP BY date
"""
_RELATED_ENTITIES_SQL = f"""
    {_HITS_CTE} SELECT {lookup.RECOUNTED_ENTITY_COLUMNS} FROM (
        SELECT entity, {lookup.COUNT_COLUMNS} FROM hits CROSS JOIN mentions USING (document)
        WHERE entity NOT IN {_QUERY_ENTITIES_SQL} GROUP BY entity
    ) JOIN entities ON number = entity WHERE title IS NOT NULL
    ORDER BY document_count DESC, title LIMIT :related
"""
_SPANS_SQL = (
    "SELECT spans FROM entities JOIN mentions ON entity = number WHERE key = ? AND document = ?"
)
_DOCUMENT_SQL = """
    SELECT id, headline, source, kind, text, date, kept
    FROM documents LEFT JOIN metadata ON document = number WHERE number = ?
"""
_DOCUMENT_ENTITIES_SQL = """
    SELECT mentions.name, title, url, entity_id, mentions.type, fine_type, description, latitude,
    longitude, wikidata, link_only, custom, salience, spans, answers
    FROM mentions JOIN entities ON number = entity WHERE document = ?
    ORDER BY json_extract(spans, '$[0][0]')
"""


class SearchIndex:
    """A reader of a `namelink index` database. Thread-safe, and usable during indexing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = self._database_path = Path(path)
        with open_transaction(self.path) as db:
            needs_migration = read_format_version(db, self.path) == 1
        if needs_migration:
            self._migrate_format()

    def search(
        self,
        titles: str | Sequence[str],
        *,
        limit: int = 10,
        offset: int = 0,
        related: int = 10,
        kb: KnowledgeBase | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        by: PeriodUnit | None = None,
    ) -> Results:
        """Return the documents that mention all of `titles`, and the co-occurring entities.

        Each element of `titles` is resolved as a title, else as a name that the documents use, else
        as a redirect in `kb`. `since` and `until` are inclusive, and may be a month or a year. `by`
        is the unit of `Results.periods`, and by default depends on the span of the dates.
        """
        titles = [titles] if isinstance(titles, str) else titles
        if not titles:
            raise InputError("titles must contain at least one entity name, got none.")
        counts = _validate_counts(limit=limit, offset=offset, related=related)
        date_range = parse_date_range(since, until)
        with open_transaction(self._database_path) as db:
            senses_by_name = {
                name: _resolve_name(db, name, kb) for name in map(_replace_surrogates, titles)
            }
            entities = tuple(
                dict.fromkeys(primary for primary, _ in senses_by_name.values() if primary)
            )
            alternatives = dict.fromkeys(
                alternative for _, senses in senses_by_name.values() for alternative in senses
            )
            labels = (
                primary.label if primary else name for name, (primary, _) in senses_by_name.items()
            )
            unknown_names = tuple(
                name for name, (primary, _) in senses_by_name.items() if not primary
            )
            create_results = partial(
                Results,
                tuple(dict.fromkeys(labels)),
                unknown_names,
                entities=entities,
                alternatives=tuple(
                    alternative for alternative in alternatives if alternative not in entities
                ),
            )
            if unknown_names:
                return create_results()
            parameters = {
                "keys": orjson.dumps([entity.key for entity in entities]).decode(),
                **counts,
                **date_range,
            }
            counts_by_date = dict(db.execute(_DATE_COUNTS_SQL, parameters))
            hits = tuple(
                _create_hit(db, entities, *row) for row in db.execute(_PAGE_SQL, parameters)
            )
            related_entities = tuple(
                EntityCount(*row) for row in db.execute(_RELATED_ENTITIES_SQL, parameters)
            )
        hit_count = sum(counts_by_date.values())
        counts_by_date.pop(None, None)
        by = by or choose_period_unit(list(counts_by_date))
        periods = count_by_period(counts_by_date, by)
        return create_results(hit_count, hits, related_entities, by=by, periods=periods)

    def suggest(self, typed: str, limit: int = 10) -> list[EntityCount]:
        """Return entities with a title or name word prefixed by `typed`, most frequent first."""
        with open_transaction(self._database_path) as db:
            return lookup.suggest_entities(
                db, _replace_surrogates(typed), **_validate_counts(limit=limit)
            )

    def entities(
        self,
        types: str | Sequence[str] | None = None,
        *,
        unlinked: bool = False,
        limit: int | None = None,
        offset: int = 0,
        located: bool = False,
        since: date | str | None = None,
        until: date | str | None = None,
        by: PeriodUnit | None = None,
    ) -> list[EntityCount]:
        """Return the indexed entities in descending order of document count.

        With `unlinked`, return only the names that have no article, and with `located`, only the
        entities that have coordinates. `since` and `until` select the documents to count. With
        `by`, return an EntityPeriodCount for each period of each of the `limit` entities.
        """
        paging = _validate_counts(
            limit=_MAX_SQLITE_INTEGER if limit is None else limit, offset=offset
        )
        date_range = parse_date_range(since, until)
        parameters = {"unlinked": unlinked, "located": located, **paging, **date_range}
        with open_transaction(self._database_path) as db:
            entities = lookup.list_entities(db, self._create_type_filter(db, types), parameters)
            return [*lookup.split_by_period(db, entities, by, date_range)] if by else entities

    def graph(
        self,
        types: str | Sequence[str] | None = None,
        *,
        unlinked: bool = False,
        limit: int = DEFAULT_NODE_COUNT,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> EntityGraph:
        """Return the co-occurrence graph of the top `limit` entities, ignoring news credits."""
        date_range = parse_date_range(since, until)
        paging = _validate_counts(limit=limit, offset=0)
        parameters = {"unlinked": unlinked, "located": False, **paging, **date_range}
        with open_transaction(self._database_path) as db:
            type_filter = self._create_type_filter(db, types)
            create_credits_table(db, date_range)
            nodes = lookup.list_entities(db, type_filter, parameters, IS_NOT_CREDIT_SQL)
            return read_graph(db, nodes, date_range)

    def count_undated_documents(self) -> int:
        """Return the number of documents that have no date, which every date range excludes."""
        query = "SELECT (SELECT count(*) FROM documents) - count(date) FROM metadata"
        with open_transaction(self._database_path) as db:
            return int(db.execute(query).fetchone()[0])

    def document(self, number: int) -> IndexedDocument | None:
        """Return the document with the `number` of a hit, or None if there is none."""
        with open_transaction(self._database_path) as db:
            return _read_document(db, number)

    def links(self, number: int) -> Links | None:
        """Return the stored links of document `number`, or None if there is no such document."""
        with open_transaction(self._database_path) as db:
            if not (document := _read_document(db, number)):
                return None
            links, entities = _read_links_and_entities(db, document)
        return Links(links, document.text, entities)

    def _create_type_filter(
        self, db: sqlite3.Connection, types: str | Sequence[str] | None
    ) -> TypeFilter | None:
        names = parse_type_names(types)
        return TypeFilter(names, lookup.list_fine_types(db), self.path) if names else None

    def _migrate_format(self) -> None:
        """Migrate the index in place, or in a temporary copy if it is read-only."""
        if not (os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)):
            with report_full_disk():
                self._temporary_directory = TemporaryDirectory()
                self._database_path = shutil.copyfile(
                    self.path, self._temporary_directory.path / "index.db"
                )
        with open_transaction(self._database_path, write=True):
            pass


def _validate_counts(**counts: int) -> dict[str, int]:
    """Reject negative `counts`, and clamp the others to SQLite's integer range."""
    for name, value in counts.items():
        if value < 0:
            raise InputError(f"{name} must be at least 0, got {value}.")
    return {name: min(value, _MAX_SQLITE_INTEGER) for name, value in counts.items()}


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def _resolve_name(
    db: sqlite3.Connection, name: str, kb: KnowledgeBase | None
) -> lookup.IndexedSenses:
    senses = lookup.find_senses(db, name)
    if kb and not (senses.primary or senses.alternatives) and (target := kb.find_entity(name)):
        target_entity = lookup.find_senses(db, target.title).primary
        if target_entity and target_entity.title == target.title:
            return lookup.IndexedSenses(target_entity, [])
    return senses


def _read_document(db: sqlite3.Connection, document_number: int) -> IndexedDocument | None:
    if not (
        row := 0 < document_number <= _MAX_SQLITE_INTEGER
        and db.execute(_DOCUMENT_SQL, [document_number]).fetchone()
    ):
        return None
    document_id, stored_headline, source, file_format, text, document_date, kept_json = row
    return IndexedDocument(
        document_number,
        document_id,
        extract_headline(stored_headline, text),
        source,
        file_format,
        text,
        document_date,
        orjson.loads(kept_json or "{}"),
    )


def _create_hit(
    db: sqlite3.Connection, entities: Sequence[EntityCount], document_number: int, score: float
) -> Hit:
    document = _read_document(db, document_number)
    assert document  # read in the same transaction as the query that matched it
    mentions = [
        Mention(start, end, entity.label)
        for entity in entities
        for start, end in orjson.loads(
            db.execute(_SPANS_SQL, [entity.key, document_number]).fetchone()[0]
        )
    ]
    hit_fields = (
        document.id,
        round(score, 4),
        len(mentions),
        extract_snippets(document.text, mentions),
    )
    return Hit(
        *hit_fields,
        document_number,
        document.headline,
        document.source,
        len(document.text),
        document.date,
        document.kept,
    )


def _read_links_and_entities(
    db: sqlite3.Connection, document: IndexedDocument
) -> tuple[list[Link], list[DocumentEntity]]:
    links, entities = [], []
    for group_index, row in enumerate(db.execute(_DOCUMENT_ENTITIES_SQL, [document.number])):
        (
            *entity_fields,
            wikidata,
            is_link_only,
            is_custom,
            salience,
            spans_json,
            predictions_json,
        ) = row
        spans = tuple(map(tuple, orjson.loads(spans_json)))
        entity = DocumentEntity._make(
            [*entity_fields, spans, salience, group_index, bool(is_custom)]
        )
        entities.append(entity)
        article_fields = {
            name: getattr(entity, name) for name in ("title", "url", "entity_id", "fine_type")
        }
        article_fields |= {"wikidata": wikidata, "link_only": bool(is_link_only)}
        for (start, end), (entity_type, confidence, is_linked) in zip(
            spans, orjson.loads(predictions_json), strict=True
        ):
            name = document.text[start:end]
            link = Link(
                start, end, name, entity_type, None, None, None, confidence, group=group_index
            )
            links.append(link._replace(**article_fields) if is_linked else link)
    links.sort(key=lambda link: link[:2])
    return links, sorted(entities, key=lambda entity: -entity.salience)
