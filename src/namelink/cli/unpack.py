"""`namelink unpack`."""

from pathlib import Path

import click

from namelink.cli.options import output_directory_option, replace_option
lazy from namelink.builder.packing.unpack import unpack_kb


@click.command()
@click.argument("source", metavar="FILE_OR_URL")
@output_directory_option
@replace_option
def command(source: str, out: Path, replace: bool) -> None:
    """Make a knowledge base from a file that `namelink pack` wrote.

    Every byte is checked and the index is built. An interrupted download resumes when run again.
    """
    unpack_kb(source, out, replace=replace)
    click.echo(f"Made {out}. Use it with --kb, or set NAMELINK_KB to it.", err=True)
