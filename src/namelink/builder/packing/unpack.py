"""`namelink unpack`: restoring a KB directory from a local or remote archive."""

import hashlib
import logging
import re
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from namelink import __version__
from namelink.builder.overwrite_checks import check_overwrite
from namelink.builder.packing.archive import extract_archive
from namelink.builder.runtime.workspace import Workspace
from namelink.dump.fetch.client import DownloadClient
from namelink.errors import InputError
from namelink.kb.manifest import Manifest
from namelink.kb.staging import StagingKb
from namelink.linker.indexes import list_required_indexes

log = logging.getLogger("namelink")

_DOWNLOAD_FILE_NAME = "packed"


class _PackClient(DownloadClient):
    failure_remedy = "Check the URL, and run the same command again to resume the download."
    access_denied_remedy = (
        "Use a URL that needs no authentication, or download the file and unpack that."
    )


def unpack_kb(source: str, output_directory: Path, *, replace: bool = False) -> Manifest:
    """Unpack `source`, a path or URL, publishing the KB once it is verified and indexed."""
    is_url = re.match(r"https?://", source, re.IGNORECASE)
    if not is_url and not Path(source).exists():
        raise InputError(
            f"{source} does not exist. Specify a file written by `namelink pack`, or its http "
            "or https URL."
        )
    # The query of a signed URL differs on each request, so it is excluded.
    fingerprint = hashlib.sha256(source.partition("?")[0].encode(errors="replace")).hexdigest()
    with Workspace(output_directory, fingerprint) as workspace:
        path, location = _download_archive(source, workspace) if is_url else (Path(source), source)
        manifest = extract_archive(path, location, workspace.scratch_directory / "kb")
        if not replace:
            check_overwrite(output_directory, manifest, location)
        log.info("Every file matches its checksum. Indexing.")
        staging_kb = StagingKb(workspace.scratch_directory / "kb", manifest)
        staging_kb.finish(list_required_indexes(staging_kb.open()))
        workspace.publish_kb(staging_kb.directory)
    return manifest


def _download_archive(url: str, workspace: Workspace) -> tuple[Path, str]:
    """Download `url`, and return the file's path and the URL without password or query."""
    try:
        url_parts = urlsplit(url)
        client = _PackClient(f"{url_parts.scheme}://{url_parts.netloc}", None, __version__)
    except ValueError as error:
        raise InputError("The URL is invalid. Use one such as https://host/kb.tar.") from error
    path = url_parts.path.removeprefix("/") + (f"?{url_parts.query}" if url_parts.query else "")
    location = client.base_url + url_parts.path

    def fetch_archive(directory: Path) -> None:
        log.info("Fetching %s.", location)
        client.download_file(path, directory / _DOWNLOAD_FILE_NAME, None)

    with closing(client):
        return workspace.run_stage(
            "download", fetch_archive, is_resumable=True
        ) / _DOWNLOAD_FILE_NAME, location
