"""The document stream over all input files, directories and URLs."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from namelink.corpus.document import Document, ErrorHandler, is_http_url
from namelink.corpus.readers.directories import iter_directory_files
from namelink.corpus.readers.documents import (
    ReadOptions,
    fetch_document,
    get_file_source,
    read_file_documents,
)
from namelink.corpus.readers.file_formats import FILE_FORMATS, find_format_by_name
from namelink.corpus.readers.files import InputFile, open_input
from namelink.corpus.readers.parallel_extraction import extract_documents
from namelink.corpus.readers.rows import MissingColumnError
from namelink.errors import InputError
from namelink.parallel import get_cpu_count

type InputLocation = Path | str | None  # a file, a URL or standard input

_MIN_FILES_FOR_PROCESS_POOL = 50


class Collection:
    """An ordered stream of documents. Read errors go to `on_error`, and reading continues."""

    def __init__(
        self,
        arguments: Sequence[str],
        options: ReadOptions,
        on_error: ErrorHandler,
        workers: int | None = None,
    ) -> None:
        self._options = options
        self._on_error = on_error
        self._worker_count = workers or get_cpu_count()
        self.failed_sources: set[str] = set()  # `Document.source` of the files that had an error
        self._finished_bytes = 0
        self._current_file: InputFile | None = None
        self._set_inputs(
            [location for argument in arguments for location in self._expand_argument(argument)]
        )

    def _set_inputs(self, inputs: list[InputLocation]) -> None:
        self._inputs = inputs
        self.reads_standard_input = None in self._inputs
        sizes = [_get_input_size(location) for location in self._inputs]
        self.may_block = any(size is None for size in sizes)  # pipes and URLs can block
        self.total_bytes = None if self.may_block else sum(filter(None, sizes))

    def deduplicate_inputs(self) -> None:
        """Remove duplicate inputs, keeping the first path of each file."""
        unique_inputs: dict[InputLocation, InputLocation] = {}
        for location in self._inputs:
            unique_inputs.setdefault(
                os.path.realpath(location) if isinstance(location, Path) else location, location
            )
        self._set_inputs(list(unique_inputs.values()))

    def _expand_argument(self, argument: str) -> Iterator[InputLocation]:
        if argument == "-":
            yield None
        elif is_http_url(argument):
            yield argument
        elif argument and os.path.isdir(argument):  # noqa: PTH112 - Path raises for a bad name
            # `namelink link . > links.jsonl` must not read its own output.
            stdout_stat = _try_stat(sys.stdout)
            for path in iter_directory_files(
                Path(argument), bool(self._options.file_format), self._on_error
            ):
                if not _is_same_file(_try_stat(path), stdout_stat):
                    yield path
        else:
            yield Path(argument)

    @property
    def sources(self) -> list[str]:
        """The `Document.source` of each input that is a file on disk."""
        paths = (location for location in self._inputs if isinstance(location, Path))
        return [
            get_file_source(path, self._options)
            for path in paths
            if _try_stat(path) and _get_input_size(path) is not None
        ]

    def has_input_file(self, path: Path) -> bool:
        """Return whether the file at `path` is an input, under any of its paths."""
        file_stat = _try_stat(path)
        return any(
            _is_same_file(file_stat, _try_stat(location or sys.stdin)) for location in self._inputs
        )

    def get_bytes_read(self) -> int:
        """Return the number of bytes read so far, out of `total_bytes`."""
        file = self._current_file
        return self._finished_bytes + (file.get_bytes_read() if file else 0)

    def __iter__(self) -> Iterator[Document]:
        for is_extracted, input_group in groupby(self._inputs, self._is_extracted):
            inputs = list(input_group)
            if (
                is_extracted
                and self._worker_count > 1
                and len(inputs) >= _MIN_FILES_FOR_PROCESS_POOL
            ):
                yield from self._read_in_processes(
                    [path for path in inputs if isinstance(path, Path)]
                )
            else:
                for location in inputs:
                    yield from self._read_input(location)

    def _is_extracted(self, location: InputLocation) -> bool:
        if not isinstance(location, Path) or self.may_block:
            return False
        return FILE_FORMATS[
            self._options.file_format or find_format_by_name(location.name) or "text"
        ].is_extracted

    def _read_in_processes(self, paths: list[Path]) -> Iterator[Document]:
        documents = extract_documents(paths, self._options, self._worker_count)
        for path, document in zip(paths, documents, strict=True):
            self._finished_bytes += _get_input_size(path) or 0
            if isinstance(document, InputError):
                self._report_error(path, document)
            else:
                yield document

    def _read_input(self, location: InputLocation) -> Iterator[Document]:
        report_error = partial(self._report_error, location)
        try:
            if isinstance(location, str):
                yield fetch_document(location, self._options)
                return
            with open_input(location, self._options.encoding) as self._current_file:
                yield from read_file_documents(
                    self._current_file, location, self._options, report_error
                )
        except InputError as error:
            report_error(error)
        finally:
            self._current_file = None
            self._finished_bytes += _get_input_size(location) or 0

    def _report_error(self, failed_input: InputLocation, error: InputError) -> None:
        if isinstance(failed_input, Path):
            with suppress(OSError, ValueError):  # an invalid path has no source
                self.failed_sources.add(get_file_source(failed_input, self._options))
        if isinstance(error, MissingColumnError):
            error = InputError(f"{error} Specify the text column with --column.")
        self._on_error(error)


def _try_stat(file: object) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        if isinstance(file, Path):
            return file.stat()
        if fileno := getattr(file, "fileno", None):
            return os.fstat(fileno())
    return None


def _is_same_file(first_stat: os.stat_result | None, second_stat: os.stat_result | None) -> bool:
    return bool(first_stat and second_stat and os.path.samestat(first_stat, second_stat))


def _get_input_size(location: InputLocation) -> int | None:
    """Return the size of the input in bytes, or None for a pipe or a URL."""
    if isinstance(location, str):
        return None
    file_stat = _try_stat(location or sys.stdin)
    if file_stat is None:
        return 0  # opening it will report the error
    return file_stat.st_size if stat.S_ISREG(file_stat.st_mode) else None
