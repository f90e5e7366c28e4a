"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path

import click

kb_option = click.option(
    "--kb",
    type=click.Path(path_type=Path),
    help="A knowledge base made by `namelink build`.  [default: $NAMELINK_KB, or the starter]",
)
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), help="Cores to use.  [default: all]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON Lines.")
replace_option = click.option(
    "--replace",
    is_flag=True,
    help="Discard the knowledge base at --out, with its custom entities, rules and tuning.",
)
output_directory_option = click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="The output directory."
)


def parse_size(value: str) -> int:
    """Convert a size such as 500MB or 1.5GiB to a byte count."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT])(I?)B?", value.strip().upper())
    if not match:
        raise click.BadParameter(f"expected a size such as 4GB or 500MB, got {value!r}.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "KMGT".index(match[2])))


def base_kb_options[Command: Callable[..., object]](command: Command) -> Command:
    """Add --kb, --out and --replace to a `command` that modifies a KB or a copy of one."""
    base_kb_option = click.option(
        "--kb",
        type=click.Path(path_type=Path),
        help="The knowledge base to start from.  "
        "[default: the one at --out, or $NAMELINK_KB, or the starter]",
    )
    return base_kb_option(output_directory_option(replace_option(command)))
