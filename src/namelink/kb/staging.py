"""The staging KB: a knowledge base directory that is still being assembled."""

import gc
import shutil
import threading
import weakref
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from namelink.errors import BuildError
from namelink.kb.indexes import Index
from namelink.kb.integrity import compute_file_digest
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import MANIFEST, Manifest, format_table_path


class StagingKb:
    """A mutable KB. No other process can open it until `finish` writes the manifest."""

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.directory = directory
        self.manifest = manifest
        self._index_locks: dict[str, threading.RLock] = {}
        self._is_discarded = False
        self._open_kbs: list[weakref.ref[KnowledgeBase]] = []
        (directory / "tables").mkdir(parents=True, exist_ok=True)

    @classmethod
    def from_base(
        cls,
        base_kb: KnowledgeBase,
        indexes: Iterable[Index[Any]],
        directory: Path,
        destination: Path | None = None,
    ) -> StagingKb:
        """Copy `base_kb` into `directory`, to be published at the real path `destination`.

        Two KBs never share an inode, so only files that the new KB replaces are hard-linked.
        """
        if not base_kb.is_current():
            raise BuildError(
                f"{base_kb.path} was modified while this command was running. "
                "Run the same command again."
            )
        staging_kb = cls(directory, base_kb.manifest)
        source_by_target = {
            directory / name: base_kb.get_file_path(name) for name in base_kb.manifest.files
        }
        for source_directory in filter(None, map(base_kb.find_index_directory, indexes)):
            (index_directory := directory / "index" / source_directory.name).mkdir(parents=True)
            source_by_target |= {
                index_directory / path.name: path for path in source_directory.iterdir()
            }
        for target, source in source_by_target.items():
            is_replaced = destination and source.resolve().is_relative_to(destination)
            if is_replaced and source.stat().st_nlink == 1:
                _link_or_copy(source, target)
            else:
                source.copy(target)  # copy-on-write if the file system supports it
        return staging_kb

    def put_file(self, name: str, source: Path) -> None:
        """Add or replace the file `name`, a path relative to the KB, with `source`."""
        (self.directory / name).unlink(missing_ok=True)
        _link_or_copy(source, self.directory / name)
        self.manifest = self.manifest.with_file(name, compute_file_digest(source))

    def put_tables(self, directory: Path) -> None:
        """Add or replace a table for each Parquet file in `directory`."""
        for path in sorted(directory.glob("*.parquet")):
            self.put_file(format_table_path(path.stem), path)

    def remove_table(self, table: str) -> None:
        """Remove `table` and the manifest count of the same name, if present."""
        if file := self.manifest.find_table_file(table):
            (self.directory / file).unlink()
            self.manifest = self.manifest.without_table(table)

    def update_counts(self, **counts: int) -> None:
        self.manifest = replace(self.manifest, counts=self.manifest.counts | counts)

    def open(self) -> KnowledgeBase:
        """Open the tables added so far as a KnowledgeBase."""
        kb = KnowledgeBase(self.directory, self.manifest)
        self._open_kbs.append(weakref.ref(kb))
        return kb

    def close(self) -> None:
        """Release the files of every KB that `open` returned."""
        while self._open_kbs:
            if kb := self._open_kbs.pop()():
                kb.close()
        gc.collect()  # Numba's compiler leaves a kernel's arguments in reference cycles

    def finish(self, indexes: Iterable[Index[Any]]) -> None:
        """Derive `indexes`, delete all other indexes, and write the manifest."""
        required_names = set(map(self.derive_index, indexes))
        self.close()
        for directory in self.directory.glob("index/*"):
            if directory.name not in required_names:
                shutil.rmtree(directory)
        (self.directory / MANIFEST).write_bytes(self.manifest.serialise())

    def derive_index(self, index: Index[Any]) -> str:
        """Derive `index` and return the name of its directory."""
        with self._get_index_lock(index):
            kb = self.open()  # a new instance, so the previous index is unmapped
            kb.load_index(index)
        return kb.compute_index_name(index)

    def derive_unless_discarded(self, index: Index[Any]) -> None:
        """Derive `index` on a background thread, which may run after `discard`."""
        with self._get_index_lock(index):
            if not self._is_discarded:
                self.derive_index(index)

    def discard(self) -> None:
        self._is_discarded = True
        for lock in list(self._index_locks.values()):
            with lock:  # waits for a derivation in progress
                pass
        self.close()
        shutil.rmtree(self.directory)

    def _get_index_lock(self, index: Index[Any]) -> threading.RLock:
        return self._index_locks.setdefault(index.name, threading.RLock())


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source.resolve())
    except OSError:  # another file system, or one without hard links
        source.copy(target)
