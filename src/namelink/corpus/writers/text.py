"""Plain-text output: aligned tables, coloured on a terminal."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import click

from namelink.corpus.document import Document, DocumentWithLinks
from namelink.records import DocumentEntity, Link
lazy from namelink.corpus.writers.rows import format_value

_MAX_COLUMN_WIDTH = 40
_CONTROL_REPLACEMENTS = dict.fromkeys(
    [*range(0x20), *range(0x7F, 0xA0)], "\N{REPLACEMENT CHARACTER}"
)


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    tables = ((document, _format_link_table(links)) for document, links in documents)
    _write_tables(tables, stream, keep_columns)


def write_entities(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    tables = ((document, _format_entity_table(links.entities())) for document, links in documents)
    _write_tables(tables, stream, keep_columns)


def _write_tables(
    tables: Iterable[tuple[Document, Iterable[str]]], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    separator = ""
    for document, table in tables:
        lines = [
            sanitise_line(f"{column}: {format_value(document.extra_fields[column])}")
            for column in keep_columns
        ]
        lines += table
        if document.has_explicit_id:
            lines.insert(
                0, separator + click.style(sanitise_line(str(document.id)), underline=True)
            )
            separator = "\n"
        write_lines(lines, stream)


def write_lines(lines: Iterable[str], stream: BinaryIO) -> None:
    """Write `lines`, stripping ANSI styles unless `stream` is a colour terminal."""
    text = "".join(f"{line}\n" for line in lines)
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    stream.write((text if is_coloured else click.unstyle(text)).encode())


def sanitise_line(text: str) -> str:
    """Return `text` without line breaks or terminal control characters."""
    if text.isprintable():
        return text
    return re.sub(r"\s+", " ", text).translate(_CONTROL_REPLACEMENTS)


def _pad_column(cells: Iterable[str]) -> list[str]:
    lines = list(map(sanitise_line, cells))
    width = min(max(map(len, lines), default=0), _MAX_COLUMN_WIDTH)
    return [line.ljust(width) for line in lines]


def _format_row_prefixes(
    names: Iterable[str], records: Sequence[Link | DocumentEntity]
) -> Iterator[str]:
    """Yield the name, type and title columns of each row."""
    types = _pad_column(
        f"{record.type:4} {record.fine_type or ''}".rstrip().ljust(4) for record in records
    )
    titles = _pad_column(record.title or "(no article)" for record in records)
    for record, name, type_label, title in zip(
        records, _pad_column(names), types, titles, strict=True
    ):
        colour = "cyan" if record.title else "yellow"
        yield f"{click.style(name, bold=True)}  {type_label}  {click.style(title, fg=colour)}"


def _format_note(text: str | None) -> str:
    return f"  {click.style(sanitise_line(text), dim=True)}" if text else ""


def _format_link_table(links: Sequence[Link]) -> Iterator[str]:
    for link, row in zip(
        links, _format_row_prefixes((link.text for link in links), links), strict=True
    ):
        note = "  (page not in the dump)" if link.link_only else ""
        yield f"{row}  {link.confidence:4.0%}{_format_note(link.url and link.url + note)}"
        for detail in _format_details(link):
            yield f"    {sanitise_line(detail)}"


def _format_entity_table(entities: Sequence[DocumentEntity]) -> Iterator[str]:
    rows = _format_row_prefixes((entity.name for entity in entities), entities)
    for entity, row in zip(entities, rows, strict=True):
        statistics = f"salience {entity.salience:.2f}  {len(entity.mentions):3}×"
        yield f"{row}  {statistics}{_format_note(entity.description)}"


def _format_details(link: Link) -> Iterator[str]:
    for candidate in link.candidates or ():
        yield f"{candidate.confidence:4.0%}  {candidate.title}  (score {candidate.score:.3g})"
    if explanation := link.explanation:
        if explanation.rule:
            yield f"rule: {explanation.rule}"
        if explanation.long_form:
            yield f"short for: {explanation.long_form}"
        for label, items in (
            ("contexts", explanation.contexts),
            ("tags", explanation.tags),
            ("words", explanation.words),
        ):
            if items:
                yield f"{label}: {'; '.join(items)}"
