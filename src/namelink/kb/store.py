"""Access to a KB directory: verified tables, and indexes derived on first use."""

import hashlib
import logging
import os
import pkgutil
import threading
import weakref
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from namelink.errors import KnowledgeBaseError
from namelink.filesystem import TemporaryDirectory, copy_permissions, report_full_disk
from namelink.jit import Arrays
from namelink.kb import migrations
from namelink.kb.indexes import Index, IndexWriter, MappedFiles, map_files, view_index
from namelink.kb.integrity import (
    INDEX_MANIFEST,
    REBUILD_REMEDY,
    IntegrityChecker,
    get_cache_directory,
    list_index_directories,
    read_index_manifest,
    write_index_manifest,
)
from namelink.kb.manifest import MANIFEST, Manifest, read_manifest

STARTER = Path(__file__).parents[1] / "starter"
INDEX_VERSION = 4  # increment when tokens or keys change, since every index depends on them

log = logging.getLogger("namelink")


class Store:
    """An open KB directory. A build passes the `manifest` of its unverified staging KB.

    The files are held open, so they stay readable if the directory is deleted or replaced.
    """

    def __init__(
        self, path: str | os.PathLike[str] = STARTER, manifest: Manifest | None = None
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.manifest = manifest or read_manifest(self.path)
        self._is_complete = manifest is None
        self._checker = IntegrityChecker(self.path)
        self._descriptors: dict[str, int] = {}
        weakref.finalize(self, _close_descriptors, self._descriptors)
        self._mapped_indexes: dict[Path, MappedFiles] = {}  # by verified index directory
        self._damaged_directories: set[Path] = set()
        self._migrated_tables: dict[str, Path] = {}
        self._indexes: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._has_logged_indexing = False
        if self._is_complete:
            self._open_files()

    def close(self) -> None:
        """Release the files, which Windows requires before they are renamed or deleted.

        A file is unmapped with the last reference to its array, so no array is left dangling.
        """
        with self._lock:
            _close_descriptors(self._descriptors)
            self._mapped_indexes.clear()
            self._indexes.clear()

    def has_table(self, name: str) -> bool:
        return self.manifest.find_table_file(name) is not None

    def get_table_path(self, name: str) -> Path:
        """Return the path of the Parquet table `name`, migrated to the current schema."""
        if not (file := self.manifest.find_table_file(name)):
            raise KnowledgeBaseError(f"{self.path} has no table {name!r}. {REBUILD_REMEDY}")
        version = self.manifest.table_versions.get(name, 1)
        steps = migrations.TABLE_STEPS.get(name, ())[version - 1 :]
        with self._lock:
            if steps and name not in self._migrated_tables:
                self._migrated_tables[name] = self._migrate_table(
                    name, self.get_file_path(file), steps
                )
        return self._migrated_tables[name] if steps else self.get_file_path(file)

    def get_file_path(self, name: str) -> Path:
        """Return a path to the manifest's file `name` as it was when the KB was opened."""
        if (descriptor := self._descriptors.get(name)) is None:
            return self.path / name
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), (self.path / name).stat()):
                return self.path / name
        # unreachable on Windows, where open files cannot be removed
        return Path(f"/dev/fd/{descriptor}")

    def load_index[Layout: Arrays](self, index: Index[Layout]) -> Layout:
        """Return the memory-mapped arrays of `index`, deriving them if necessary."""
        with self._lock:
            if index.name not in self._indexes:
                directory = self.find_index_directory(index) or self._derive_index(index)
                self._indexes[index.name] = view_index(
                    self._mapped_indexes[directory], index.layout
                )
            arrays: Layout = self._indexes[index.name]
            return arrays

    def find_index_directory(self, index: Index[Any]) -> Path | None:
        """Return the directory of `index` if it exists and is intact, or else None."""
        with self._lock:
            for directory in self._list_index_locations(index):
                if self._try_map_index(directory):
                    return directory
                if directory in self._damaged_directories and os.access(directory.parent, os.W_OK):
                    break  # the damaged index will be derived again in place
        return None

    def compute_index_name(self, index: Index[Any]) -> str:
        """Return the directory name of `index`, which hashes its versions and its tables."""
        files = map(self.manifest.find_table_file, index.tables)
        checksums = [file and self.manifest.files[file].sha256 for file in files]
        cache_key = [INDEX_VERSION, index.version, checksums]
        return f"{index.name}-{hashlib.sha256(str(cache_key).encode()).hexdigest()[:16]}"

    def verify(self) -> None:
        """Verify the checksum of every file in the KB, ignoring the checksum cache."""
        if (self.path / MANIFEST).read_bytes() != self.manifest.serialise():
            raise KnowledgeBaseError(f"{self.path / MANIFEST} was changed. {REBUILD_REMEDY}")
        checker = IntegrityChecker(self.path, ignore_cache=True)
        checker.check_files(self.path, self.manifest.files, REBUILD_REMEDY)
        for directory in list_index_directories(self.path):
            checker.check_index(directory)

    def _open_files(self) -> None:
        self._checker.check_files(self.path, self.manifest.files, REBUILD_REMEDY)
        for name in self.manifest.files:
            self._descriptors[name] = os.open(self.path / name, os.O_RDONLY)
        for directory in list_index_directories(self.path):
            self._try_map_index(directory)

    def _try_map_index(self, directory: Path) -> bool:
        """Map the index in `directory` if it is intact, and return whether it is mapped."""
        if directory not in self._mapped_indexes and (directory / INDEX_MANIFEST).is_file():
            try:
                if self._is_complete:
                    self._checker.check_index(directory)
                self._mapped_indexes[directory] = map_files(directory)
            except KnowledgeBaseError:
                self._damaged_directories.add(directory)
        return directory in self._mapped_indexes

    def _migrate_table(
        self, name: str, table_path: Path, steps: tuple[migrations.MigrationStep, ...]
    ) -> Path:
        with report_full_disk():
            for step_index, step in enumerate(steps):
                source_path, table_path = (
                    table_path,
                    self._temporary_directory.path / f"{name}-{step_index}.parquet",
                )
                step(self, source_path, table_path)
        return table_path

    @cached_property
    def _temporary_directory(self) -> TemporaryDirectory:
        return TemporaryDirectory()

    def _list_index_locations(self, index: Index[Any]) -> list[Path]:
        roots = [] if self.path == STARTER else [self.path]
        roots += [get_cache_directory()] if self._is_complete else []
        return [root / "index" / self.compute_index_name(index) for root in roots]

    def is_current(self) -> bool:
        """Return whether `path` still holds the KB that was opened."""
        with suppress(KnowledgeBaseError):
            return not self._is_complete or read_manifest(self.path) == self.manifest
        return False

    def _derive_index(self, index: Index[Any]) -> Path:
        directories = self._list_index_locations(index)
        for directory in directories if self.is_current() else directories[-1:]:
            if directory in self._damaged_directories:
                log.warning("The index %s is damaged, and is being remade.", directory)
            try:
                directory.parent.mkdir(parents=True, exist_ok=True)
                temporary_directory = TemporaryDirectory(directory.parent)
            except OSError:
                continue
            if self._is_complete and not self._has_logged_indexing:
                self._has_logged_indexing = True
                log.info("Indexing the knowledge base into %s, once.", directory.parent)
            with temporary_directory:
                try:
                    with report_full_disk(directory.parent):
                        self._write_index(index, temporary_directory.path, directory)
                except OSError as error:
                    if not self._is_complete:
                        raise
                    raise KnowledgeBaseError(
                        f"The index cannot be written to {directory}: {error}. "
                        "Check its permissions."
                    ) from error
            return directory
        raise KnowledgeBaseError(
            f"The index of {self.path} cannot be written to {directories[-1].parent}. "
            "Make that directory writable and free some space, or set XDG_CACHE_HOME to another."
        )

    def _write_index(self, index: Index[Any], scratch_directory: Path, directory: Path) -> None:
        (staging_directory := scratch_directory / "new").mkdir()
        with closing(IndexWriter(staging_directory)) as writer:
            pkgutil.resolve_name(index.derive)(self, writer)
            writer.finish()
        write_index_manifest(staging_directory)
        for path in (*staging_directory.iterdir(), staging_directory):
            with suppress(FileNotFoundError):  # present only if a damaged index is replaced
                copy_permissions(directory / path.relative_to(staging_directory), path)
        if self._is_complete:
            self._checker.mark_verified(staging_directory, read_index_manifest(staging_directory))
        if self._try_map_index(directory):
            return  # another process has already written the same arrays
        with suppress(FileNotFoundError):
            directory.rename(scratch_directory / "damaged")
        try:
            staging_directory.rename(directory)
        except OSError:
            if not (directory / INDEX_MANIFEST).is_file():
                raise
        self._mapped_indexes[directory] = map_files(directory)


def _close_descriptors(descriptors: dict[str, int]) -> None:
    while descriptors:
        os.close(descriptors.popitem()[1])
