"""The SQL schema of the search index, and normalisation of names to lookup keys."""

import re
import sqlite3
import unicodedata
from functools import lru_cache

from namelink.languages import load_common_language

FORMAT_VERSION = 3
UNLINKED_KEY_PREFIX = "#"  # MediaWiki forbids it in titles, so keys cannot collide

FORMAT_2_SCHEMA_SQL = """
CREATE TABLE documents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    id NOT NULL,
    kind TEXT NOT NULL,
    headline TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX documents_by_key ON documents (key, run, source);
CREATE INDEX documents_by_source ON documents (source, key, run);
CREATE TABLE runs (number INTEGER PRIMARY KEY);
CREATE TABLE entities (
    number INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    title TEXT,
    folded TEXT,
    url TEXT,
    wikidata TEXT,
    link_only INTEGER NOT NULL,
    entity_id TEXT,
    type TEXT NOT NULL,
    fine_type TEXT,
    description TEXT,
    latitude REAL,
    longitude REAL,
    custom INTEGER NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    documents INTEGER NOT NULL DEFAULT 0,
    mentions INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entities_by_folded ON entities (folded);
CREATE TABLE mentions (
    entity INTEGER NOT NULL REFERENCES entities,
    document INTEGER NOT NULL REFERENCES documents,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    weight REAL NOT NULL,
    salience REAL NOT NULL,
    spans TEXT NOT NULL,
    answers TEXT NOT NULL,
    PRIMARY KEY (document, entity)
) WITHOUT ROWID;
CREATE INDEX mentions_by_entity ON mentions (entity, document, weight);
CREATE TABLE names (
    entity INTEGER NOT NULL REFERENCES entities,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    folded TEXT NOT NULL,
    documents INTEGER NOT NULL,
    mentions INTEGER NOT NULL,
    PRIMARY KEY (entity, name, type)
) WITHOUT ROWID;
CREATE INDEX names_by_folded ON names (folded)
"""
# Separate from `documents`, so that reading a date does not read the pages of a long text.
METADATA_TABLE_SQL = "metadata (document INTEGER PRIMARY KEY, date TEXT, kept TEXT)"
FORMAT_3_ADDITIONS_SQL = f"""
CREATE TABLE {METADATA_TABLE_SQL};
CREATE TABLE IF NOT EXISTS sheets (source TEXT, title TEXT, PRIMARY KEY (source, title));
CREATE TABLE erasure (is_pending INTEGER NOT NULL);
INSERT INTO erasure VALUES (FALSE)
"""

_MAX_CACHED_NAMES = 1 << 15
_COMPANY_SUFFIXES = frozenset(map(str.casefold, load_common_language().tokens.company_suffixes))
_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
# Letters with no Unicode decomposition, and punctuation that queries vary or omit.
_FOLDING_TABLE = str.maketrans(
    dict(zip("ıøłđðħ", "iolddh", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("_,-‐‑–—", " ")
    | dict.fromkeys(".'’‘ʻʼ\u00ad", "")
)


@lru_cache(_MAX_CACHED_NAMES)
def fold_name(name: str) -> str:
    """Normalise the case, accents, whitespace and punctuation of `name`."""
    folded_name = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", name).casefold()).translate(
        _FOLDING_TABLE
    )
    return " ".join(folded_name.split())


@lru_cache(_MAX_CACHED_NAMES)
def compute_unlinked_key(name: str) -> str:
    """Return the cross-document coreference key of `name`: "Acme SE" and "ACME" share one."""
    words = fold_name(name).split()
    while len(words) > 1 and words[-1] in _COMPANY_SUFFIXES:
        words.pop()
    return UNLINKED_KEY_PREFIX + " ".join(words)


def run_script(db: sqlite3.Connection, script: str) -> None:
    """Execute each statement of `script`. Unlike `executescript`, this does not commit."""
    for statement in script.split(";"):
        db.execute(statement)
