"""Options shared by the commands that read a wiki dump."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_SOURCE_OPTIONS = (
    click.option(
        "--namespace",
        "namespaces",
        metavar="NAME",
        multiple=True,
        help="A further namespace whose pages are articles. Repeat it for several.",
    ),
    click.option(
        "--article-url",
        metavar="URL",
        help="The URL prefix that precedes an article's title.  [default: from the dump]",
    ),
    click.option(
        "--date",
        metavar="YYYY-MM-DD",
        help="The dump to download.  [default: the newest complete one]",
    ),
    click.option(
        "--exports", is_flag=True, help="Download the Content File Exports, not the classic dump."
    ),
    click.option(
        "--mirror",
        metavar="URL",
        envvar="NAMELINK_MIRROR",
        show_envvar=True,
        help="The site to download from.  [default: https://dumps.wikimedia.org]",
    ),
    click.option(
        "--downloads",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="NAMELINK_DOWNLOADS",
        show_envvar=True,
        help="The directory for downloaded dumps.  [default: in your cache directory]",
    ),
    click.option(
        "--contact",
        metavar="ADDRESS",
        envvar="NAMELINK_CONTACT",
        show_envvar=True,
        help="Your e-mail or web address, which Wikimedia asks of those who download.",
    ),
)


def source_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the options that `resolve_sources` takes as keywords."""
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command
