"""`namelink index`."""

import logging
import sys
from pathlib import Path
from typing import Any

import click

from namelink.cli.documents import (
    ErrorReporter,
    document_options,
    open_collection,
    open_linker,
    track_progress,
)
from namelink.cli.input_options import single_value_option
from namelink.corpus.index import SearchIndexWriter
from namelink.corpus.index.dates import DATE_ORDERS, DateOrder
from namelink.corpus.index.metadata import MetadataOptions
from namelink.corpus.linking import link_documents
from namelink.parallel import get_cpu_count

log = logging.getLogger("namelink")


@click.command("index")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    metavar="DB",
    help="The index to create or extend.",
)
@click.option(
    "--replace", is_flag=True, help="Replace earlier documents with the same id from any source."
)
@click.option(
    "--prune",
    is_flag=True,
    help="Remove earlier documents that these files no longer have, unless a file has errors.",
)
@single_value_option(
    "--date-column",
    metavar="COLUMN",
    help="A table's date column, or '' for none.  [default: date, if there is one]",
)
@click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS, case_sensitive=False),
    help="How to read 03/04/2026: dmy is 3 April.  [default: the order that fits the whole file]",
)
@document_options
def command(
    files: tuple[str, ...],
    out: Path,
    replace: bool,
    prune: bool,
    date_column: str | None,
    date_order: DateOrder | None,
    **options: Any,
) -> None:
    """Index documents by the entities that they mention.

    A FILE is anything that `namelink link` reads, or - for standard input. A document replaces
    an earlier one from the same file with the same id.
    """
    error_reporter = ErrorReporter()
    metadata = MetadataOptions(date_column, date_order, options["keep_columns"])
    collection = open_collection(
        files,
        options,
        error_reporter.report_error,
        required_columns=[date_column] if date_column else [],
        optional_columns=[metadata.date_key] if date_column is None else [],
    )
    collection.deduplicate_inputs()
    linker = open_linker(options)
    writer = SearchIndexWriter(
        out, linker.kb.manifest.site.name, replace=replace, metadata=metadata
    )
    on_pause = writer.commit if collection.may_block else None
    worker_count = max(
        (options["workers"] or get_cpu_count()) - 1, 1
    )  # reserve a core for the writer
    linked_documents = link_documents(linker, collection, workers=worker_count, on_pause=on_pause)
    with track_progress(linked_documents, collection) as documents:
        for document, links in documents:
            writer.add(document, links)
    date_errors = writer.resolve_dates()
    for message in date_errors:
        log.error("Error: %s", message)
    incomplete_sources = collection.failed_sources
    retained_count = writer.remove_stale_documents(
        collection.sources, prune=prune, incomplete=incomplete_sources
    )
    _log_summary(writer, retained_count)
    error_reporter.exit_on_errors(writer.written_count)
    if date_errors:
        sys.exit(1)


def _log_summary(writer: SearchIndexWriter, retained_count: int) -> None:
    removal_note = (
        f", and {writer.removed_count} earlier ones were removed" if writer.removed_count else ""
    )
    log.info(
        "Indexed %d document(s) in %s; %d replaced earlier ones%s.",
        *(writer.written_count, writer.path, writer.replaced_count, removal_note),
    )
    if writer.duplicate_id_count:
        log.info(
            "%d have the id of an earlier document, which stays too. --replace would remove it.",
            writer.duplicate_id_count,
        )
    if retained_count:
        log.info(
            "%d earlier one(s) were not found in their files, and stay. --prune removes them from "
            "files that are read without errors.",
            retained_count,
        )
