"""Concurrent, resumable file downloads with checksum verification."""

import hashlib
import logging
import shutil
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread

from filelock import FileLock
from rich.filesize import decimal

from namelink.dump.fetch import DownloadError
from namelink.dump.fetch.catalog import RemoteFile
from namelink.dump.fetch.client import MAX_CONNECTIONS, DownloadClient, get_file_size

log = logging.getLogger("namelink")

_MAX_DOWNLOAD_ATTEMPTS = 3  # per file, while its checksum or size mismatches
_PROGRESS_INTERVAL_SECONDS = 20.0


class Transfer:
    """Background download of `files`, except `skipped_files`, into `directory`, in order."""

    def __init__(
        self,
        client: DownloadClient,
        files: list[RemoteFile],
        directory: Path,
        skipped_files: Sequence[RemoteFile] = (),
    ) -> None:
        self._all_files, files = files, [file for file in files if file not in skipped_files]
        self._client, self._files, self._directory = client, files, directory
        self._total_bytes = sum(file.byte_count or 0 for file in files)
        self._futures: dict[RemoteFile, Future[Path]] = {file: Future() for file in files}
        self._queue = deque(files)
        try:
            self._prepare_directory()
        except OSError as error:
            raise self._create_write_error(error) from error
        for _ in range(MAX_CONNECTIONS):
            # Daemon threads, so that Ctrl-C does not block on a stalled connection.
            Thread(target=self._run_worker, daemon=True).start()

    def wait_for_file(self, file: RemoteFile) -> Path:
        """Block until `file` is downloaded and verified, and return its local path."""
        while not wait([self._futures[file]], _PROGRESS_INTERVAL_SECONDS).done:
            log.info(
                "Fetched %s of %s.",
                decimal(self._count_downloaded_bytes()),
                decimal(self._total_bytes),
            )
        return self._futures[file].result()

    def count_remaining_bytes(self) -> int:
        return max(0, self._total_bytes - self._count_downloaded_bytes())

    def _prepare_directory(self) -> None:
        required_bytes = self.count_remaining_bytes()
        existing_ancestor = next(
            path for path in (self._directory, *self._directory.parents) if path.exists()
        )
        free_bytes = shutil.disk_usage(existing_ancestor).free
        log.info(
            "%s to fetch from %s (the dump is %s in %d files); %s free. The files are saved in %s.",
            *(decimal(required_bytes), self._client.base_url, decimal(self._total_bytes)),
            *(len(self._files), decimal(free_bytes), self._directory),
        )
        if required_bytes > free_bytes:
            raise DownloadError(
                f"The download needs {decimal(required_bytes)}, but the disk of {self._directory} "
                f"has {decimal(free_bytes)} free. Free some space, or change --downloads."
            )
        self._directory.mkdir(parents=True, exist_ok=True)
        # This list reveals missing parts if the directory is later used as a source.
        lines = (f"{file.digest}  {file.name}\n" for file in self._all_files)
        (self._directory / "namelink-checksums.txt").write_text("".join(lines), "utf-8")

    def _count_downloaded_bytes(self) -> int:
        """Return the bytes downloaded so far, including completed files deleted since."""
        completed_files = [file for file in self._files if self._futures[file].done()]
        paths = (self._directory / file.name for file in self._files if file not in completed_files)
        sizes = (get_file_size(path) or get_file_size(_get_partial_path(path)) for path in paths)
        return sum(file.byte_count or 0 for file in completed_files) + sum(sizes)

    def _run_worker(self) -> None:
        while True:
            try:
                file = self._queue.popleft()
            except IndexError:
                return
            try:
                self._futures[file].set_result(self._fetch_file(file))
            except OSError as error:
                self._futures[file].set_exception(self._create_write_error(error))
            except Exception as error:
                self._futures[file].set_exception(error)

    def _fetch_file(self, file: RemoteFile) -> Path:
        path = self._directory / file.name
        partial_path = _get_partial_path(path)
        if not file.algorithm:
            log.warning("The site lists no checksum for %s; only its size is checked.", file.name)
        # Another build may be downloading the same file.
        with FileLock(path.with_name(f".{file.name}.lock")):
            if path.exists():
                if _is_intact(path, file):
                    return path
                path.replace(partial_path)
            for _ in range(_MAX_DOWNLOAD_ATTEMPTS):
                self._client.download_file(file.path, partial_path, file.byte_count)
                if _is_intact(partial_path, file):
                    return partial_path.replace(path)
                log.warning("%s does not match its checksum and is discarded.", file.name)
                partial_path.unlink()
        raise self._client.create_error(
            file.path, f"{_MAX_DOWNLOAD_ATTEMPTS} downloads had the wrong checksum or size"
        )

    def _create_write_error(self, error: OSError) -> DownloadError:
        return DownloadError(
            f"Cannot write the download to {self._directory}: {error.strerror}. Fix that and run "
            "the same command again to resume, or set --downloads to another directory."
        )


def _get_partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _is_intact(path: Path, file: RemoteFile) -> bool:
    if file.byte_count and get_file_size(path) != file.byte_count:
        return False
    if not file.algorithm:
        return True
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, file.algorithm).hexdigest() == file.digest.lower()
