"""The locked, resumable work directory in which a KB is built before publication."""

import itertools
import logging
import os
import shutil
import stat
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock, Timeout

from namelink.builder.runtime.publish import (
    check_destination,
    fsync_directory,
    recover_interrupted_replace,
    replace_directory,
)
from namelink.dump.fetch import DownloadError
from namelink.errors import BuildError, DumpError, InputError, KnowledgeBaseError
from namelink.filesystem import diagnose_full_disk, remove_abandoned_directories
from namelink.kb.integrity import mark_kb_verified
from namelink.kb.manifest import read_manifest

log = logging.getLogger("namelink")

_MARKER_NAME = ".namelink-scratch"


class Workspace:
    """An exclusive lock on `output_directory`, and a sibling directory of checkpoints.

    Checkpoints are kept for a later run with the same `fingerprint`, unless the input is invalid.
    """

    def __init__(self, output_directory: Path, fingerprint: str) -> None:
        self.output_directory = Path(os.path.realpath(output_directory))
        self._fingerprint = fingerprint.encode()
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as exit_stack:
            exit_stack.push(self._translate_error)
            check_destination(self.output_directory)
            self._create_parents(exit_stack)
            self._acquire_lock(exit_stack)
            remove_abandoned_directories(self.output_directory.parent)
            self._root = self._find_or_create_root()
            exit_stack.push(self._clean_up)
            recover_interrupted_replace(self._root, self.output_directory)
            self._resume_or_reset()
            self._exit_stack = exit_stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        error_traceback: TracebackType | None,
    ) -> None:
        self._exit_stack.__exit__(error_type, error, error_traceback)

    @property
    def scratch_directory(self) -> Path:
        """A directory for temporary files, empty at the start of every run."""
        return self._root / "temporary"

    def is_stage_complete(self, stage_name: str) -> bool:
        directory = self._root / "stages" / stage_name
        return directory.with_name(f"{stage_name}.done").exists() and directory.is_dir()

    def run_stage(
        self, name: str, write_outputs: Callable[[Path], None], *, is_resumable: bool = False
    ) -> Path:
        """Return the stage's directory, calling `write_outputs` on it unless it is complete.

        If `is_resumable`, the directory keeps the partial output of an interrupted run.
        """
        directory = self._root / "stages" / name
        done_marker = directory.with_name(f"{name}.done")
        if self.is_stage_complete(name):
            return directory
        done_marker.unlink(missing_ok=True)
        if not is_resumable:
            remove_path(directory)
        directory.mkdir(parents=True, exist_ok=True)
        write_outputs(directory)
        fsync_directory(directory)
        done_marker.touch()
        return directory

    def publish_kb(self, directory: Path) -> None:
        """Move `directory`, which must be inside the workspace, to `output_directory`."""
        replace_directory(directory, self.output_directory, self._root)
        self._remove_root()
        with suppress(KnowledgeBaseError):
            mark_kb_verified(self.output_directory, read_manifest(self.output_directory).files)

    def _create_parents(self, exit_stack: ExitStack) -> None:
        for parent in reversed(self.output_directory.parents):
            if not parent.exists():
                parent.mkdir(exist_ok=True)
                exit_stack.callback(_remove_if_empty, parent)

    def _acquire_lock(self, exit_stack: ExitStack) -> None:
        path = self.output_directory.with_name(f".{self.output_directory.name}.namelink-lock")
        try:
            exit_stack.enter_context(FileLock(path, timeout=0))
        except Timeout:
            raise BuildError(
                f"Another namelink process is writing {self.output_directory}. "
                "Wait for it to finish, or choose another --out."
            ) from None
        # Deleted while still held, so that no process can lock a file about to be unlinked.
        exit_stack.callback(_remove_lock_file, path)

    def _find_or_create_root(self) -> Path:
        stem = f"{self.output_directory.name}.building"
        for directory in sorted(self.output_directory.parent.iterdir()):
            if directory.name.rstrip("0123456789") == stem and os.path.lexists(
                directory / _MARKER_NAME
            ):
                if (mode := directory.stat().st_mode) & (stat.S_IRWXG | stat.S_IRWXO):
                    # owned by another user, or a file system without modes
                    with suppress(OSError):
                        directory.chmod(mode & ~(stat.S_IRWXG | stat.S_IRWXO))
                return directory
        candidate_paths = (
            self.output_directory.with_name(f"{stem}{suffix or ''}") for suffix in itertools.count()
        )
        directory = next(path for path in candidate_paths if not os.path.lexists(path))
        directory.mkdir(mode=0o700)  # it holds copies of a KB that may be private
        (directory / _MARKER_NAME).touch()
        return directory

    def _resume_or_reset(self) -> None:
        marker_path = self._root / _MARKER_NAME
        if marker_path.read_bytes() == self._fingerprint:
            log.info("Resuming from the work kept in %s.", self._root)
        else:
            self._clear_root()
            marker_path.write_bytes(self._fingerprint)
        remove_path(self.scratch_directory)
        self.scratch_directory.mkdir()

    def _clear_root(self) -> None:
        # Clear the fingerprint first, so that partly deleted stages are never resumed.
        (self._root / _MARKER_NAME).write_bytes(b"")
        for entry in self._root.iterdir():
            if entry.name != _MARKER_NAME:
                remove_path(entry)

    def _remove_root(self) -> None:
        self._clear_root()
        remove_path(self._root)

    def _clean_up(
        self, _error_type: object, error: BaseException | None, _traceback: object
    ) -> None:
        if not self._root.exists():
            return
        if error:
            traceback.clear_frames(error.__traceback__)  # their locals keep files mapped
        recover_interrupted_replace(self._root, self.output_directory)
        is_invalid_input = isinstance(error, DumpError | InputError) and not (
            isinstance(error, DownloadError) or diagnose_full_disk(error)
        )
        if is_invalid_input or not any(map(Path.is_file, self._root.glob("stages/**/*"))):
            self._remove_root()
        else:
            shutil.rmtree(self.scratch_directory, ignore_errors=True)

    def _translate_error(
        self, _error_type: object, error: BaseException | None, _traceback: object
    ) -> None:
        if isinstance(error, DownloadError):
            return
        if disk_error := diagnose_full_disk(error, self.output_directory.parent):
            raise BuildError(
                f"{self.output_directory} was not written. {disk_error} "
                "Then run the same command again: it resumes from the work already done."
            ) from error
        if isinstance(error, OSError) and error.filename:
            raise BuildError(
                f"Cannot write {self.output_directory}: {error.filename}: {error.strerror}. "
                "Fix that error, or set --out to a path in a writable directory."
            ) from error


def remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


def _remove_lock_file(path: Path) -> None:
    with suppress(OSError):  # Windows removes it on release instead
        path.unlink()
