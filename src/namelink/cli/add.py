"""`namelink add`."""

from pathlib import Path

import click

from namelink.cli.options import base_kb_options
lazy from namelink.builder.custom.add import write_customised_kb
lazy from namelink.builder.custom.changes import CustomChanges
lazy from namelink.builder.custom.entity_file import read_entities
lazy from namelink.builder.custom.rules_file import read_rule_files
lazy from namelink.builder.overwrite_checks import open_base_kb


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path), metavar="[ENTITIES]...")
@click.option(
    "--rules",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A table with the columns name, always (a title) and never (a title, or * for any).",
)
@click.option(
    "--remove", multiple=True, metavar="TITLE", help="Remove the custom entity of this title or id."
)
@click.option("--remove-rule", multiple=True, metavar="NAME", help="Remove this name's rules.")
@base_kb_options
def command(
    files: tuple[Path, ...],
    rules: tuple[Path, ...],
    remove: tuple[str, ...],
    remove_rule: tuple[str, ...],
    kb: Path | None,
    out: Path,
    replace: bool,
) -> None:
    """Add your own entities and rules to a knowledge base, or remove them.

    ENTITIES is a CSV or JSON Lines file with a name for each and, if you like, an id, aliases, a
    description, a url, related entities and a type. In CSV, put | between several names.
    """
    if not (files or rules or remove or remove_rule):
        raise click.UsageError("Pass an ENTITIES file, --rules, --remove or --remove-rule.")

    base_kb = open_base_kb(kb, out, replace=replace)
    changes = CustomChanges(read_entities(files), read_rule_files(rules), remove, remove_rule)
    counts = write_customised_kb(base_kb, changes, out).counts
    entity_count, rule_count = counts.get("custom_entities", 0), counts.get("rules", 0)
    click.echo(
        f"Made {out} with {entity_count:,} custom "
        f"{'entity' if entity_count == 1 else 'entities'} and "
        f"{rule_count:,} {'rule' if rule_count == 1 else 'rules'}. Use it with --kb.",
        err=True,
    )
