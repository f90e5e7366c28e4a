"""`namelink info`."""

import json
from pathlib import Path

import click

from namelink.cli.options import json_option, kb_option
from namelink.ranking.registry import list_available_methods
lazy from namelink.kb.knowledge_base import KnowledgeBase
lazy from namelink.kb.manifest import Manifest
lazy from namelink.kb.rules import read_rules


@click.command()
@kb_option
@click.option("--verify", is_flag=True, help="Check every byte against its checksum.")
@json_option
def command(kb: Path | None, verify: bool, as_json: bool) -> None:
    """Show what a knowledge base holds and where it came from."""
    knowledge_base = KnowledgeBase(kb)
    if verify:
        knowledge_base.verify()
        click.echo("Every file matches its checksum.", err=True)
    methods, rules = list_available_methods(knowledge_base), read_rules(knowledge_base)
    if as_json:
        kb_fields = {"path": str(knowledge_base.path), "methods": methods}
        rule_fields = {"rules": [rule.to_dict() for rule in rules]}
        click.echo(
            json.dumps(kb_fields | json.loads(knowledge_base.manifest.serialise()) | rule_fields)
        )
    else:
        summary = format_manifest(
            knowledge_base.manifest, path=knowledge_base.path, methods=", ".join(methods)
        )
        click.echo("\n".join([summary, *(_format_row("rule", rule) for rule in rules)]).encode())


def format_manifest(manifest: Manifest, **leading_fields: object) -> str:
    """Format `manifest` as aligned name-value lines, preceded by `leading_fields`."""
    site = manifest.site
    fields = leading_fields | {
        "wiki": site.name,
        "language": site.language,
        "articles at": site.article_url or "unknown",
        "dump date": manifest.dump_date or "unknown",
        "partial": "yes" if manifest.partial else "no",
        "format": manifest.format_version,
        "tables": f"{sum(file.size for file in manifest.files.values()) / 1e6:,.1f} MB",
    }
    fields |= {
        name.replace("_", " "): f"{item_count:,}"
        for name, item_count in sorted(manifest.counts.items())
    }
    rows = [*fields.items(), *(("source", source) for source in manifest.sources)]
    return "\n".join(_format_row(name, value) for name, value in rows)


def _format_row(name: str, value: object) -> str:
    return f"{name:<24}{value}"
