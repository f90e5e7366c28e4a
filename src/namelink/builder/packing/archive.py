"""The pack format: an uncompressed tar of the manifest, followed by its listed files."""

import io
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

from namelink.errors import InputError, KnowledgeBaseError
from namelink.kb.integrity import REBUILD_REMEDY, IntegrityChecker
from namelink.kb.manifest import MANIFEST, Manifest, parse_manifest

_DAMAGED_ARCHIVE_REMEDY = "Get a complete copy of the file that `namelink pack` wrote."
_MAX_MANIFEST_BYTES = 16 << 20


def estimate_archive_bytes(manifest: Manifest) -> int:
    """Return an upper bound on the bytes that `write_archive` writes for `manifest`."""
    byte_counts = [len(manifest.serialise()), *(digest.size for digest in manifest.files.values())]
    return (
        sum(byte_count + 2 * tarfile.BLOCKSIZE for byte_count in byte_counts)
        + 2 * tarfile.RECORDSIZE
    )


def write_archive(manifest: Manifest, get_file_path: Callable[[str], Path], path: Path) -> None:
    """Write the archive to `path`, without timestamps or owners so it is reproducible."""
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        manifest_bytes = manifest.serialise()
        archive.addfile(
            _create_tar_entry(MANIFEST, len(manifest_bytes)), io.BytesIO(manifest_bytes)
        )
        for name, digest in sorted(manifest.files.items()):
            with get_file_path(name).open("rb") as file:
                archive.addfile(_create_tar_entry(name, digest.size), file)


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MANIFEST) + 1) == f"{MANIFEST}\0".encode()


def extract_archive(path: Path, location: str, directory: Path) -> Manifest:
    """Extract and verify the manifest's files in `directory`, rejecting any other entry."""
    (directory / "tables").mkdir(parents=True)
    try:
        with tarfile.open(path, "r|") as archive:
            manifest, pending_files = None, {}
            for entry in archive:
                content = archive.extractfile(entry) if entry.isreg() else None
                if content and not manifest and entry.name == MANIFEST:
                    manifest = _parse_archive_manifest(content.read(_MAX_MANIFEST_BYTES), location)
                    pending_files = dict(manifest.files)
                elif (
                    content
                    and (digest := pending_files.pop(entry.name, None))
                    and digest.size == entry.size
                ):
                    with (directory / entry.name).open("wb") as file:
                        shutil.copyfileobj(content, file, 1 << 20)
                else:
                    raise tarfile.TarError(f"it holds an unexpected {entry.name[:80]!r}")
        if not manifest or pending_files:
            raise tarfile.TarError(f"it lacks {next(iter(pending_files), MANIFEST)}")
    except tarfile.TarError as error:
        raise InputError(
            f"{location} is not a packed knowledge base, or is damaged: {error}. "
            f"{_DAMAGED_ARCHIVE_REMEDY}"
        ) from error
    try:
        IntegrityChecker(directory, ignore_cache=True).check_files(
            directory, manifest.files, _DAMAGED_ARCHIVE_REMEDY
        )
    except KnowledgeBaseError as error:
        raise InputError(str(error).replace(f"{directory}/", f"{location}: ")) from error
    return manifest


def _parse_archive_manifest(data: bytes, location: str) -> Manifest:
    try:
        return parse_manifest(data, location)
    except KnowledgeBaseError as error:
        raise InputError(str(error).replace(REBUILD_REMEDY, _DAMAGED_ARCHIVE_REMEDY)) from error


def _create_tar_entry(name: str, byte_count: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.size = byte_count
    return entry
