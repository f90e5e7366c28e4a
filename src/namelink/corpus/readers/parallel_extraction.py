"""Parallel text extraction from HTML, PDF, Word and e-mail files, in a process pool."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from namelink.corpus.document import Document, raise_error
from namelink.corpus.readers.documents import ReadOptions, read_file_documents
from namelink.corpus.readers.files import open_input
from namelink.errors import InputError
from namelink.parallel import map_ordered


def extract_documents(
    paths: Sequence[Path], options: ReadOptions, worker_count: int
) -> Iterator[Document | InputError]:
    """Yield each file's document or error, in order. The extractors need processes, not threads."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(worker_count, context, initializer=_initialise_worker) as pool:
        yield from map_ordered(
            lambda path: pool.submit(_read_document, path, options).result(),
            paths,
            2 * worker_count,
        )


def _read_document(path: Path, options: ReadOptions) -> Document | InputError:
    try:
        with open_input(path, options.encoding) as file:
            return next(read_file_documents(file, path, options, raise_error))
    except InputError as error:
        return error


def _initialise_worker() -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent exits for any reason."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
