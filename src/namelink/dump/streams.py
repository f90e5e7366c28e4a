"""Chunked reading of dump files, with decompression and transcoding to UTF-8."""

import codecs
import io
import os
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import indexed_bzip2
from xopen import xopen
lazy import py7zr

from namelink.errors import DumpError

CHUNK_BYTES = 1 << 18

_UTF_16_CODEC_BY_PREFIX = {
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


class StreamDecodeError(Exception):
    """Decompression or decoding failed, usually because the file is truncated or corrupt."""


def read_chunks(path: Path, worker_count: int) -> Generator[tuple[bytes, int]]:
    """Yield the content of `path` in chunks, each with the compressed bytes read so far.

    The chunks do not depend on `worker_count`. The chunk in which an error occurs is lost.
    """
    if path.exists() and not path.is_file():
        raise DumpError(f"{path} is not a regular file. Save the dump to disk and pass its path.")
    try:
        # Open by descriptor, so that compression is detected by content and not by file name.
        raw_file = os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except OSError as error:
        raise DumpError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        with raw_file, _open_decompressed(raw_file, worker_count) as (stream, get_position):
            decoder = None
            for chunk_index, chunk in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
                if chunk_index == 0 and chunk[:2] in _UTF_16_CODEC_BY_PREFIX:
                    decoder = codecs.getincrementaldecoder(_UTF_16_CODEC_BY_PREFIX[chunk[:2]])()
                yield decoder.decode(chunk).encode() if decoder else chunk, get_position()
    except Exception as error:  # each codec raises its own exception class
        raise StreamDecodeError(str(error).rstrip(".!")) from error


@contextmanager
def _open_decompressed(
    raw_file: io.BufferedReader, worker_count: int
) -> Iterator[tuple[BinaryIO, Callable[[], int]]]:
    magic = raw_file.peek(6)
    if magic.startswith(b"BZh"):
        raw_file.raw.seek(0, os.SEEK_SET)
        bzip2_file = indexed_bzip2.IndexedBzip2FileRaw(raw_file.fileno(), worker_count)
        with io.BufferedReader(bzip2_file, CHUNK_BYTES) as stream:
            yield stream, lambda: bzip2_file.bz2reader.tell_compressed() // 8
    elif magic.startswith(b"7z\xbc\xaf"):
        # Wikimedia's archives store no member name. py7zr then derives one from the file object's
        # name, which here is a file descriptor.
        cast(io.FileIO, raw_file.raw).name = "dump.xml.7z"
        with _open_7z(raw_file) as stream:
            yield stream, raw_file.tell
    else:
        with xopen(raw_file, "rb", threads=0) as stream:
            yield stream, raw_file.tell


@contextmanager
def _open_7z(raw_file: BinaryIO) -> Iterator[io.BufferedReader]:
    """Yield a stream of the archive's XML members.

    py7zr has no streaming reader, so a thread extracts the members into a pipe.
    """
    read_fd, write_fd = os.pipe()
    errors: list[Exception] = []

    class PipeWriter(py7zr.io.NullIO):
        def write(self, data: bytes | bytearray) -> int:
            return pipe.write(data)

    class PipeWriterFactory(py7zr.io.WriterFactory):
        def create(self, filename: str) -> PipeWriter:
            return PipeWriter()  # type: ignore[no-untyped-call]

    def extract_members() -> None:
        with suppress(OSError), pipe:
            try:
                with py7zr.SevenZipFile(raw_file) as archive:
                    member_names = [name for name in archive.getnames() if ".xml" in name.lower()]
                    archive.extract(targets=member_names or None, factory=PipeWriterFactory())
            except Exception as error:  # each codec raises its own exception class
                errors.append(error)

    pipe = os.fdopen(write_fd, "wb")
    thread = threading.Thread(target=extract_members, daemon=True)
    thread.start()
    with ExitStack() as stack:
        stack.callback(thread.join)
        yield stack.enter_context(os.fdopen(read_fd, "rb"))
    if errors:
        raise OSError(f"7z: {errors[0]}")
