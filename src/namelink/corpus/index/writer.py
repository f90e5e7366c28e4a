"""Writing linked documents to a search index in atomic batches."""

import hashlib
import logging
import os
import sqlite3
import time
from collections.abc import Container, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from namelink.corpus.document import Document, DocumentWithLinks
from namelink.corpus.index.database import open_transaction
from namelink.corpus.index.erasure import erase_deleted_text, mark_dirty
from namelink.corpus.index.metadata import MetadataOptions, MetadataWriter
from namelink.corpus.index.postings import PostingsWriter
from namelink.corpus.index.sheets import SheetTracker
from namelink.errors import InputError
lazy from namelink.linker import Links

log = logging.getLogger("namelink")

_MAX_BATCH_CHARACTERS = 4_000_000
_COMMIT_INTERVAL_SECONDS = 1.0

# A file's rows with one id replace each other in order. A row without an id may have moved, and
# standard input may be any file, so there only the same text is replaced in place.
_EARLIER_VERSION_SQL = """
SELECT number, (text, headline) != (:text, :headline) FROM documents
WHERE key = :key AND source = :source AND run < :run
AND (text = :text OR (:source != '' AND NOT :is_positional)) ORDER BY run, number LIMIT 1
"""
_LATER_VERSION_SQL = """
SELECT 1 FROM documents WHERE key = :key AND source = :source AND run > :run
AND (text = :text OR :source != '') LIMIT 1
"""
_SAME_ID_SQL = "SELECT number FROM documents WHERE key = :key AND run != :run"
_REPLACE_DOCUMENT_SQL = """
REPLACE INTO documents VALUES (:number, :run, :source, :key, :id, :kind, :headline, :text)
"""
# The key of a row without an id is its source and its position.
_IS_POSITIONAL_SQL = "instr(key, :source || ':') = 1"
_EARLIER_DOCUMENTS_SQL = f"""
SELECT number, {_IS_POSITIONAL_SQL}, EXISTS (
    SELECT 1 FROM documents WHERE key = old.key AND source = :source AND run = :run
) FROM documents AS old WHERE source = :source AND run < :run
"""
_CONTENT_SQL = f"SELECT iif({_IS_POSITIONAL_SQL}, '', key), text FROM documents"


class SearchIndexWriter:
    """A writer that creates or extends the index at `path`. Call `commit` when finished.

    If the documents have dates, call `resolve_dates` then too.

    A document replaces an earlier one with the same source and id or, with `replace`, all earlier
    ones with the same id. If two concurrent writers add a document, the later writer's version is
    stored.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        wiki: str,
        *,
        replace: bool = False,
        metadata: MetadataOptions | None = None,
    ) -> None:
        self.path = Path(path)
        self.written_count = self.replaced_count = self.removed_count = 0
        # documents stored in addition to an earlier one with the same id
        self.duplicate_id_count = 0
        self._should_replace = replace
        self._metadata_writer = MetadataWriter(metadata or MetadataOptions())
        self._overlapped_sources: set[str] = set()  # also being indexed by a later run
        self._batch: list[DocumentWithLinks] = []
        self._batch_character_count = 0
        self._executor = ThreadPoolExecutor(1)
        self._pending_write: Future[None] | None = None
        self._last_commit_time = time.monotonic()
        with open_transaction(self.path, write=True) as db:
            db.execute("INSERT INTO wiki SELECT ? WHERE NOT EXISTS (SELECT 1 FROM wiki)", [wiki])
            (indexed_wiki,) = db.execute("SELECT name FROM wiki").fetchone()
            if indexed_wiki != wiki:
                raise InputError(
                    f"{path} holds titles of {indexed_wiki}, but this knowledge base is of {wiki}. "
                    "Pass the same --kb as before, or index into a new file."
                )
            self._run_id = db.execute("INSERT INTO runs DEFAULT VALUES").lastrowid
            self._sheet_tracker = SheetTracker()
            query = "SELECT max(number) FROM documents"
            (self._last_earlier_number,) = db.execute(query).fetchone()

    def add(self, document: Document, links: Links) -> None:
        self._batch.append((document, links))
        self._batch_character_count += len(document.text)
        is_commit_due = time.monotonic() - self._last_commit_time > _COMMIT_INTERVAL_SECONDS
        if is_commit_due or self._batch_character_count > _MAX_BATCH_CHARACTERS:
            self._start_writing()

    def commit(self) -> None:
        """Write all added documents to disk, and block until they are committed."""
        self._start_writing()
        self._finish_writing()

    def resolve_dates(self) -> list[str]:
        """Commit, and store the dates such as 03/04/2026, whose reading depends on their file.

        Returns a message for each file with ambiguous, conflicting or invalid dates.
        """
        self.commit()
        with open_transaction(self.path, write=True) as db:
            return self._metadata_writer.resolve_dates(db, self._run_id)

    def _start_writing(self) -> None:
        """Submit the batch to the writer thread, so that linking continues concurrently."""
        self._finish_writing()
        batch, self._batch, self._batch_character_count = self._batch, [], 0
        if batch:
            self._pending_write = self._executor.submit(self._write_batch, batch)
        self._last_commit_time = time.monotonic()

    def _finish_writing(self) -> None:
        pending_write, self._pending_write = self._pending_write, None
        if pending_write:
            pending_write.result()

    def _write_batch(self, batch: list[DocumentWithLinks]) -> None:
        with open_transaction(self.path, write=True) as db, PostingsWriter(db) as postings:
            has_later_run = db.execute(
                "SELECT 1 FROM runs WHERE number > ?", [self._run_id]
            ).fetchone()
            for document, links in batch:
                self._sheet_tracker.record_sheet(db, document)
                row = self._create_row(document)
                if has_later_run and db.execute(_LATER_VERSION_SQL, row).fetchone():
                    self._overlapped_sources.add(document.source)
                    self.written_count += 1
                elif _is_blank_replacement(db, document):
                    log.warning("%s has no text, so it does not replace its document.", document.id)
                else:
                    document_number = self._store_document(db, postings, row)
                    postings.add_document(document_number, document.text, links)
                    self._metadata_writer.store_metadata(db, document_number, document)

    def remove_stale_documents(
        self, sources: Iterable[str], *, prune: bool = False, incomplete: Container[str] = ()
    ) -> int:
        """Commit, remove the outdated documents of `sources`, and erase all deleted text.

        A missing row may mean a truncated export, so only `prune` removes it. A source that is in
        `incomplete` was not read in full, and loses only the duplicates of rows that moved. Returns
        the number of earlier documents that were not found in their sources and are kept.
        """
        self.commit()
        retained_count = 0
        with open_transaction(self.path, write=True) as db, PostingsWriter(db) as postings:
            for source in dict.fromkeys(sources):
                if source not in self._overlapped_sources:
                    is_complete = source not in incomplete
                    for title in self._sheet_tracker.find_skipped_sheets(db, source):
                        is_complete = False
                        log.warning(
                            "%s: sheet %r no longer gives documents, so nothing is pruned from "
                            "this file. Restore the sheet's text column, or delete the sheet.",
                            *(source, title),
                        )
                    retained_count += self._clean_source(db, postings, source, prune, is_complete)
        erase_deleted_text(self.path)
        return retained_count

    def _clean_source(
        self,
        db: sqlite3.Connection,
        postings: PostingsWriter,
        source: str,
        should_prune: bool,
        is_complete: bool,
    ) -> int:
        """Remove the outdated documents of `source`, and return how many earlier ones are kept."""
        parameters = {"source": source, "run": self._run_id}
        current_digests: set[bytes] | None = None
        retained_count = 0
        for document_number, is_positional, is_rewritten in db.execute(
            _EARLIER_DOCUMENTS_SQL, parameters
        ).fetchall():
            if is_complete and is_positional and is_rewritten:
                _delete_document(db, postings, document_number)
                self.replaced_count += 1
                continue
            is_stale = is_complete and should_prune
            if not is_stale and (is_positional or is_rewritten):
                if current_digests is None:
                    # In an incomplete source, only a newly inserted document shows a moved row.
                    last_excluded_number = 0 if is_complete else self._last_earlier_number or 0
                    query = (
                        f"{_CONTENT_SQL} WHERE source = :source AND run = :run AND number > :after"
                    )
                    rows = db.execute(query, parameters | {"after": last_excluded_number})
                    current_digests = set(map(_hash_content, rows))
                query = f"{_CONTENT_SQL} WHERE number = :number"
                content = db.execute(query, parameters | {"number": document_number}).fetchone()
                is_stale = _hash_content(content) in current_digests
            if is_stale:
                _delete_document(db, postings, document_number)
                self.removed_count += 1
            else:
                retained_count += 1
        return retained_count

    def _create_row(self, document: Document) -> dict[str, object]:
        key = document.key or str(document.id)
        if document.key is None:
            key = hashlib.sha256(document.text.encode()).hexdigest()
        is_id_storable = isinstance(document.id, str) or document.id.bit_length() < 64
        return document._asdict() | {
            "number": None,
            "run": self._run_id,
            "key": key,
            "kind": document.file_format,
            "id": document.id if is_id_storable else str(document.id),
            "is_positional": bool(document.source) and key.startswith(f"{document.source}:"),
        }

    def _store_document(
        self, db: sqlite3.Connection, postings: PostingsWriter, row: dict[str, object]
    ) -> int:
        if earlier_version := db.execute(_EARLIER_VERSION_SQL, row).fetchone():
            document_number, is_changed = earlier_version
            row["number"] = document_number
            postings.remove_document(document_number)
            self.replaced_count += 1
            if is_changed:
                mark_dirty(db)
        if not row["is_positional"]:
            if self._should_replace:
                for (document_number,) in db.execute(_SAME_ID_SQL, row).fetchall():
                    if document_number != row["number"]:
                        _delete_document(db, postings, document_number)
                        self.removed_count += 1
            elif not earlier_version:
                self.duplicate_id_count += bool(
                    db.execute(f"{_SAME_ID_SQL} LIMIT 1", row).fetchone()
                )
        self.written_count += 1
        return db.execute(_REPLACE_DOCUMENT_SQL, row).lastrowid or 0


def _is_blank_replacement(db: sqlite3.Connection, document: Document) -> bool:
    """Return whether `document` is a blank file or web page whose stored version has text."""
    is_whole_source = document.source == (document.key or document.id)
    if not is_whole_source or document.text.strip():
        return False
    query = "SELECT text FROM documents WHERE key = :source AND source = :source"
    return any(text.strip() for (text,) in db.execute(query, {"source": document.source}))


def _delete_document(
    db: sqlite3.Connection, postings: PostingsWriter, document_number: int
) -> None:
    postings.remove_document(document_number)
    db.execute("DELETE FROM documents WHERE number = ?", [document_number])
    db.execute("DELETE FROM metadata WHERE document = ?", [document_number])
    mark_dirty(db)


def _hash_content(key_and_text: tuple[str, str]) -> bytes:
    return hashlib.sha256("\0".join(key_and_text).encode()).digest()
