"""Integrity checks: comparing a KB's files with their recorded sizes and checksums."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import platformdirs

from namelink.errors import DiskFullError, KnowledgeBaseError
from namelink.filesystem import replace_file

REBUILD_REMEDY = "Restore the knowledge base from a copy, or rebuild it with `namelink build`."
INDEX_MANIFEST = "part.json"  # the digests of the files in one index directory
_EDGE_BYTES = 4096
_MAX_CACHED_CHECKSUMS = 1000  # several times the file count of a KB


@dataclass(frozen=True)
class FileDigest:
    size: int
    edges: str  # checksum of the first and last bytes, a fast test for swapped files
    sha256: str


def compute_file_digest(path: Path) -> FileDigest:
    return FileDigest(path.stat().st_size, _hash_file_edges(path), _hash_file(path))


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path("namelink")


class IntegrityChecker:
    """Verifies the SHA-256 of a KB's files, hashing each file only once.

    As in Git's index, a checksum is cached under the file's inode, size and timestamps, which a
    copy or a modification changes. The cache is in the user's cache directory, since the KB may be
    read-only.
    """

    def __init__(self, kb_directory: Path, *, ignore_cache: bool = False) -> None:
        cache_name = hashlib.sha256(os.fsencode(os.path.realpath(kb_directory))).hexdigest()[:32]
        self._cache_path = get_cache_directory() / "checked" / cache_name
        self._cached_checksums: dict[str, str] = {}  # by stat key
        with suppress(OSError, ValueError, TypeError):
            self._cached_checksums = (
                {} if ignore_cache else dict(json.loads(self._cache_path.read_bytes()))
            )
        self._is_dirty = False

    def check_files(self, directory: Path, digests: Mapping[str, FileDigest], remedy: str) -> None:
        """Raise KnowledgeBaseError, ending in `remedy`, if a file differs from its digest."""
        try:
            for name, digest in digests.items():
                if problem := self._diagnose_file(directory / name, digest):
                    raise KnowledgeBaseError(f"{directory / name} {problem}. {remedy}")
        finally:
            self._save_cache()

    def check_index(self, directory: Path) -> None:
        remedy = "The index is derived again from the tables when it is next needed."
        try:
            digests = read_index_manifest(directory)
        except OSError, ValueError, TypeError, AttributeError:
            digests = {}
        if not digests or any(path.name not in digests for path in directory.glob("*.npy")):
            raise KnowledgeBaseError(f"{directory / INDEX_MANIFEST} is damaged. {remedy}")
        self.check_files(directory, digests, remedy)

    def mark_verified(self, directory: Path, digests: Mapping[str, FileDigest]) -> None:
        """Cache the checksums of files that this process has just written, without hashing."""
        self._cached_checksums |= {
            _format_stat_key((directory / name).stat()): digest.sha256
            for name, digest in digests.items()
        }
        self._is_dirty = True
        self._save_cache()

    def _diagnose_file(self, path: Path, digest: FileDigest) -> str | None:
        """Return why the file at `path` does not match `digest`, or None if it does."""
        try:
            file_stat = path.stat()
            if file_stat.st_size != digest.size:
                return f"is damaged: it has {file_stat.st_size:,} bytes instead of {digest.size:,}"
            if (stat_key := _format_stat_key(file_stat)) not in self._cached_checksums:
                self._cached_checksums[stat_key], self._is_dirty = _hash_file(path), True
            if (_hash_file_edges(path), self._cached_checksums[stat_key]) != (
                digest.edges,
                digest.sha256,
            ):
                return "is damaged or was replaced: its checksum differs"
        except FileNotFoundError:
            return "is missing"
        except OSError as error:
            return f"cannot be read: {error.strerror}"
        return None

    def _save_cache(self) -> None:
        if self._is_dirty:
            self._is_dirty = False
            recent_checksums = dict(list(self._cached_checksums.items())[-_MAX_CACHED_CHECKSUMS:])
            # If the cache is unwritable, the files are hashed on every open.
            with suppress(OSError, DiskFullError):
                self._cache_path.parent.mkdir(parents=True, exist_ok=True)
                with replace_file(self._cache_path) as staging_path:
                    staging_path.write_text(json.dumps(recent_checksums))


def list_index_directories(kb_directory: Path) -> list[Path]:
    return sorted(
        manifest_path.parent for manifest_path in kb_directory.glob(f"index/[!.]*/{INDEX_MANIFEST}")
    )


def mark_kb_verified(kb_directory: Path, digests: Mapping[str, FileDigest]) -> None:
    """Mark a KB that this process has just written as verified, so opening it is fast."""
    checker = IntegrityChecker(kb_directory)
    checker.mark_verified(kb_directory, digests)
    for directory in list_index_directories(kb_directory):
        checker.mark_verified(directory, read_index_manifest(directory))


def write_index_manifest(directory: Path) -> None:
    digests = {
        path.name: asdict(compute_file_digest(path)) for path in sorted(directory.glob("*.npy"))
    }
    (directory / INDEX_MANIFEST).write_text(json.dumps(digests))


def read_index_manifest(directory: Path) -> dict[str, FileDigest]:
    return parse_file_digests(json.loads((directory / INDEX_MANIFEST).read_bytes()))


def parse_file_digests(stored_digests: Mapping[str, Any]) -> dict[str, FileDigest]:
    return {name: FileDigest(**digest) for name, digest in stored_digests.items()}


def _format_stat_key(file_stat: os.stat_result) -> str:
    return f"{file_stat.st_ino} {file_stat.st_size} {file_stat.st_mtime_ns} {file_stat.st_ctime_ns}"


def _hash_file_edges(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        head = file.read(_EDGE_BYTES)
        file.seek(-len(head), 2)
        return hashlib.sha256(head + file.read(_EDGE_BYTES)).hexdigest()[:16]


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
