"""Migration of a search index from an earlier format, within the transaction that opens it."""

import logging
import sqlite3

import orjson

from namelink.corpus.index.postings import PostingsWriter
from namelink.corpus.index.schema import (
    FORMAT_2_SCHEMA_SQL,
    FORMAT_3_ADDITIONS_SQL,
    FORMAT_VERSION,
    run_script,
)
from namelink.records import Link
lazy from namelink.linker import Links

log = logging.getLogger("namelink")

_DOCUMENTS_PER_BATCH = 5000
_COPY_DOCUMENTS_SQL = f"""
ALTER TABLE documents RENAME TO old_documents;
ALTER TABLE entities RENAME TO old_entities;
ALTER TABLE mentions RENAME TO old_mentions;
DROP INDEX entities_by_folded;
{FORMAT_2_SCHEMA_SQL};
INSERT INTO documents SELECT number, 0, source, key, id, 'text', '', text FROM old_documents;
DROP TABLE old_documents
"""
_OLD_MENTIONS_SQL = """
SELECT title, url, type, weight, spans FROM old_mentions JOIN old_entities ON number = entity
WHERE document = ?
"""
_FINISH_MIGRATION_SQL = "DROP TABLE old_mentions; DROP TABLE old_entities"


def migrate_index(db: sqlite3.Connection, format_version: int) -> None:
    """Migrate from `format_version` to FORMAT_VERSION."""
    log.info("Updating the search index to format %d.", FORMAT_VERSION)
    if format_version == 1:
        _migrate_format_1(db)
    run_script(db, FORMAT_3_ADDITIONS_SQL)
    db.execute("UPDATE erasure SET is_pending = TRUE")  # earlier formats retain deleted text
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _migrate_format_1(db: sqlite3.Connection) -> None:
    """Migrate to format 2, recovering names from the document texts.

    Format 1 stores neither fine types nor unlinked names.
    """
    run_script(db, _COPY_DOCUMENTS_SQL)
    cursor = db.execute("SELECT number, text FROM documents")
    while batch := cursor.fetchmany(_DOCUMENTS_PER_BATCH):
        with PostingsWriter(db) as postings:
            for document_number, text in batch:
                postings.add_document(
                    document_number, text, Links(_read_old_links(db, document_number, text), text)
                )
    run_script(db, _FINISH_MIGRATION_SQL)


def _read_old_links(db: sqlite3.Connection, document_number: int, text: str) -> list[Link]:
    links = []
    for title, url, entity_type, weight, spans_json in db.execute(
        _OLD_MENTIONS_SQL, [document_number]
    ):
        spans = orjson.loads(spans_json)
        confidence = weight / len(spans)  # format 1 stores only the sum of confidences
        links += [
            Link(
                start,
                end,
                text[start:end],
                entity_type,
                title,
                url,
                None,
                confidence,
                entity_id=title,
            )
            for start, end in spans
        ]
    return sorted(links, key=lambda link: link[:2])
