"""`namelink search`."""

import logging
import sys
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import orjson

from namelink.cli.date_options import log_undated_documents, since_option, until_option
from namelink.cli.options import kb_option
from namelink.corpus.index import EntityCount, Results, SearchIndex, Snippet, format_source_name
from namelink.corpus.readers.rows import format_cell
from namelink.corpus.writers.text import sanitise_line, write_lines
lazy from namelink.kb.knowledge_base import KnowledgeBase

log = logging.getLogger("namelink")

_MAX_SUGGESTIONS = 5
_MAX_KEPT_LENGTH = 200  # of a kept column in text output


@click.command("search")
@click.argument("db", type=click.Path(path_type=Path))
@click.argument("entities", metavar="ENTITY...", nargs=-1, required=True)
@since_option
@until_option
@click.option("--limit", type=click.IntRange(min=0), default=20, show_default=True)
@click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many documents.")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "jsonl"]),
    default="text",
    show_default=True,
    help="json is the whole result; jsonl is a line for each document.",
)
@kb_option
def command(
    db: Path,
    entities: tuple[str, ...],
    since: str | None,
    until: str | None,
    limit: int,
    offset: int,
    format: str,
    kb: Path | None,
) -> None:
    """Find the documents that mention every ENTITY.

    An ENTITY is an article's title, such as "Georgia (country)", any name that the documents use
    for it, or a redirect to it. Case and accents do not matter.
    """
    index = SearchIndex(db)
    run_search = partial(
        index.search, entities, limit=limit, offset=offset, since=since, until=until
    )
    results = run_search()
    if results.unknown:
        results = run_search(kb=KnowledgeBase(kb))
    if since or until:
        log_undated_documents(index)
    for name in results.unknown:
        _log_suggestions(index, name)
    if results.alternatives and not results.unknown:
        log.info(
            "The documents also use that name for: %s.", _format_suggestions(results.alternatives)
        )
    if format == "text":
        write_lines(_format_results(results, offset), sys.stdout.buffer)
    else:
        for record in [results] if format == "json" else results.documents:
            sys.stdout.buffer.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.flush()


def _log_suggestions(index: SearchIndex, name: str) -> None:
    if senses := index.search(name, limit=0, related=0).alternatives:
        log.warning(
            '"%s" has several meanings here. Choose: %s.',
            sanitise_line(name),
            _format_suggestions(senses),
        )
        return
    suggestions = index.suggest(name.partition(" (")[0], _MAX_SUGGESTIONS)
    hint = f" Did you mean: {_format_suggestions(suggestions)}?" if suggestions else ""
    log.warning('No document mentions "%s".%s', sanitise_line(name), hint)


def _format_suggestions(entities: Sequence[EntityCount]) -> str:
    labels = (
        entity.title or f'"{entity.key}" (no article)' for entity in entities[:_MAX_SUGGESTIONS]
    )
    return sanitise_line("; ".join(labels))


def _format_results(results: Results, offset: int) -> Iterator[str]:
    if results.unknown:
        return
    hit_count = len(results.documents)
    page_note = (
        f" (showing {offset + 1} to {offset + hit_count})" if 0 < hit_count < results.total else ""
    )
    subject_phrase = "document mentions" if results.total == 1 else "documents mention"
    yield sanitise_line(
        f"{results.total:,} {subject_phrase} {' and '.join(results.titles)}{page_note}"
    )
    for hit in results.documents:
        yield ""
        # Numeric ids often collide across files, so qualify them with the source.
        has_numeric_id = hit.source and str(hit.id).isdecimal()
        source_note = f" in {format_source_name(hit.source)}" if has_numeric_id else ""
        heading = click.style(sanitise_line(f"{hit.id}{source_note}"), underline=True)
        details = [
            textwrap.shorten(f"{column}: {text}", _MAX_KEPT_LENGTH, placeholder="…")
            for column, value in hit.kept.items()
            if (text := format_cell(value))
        ]
        yield "  ".join([heading, *map(sanitise_line, filter(None, [hit.date, *details]))])
        for snippet in hit.snippets:
            yield f"  {_highlight_mentions(snippet)}{'…' if snippet.end < hit.length else ''}"
    if results.related:
        yield ""
        yield "Also in these documents:"
        for entity in results.related:
            yield f"  {entity.documents:>5,}  {sanitise_line(entity.label)}"


def _highlight_mentions(snippet: Snippet) -> str:
    segments, text_offset = ["…" if snippet.start else ""], 0
    for mention in snippet.mentions:
        start, end = mention.start - snippet.start, mention.end - snippet.start
        if start >= text_offset:
            name = click.style(sanitise_line(snippet.text[start:end]), fg="cyan", bold=True)
            segments += [sanitise_line(snippet.text[text_offset:start]), name]
            text_offset = end
    return "".join([*segments, sanitise_line(snippet.text[text_offset:])])
