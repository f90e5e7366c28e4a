"""Input files, with transparent decompression and character decoding."""

import io
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from namelink.corpus.readers.encodings import (
    END_OF_FILE,
    SUPPORTED_ENCODINGS,
    decode_text,
    detect_encoding,
    is_utf8,
)
from namelink.corpus.readers.size_limits import check_compression_ratio
from namelink.errors import InputError, create_message
from namelink.filesystem import report_full_disk

MAX_DOCUMENT_BYTES = 200_000_000  # of a document or a line, after decompression
HEAD_BYTES = 1 << 18  # the prefix used to detect encoding and file format
_CODE_PAGE_SAMPLE_BYTES = 1 << 23  # the longer prefix used if the head is not valid UTF-8


class InputFile(io.RawIOBase):
    """A stream of a file's decompressed bytes. Read errors raise InputError with its name."""

    def __init__(
        self, raw_stream: io.BufferedReader, name: str, encoding: str | None, *, is_seekable: bool
    ) -> None:
        self.name = name
        self.raw_stream = raw_stream
        self.encoding = encoding  # specified by the user, or detected on the first read
        self.is_seekable = is_seekable  # true for a regular file or bytes, false for a pipe
        self._stream: Any = xopen(raw_stream, "rb", threads=0)
        self.is_compressed = self._stream is not raw_stream
        self.head = self._read_chunk()
        self._extend_head(HEAD_BYTES)

    @classmethod
    def from_bytes(cls, data: bytes, name: str, encoding: str | None = None) -> InputFile:
        return cls(io.BufferedReader(io.BytesIO(data)), name, encoding, is_seekable=True)

    def _extend_head(self, min_bytes: int) -> None:
        head = bytearray(self.head)
        # Do not block on a pipe.
        while self.is_seekable and len(head) < min_bytes and (chunk := self._read_chunk()):
            head += chunk
        self.head = bytes(head)
        self._pending_bytes = memoryview(self.head)

    def _read_chunk(self) -> bytes:
        try:
            return bytes(self._stream.read1(HEAD_BYTES))
        except Exception as error:  # each decompressor raises its own exception type
            raise InputError(
                create_message(
                    f"{self.name} is damaged or truncated",
                    "Get a complete copy of it.",
                    library_error=error,
                )
            ) from None

    @property
    def total_bytes(self) -> int | None:
        """The size before decompression, or None for a pipe."""
        return os.fstat(self.raw_stream.fileno()).st_size if self.is_seekable else None

    def get_bytes_read(self) -> int:
        """Return the number of bytes read so far, out of `total_bytes`."""
        return self.raw_stream.tell() if self.is_seekable else 0

    def is_same_file(self, path: Path) -> bool:
        """Return whether `path` refers to this file."""
        return os.path.samestat(os.fstat(self.raw_stream.fileno()), path.stat())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        pending_bytes = self._pending_bytes or memoryview(self._read_chunk())
        byte_count = min(len(buffer), len(pending_bytes))
        buffer[:byte_count] = pending_bytes[:byte_count]
        self._pending_bytes = pending_bytes[byte_count:]
        return byte_count

    def read_bytes(self) -> bytes:
        """Read the entire file. Raise InputError if it exceeds `MAX_DOCUMENT_BYTES`."""
        data = bytearray()
        while chunk := self.read(HEAD_BYTES):
            data += chunk
            if len(data) > MAX_DOCUMENT_BYTES:
                raise InputError(f"{self.name} is over {MAX_DOCUMENT_BYTES:,} bytes. Split it.")
        return bytes(data)

    def read_text(self, encodings: tuple[str, ...] = SUPPORTED_ENCODINGS) -> str:
        """Read and decode the entire file."""
        data = self.read_bytes()
        return decode_text(
            data, self.name, self.encoding or detect_encoding(data, self.name, encodings)
        )

    def read_lines(
        self,
        encodings: tuple[str, ...] = SUPPORTED_ENCODINGS,
        *,
        max_chunk_length: int | None = None,
    ) -> Iterator[str]:
        """Yield the lines with their endings. An undecodable byte becomes a lone surrogate.

        If `max_chunk_length` is set, a line of any length is split into chunks of at most that many
        characters.
        """
        if not self.encoding:
            if not is_utf8(self.head):
                self._extend_head(_CODE_PAGE_SAMPLE_BYTES)
            self.encoding = detect_encoding(self.head, self.name, encodings)
        stream = io.BufferedReader(self)
        text_stream = io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="")
        try:
            line = text_stream.readline(max_chunk_length or MAX_DOCUMENT_BYTES).removeprefix(
                "\ufeff"
            )
            while line := line.removesuffix(END_OF_FILE):
                if len(line) == MAX_DOCUMENT_BYTES:
                    raise InputError(
                        f"{self.name} has a line of over {MAX_DOCUMENT_BYTES:,} characters. "
                        "Split it."
                    )
                yield line
                line = text_stream.readline(max_chunk_length or MAX_DOCUMENT_BYTES)
        except UnicodeError as error:
            raise InputError(
                create_message(
                    f"{self.name} is damaged or truncated",
                    "Save it again as UTF-8.",
                    library_error=error,
                )
            ) from None

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Provide a seekable stream, for formats with a trailing index such as Parquet and ZIP."""
        if self.is_seekable and not self.is_compressed:
            yield self.raw_stream
            return
        with report_full_disk(), tempfile.TemporaryFile() as temporary_file:
            while chunk := self.read(HEAD_BYTES):
                temporary_file.write(chunk)
                if self.is_seekable:
                    check_compression_ratio(
                        self.name, [(self.raw_stream.tell(), temporary_file.tell())]
                    )
            yield temporary_file


@contextmanager
def open_input(path: Path | None, encoding: str | None = None) -> Iterator[InputFile]:
    """Open the file at `path`, or standard input if `path` is None."""
    name = "standard input" if path is None else format_path(path)
    try:
        # A stream opened by descriptor has no name, so xopen detects compression from content.
        flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
        descriptor = os.dup(sys.stdin.fileno()) if path is None else os.open(path, flags)
        raw_stream = os.fdopen(descriptor, "rb")
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    with raw_stream:
        yield InputFile(
            raw_stream, name, encoding, is_seekable=stat.S_ISREG(os.fstat(descriptor).st_mode)
        )


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of the text file at `path`, with their endings."""
    with open_input(path) as file:
        yield from file.read_lines()


def format_path(path: Path) -> str:
    """Return `path` as printable text, escaping bytes that are not valid UTF-8."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")
