"""Detection of partially read workbooks.

A reader skips a sheet that is empty or lacks the text column. That is normal for a sheet of notes,
but not for one that had documents before, so the table `sheets` records which ones did.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from namelink.corpus.document import Document


class SheetTracker:
    """Tracks the sheets that one run reads."""

    def __init__(self) -> None:
        self._read_titles: defaultdict[str, set[str]] = defaultdict(set)
        self._all_titles: dict[str, Sequence[str]] = {}

    def record_sheet(self, db: sqlite3.Connection, document: Document) -> None:
        if document.sheet and document.sheet not in self._read_titles[document.source]:
            self._read_titles[document.source].add(document.sheet)
            self._all_titles[document.source] = document.workbook_sheets
            row = document.source, document.sheet
            db.execute("INSERT OR IGNORE INTO sheets VALUES (?, ?)", row)

    def find_skipped_sheets(self, db: sqlite3.Connection, source: str) -> list[str]:
        """Return the sheets of `source` that had documents and still exist, but yielded none."""
        if source not in self._all_titles:
            return []
        unread_titles = set(self._all_titles[source]) - self._read_titles[source]
        rows = db.execute("SELECT title FROM sheets WHERE source = ?", [source])
        return [title for (title,) in rows if title in unread_titles]
