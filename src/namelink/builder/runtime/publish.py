"""Atomic replacement of a KB directory, preserving user files and permissions."""

import ctypes
import os
import re
import shutil
import sys
from pathlib import Path

from namelink.errors import BuildError
from namelink.filesystem import TEMPORARY_NAME, copy_permissions
from namelink.kb.manifest import MANIFEST, peek_manifest

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_INDEX_HASH_PATTERN = re.compile(r"-[0-9a-f]{16}\b")
# Matches an index directory, or the temporary directory of an interrupted derivation.
_INDEX_DIRECTORY_PATTERN = re.compile(
    rf"[\w-]+{_INDEX_HASH_PATTERN.pattern}|\.\w{{8}}|{TEMPORARY_NAME.pattern}"
)


def check_destination(output_directory: Path) -> None:
    """Raise BuildError unless `output_directory` is absent, empty or a replaceable KB."""
    if output_directory.exists() and not (
        output_directory.is_dir()
        and (peek_manifest(output_directory) or not any(output_directory.iterdir()))
    ):
        raise BuildError(
            f"{output_directory} exists and is not a knowledge base, so it was not modified. "
            "Set --out to a new or empty directory."
        )
    if os.path.ismount(output_directory) or output_directory == Path.cwd():
        raise BuildError(
            f"{output_directory} is the current directory or a mount point, which cannot be "
            f"replaced atomically. Set --out to a subdirectory, such as {output_directory / 'kb'}."
        )


def fsync_directory(directory: Path) -> None:
    """Flush every file under `directory` to durable storage."""
    for path in directory.rglob("*"):
        if path.is_file():
            with path.open("rb+" if sys.platform == "win32" else "rb") as file:
                os.fsync(file.fileno())


def replace_directory(source_directory: Path, output_directory: Path, work_directory: Path) -> None:
    """Rename `source_directory` to `output_directory`, atomically where supported.

    The previous contents move to `work_directory`, which must be on the same file system.
    """
    check_destination(output_directory)
    fsync_directory(source_directory)
    # After the exchange it holds the old KB, which its original name would present as the new one.
    new_directory = source_directory.rename(work_directory / "exchanged")
    if not output_directory.exists():
        new_directory.rename(output_directory)
        return
    new_paths = sorted(new_directory.rglob("*"), reverse=True)
    _copy_user_files(output_directory, new_directory)
    _inherit_permissions(output_directory, new_directory, [*new_paths, new_directory])
    if not _exchange_directories(new_directory, output_directory):
        output_directory.rename(work_directory / "previous")
        new_directory.rename(output_directory)


def recover_interrupted_replace(work_directory: Path, output_directory: Path) -> None:
    """Roll back an interrupted `replace_directory` and delete its leftovers."""
    if (
        (work_directory / "previous").exists()
        and (work_directory / "exchanged").exists()
        and not output_directory.exists()
    ):
        (work_directory / "previous").rename(output_directory)
    for name in ("exchanged", "previous"):
        shutil.rmtree(work_directory / name, ignore_errors=True)


def _inherit_permissions(old_directory: Path, new_directory: Path, new_paths: list[Path]) -> None:
    """Give each of `new_paths` the permissions of the path that it replaces.

    An added file inherits from the old manifest, and an added directory from `old_directory`.
    """

    def get_key(path: Path, root: Path) -> str:
        return _INDEX_HASH_PATTERN.sub("", path.relative_to(root).as_posix())

    old_paths = {get_key(path, old_directory): path for path in sorted(old_directory.rglob("*"))}
    has_manifest = (old_directory / MANIFEST).exists()
    for path in new_paths if has_manifest else [new_directory]:
        source = old_paths.get(get_key(path, new_directory))
        if not (source and source.exists() and source.is_dir() == path.is_dir()):
            source = old_directory if path.is_dir() else old_directory / MANIFEST
        copy_permissions(source, path)


def _copy_user_files(old_directory: Path, new_directory: Path) -> None:
    """Link into `new_directory` the files that the user added to `old_directory`."""
    managed_files = {MANIFEST, *peek_manifest(old_directory).get("files", ())}

    def list_managed_entries(directory: str, names: list[str]) -> list[str]:
        relative_path = Path(directory).relative_to(old_directory)
        if relative_path.name == "index" and len(relative_path.parts) == 1:
            return list(filter(_INDEX_DIRECTORY_PATTERN.fullmatch, names))
        return [name for name in names if (relative_path / name).as_posix() in managed_files]

    shutil.copytree(
        old_directory,
        new_directory,
        symlinks=True,
        ignore=list_managed_entries,
        copy_function=_link_user_file,
        dirs_exist_ok=True,
    )


def _link_user_file(source: str, target: str) -> None:
    if os.path.lexists(target):
        raise BuildError(
            f"{source} is not part of the old knowledge base, and the new one has a file of "
            "that name. Move it away and run the same command again."
        )
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _exchange_directories(first_path: Path, second_path: Path) -> bool:
    """Swap two directories atomically, and return whether that succeeded."""
    if sys.platform == "win32":
        return False
    libc, first_bytes, second_bytes = ctypes.CDLL(None), bytes(first_path), bytes(second_path)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, first_bytes, _AT_FDCWD, second_bytes, _RENAME_EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(
        first_bytes, second_bytes, _RENAME_EXCHANGE
    )
