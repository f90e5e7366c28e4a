"""Erasing deleted text from the database file.

`secure_delete` is not enough: B-tree rebalancing leaves copies of cells in the unused part of a
page. Only VACUUM removes those. It rewrites the whole file, so it runs only if text was deleted.

The flag `erasure.is_pending` is set in the deleting transaction, so that the next run vacuums if
this one is killed.
"""

import sqlite3
from pathlib import Path

from namelink.corpus.index.database import open_connection


def mark_dirty(db: sqlite3.Connection) -> None:
    """Record that the current transaction deletes text."""
    db.execute("UPDATE erasure SET is_pending = TRUE")


def erase_deleted_text(path: Path) -> None:
    """Vacuum the index at `path` if text has been deleted from it."""
    with open_connection(path) as db:
        data_version = db.execute("PRAGMA data_version").fetchall()
        if not db.execute("SELECT 1 FROM erasure WHERE is_pending").fetchall():
            return
        db.execute("VACUUM")
        db.execute("BEGIN IMMEDIATE")
        # A concurrent run that committed in between may have deleted more.
        if db.execute("PRAGMA data_version").fetchall() == data_version:
            db.execute("UPDATE erasure SET is_pending = FALSE")
        db.execute("COMMIT")
