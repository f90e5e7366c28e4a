"""`namelink link`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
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
from namelink.cli.output import format_option, open_output, output_file_option, select_format
from namelink.corpus.document import DEFAULT_DOCUMENT_ID, Document, DocumentWithLinks
from namelink.corpus.linking import link_documents
from namelink.corpus.writers import OUTPUT_FORMATS, DocumentWriter, load_writer
lazy from namelink.corpus.readers.documents import ReadOptions, complete_plain_document


@click.command("link")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@single_value_option("--text", help="Link this text instead of files.")
@document_options
@click.option(
    "--candidates",
    type=click.IntRange(0, 1000),
    default=0,
    is_flag=False,
    flag_value=5,
    metavar="[N]",
    help="List each name's best N candidates with their scores.  [N: 5]",
)
@click.option("--explain", is_flag=True, help="Show the runners-up and the evidence.")
@click.option("--entities", is_flag=True, help="List each document's entities, most salient first.")
@format_option(OUTPUT_FORMATS)
@output_file_option
def command(
    files: tuple[str, ...],
    text: str | None,
    candidates: int,
    explain: bool,
    entities: bool,
    format: str | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Find the names in documents and link them.

    A FILE is text, Markdown, HTML, PDF, Word, e-mail, subtitles, CSV, Excel, JSON Lines or Parquet,
    compressed or not, a directory of those, or an http(s) URL. With neither FILE nor --text,
    standard input is read.
    """
    format = select_format(format, out, OUTPUT_FORMATS)
    link_options: dict[str, Any] = {"candidates": candidates, "explain": explain}
    if entities and (candidates or explain):
        raise click.UsageError("--candidates and --explain cannot be combined with --entities.")
    document_writer = load_writer(format, entities=entities)
    if text is None:
        _link_collection(files, options, link_options, document_writer, out)
        return
    if files:
        raise click.UsageError("Pass either FILE arguments or --text. Quote the whole text.")
    # Argument bytes that the locale cannot decode are most likely UTF-8.
    document = Document(
        DEFAULT_DOCUMENT_ID, text.encode(errors="surrogateescape").decode(errors="replace")
    )
    if keep_columns := options["keep_columns"]:
        document = complete_plain_document(
            document, ReadOptions(keep_columns=keep_columns), "--text"
        )
    links = open_linker(options, preload=False).link(document.text, **link_options)
    with open_output(out) as stream:
        document_writer([(document, links)], stream, keep_columns)


def _link_collection(
    files: tuple[str, ...],
    options: dict[str, Any],
    link_options: dict[str, Any],
    document_writer: DocumentWriter,
    output_path: Path | None,
) -> None:
    error_reporter = ErrorReporter()
    collection = open_collection(files, options, error_reporter.report_error)
    linker = open_linker(options)
    document_count = 0

    def count_documents(
        linked_documents: Iterable[DocumentWithLinks],
    ) -> Iterator[DocumentWithLinks]:
        nonlocal document_count
        for document_count, document in enumerate(linked_documents, 1):  # noqa: B007
            yield document
        if not document_count:
            error_reporter.exit_on_errors(
                document_count
            )  # exit before empty output replaces an existing file

    with open_output(output_path, collection.has_input_file) as stream, ExitStack() as exit_stack:
        on_pause = stream.flush if collection.may_block and not output_path else None
        linked_documents: Iterable[DocumentWithLinks] = link_documents(
            linker, collection, workers=options["workers"], on_pause=on_pause, **link_options
        )
        if not stream.isatty():
            linked_documents = exit_stack.enter_context(
                track_progress(linked_documents, collection)
            )
        document_writer(count_documents(linked_documents), stream, options["keep_columns"])
    error_reporter.exit_on_errors(document_count)
