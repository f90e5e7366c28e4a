"""`namelink extract`: a dump's articles as JSON Lines."""

import gc
import sys
from contextlib import closing
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from namelink.cli.options import workers_option
from namelink.cli.source_options import source_options
from namelink.errors import DumpError, NamelinkError
from namelink.parallel import get_cpu_count
lazy from namelink.builder.extract import extract_lines
lazy from namelink.dump.sources import resolve_sources


@click.command("extract")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@workers_option
@source_options
def command(sources: tuple[str, ...], workers: int | None, **download_options: Any) -> None:
    """Write a dump's articles as JSON Lines: text, links, categories and redirects.

    A SOURCE is a dump file, a directory of dump parts, or a wiki's name such as simplewiki.
    """
    is_progress_hidden = sys.stdout.isatty() or not sys.stderr.isatty()
    progress = Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=is_progress_hidden,
    )
    with resolve_sources(sources, **download_options) as resolved_sources:
        if resolved_sources.entity_files:
            raise DumpError(
                f"{resolved_sources.entity_files[0]} is not a MediaWiki XML dump. "
                "Pass a dump file, a directory of dump parts, or a wiki's name."
            )
        chunks = extract_lines(
            resolved_sources.iter_dumps(), resolved_sources.load_site(), workers or get_cpu_count()
        )
        gc.freeze()
        with progress, closing(chunks):
            task_id = progress.add_task("Extracting", total=resolved_sources.total_bytes or None)
            for lines, stored_bytes in chunks:
                _write_stdout(lines)
                progress.advance(task_id, stored_bytes)


def _write_stdout(lines: memoryview) -> None:
    try:
        while lines:  # an unbuffered stream may perform a partial write
            lines = lines[sys.stdout.buffer.write(lines) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NamelinkError(
            f"Cannot write the articles: {error.strerror}. Use a disk with free space."
        ) from None
