"""Selection of a command's output destination and format."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from namelink.cli.input_options import Decorator
from namelink.corpus.readers.file_formats import get_format_suffix
from namelink.corpus.writers import OutputFormat
from namelink.corpus.writers.atomic_output import open_atomic_output
from namelink.errors import InputError
from namelink.filesystem import diagnose_full_disk

output_file_option = click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    callback=lambda _, __, out: None if out in (Path("-"), Path("/dev/stdout")) else out,
    help="Write to this file instead of standard output.",
)


def format_option(formats: Mapping[str, OutputFormat]) -> Decorator:
    default_help = f"from the suffix of --out, else {next(iter(formats))}"
    return click.option(
        "--format",
        type=click.Choice(list(formats)),
        help=f"The output format.  [default: {default_help}]",
    )


def select_format(
    format: str | None, output_path: Path | None, formats: Mapping[str, OutputFormat]
) -> str:
    """Return `format` if set, else the format of the output suffix, else the first format."""
    if format in ("parquet", "xlsx") and not output_path and sys.stdout.isatty():
        raise click.UsageError(
            f"Cannot write binary format {format} to a terminal. Pass --out FILE."
        )
    if format or not output_path:
        return format or next(iter(formats))
    for name, output_format in formats.items():
        if output_format.suffix == get_format_suffix(output_path.name):
            return name
    suffixes = ", ".join(output_format.suffix for output_format in formats.values())
    raise click.UsageError(
        f"--out must end in one of {suffixes}, got {output_path}. Or pass --format."
    )


@contextmanager
def open_output(
    output_path: Path | None, is_input: Callable[[Path], bool] | None = None
) -> Iterator[BinaryIO]:
    """Yield an atomic stream to `output_path`, or standard output if it is None."""
    if output_path:
        if is_input and output_path.is_file() and is_input(output_path):
            raise InputError(
                f"{output_path} is one of the inputs and would be lost. Choose another --out."
            )
        with open_atomic_output(output_path) as stream:
            yield stream
        return
    try:
        # Each write system call releases the GIL, so use a large buffer.
        buffer_size = -1 if sys.stdout.isatty() else 1 << 18
        with open(sys.stdout.fileno(), "wb", buffer_size, closefd=False) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        if disk_error := diagnose_full_disk(error, "the destination of standard output"):
            raise disk_error from error
        raise InputError(f"Cannot write the output: {error.strerror}.") from None
