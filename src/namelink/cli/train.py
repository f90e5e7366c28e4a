"""`namelink train`."""

from pathlib import Path

import click

from namelink.cli.options import base_kb_options
lazy from namelink.builder.overwrite_checks import open_base_kb
lazy from namelink.builder.tuning import write_tuned_kb
lazy from namelink.evaluate.tuning import compare_tuning


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@base_kb_options
def command(files: tuple[Path, ...], kb: Path | None, out: Path, replace: bool) -> None:
    """Tune a knowledge base, or a copy of one, on your labelled data.

    Names, as in CoNLL files, tune the recogniser. Gold links tune the ranker too. A
    first pass holds out a fifth of the texts, and prints their metrics before and after.
    """
    write_tuned_kb(
        open_base_kb(kb, out, replace=replace),
        files,
        out,
        lambda *results: click.echo(compare_tuning(*results)),
    )
    click.echo(f"Made {out}. Use it with --kb.", err=True)
