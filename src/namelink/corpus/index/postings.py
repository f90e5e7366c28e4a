"""Updates to the postings (entity, document, names) and their aggregate counts."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Self

import orjson

from namelink.corpus.index.schema import compute_unlinked_key, fold_name
from namelink.records import DocumentEntity, Link
lazy from namelink.linker import Links

_NameKey = tuple[str, str, str]  # (entity key, name, entity type in the document)

# Inserts are multi-row, because the thread must reacquire the GIL after every statement.
_ROWS_PER_STATEMENT = 200
_UPSERT_ENTITIES_SQL = """
INSERT INTO entities (
    key, title, folded, url, wikidata, link_only, entity_id, type, fine_type, description,
    latitude, longitude, custom
) VALUES {} ON CONFLICT (key) DO UPDATE SET
    url = excluded.url, wikidata = excluded.wikidata, link_only = excluded.link_only,
    entity_id = excluded.entity_id, type = excluded.type, fine_type = excluded.fine_type,
    description = excluded.description, latitude = excluded.latitude,
    longitude = excluded.longitude, custom = excluded.custom
"""
_INSERT_MENTIONS_SQL = "INSERT INTO mentions VALUES {}"
_UPSERT_NAME_COUNTS_SQL = """
INSERT INTO names VALUES {} ON CONFLICT (entity, name, type) DO UPDATE SET
    documents = documents + excluded.documents, mentions = mentions + excluded.mentions
"""
_ENTITY_NUMBERS_SQL = """
SELECT json_group_array(json_array(key_index, number))
FROM (SELECT key AS key_index, value FROM json_each(?)) CROSS JOIN entities ON key = value
"""
_DOCUMENT_MENTIONS_SQL = """
SELECT key, mentions.name, mentions.type, spans FROM mentions JOIN entities ON number = entity
WHERE document = ?
"""
_MODIFIED_ENTITIES_SQL = "(SELECT value FROM json_each(?))"
_RECOUNT_STATEMENTS = (
    f"DELETE FROM names WHERE entity IN {_MODIFIED_ENTITIES_SQL} AND mentions = 0",
    f"""DELETE FROM entities WHERE number IN {_MODIFIED_ENTITIES_SQL}
        AND NOT EXISTS (SELECT 1 FROM names WHERE entity = number)""",
    f"""UPDATE entities SET
        (documents, mentions) = (
            SELECT sum(documents), sum(mentions) FROM names WHERE entity = number
        ),
        (name, type) = (
            SELECT name, iif(title IS NULL, names.type, entities.type) FROM names
            WHERE entity = number ORDER BY names.documents DESC, length(name) DESC, name LIMIT 1
        )
        WHERE number IN {_MODIFIED_ENTITIES_SQL}""",
)


class PostingsWriter:
    """A context manager that buffers new postings and count changes, and writes on exit."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._entity_rows: dict[str, tuple[object, ...]] = {}
        # (entity key, other columns)
        self._postings: list[tuple[str, tuple[object, ...]]] = []
        # counts each entity's fullest name only
        self._document_counts: Counter[_NameKey] = Counter()
        self._mention_counts: Counter[_NameKey] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        if exception_type:
            return
        self._insert_rows(_UPSERT_ENTITIES_SQL, list(self._entity_rows.values()))
        keys = list({key for key, _, _ in self._mention_counts})
        (numbers_json,) = self._db.execute(_ENTITY_NUMBERS_SQL, [_encode_json(keys)]).fetchone()
        entity_numbers = {
            keys[key_index]: entity_number
            for key_index, entity_number in orjson.loads(numbers_json)
        }
        self._insert_rows(
            _INSERT_MENTIONS_SQL,
            [(entity_numbers[key], *columns) for key, columns in self._postings],
        )
        name_rows = [
            (
                entity_numbers[key],
                name,
                entity_type,
                fold_name(name),
                self._document_counts[key, name, entity_type],
                mention_count,
            )
            for (key, name, entity_type), mention_count in self._mention_counts.items()
        ]
        self._insert_rows(_UPSERT_NAME_COUNTS_SQL, name_rows)
        modified_json = _encode_json(sorted(entity_numbers.values()))
        for statement in _RECOUNT_STATEMENTS:
            self._db.execute(statement, [modified_json])

    def add_document(self, document_number: int, text: str, links: Links) -> None:
        links_by_span = {link[:2]: link for link in links}
        entities_by_key: dict[str, DocumentEntity] = {}
        for entity in links.entities():
            key = entity.title or compute_unlinked_key(entity.name)
            if (first_entity := entities_by_key.setdefault(key, entity)) is not entity:
                merged_mentions = tuple(sorted(first_entity.mentions + entity.mentions))
                entities_by_key[key] = first_entity._replace(mentions=merged_mentions)
        fullest_name_keys, mention_name_keys = [], []
        for key, entity in entities_by_key.items():
            spans, predictions, names, weight = [], [], [], 0.0
            # A type filter may retain an entity but drop some of its mentions.
            for span in entity.mentions:
                if link := links_by_span.get(span):
                    spans.append(span)
                    predictions.append((link.type, link.confidence, link.title is not None))
                    # Slice `text` as `remove_document` does: `link.text` may have masked markup.
                    names.append(text[span[0] : span[1]])
                    mention_name_keys.append((key, names[-1], entity.type))
                    weight += link.confidence if link.title else 0
            if not spans:
                continue
            if key not in self._entity_rows:
                self._add_entity_row(key, entity, [links_by_span[span] for span in spans])
            name = entity.name if entity.name in names else max(names, key=len)
            fullest_name_keys.append((key, name, entity.type))
            columns = (
                weight or len(spans),
                entity.salience,
                _encode_json(spans),
                _encode_json(predictions),
            )
            self._postings.append((key, (document_number, name, entity.type, *columns)))
        self._document_counts.update(fullest_name_keys)
        self._mention_counts.update(mention_name_keys)

    def remove_document(self, document_number: int) -> None:
        """Delete the postings of `document_number`.

        They must predate this context, and the document's old text must still be stored.
        """
        query = "SELECT text FROM documents WHERE number = ?"
        (text,) = self._db.execute(query, [document_number]).fetchone()
        for key, name, entity_type, spans_json in self._db.execute(
            _DOCUMENT_MENTIONS_SQL, [document_number]
        ):
            self._document_counts[key, name, entity_type] -= 1
            for start, end in orjson.loads(spans_json):
                self._mention_counts[key, text[start:end], entity_type] -= 1
        self._db.execute("DELETE FROM mentions WHERE document = ?", [document_number])

    def _add_entity_row(self, key: str, entity: DocumentEntity, links: list[Link]) -> None:
        link, title = next((link for link in links if link.title), links[0]), entity.title
        self._entity_rows[key] = (
            key, title, title and fold_name(title), entity.url, link.wikidata, link.link_only,
            entity.entity_id, entity.type, entity.fine_type, entity.description,
            entity.latitude, entity.longitude, entity.custom,
        )  # fmt: skip

    def _insert_rows(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            batch = rows[start : start + _ROWS_PER_STATEMENT]
            placeholders = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
            self._db.execute(statement.format(placeholders), list(chain.from_iterable(batch)))


def _encode_json(value: object) -> str:
    return orjson.dumps(value).decode()
