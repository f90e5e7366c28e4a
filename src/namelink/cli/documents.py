"""Options and collection handling shared by `link` and `index`."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from namelink.cli.input_options import encoding_option, sheet_option, single_value_option
from namelink.cli.linker_options import linker_options, select_linker_options
from namelink.cli.options import kb_option, workers_option
from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.readers.file_formats import FILE_FORMATS
from namelink.errors import InputError
lazy from namelink.corpus.progress import show_progress
lazy from namelink.corpus.readers.collection import Collection
lazy from namelink.corpus.readers.documents import ReadOptions
lazy from namelink.kb.knowledge_base import KnowledgeBase
lazy from namelink.linker import Linker

log = logging.getLogger("namelink")

_DOCUMENT_OPTIONS = (
    kb_option,
    linker_options,
    click.option(
        "--column",
        "columns",
        multiple=True,
        default=["text"],
        help="A table's text column. Repeat it to join several.  [default: text]",
    ),
    single_value_option("--id-column", help="A table's id column.  [default: id, if there is one]"),
    click.option(
        "--keep",
        "keep_columns",
        multiple=True,
        metavar="COLUMN",
        callback=lambda _, __, columns: tuple(dict.fromkeys(columns)),
        help="Copy this input column to the results. It may be repeated. Every document has "
        "the column text.",
    ),
    sheet_option,
    encoding_option,
    click.option(
        "--from",
        "file_format",
        type=click.Choice(list(FILE_FORMATS)),
        help="The input format.  [default: detected from the name or content]",
    ),
    workers_option,
)


def document_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for reading and linking documents to `command`."""
    for option in reversed(_DOCUMENT_OPTIONS):
        command = option(command)
    return command


class ErrorReporter:
    """Logs each invalid input, so that the command can process the rest and then fail."""

    def __init__(self) -> None:
        self.error_count = 0

    def report_error(self, error: InputError) -> None:
        self.error_count += 1
        log.error("Error: %s", error)

    def exit_on_errors(self, processed_count: int) -> None:
        if self.error_count:
            if processed_count:
                log.error(
                    "Skipped %d invalid record(s) or file(s); processed %d.",
                    self.error_count,
                    processed_count,
                )
            sys.exit(1)


def open_collection(
    files: Sequence[str],
    options: dict[str, Any],
    on_error: Callable[[InputError], None],
    *,
    required_columns: Sequence[str] = (),
    optional_columns: Sequence[str] = (),
) -> Collection:
    """Return the collection of `files`, or of standard input if `files` is empty.

    Its documents carry the columns of --keep, `required_columns` and `optional_columns`.
    """
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))  # it may be closed
    if not files and sys.stdin.isatty():
        log.info("Reading standard input. End it with Ctrl-D (Ctrl-Z on Windows).")
    read_options = ReadOptions(
        file_format=options["file_format"],
        columns=options["columns"],
        id_column=options["id_column"],
        encoding=options["encoding"],
        sheet=options["sheet"],
        keep_columns=(*options["keep_columns"], *required_columns),
        optional_columns=tuple(optional_columns),
    )
    return Collection(files or ["-"], read_options, on_error, options["workers"])


def open_linker(options: dict[str, Any], *, preload: bool = True) -> Linker:
    """Create the linker, and freeze its objects so that garbage collection skips them."""
    kb = options["kb"] if preload else KnowledgeBase(options["kb"])
    linker = Linker(kb, **select_linker_options(options))
    gc.freeze()
    return linker


def track_progress(
    linked_documents: Iterable[DocumentWithLinks], collection: Collection
) -> AbstractContextManager[Iterable[DocumentWithLinks]]:
    """Wrap `linked_documents` in a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty() or (sys.stdin.isatty() and collection.reads_standard_input):
        return nullcontext(linked_documents)

    return show_progress(linked_documents, collection, "documents")
