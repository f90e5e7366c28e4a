"""Detection of news credits, such as "(Reuters)", which name a text's source, not its subject."""

import re
import sqlite3
from collections.abc import Iterator, Mapping

import orjson

from namelink.corpus.index.periods import IS_IN_RANGE_SQL

_MAX_DATELINE_END = 300  # in characters, which allows for a headline
# Any name in these is a credit, unless it is a location.
_DATELINE_CREDIT_PATTERN = re.compile(r"\A\s*\([^()\n]{1,40}\)|\([^()\n]{1,40}\)\s*[-–—_]")
_SIGN_OFF_PATTERN = re.compile(
    r"\((?:additional reporting|reporting|writing|editing|compiled) by [^()]{1,400}\)", re.I
)
# In these, only the name of a media outlet is a credit. NUL stands for that name.
_OUTLET_CREDIT_PATTERN = re.compile(
    r"""
    [(\[] [^()\[\]\n]{0,30} \0 [^()\[\]\n]{0,30} [)\]]  # (Jane Doe/Reuters)
    | (?:©|Copyright|(?:Source|Photo|Image|Credit):) [^\n.]{0,40} \0  # Source: Reuters
    | ^ \0 \s* (?:[-–—]|$)  # at the start of a line, alone or before a dash
    | [.!?"”] [\s–—-]+ \0 \s* $  # after the last sentence of a line
    """,
    re.VERBOSE | re.MULTILINE,
)
_CONTEXT_CHARACTERS = 60  # on each side of an outlet's name
_MAX_SIGN_OFF_LENGTH = 2000  # in characters from the end, which allows for a legal notice
_DOCUMENTS_SQL = f"""
    SELECT document, text, EXISTS (
        SELECT 1 FROM mentions JOIN entities ON number = entity
        WHERE mentions.document = texts.document AND fine_type = 'media_outlet'
    ) FROM (SELECT number AS document, text FROM documents) AS texts WHERE {IS_IN_RANGE_SQL}
"""
_POSTINGS_SQL = """
    SELECT entity, fine_type = 'media_outlet', spans FROM mentions JOIN entities ON number = entity
    WHERE document = ? AND mentions.type != 'LOC'
"""


def find_credits(
    db: sqlite3.Connection, date_range: Mapping[str, object]
) -> Iterator[tuple[int, int]]:
    """Yield (document number, entity number) where the entity is mentioned only in credits."""
    for document_number, text, has_outlet in db.execute(_DOCUMENTS_SQL, date_range):
        matches = [
            *_DATELINE_CREDIT_PATTERN.finditer(text, 0, _MAX_DATELINE_END),
            *_SIGN_OFF_PATTERN.finditer(text, max(len(text) - _MAX_SIGN_OFF_LENGTH, 0)),
        ]
        if not (matches or has_outlet):
            continue
        for entity_number, is_outlet, spans_json in db.execute(_POSTINGS_SQL, [document_number]):
            if (matches or is_outlet) and all(
                any(match.start() <= start < match.end() for match in matches)
                or (is_outlet and _is_outlet_credit(text, start, end))
                for start, end in orjson.loads(spans_json)
            ):
                yield document_number, entity_number


def _is_outlet_credit(text: str, start: int, end: int) -> bool:
    before = text[max(start - _CONTEXT_CHARACTERS, 0) : start]
    return bool(_OUTLET_CREDIT_PATTERN.search(f"{before}\0{text[end : end + _CONTEXT_CHARACTERS]}"))
