"""Queries that look up indexed entities by name and type."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from namelink.corpus.index.dates import PeriodUnit
from namelink.corpus.index.periods import IS_IN_RANGE_SQL, get_period_length
from namelink.corpus.index.results import EntityCount, EntityPeriodCount
from namelink.corpus.index.schema import UNLINKED_KEY_PREFIX, compute_unlinked_key, fold_name
from namelink.options import TypeFilter
from namelink.text.titles import normalise_title

# The fields of EntityCount, with a placeholder for the two counts.
_ENTITY_COLUMNS_TEMPLATE = """
    entities.name, title, url, entity_id, entities.type, fine_type, description, {}, key,
    latitude, longitude
"""
_ENTITY_COLUMNS = _ENTITY_COLUMNS_TEMPLATE.format("entities.documents, entities.mentions")
# For a join with a subquery that aggregates `mentions` with COUNT_COLUMNS.
RECOUNTED_ENTITY_COLUMNS = _ENTITY_COLUMNS_TEMPLATE.format("document_count, mention_count")
COUNT_COLUMNS = "count(*) AS document_count, sum(json_array_length(spans)) AS mention_count"
_BY_TITLE_SQL = (
    f"SELECT documents, {_ENTITY_COLUMNS} FROM entities WHERE folded = ? ORDER BY 1 DESC, key"
)
_BY_NAME_SQL = f"""
    SELECT sum(names.mentions), {_ENTITY_COLUMNS} FROM names JOIN entities ON number = entity
    WHERE names.folded = ? GROUP BY entity ORDER BY title IS NULL, 1 DESC, key
"""
_BY_ID_OR_KEY_SQL = f"""
    SELECT {_ENTITY_COLUMNS} FROM entities WHERE entity_id = ? OR key = ? ORDER BY title IS NULL
"""
_SUGGEST_SQL = f"""
    SELECT {_ENTITY_COLUMNS} FROM entities WHERE instr(' ' || folded, ' ' || :prefix)
    OR number IN (SELECT entity FROM names WHERE instr(' ' || folded, ' ' || :prefix))
    ORDER BY folded IS :prefix DESC,
    number IN (SELECT entity FROM names WHERE folded = :prefix) DESC,
    documents DESC, key LIMIT :limit
"""
_STORED_COUNTS_SQL = """
    SELECT number AS entity, documents AS document_count, mentions AS mention_count FROM entities
"""
_RANGE_MENTIONS_SQL = f"SELECT entity, {COUNT_COLUMNS} FROM mentions WHERE {IS_IN_RANGE_SQL}"
_LIST_SQL_TEMPLATE = f"""
    SELECT {RECOUNTED_ENTITY_COLUMNS} FROM ({{}}) JOIN entities ON number = entity
    WHERE (title IS NULL OR NOT :unlinked) AND (:any_type OR is_selected(type, fine_type, custom))
    AND (NOT :located OR latitude IS NOT NULL AND longitude IS NOT NULL)
    ORDER BY document_count DESC, mention_count DESC, key LIMIT :limit OFFSET :offset
"""
_PERIOD_COUNTS_SQL = f"""
    SELECT {RECOUNTED_ENTITY_COLUMNS}, period FROM (
        SELECT keys.key AS rank, entity, {COUNT_COLUMNS},
        iif(length(date) >= :period_length, substr(date, 1, :period_length), NULL) AS period
        FROM json_each(:keys) AS keys CROSS JOIN entities ON entities.key = value
        CROSS JOIN mentions ON entity = number LEFT JOIN metadata USING (document)
        WHERE {IS_IN_RANGE_SQL} GROUP BY rank, period
    ) JOIN entities ON number = entity ORDER BY rank, period NULLS LAST
"""


class IndexedSenses(NamedTuple):
    """The entities that a name denotes in a collection. `primary` is None if none dominates."""

    primary: EntityCount | None
    alternatives: list[EntityCount]


def find_senses(db: sqlite3.Connection, name: str) -> IndexedSenses:
    """Resolve `name` by title, else by its most frequent sense, else by entity id.

    An entity with an article ranks above one without. If the top two tie, there is no primary
    sense.
    """
    is_unlinked_key = name.startswith(UNLINKED_KEY_PREFIX)
    for key in (name, compute_unlinked_key(name[1:]) if is_unlinked_key else normalise_title(name)):
        if row := db.execute(
            f"SELECT {_ENTITY_COLUMNS} FROM entities WHERE key = ?", [key]
        ).fetchone():
            return IndexedSenses(EntityCount(*row), [])
    title_matches, name_matches = (
        [(frequency, EntityCount(*row)) for frequency, *row in db.execute(query, [fold_name(name)])]
        for query in (_BY_TITLE_SQL, _BY_NAME_SQL)
    )
    if not (title_matches or name_matches):
        row = db.execute(_BY_ID_OR_KEY_SQL, [name, compute_unlinked_key(name)]).fetchone()
        return IndexedSenses(row and EntityCount(*row), [])
    entities = list(dict.fromkeys(entity for _, entity in title_matches + name_matches))
    top_ranks = [
        (frequency, entity.title is None)
        for frequency, entity in (title_matches or name_matches)[:2]
    ]
    if top_ranks[:1] == top_ranks[1:]:
        return IndexedSenses(None, entities)
    return IndexedSenses(entities[0], entities[1:])


def suggest_entities(db: sqlite3.Connection, prefix: str, limit: int) -> list[EntityCount]:
    rows = db.execute(_SUGGEST_SQL, {"prefix": fold_name(prefix), "limit": limit})
    return [EntityCount(*row) for row in rows]


def list_entities(
    db: sqlite3.Connection,
    type_filter: TypeFilter | None,
    parameters: Mapping[str, object],
    condition_sql: str | None = None,
) -> list[EntityCount]:
    """Run _LIST_SQL_TEMPLATE with `parameters`, counting only the documents in their date range.

    `condition_sql` further restricts the rows of `mentions` that are counted.
    """
    db.create_function(
        "is_selected", 3, lambda *row: bool(type_filter and type_filter.is_selected(*row))
    )
    counts_sql = _STORED_COUNTS_SQL
    if parameters["since"] or parameters["until"] or condition_sql:
        counts_sql = f"{_RANGE_MENTIONS_SQL} AND {condition_sql or 'TRUE'} GROUP BY entity"
    query = _LIST_SQL_TEMPLATE.format(counts_sql)
    rows = db.execute(query, {"any_type": not type_filter, **parameters})
    return [EntityCount(*row) for row in rows]


def split_by_period(
    db: sqlite3.Connection,
    entities: Sequence[EntityCount],
    unit: PeriodUnit,
    date_range: Mapping[str, object],
) -> list[EntityPeriodCount]:
    """Return the counts of each of `entities` in each period in which it occurs."""
    keys_json = orjson.dumps([entity.key for entity in entities]).decode()
    parameters = {"keys": keys_json, "period_length": get_period_length(unit), **date_range}
    return [EntityPeriodCount(*row) for row in db.execute(_PERIOD_COUNTS_SQL, parameters)]


def list_fine_types(db: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT fine_type FROM entities WHERE fine_type IS NOT NULL"
    return [fine_type for (fine_type,) in db.execute(query)]
