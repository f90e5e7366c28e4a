"""Normalisation of article titles, and their appositives: "Texas (band)", "Paris, Texas"."""

import re
import unicodedata

# The syntax is common to Python, Arrow and DuckDB.
APPOSITIVE_PATTERN = r"^(?P<bare>.+?)(?:, (?P<after_comma>.+?))?(?: \((?P<bracketed>[^()]+)\))?$"
_APPOSITIVE_REGEX = re.compile(APPOSITIVE_PATTERN)


def normalise_title(title: str) -> str:
    """Return `title` in NFC, with runs of underscores and white space as single spaces."""
    return " ".join(unicodedata.normalize("NFC", title).replace("_", " ").split())


def split_title(title: str) -> tuple[str, str]:
    """Return `title` without its appositive, and the appositive, which may be empty."""
    match = _APPOSITIVE_REGEX.match(title)
    return (match[1], match[3] or match[2] or "") if match else (title, "")
