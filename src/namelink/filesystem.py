"""Private temporary directories, atomic file replacement, and the error for a full disk."""

import errno
import os
import re
import shutil
import stat
import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
lazy import tempfile

from namelink.errors import DiskFullError

if sys.platform != "win32":
    import fcntl

TEMPORARY_NAME = re.compile(r"\.namelink-[0-9a-f]{12}(\.\w+)?")
_LOCK_NAME = ".lock"
_MAX_UNLOCKED_SECONDS = 24 * 3600
_ACL_ATTRIBUTE = "system.posix_acl_access"
_MIN_FREE_BYTES = 1 << 20
# DuckDB, Arrow, SQLite, NumPy and tempfile report a full disk with a message but no errno.
_DISK_FULL_MESSAGE = re.compile(
    "|".join(map(os.strerror, (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)))
    + r"|or disk is full|\d requested and \d+ written|No usable temporary directory"
)

_live_directories: weakref.WeakSet[TemporaryDirectory] = weakref.WeakSet()


class TemporaryDirectory:
    """A mode-700 directory that is removed on `remove`, on garbage collection or at exit.

    It holds a locked file. The system releases the lock if the process is killed, and the next
    temporary directory in the same `parent` then removes this one.
    """

    def __init__(self, parent: Path | None = None) -> None:
        parent = parent or Path(tempfile.gettempdir())
        remove_abandoned_directories(parent)
        self.path = parent / f".namelink-{os.urandom(6).hex()}"
        self.path.mkdir(mode=0o700)
        open_files: list[FileIO] = []
        self.remove = weakref.finalize(self, _remove_directory, self.path, open_files, os.getpid())
        _live_directories.add(self)
        open_files.append(lock_file := FileIO(self.path / _LOCK_NAME, "x"))
        if sys.platform != "win32":
            with suppress(OSError):  # if the file system has no locks, no other run acquires it
                fcntl.flock(lock_file, fcntl.LOCK_EX)
        lock_file.truncate(1)  # while it is empty, the directory expires only by age

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_exception_info: object) -> None:
        self.remove()


def remove_live_directories() -> None:
    """Remove this process's temporary directories, before an exit that skips finalizers."""
    for directory in list(_live_directories):
        directory.remove()


def remove_abandoned_directories(parent: Path) -> None:
    """Remove the temporary entries that this user's killed processes left in `parent`."""
    with suppress(OSError):
        for name in filter(TEMPORARY_NAME.fullmatch, os.listdir(parent)):  # noqa: PTH208
            with suppress(OSError):
                if _is_abandoned(path := parent / name):
                    (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _is_abandoned(path: Path) -> bool:
    """Return whether the owner of `path` has exited. Raise OSError if it holds the lock."""
    file_stat, lock_path = path.lstat(), path / _LOCK_NAME
    if path.is_symlink() or (sys.platform != "win32" and file_stat.st_uid != os.geteuid()):
        return False
    if not (lock_path.is_file() and lock_path.stat().st_size):
        return time.time() - file_stat.st_mtime > _MAX_UNLOCKED_SECONDS
    if sys.platform == "win32":
        lock_path.unlink()  # refused while the file is open
    else:
        with FileIO(lock_path, "r+") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return True


def _remove_directory(path: Path, open_files: list[FileIO], owner_pid: int) -> None:
    for file in open_files:
        file.close()
    if os.getpid() == owner_pid:  # a forked child inherits the finalizer
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """Yield a private staging path that atomically replaces `path`, keeping its permissions."""
    target = path.resolve()
    with TemporaryDirectory(target.parent) as directory, report_full_disk(target.parent):
        yield (staging_path := directory / f"new{path.suffix}")
        if target.exists():
            copy_permissions(target, staging_path)
        staging_path.replace(target)


def copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, the Linux ACL and, as far as this user may, the owner and group."""
    file_stat = source.stat()
    mode = stat.S_IMODE(file_stat.st_mode)
    if sys.platform != "win32":
        for owner, group in ((-1, file_stat.st_gid), (file_stat.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
        if target.stat().st_gid != file_stat.st_gid:
            mode &= ~stat.S_IRWXG | mode << 3  # another group gets no more than everyone had
    if sys.platform == "linux":
        with suppress(OSError):  # there is no ACL, or the file system has none
            os.removexattr(target, _ACL_ATTRIBUTE)
        with suppress(OSError):
            os.setxattr(target, _ACL_ATTRIBUTE, os.getxattr(source, _ACL_ATTRIBUTE))
    if stat.S_IMODE(target.stat().st_mode) != mode:  # FAT and some mounts refuse any chmod
        target.chmod(mode)


@contextmanager
def report_full_disk(directory: Path | None = None) -> Iterator[None]:
    """Raise DiskFullError if the block fills `directory` or the system's temporary directory."""
    try:
        yield
    except Exception as error:
        if disk_error := diagnose_full_disk(error, directory):
            raise disk_error from error
        raise


def diagnose_full_disk(
    error: BaseException | None, directory: Path | str | None = None
) -> DiskFullError | None:
    """Return the error to report if `error` or one of its causes means that a disk is full."""
    while error and not (isinstance(error, DiskFullError) or _DISK_FULL_MESSAGE.search(str(error))):
        error = error.__cause__
    if error is None or isinstance(error, DiskFullError):
        return error
    # A failed write does not name its file, and gettempdir itself fails on a full disk.
    temporary_root = Path(os.fsdecode(tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp"))
    candidates = list(dict.fromkeys([directory or temporary_root, temporary_root]))
    full_directories = list(filter(_is_full, candidates)) or candidates
    remedy = ", or set TMPDIR to a directory on another disk" * (temporary_root in full_directories)
    return DiskFullError(
        f"The disk is full at {' or '.join(map(str, full_directories))} "
        f"({getattr(error, 'strerror', None) or error}). Free some space there{remedy}."
    )


def _is_full(directory: Path | str) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(directory).free < _MIN_FREE_BYTES
    return False
