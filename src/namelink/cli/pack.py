"""`namelink pack`."""

from pathlib import Path

import click

from namelink.cli.options import parse_size
lazy from namelink.builder.packing.pack import pack_kb
lazy from namelink.kb.knowledge_base import KnowledgeBase


@click.command()
@click.argument("kb", required=False, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The file to write.")
@click.option(
    "--size",
    type=parse_size,
    metavar="SIZE",
    help="Prune the rarest evidence until the file is no larger than this, such as 500MB.",
)
@click.option("--best", is_flag=True, help="With --size: compress slowly, so that less is pruned.")
def command(kb: Path | None, out: Path, size: int | None, best: bool) -> None:
    """Pack a knowledge base into one file, without its index.

    KB is a directory; the default is $NAMELINK_KB, or the starter. Custom entities, rules and
    tuning are always kept. `namelink unpack` restores the directory.
    """
    knowledge_base = KnowledgeBase(kb)
    original_count, packed_count = (
        manifest.counts.get("entities", 0)
        for manifest in (knowledge_base.manifest, pack_kb(knowledge_base, out, size, best))
    )
    count_summary = (
        f"{packed_count:,} of {original_count:,}"
        if packed_count != original_count
        else f"all {packed_count:,}"
    )
    click.echo(
        f"Made {out}: {out.stat().st_size / 1e6:,.1f} MB, {count_summary} articles.", err=True
    )
