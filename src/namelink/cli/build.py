"""`namelink build`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import Progress, TimeElapsedColumn

from namelink.builder.options import DEFAULT_MEMORY, MIN_MEMORY_BYTES, BuildOptions
from namelink.cli.info import format_manifest
from namelink.cli.options import output_directory_option, parse_size, replace_option, workers_option
from namelink.cli.source_options import source_options
lazy from namelink.builder.pipeline import build_knowledge_base
lazy from namelink.builder.stages.types.type_words import read_type_words_file
lazy from namelink.dump.sources import resolve_sources
lazy from namelink.kb.store import STARTER, Store


def _parse_memory_limit(_context: click.Context, _option: click.Parameter, value: str) -> int:
    byte_count = parse_size(value)
    if byte_count < MIN_MEMORY_BYTES:
        raise click.BadParameter(f"must be at least {MIN_MEMORY_BYTES / 1e9:g}GB, got {value!r}.")
    return byte_count


def _validate_type_words(
    _context: click.Context, _option: click.Parameter, path: str | None
) -> str | None:
    """Parse the --type-words file now, so that an invalid one fails before the build starts."""
    if path:
        read_type_words_file(Path(path))
    return path


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@output_directory_option
@replace_option
@click.option(
    "--drop-tuning", is_flag=True, help="Rebuild a knowledge base although `train` has tuned it."
)
@click.option(
    "--partial", is_flag=True, help="The dump is part of its wiki: keep link targets with no page."
)
@click.option(
    "--all-methods", is_flag=True, help="Add the term tables of esa, esa-article, lsa and tfidf."
)
@click.option(
    "--memory",
    default=DEFAULT_MEMORY,
    show_default=True,
    callback=_parse_memory_limit,
    metavar="SIZE",
    help="The memory limit.",
)
@workers_option
@click.option(
    "--enumeration-tags", is_flag=True, help="Also tag entities that a sentence lists together."
)
@click.option(
    "--leave-out",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Keep N random articles out of the build, for `namelink evaluate`.",
)
@click.option(
    "--min-links",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Drop entities with fewer than N links. A page counts as two, a short title as one.",
)
@click.option(
    "--labelled",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Train the recogniser from scratch, on the wiki and these labelled names.",
)
@click.option(
    "--type-words",
    type=click.Path(exists=True, dir_okay=False),
    callback=_validate_type_words,
    metavar="FILE",
    help="A TOML file of the nouns that indicate entities' types in the wiki's language.",
)
@click.option(
    "--starter",
    type=click.Path(path_type=Path),
    metavar="KB",
    help="The knowledge base whose models training starts from.  [default: the bundled one]",
)
@source_options
@click.option(
    "--delete-downloads", is_flag=True, help="Delete each downloaded part once it is parsed."
)
def command(
    sources: tuple[str, ...],
    out: Path,
    memory: int,
    workers: int | None,
    starter: Path | None,
    replace: bool,
    drop_tuning: bool,
    **parameters: Any,
) -> None:
    """Make a knowledge base from a MediaWiki dump.

    A SOURCE is a dump file, a directory of dump parts, a wiki's name such as simplewiki, or a CSV
    or JSON Lines file of your own entities. An interrupted build resumes when run again.
    """
    options = BuildOptions(
        **{field.name: parameters.pop(field.name) for field in fields(BuildOptions)}
    )
    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    with (
        resolve_sources(list(sources), **parameters) as resolved_sources,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        if resolved_sources.missing_parts and not options.partial:
            click.echo(
                f"The dump lacks {', '.join(resolved_sources.missing_parts)}, so links to "
                "the articles there count as red links. Add the files, or pass --partial.",
                err=True,
            )
        manifest = build_knowledge_base(
            resolved_sources,
            Store(starter or STARTER),
            out,
            options,
            memory=memory,
            workers=workers,
            progress=progress,
            replace=replace,
            drop_tuning=drop_tuning,
        )
    if not any(manifest.counts.get(key) for key in ("entities", "custom_entities")):
        click.echo("The sources hold no articles, so this knowledge base links nothing.", err=True)
    click.echo(f"Built {out}\n{format_manifest(manifest)}", err=True)
