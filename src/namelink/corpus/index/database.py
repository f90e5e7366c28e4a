"""SQLite connections, transactions and format checks for the search index."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from namelink.corpus.index.schema import (
    FORMAT_2_SCHEMA_SQL,
    FORMAT_3_ADDITIONS_SQL,
    FORMAT_VERSION,
    METADATA_TABLE_SQL,
    run_script,
)
from namelink.errors import InputError, create_message
lazy from namelink.corpus.index.migration import migrate_index

_APPLICATION_ID = int.from_bytes(b"NLIX")
_BUSY_TIMEOUT_SECONDS = 60  # for another process's transaction
_CREATE_INDEX_SQL = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE wiki (name TEXT NOT NULL);
{FORMAT_2_SCHEMA_SQL};
{FORMAT_3_ADDITIONS_SQL}
"""


@contextmanager
def open_transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection in a transaction. With `write`, create or migrate the index first."""
    if not write and not path.exists():
        raise InputError(f"There is no index at {path}. Make one with `namelink index`.")
    with open_connection(path, create=write) as db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if write and not path.stat().st_size:
            run_script(db, _CREATE_INDEX_SQL)
        if (format_version := read_format_version(db, path)) < FORMAT_VERSION:
            if write:
                migrate_index(db, format_version)
            else:  # this is all that a reader of format 2 lacks
                db.execute(f"CREATE TEMP TABLE {METADATA_TABLE_SQL}")
        yield db
        db.execute("COMMIT")


@contextmanager
def open_connection(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a connection in autocommit mode. SQLite's errors are raised as InputError."""
    # Readers also need "rw": the first connection after a killed writer rolls back its journal.
    uri = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        connection = sqlite3.connect(
            uri, timeout=_BUSY_TIMEOUT_SECONDS, uri=True, isolation_level=None
        )
        with closing(connection) as db:
            db.execute("PRAGMA cache_size = -32000")
            db.execute("PRAGMA secure_delete = ON")
            yield db
    except sqlite3.OperationalError as error:
        raise InputError(
            create_message(
                f"Cannot use the index {path}",
                "Check the path, its permissions and the free space, "
                "and that no other program holds it.",
                client_remedy="Retry, or tell the service's operator.",
                library_error=error,
            )
        ) from None
    except sqlite3.DatabaseError as error:
        raise InputError(
            create_message(
                f"{path} is damaged or is not a namelink index",
                "Index into a new file.",
                client_remedy="Tell the service's operator.",
                library_error=error,
            )
        ) from None


def read_format_version(db: sqlite3.Connection, path: Path) -> int:
    """Return the format version. Raise InputError for a foreign file or a newer format."""
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a namelink index. Index into a new file.")
    format_version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if format_version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {format_version}; this release reads up to "
            f"format {FORMAT_VERSION}. "
            "Upgrade namelink to open it."
        )
    return format_version
