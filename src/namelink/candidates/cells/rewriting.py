"""Query rewriting by punctuation: extracts the names that a hand-typed cell may contain."""

import re
from collections.abc import Iterator
from enum import IntFlag, auto
from itertools import product
from typing import NamedTuple

from namelink.text.titles import normalise_title

_FOOTNOTE = re.compile(r"(?<=\S)(?:\s*(?:\[(?:\d+|[a-z]|[a-z]+ \d+)\]|[†‡]))+$")
_BRACKETS = re.compile(r"\s*[(\[（]([^()\[\]（）]*)(?:[)\]）]|$)")
_DELIMITER = re.compile(r"\s*[,;，]\s*|:\s+|\s+[-–—|]\s+|\s*/\s*")
_INVERTED_NAME = re.compile(r"([^,]+),\s*([^,\d]+?)\s*(?:,.*|\d.*)?")
# An accented letter after a wrong decoding, and the letters that most often have accents.
_CORRUPTED_LETTER = re.compile(r"\ufffd|(?<=\w)\?|\?(?=\w)")
_ACCENTABLE_LETTERS, _MAX_CORRUPTED_LETTERS, _MAX_RESTORED_QUERIES = "eaouincszyrlgt", 4, 256


class Edit(IntFlag):
    """The transformations that turned a cell into a query."""

    BRACKETS_DROPPED = auto()  # "Panasonic (Matsushita)" gives "Panasonic"
    BRACKETS_TAKEN = auto()  # and "Matsushita"
    INVERTED = auto()  # "London, Jack" gives "Jack London"
    END_DROPPED = auto()  # "Albany, NY" gives "Albany"
    SUBTITLE_DROPPED = auto()  # after a colon
    EXPANDED = auto()  # "Univ." gives "University"
    CORRECTED = auto()  # "Systms" gives "Systems"
    RESTORED = auto()  # "Z?rich" gives "Zurich"
    ARTICLE = auto()  # "The" is dropped or added
    LAST_WORDS_DROPPED = auto()
    LEGAL_FORM_DROPPED = auto()  # or a share class
    DESCRIPTOR_DROPPED = auto()  # a generic word, such as "International"


class Query(NamedTuple):
    name: str
    remainder: str = ""  # the rest of the cell, which becomes context
    edits: int = 0


def clean_cell(cell: str) -> str:
    """Return `cell` with normalised whitespace and without trailing footnote markers."""
    name = normalise_title(cell)
    return _FOOTNOTE.sub("", name) if name.endswith(("]", "†", "‡")) else name


def generate_rewrites(name: str) -> Iterator[Query]:
    """Yield the alternative queries for a cell whose whole text is not a known name."""
    edits, remainder = 0, ""
    if bracket_contents := _BRACKETS.findall(name):
        name, remainder = _BRACKETS.sub("", name).strip(), ", ".join(bracket_contents)
        edits = Edit.BRACKETS_DROPPED
        if name:
            yield Query(name, remainder, edits)
        if bracket_contents[0][:1].isalpha() and not bracket_contents[0].islower():
            yield Query(bracket_contents[0], name, Edit.BRACKETS_TAKEN)
    if inverted_match := _INVERTED_NAME.fullmatch(name):
        trailing_text = f"{name[inverted_match.end(2) :]} {remainder}".strip(", ")
        yield Query(
            f"{inverted_match[2]} {inverted_match[1]}", trailing_text, edits + Edit.INVERTED
        )
    delimiters = [match for match in _DELIMITER.finditer(name) if match.start() > 0]
    for match in delimiters[:2]:
        trailing_text = f"{name[match.end() :]} {remainder}".strip()
        edit = Edit.SUBTITLE_DROPPED if ":" in match[0] else Edit.END_DROPPED
        yield Query(name[: match.start()], trailing_text, edits + edit)


def restore_letters(query: Query) -> Iterator[Query]:
    """Yield `query` with each likely substitution for its wrongly decoded letters."""
    *parts, last_part = _CORRUPTED_LETTER.split(query.name)
    if 0 < len(parts) <= _MAX_CORRUPTED_LETTERS and any(map(str.isalnum, query.name)):
        letters = _ACCENTABLE_LETTERS[: int(_MAX_RESTORED_QUERIES ** (1 / len(parts)))]
        choices = ([part + letter for letter in letters] for part in parts)
        for name in map("".join, product(*choices, [last_part])):
            yield Query(name, query.remainder, query.edits + Edit.RESTORED)
