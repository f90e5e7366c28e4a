"""Parsing and validation of custom entity files (CSV, JSON Lines and other tables)."""

import ast
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from namelink.corpus.readers.rows import make_missing_column_error
from namelink.corpus.readers.tables import coerce_integer, read_records
from namelink.entity_types import FINE_TYPES_BY_TYPE
from namelink.errors import InputError
from namelink.labelled.documents import TYPE_BY_LABEL
from namelink.languages import load_common_language

log = logging.getLogger("namelink")

MAX_NAME_BYTES = 255  # as for a title

# Each field, and the alternative column headers that are accepted for it.
_HEADER_SYNONYMS = {
    "name": (),
    "id": ("entity_id",),
    "aliases": ("alias", "synonyms", "aka", "also known as", "other names"),
    "description": ("desc", "summary"),
    "url": ("uri", "link", "website", "homepage"),
    "related": ("related entities", "related_entities", "related-entities", "relatedEntities"),
    "type": ("fine_type",),
    "wikidata": (),
}
_FIELD_BY_HEADER = {
    header: name for name, synonyms in _HEADER_SYNONYMS.items() for header in (name, *synonyms)
}
_LIST_FIELDS = ("aliases", "related")
_TYPE_BY_NAME = TYPE_BY_LABEL | {
    fine_type.upper(): type_name
    for type_name, fine_types in FINE_TYPES_BY_TYPE.items()
    for fine_type in fine_types
}
# The null markers of spreadsheets, R, pandas and databases. "Nan" and "Na" are valid names.
_NULL_MARKER_PATTERN = re.compile(
    r"(?i:#?n/a|n\.a\.?|none|null|\(blank\)|unknown|tbd)|NA|NaN|nan|<NA>|\\N|[-\u2013\u2014?]+"
)
_SEPARATOR_PATTERN = re.compile(r"[|;\r\n]")
_NAME_SUFFIXES = "|".join(
    load_common_language().tokens.company_suffixes + load_common_language().tokens.personal_suffixes
)
_SEPARATING_COMMA_PATTERN = re.compile(
    rf",(?!\s*(?:{_NAME_SUFFIXES}|\d{{3}})\b(?!\s+\w))", re.IGNORECASE
)
_CONTROL_CHARACTER_PATTERN = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\u200b\ud800-\udfff\ufeff]"
)
_WORD_PATTERN = re.compile(r"[^\W_]+")
_LIST_LITERAL_PATTERN = re.compile(r"""\s*\[\s*["'\]]""")
_SCRIPT_URL_PATTERN = re.compile(r"(javascript|vbscript|data):", re.IGNORECASE)
_BARE_HOST_PATTERN = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?(/|$)")


class CustomEntity(NamedTuple):
    """A user-defined entity, which need not exist in the wiki."""

    name: str
    entity_id: str | None = None
    aliases: Sequence[str] = ()
    description: str = ""
    url: str = ""
    related: Sequence[str] = ()  # titles or names, of articles or of other custom entities
    type: str | None = None
    fine_type: str | None = None  # the type name as the user wrote it
    wikidata: str | None = None
    title: str | None = None  # assigned when the entity is stored
    context_words: str | None = None  # collected by `train` around its labelled mentions


def read_entities(paths: Sequence[Path]) -> list[CustomEntity]:
    """Return the distinct entities in `paths`. Raise InputError on conflicting rows."""
    entities: dict[tuple[str, str], CustomEntity] = {}
    for location, entity in (pair for path in paths for pair in _read_entity_file(path)):
        first_entity = entities.setdefault((entity.name, entity.entity_id or entity.url), entity)
        if first_entity != entity:
            first_location = next(
                other_location
                for path in paths
                for other_location, other_entity in _read_entity_file(path)
                if other_entity == first_entity
            )
            raise InputError(
                f"{location} has the name {entity.name!r}, as does {first_location}. "
                "Merge the rows, or distinguish them by id, by URL or with a qualifier, "
                f"as in '{entity.name} (London)'."
            )
    return list(entities.values())


def normalise_cell_text(value: object, location: str, field_name: str) -> str:
    """Return a cell as one line of NFC-normalised text."""
    if isinstance(value, str) and value.isascii() and value.isprintable():
        return " ".join(value.split())
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{location}: {field_name!r} must be text, got {value!r:.40}.")
    return " ".join(
        unicodedata.normalize("NFC", _CONTROL_CHARACTER_PATTERN.sub(" ", str(value))).split()
    )


def is_empty_cell(cell: object) -> bool:
    """Return whether `cell` is empty or holds a null marker such as N/A."""
    if isinstance(cell, str):
        return not (cell := cell.strip()) or bool(_NULL_MARKER_PATTERN.fullmatch(cell))
    return cell is None or cell == [] or cell != cell  # NaN is unequal to itself


def check_name(name: str, location: str) -> None:
    if not _WORD_PATTERN.search(name):
        raise InputError(f"{location} has no name. Add a name, or remove the row.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"{location} has a name of over {MAX_NAME_BYTES} bytes ({name[:40]!r}...). "
            "Shorten it, or separate several aliases with |."
        )


def _read_entity_file(path: Path) -> Iterator[tuple[str, CustomEntity]]:
    rows = _read_rows(path)
    if not rows:
        raise InputError(f"{path} holds no entities. Add one row per entity, with a name.")
    splitters = [
        _ListSplitter(field_name, [cells.get(field_name) for _, cells in rows])
        for field_name in _LIST_FIELDS
    ]
    rows.reverse()
    while rows:  # pop each row, so that it is freed once parsed
        location, cells = rows.pop()
        yield location, _parse_entity(cells, location, *splitters)


def _read_rows(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Return each row's source location and its non-empty cells by field name."""
    rows: list[tuple[str, dict[str, Any]]] = []
    ignored_columns, null_markers = set(), set()
    for record in read_records(path, list(_FIELD_BY_HEADER)):
        cells: dict[str, Any] = {}
        for header, cell in record.fields.items():
            if (field_name := _FIELD_BY_HEADER.get(header)) is None:
                ignored_columns.add(header)
            elif cell == "" or cell is None:
                continue
            elif field_name != "name" and is_empty_cell(cell):
                null_markers.add(str(cell).strip())
            elif header == field_name or field_name not in cells:
                cells[field_name] = (
                    _parse_list_literal(cell) if field_name in _LIST_FIELDS else cell
                )
        if any(record.fields.values()):
            if not rows and "name" not in record.fields:
                raise make_missing_column_error(record.location, "name", record.fields)
            rows.append((record.location, cells))
    if ignored_columns := ignored_columns - {""}:
        log.warning(
            "%s: ignoring %s. The columns read are %s.",
            *(
                path,
                ", ".join(map(repr, sorted(ignored_columns)[:20])),
                ", ".join(_HEADER_SYNONYMS),
            ),
        )
    if null_markers := null_markers - {"", "[]"}:
        log.warning(
            "%s: reading %s as an empty cell. If it is an alias, write | after it.",
            *(path, ", ".join(map(repr, sorted(null_markers)[:20]))),
        )
    return rows


class _ListSplitter:
    """Splits the cells of a list column, on commas only if it has no other separator."""

    def __init__(self, field_name: str, cells: list[object]) -> None:
        self._field_name, self._has_warned = field_name, False
        self._is_comma_separated = not any(
            isinstance(cell, list) or _SEPARATOR_PATTERN.search(str(cell)) for cell in cells if cell
        )

    def split_cell(self, cells: dict[str, Any], name: str, location: str) -> tuple[str, ...]:
        if (cell := cells.get(self._field_name)) is None:
            return ()
        if not isinstance(cell, list):
            text = (
                cell
                if isinstance(cell, str)
                else normalise_cell_text(cell, location, self._field_name)
            )
            # "Smith, Ann" is one alias of Ann Smith.
            split_on_commas = (
                self._is_comma_separated
                and "," in text
                and _extract_sorted_words(text) != _extract_sorted_words(name)
            )
            cell = (_SEPARATING_COMMA_PATTERN if split_on_commas else _SEPARATOR_PATTERN).split(
                text
            )
            if split_on_commas and len(cell) > 1 and not self._has_warned:
                self._has_warned = True
                log.warning(
                    "%s: reading %r as %d names. If commas belong to the names in %r, "
                    "end one of its cells with |.",
                    *(location, text, len(cell), self._field_name),
                )
        texts = [
            normalise_cell_text(item, location, self._field_name)
            for item in cell
            if item is not None
        ]
        return tuple(dict.fromkeys(filter(_WORD_PATTERN.search, texts)))


def _parse_entity(
    cells: dict[str, Any],
    location: str,
    alias_splitter: _ListSplitter,
    related_splitter: _ListSplitter,
) -> CustomEntity:
    if isinstance(cells.get("id"), float):
        cells["id"] = coerce_integer(cells["id"])
    name, entity_id, description, url, type_name, wikidata = [
        normalise_cell_text(cells[field_name], location, field_name) if field_name in cells else ""
        for field_name in ("name", "id", "description", "url", "type", "wikidata")
    ]
    aliases = tuple(
        alias for alias in alias_splitter.split_cell(cells, name, location) if alias != name
    )
    for text in (name, *aliases):
        check_name(text, location)
    if wikidata and not re.fullmatch(r"[Qq]\d+", wikidata := wikidata.rpartition("/")[2]):
        raise InputError(f"{location}: {wikidata!r} is not a Wikidata id such as Q42.")
    return CustomEntity(
        name=name,
        entity_id=entity_id or None,
        aliases=aliases,
        description=description,
        url=url and _normalise_url(url, location),
        related=related_splitter.split_cell(cells, name, location),
        type=_TYPE_BY_NAME.get(type_name.upper().replace(" ", "_"), "MISC") if type_name else None,
        fine_type=type_name or None,
        wikidata=wikidata.upper() or None,
    )


def _normalise_url(url: str, location: str) -> str:
    # The URL is rendered in hyperlinks, so script schemes are unsafe.
    if _SCRIPT_URL_PATTERN.match(url.replace(" ", "")):
        raise InputError(f"{location}: the URL {url[:40]!r} is a script. Use an http or https URL.")
    return f"{'https://' if _BARE_HOST_PATTERN.match(url) else ''}{url}".replace(" ", "%20")


def _parse_list_literal(cell: object) -> object:
    """Parse a cell such as ['a', 'b'], which is how pandas and JSON exports write lists."""
    if isinstance(cell, str) and _LIST_LITERAL_PATTERN.match(cell):
        try:
            return ast.literal_eval(cell.strip())
        except SyntaxError, ValueError, MemoryError, RecursionError:
            return cell
    return cell


def _extract_sorted_words(text: str) -> list[str]:
    return sorted(_WORD_PATTERN.findall(text))
