"""`namelink entities`."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import orjson

from namelink.cli.date_options import log_undated_documents, since_option, until_option
from namelink.cli.linker_options import linker_option
from namelink.cli.output import format_option, open_output, output_file_option, select_format
from namelink.corpus.index import EntityCount, EntityPeriodCount, SearchIndex, exports
from namelink.corpus.index.dates import PERIOD_LENGTHS, PeriodUnit
from namelink.corpus.index.graph import DEFAULT_NODE_COUNT
from namelink.corpus.writers import OUTPUT_FORMATS, OutputFormat
from namelink.corpus.writers.text import sanitise_line, write_lines

log = logging.getLogger("namelink")

_FORMATS = {
    "text": OUTPUT_FORMATS["text"],
    "jsonl": OUTPUT_FORMATS["jsonl"],
    "csv": OUTPUT_FORMATS["csv"],
    "geojson": OutputFormat(".geojson", "application/geo+json"),
    "graphml": OutputFormat(".graphml", "application/graphml+xml"),
}


@click.command("entities")
@click.argument("db", type=click.Path(path_type=Path))
@linker_option("types")
@click.option("--unlinked", is_flag=True, help="List only the names that have no article.")
@since_option
@until_option
@click.option(
    "--by", type=click.Choice(list(PERIOD_LENGTHS)), help="A row for each entity and period."
)
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    help=f"The maximum number of entities.  [default: all, or {DEFAULT_NODE_COUNT} in a graph]",
)
@format_option(_FORMATS)
@output_file_option
def command(
    db: Path,
    by: PeriodUnit | None,
    limit: int | None,
    format: str | None,
    out: Path | None,
    **filters: Any,
) -> None:
    """List what an indexed collection mentions, most documents first.

    The format geojson has a point for each entity with coordinates. The format graphml has the
    graph of entities that share documents.
    """
    format = select_format(format, out, _FORMATS)
    if by and format == "graphml":
        raise click.UsageError("A graph has no periods. Replace --by with --since and --until.")
    index = SearchIndex(db)
    with open_output(out, db.samefile) as stream:
        if format == "graphml":
            graph = index.graph(limit=DEFAULT_NODE_COUNT if limit is None else limit, **filters)
            exports.write_graphml(graph, stream)
            if limit is None and len(graph.nodes) == DEFAULT_NODE_COUNT:
                log.info("The graph has the top %d entities. --limit sets that.", len(graph.nodes))
        else:
            entities = index.entities(limit=limit, by=by, located=format == "geojson", **filters)
            if format == "geojson":
                exports.write_geojson(entities, stream)
                if not entities:
                    log.warning("No selected entity has coordinates, so the map is empty.")
            elif format == "csv":
                exports.write_csv(entities, stream, has_period=bool(by))
            elif format == "jsonl":
                for entity in entities:
                    stream.write(orjson.dumps(entity, option=orjson.OPT_APPEND_NEWLINE))
            else:
                write_lines(_format_table(entities, has_period=bool(by)), stream)
    if by or filters["since"] or filters["until"]:
        log_undated_documents(index)


def _format_table(entities: Sequence[EntityCount], *, has_period: bool) -> Iterator[str]:
    type_labels = [
        sanitise_line(f"{entity.type:4} {entity.fine_type or ''}") for entity in entities
    ]
    type_width = max(map(len, type_labels), default=0)
    period = f"{'Period':12}" if has_period else ""
    yield click.style(f"{period}Documents  Mentions  {'Type':{type_width}}  Entity", bold=True)
    for entity, type_label in zip(entities, type_labels, strict=True):
        if isinstance(entity, EntityPeriodCount):
            period = f"{entity.period or 'undated':12}"
        counts = f"{entity.documents:9,}  {entity.mentions:8,}"
        name = sanitise_line(entity.title or f"{entity.name} (no article)")
        yield f"{period}{counts}  {type_label:{type_width}}  {name}"
