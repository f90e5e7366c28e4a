"""`namelink match`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from namelink.cli.documents import open_linker
from namelink.cli.input_options import encoding_option, sheet_option, single_value_option
from namelink.cli.linker_options import linker_option
from namelink.cli.options import kb_option, workers_option
from namelink.cli.output import format_option, open_output, output_file_option, select_format
from namelink.corpus.readers.file_formats import get_format_suffix
from namelink.corpus.readers.rows import Table
from namelink.corpus.writers.tables import TABLE_FORMATS, ExtendedBatch, write_table
from namelink.corpus.writers.tables.flattening import HiddenPolicy
from namelink.errors import InputError
lazy from namelink.corpus.matching import match_table
lazy from namelink.corpus.progress import show_progress
lazy from namelink.corpus.readers.files import open_input
lazy from namelink.corpus.readers.tables import open_table

log = logging.getLogger("namelink")


@click.command("match")
@click.argument("source", metavar="TABLE", type=click.Path(allow_dash=True, path_type=Path))
@single_value_option(
    "--column", metavar="NAME", help="The column of names. Required with a header row."
)
@click.option(
    "--no-header",
    is_flag=True,
    help="The first row is data. The columns are named column1 (the default), column2 and so on.",
)
@click.option(
    "--context",
    multiple=True,
    metavar="COLUMN",
    help="A column that disambiguates the name; '' for none.  [default: all the others]",
)
@linker_option("min_confidence")
@linker_option("types")
@click.option(
    "--runners-up",
    type=click.IntRange(0, 20),
    default=0,
    metavar="N",
    help="Add the best N candidates that were not chosen, for review.",
)
@sheet_option
@click.option(
    "--hidden",
    type=click.Choice(["include", "omit"]),
    help="How CSV, TSV or Parquet output handles a workbook's hidden rows and columns.  "
    "[default: stop with an error]",
)
@encoding_option
@kb_option
@workers_option
@format_option(TABLE_FORMATS)
@output_file_option
def command(
    source: Path,
    column: str | None,
    no_header: bool,
    hidden: HiddenPolicy,
    context: tuple[str, ...],
    runners_up: int,
    format: str | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Match each name in a table's column to its article.

    TABLE is CSV, TSV, Excel or Parquet, or - for standard input. It is written again, row for row,
    with the columns title, url, entity_id, fine_type and confidence added.
    """
    if column is None:
        if not no_header:
            raise click.UsageError("Missing option '--column'. For a plain list, pass --no-header.")
        column = "column1"
    if out and get_format_suffix(out.name) == ".xlsm":
        format = format or "xlsx"
    format = select_format(format, out, TABLE_FORMATS)
    context_columns = list(filter(None, context)) if context else None
    row_count = matched_count = 0

    def iter_extended_batches() -> Iterator[ExtendedBatch]:
        nonlocal row_count, matched_count
        for batch, matches in match_table(
            linker, table, column, context_columns, options["workers"]
        ):
            added_columns = matches.to_table(runners_up)
            row_count += len(batch)
            matched_count += len(batch) - added_columns["title"].null_count
            yield batch, added_columns

    with (
        open_input(None if source == Path("-") else source, options["encoding"]) as input_file,
        open_table(input_file, column, options["sheet"], has_header=not no_header) as table,
        open_output(out, input_file.is_same_file) as stream,
        ExitStack() as exit_stack,
    ):
        if out and format == "xlsx":
            _check_workbook_suffix(table, out)
        linker = open_linker(options)
        batches = iter_extended_batches()
        if sys.stderr.isatty() and not stream.isatty():
            batches = exit_stack.enter_context(
                show_progress(
                    batches, input_file, "rows", lambda extended_batch: len(extended_batch[0])
                )
            )
        write_table(table, batches, stream, format, hidden)
    log.info("Matched %s of %s row(s) of %s.", f"{matched_count:,}", f"{row_count:,}", table.name)


def _check_workbook_suffix(table: Table, output_path: Path) -> None:
    """Raise InputError if Excel would reject `output_path` for a mismatched macro suffix."""
    is_macro_enabled = table.package and table.package.is_macro_enabled
    if get_format_suffix(output_path.name) == (".xlsx" if is_macro_enabled else ".xlsm"):
        raise InputError(
            f"{table.name} is {'' if is_macro_enabled else 'not '}macro-enabled, so Excel would "
            f"not open {output_path}. "
            f"Give --out the suffix {'.xlsm' if is_macro_enabled else '.xlsx'}."
        )
