"""`namelink lookup`."""

from dataclasses import asdict
from pathlib import Path

import click
import orjson

from namelink.cli.options import json_option, kb_option
lazy from namelink.kb.knowledge_base import KnowledgeBase


@click.command()
@click.argument("name", nargs=-1, required=True, metavar="NAME")
@kb_option
@click.option("--limit", type=click.IntRange(min=1), help="Show only the most common senses.")
@json_option
def command(name: tuple[str, ...], kb: Path | None, limit: int | None, as_json: bool) -> None:
    """Show what a name can mean, most common sense first."""
    senses = KnowledgeBase(kb).lookup(" ".join(name))[:limit]
    if not senses:
        click.echo(f"The knowledge base has no name {' '.join(name)!r}.", err=True)
    for sense in senses:
        entity = sense.entity
        if as_json:
            sense_fields = {"links": sense.links, "share": sense.share, "sources": sense.sources}
            click.echo(orjson.dumps(asdict(entity) | sense_fields))
            continue
        attributes = [entity.type, *filter(None, [entity.fine_type])]
        attributes += [f"{sense.links:,} links", *sense.sources]
        attributes += [entity.wikidata] if entity.wikidata else []
        attributes += ["link only: no page in the dump"] if entity.link_only else []
        click.echo(f"{sense.share:6.1%}  {entity.title}  ({', '.join(attributes)})".encode())
        if entity.description:
            click.echo(f"        {entity.description}".encode())
