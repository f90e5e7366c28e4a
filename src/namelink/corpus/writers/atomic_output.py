"""Atomic writing of output files."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from xopen import xopen

from namelink.errors import InputError
from namelink.filesystem import replace_file


@contextmanager
def open_atomic_output(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream that atomically replaces `path` if the context exits without error.

    A suffix such as .gz selects compression.
    """
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("wb") as device:
                yield device
            return
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with replace_file(path) as staging_path, xopen(staging_path, "wb", threads=0) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the directory and its free space."
        ) from None
