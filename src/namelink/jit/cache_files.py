"""Checksummed files of the kernel cache. A read or write failure only costs a recompilation."""

import logging
import uuid
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

_CHECKSUM_BYTES = 4


def read_cache_file(path: Path) -> bytes | None:
    """Return the payload, or None if the file is missing, unreadable, truncated or corrupt."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return payload if payload and checksum == _compute_checksum(payload) else None


def write_cache_file(path: Path, payload: bytes) -> None:
    """Replace `path` atomically, or log a warning if that fails."""
    temporary_path = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(_compute_checksum(payload) + payload)
        temporary_path.replace(path)
    except OSError as error:
        _warn_once(error.strerror)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


@cache
def _warn_once(reason: str | None) -> None:
    logging.getLogger("namelink").warning(
        "Cannot write the kernel cache (%s), so the next run will compile again. "
        "Free some disk space, or set NUMBA_CACHE_DIR to a writable directory.",
        reason,
    )
