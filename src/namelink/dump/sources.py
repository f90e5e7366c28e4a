"""Build inputs: local dump files or a wiki to download, sidecar files and entity files."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

from namelink import __version__
from namelink.dump.fetch.catalog import find_run
from namelink.dump.fetch.client import DownloadClient
from namelink.dump.fetch.transfer import Transfer
from namelink.dump.file_discovery import find_dump_files
from namelink.dump.filenames import extract_date, is_wiki_name
from namelink.dump.pages import read_site
from namelink.dump.part_validation import deduplicate_parts, find_missing_parts
from namelink.dump.sidecar_files import (
    GEO_TAGS_PATTERN,
    PAGE_PROPS_PATTERN,
    SITEINFO_PATTERN,
    find_sidecar_file,
)
from namelink.dump.site_options import SiteOptions
from namelink.dump.siteinfo import merge_siteinfo
from namelink.errors import DumpError, InputError
from namelink.parallel import map_ordered
from namelink.site import Site

_ENTITY_FILE_SUFFIX = re.compile(
    r"\.(csv|tsv|jsonl|ndjson|json|parquet)(\.\w{2,3})?$", re.IGNORECASE
)
# Files that a glob such as `directory/*` matches in addition to a dump's parts.
_AUXILIARY_FILENAME = re.compile(
    rf"{SITEINFO_PATTERN.pattern}|\.sql(\.\w+)?$|-index\d*\.txt|dumpstatus\.json$|sums(\.txt)?$",
    re.IGNORECASE,
)


class Sources(ABC):
    """The inputs of one build, as a context manager whose exit cancels any download."""

    entity_files: list[Path]
    options: SiteOptions
    total_bytes: int  # of the files that `iter_dumps` yields
    dump_date: str | None  # YYYY-MM-DD
    missing_parts: list[str]  # such as "part 2" or "pages 3001 to 14682"

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def load_site(self) -> Site:
        """Return the Site from the first dump's header, the siteinfo file and `options`."""
        site, siteinfo_path = self.read_header(), self.get_sidecar_file(SITEINFO_PATTERN)
        return self.options.apply_to_site(
            merge_siteinfo(site, siteinfo_path) if siteinfo_path else site
        )

    @abstractmethod
    def read_header(self) -> Site: ...

    @abstractmethod
    def iter_dumps(self, start_index: int = 0) -> Iterator[Path]:
        """Yield the dump paths from `start_index` in a fixed order, each once it is complete."""

    @abstractmethod
    def release_dumps(self, dump_count: int) -> None:
        """Signal that the first `dump_count` dump files will not be read again."""

    @abstractmethod
    def count_pending_bytes(self, directory: Path) -> int:
        """Return the additional bytes that downloads will occupy on the disk of `directory`."""

    @abstractmethod
    def get_sidecar_file(self, pattern: re.Pattern[str]) -> Path | None:
        """Return the sidecar file that matches `pattern` (see `sidecar_files`), or None."""

    @abstractmethod
    def get_checksums(self) -> dict[str, str]:
        """Return each input's digest, in the form "sha256:9f86...", by file name."""

    @property
    def fingerprint(self) -> str:
        """A hash of the inputs' names, contents and options, independent of their location."""
        return hashlib.sha256(
            json.dumps([self.get_checksums(), vars(self.options)]).encode()
        ).hexdigest()


def resolve_sources(
    sources: Sequence[str],
    *,
    date: str | None = None,
    mirror: str | None = None,
    downloads: Path | None = None,
    exports: bool = False,
    contact: str | None = None,
    namespaces: Sequence[str] = (),
    article_url: str | None = None,
    delete_downloads: bool = False,
) -> Sources:
    """Classify and validate the `sources` arguments. Dumps are downloaded lazily."""
    options = SiteOptions(namespaces, article_url)
    wiki_names = list(dict.fromkeys(filter(_is_remote_wiki, sources)))
    paths = [Path(source) for source in sources if source not in wiki_names]
    for path in paths:
        if not path.exists():
            raise DumpError(
                f"{path} does not exist. Pass a dump file, a directory of dump parts, an entity "
                "file, or a wiki name such as simplewiki."
            )
    auxiliary_files = [
        path for path in paths if path.is_file() and _AUXILIARY_FILENAME.search(path.name)
    ]
    primary_files = [path for path in dict.fromkeys(paths) if path not in auxiliary_files]
    entity_files = [
        path for path in primary_files if path.is_file() and _ENTITY_FILE_SUFFIX.search(path.name)
    ]
    dump_paths = [path for path in primary_files if path not in entity_files]
    if not wiki_names:
        if date or exports:
            raise InputError("--date and --exports apply only to downloads. Pass a wiki name.")
        if delete_downloads:
            raise InputError(
                "--delete-downloads applies only to downloaded files, never to local sources. "
                "Pass a wiki name, or omit the option."
            )
        if not primary_files:
            raise DumpError(
                f"{paths[0]} is a sidecar file, not a dump. Pass the dump itself, whose name "
                "contains pages-articles."
            )
        return _LocalSources(
            find_dump_files(dump_paths) if dump_paths else [],
            auxiliary_files,
            entity_files,
            options,
        )
    if len(wiki_names) > 1 or dump_paths:
        raise InputError(
            f"{wiki_names[0]} and {[*wiki_names, *dump_paths][1]} cannot be read together. "
            "Pass one wiki name, or the files of one wiki."
        )
    if date and not extract_date(date):
        raise InputError(f"--date must be a date such as 2026-09-01 or 20260901, got {date!r}.")
    download_directory = (downloads or user_cache_path("namelink") / "dumps").absolute()
    client = DownloadClient(mirror, contact, __version__)
    return _RemoteSources(
        client,
        wiki_names[0],
        date and extract_date(date),
        exports,
        download_directory,
        entity_files,
        options,
        delete_downloads,
    )


class _LocalSources(Sources):
    def __init__(
        self,
        dump_paths: list[Path],
        auxiliary_files: list[Path],
        entity_files: list[Path],
        options: SiteOptions,
    ) -> None:
        self._dump_paths = deduplicate_parts(dump_paths)
        self._directories = [path.parent for path in (*self._dump_paths, *auxiliary_files)]
        self.entity_files, self.options = entity_files, options
        self.total_bytes = sum(path.stat().st_size for path in self._dump_paths)
        self.dump_date = next(
            filter(None, (extract_date(path.name) for path in self._dump_paths)), None
        )
        self.missing_parts = find_missing_parts(self._dump_paths)

    def __exit__(self, *_: object) -> None:
        """Do nothing: local sources hold no open resources."""

    def read_header(self) -> Site:
        return self._header

    def iter_dumps(self, start_index: int = 0) -> Iterator[Path]:
        return iter(self._dump_paths[start_index:])

    def release_dumps(self, dump_count: int) -> None:
        """Do nothing: user-supplied files are never deleted."""

    def count_pending_bytes(self, directory: Path) -> int:
        return 0

    def get_sidecar_file(self, pattern: re.Pattern[str]) -> Path | None:
        return self._sidecar_files[pattern]

    def get_checksums(self) -> dict[str, str]:
        return self._checksums

    @cached_property
    def _checksums(self) -> dict[str, str]:
        sidecar_files = filter(None, self._sidecar_files.values())
        return _compute_digests([*self._dump_paths, *sidecar_files, *self.entity_files])

    @cached_property
    def _header(self) -> Site:
        sites = {path: read_site(path) for path in self._dump_paths}
        # A file without a header is assumed to belong to the same wiki as the other files.
        named_sites = [(path, site) for path, site in sites.items() if site.name != Site().name]
        for path, site in named_sites:
            if site.name != named_sites[0][1].name:
                raise DumpError(
                    f"{named_sites[0][0]} is from {named_sites[0][1].name} but {path} is from "
                    f"{site.name}. Pass the files of one wiki at a time."
                )
        return named_sites[0][1] if named_sites else next(iter(sites.values()), Site())

    @cached_property
    def _sidecar_files(self) -> dict[re.Pattern[str], Path | None]:
        patterns = SITEINFO_PATTERN, PAGE_PROPS_PATTERN, GEO_TAGS_PATTERN
        if not self._dump_paths:
            return dict.fromkeys(patterns)
        dump_path, wiki_name = self._dump_paths[0], self._header.name
        return {
            pattern: find_sidecar_file(pattern, dump_path, wiki_name, self._directories)
            for pattern in patterns
        }


class _RemoteSources(Sources):
    def __init__(
        self,
        client: DownloadClient,
        wiki_name: str,
        date: str | None,
        exports_only: bool,
        download_directory: Path,
        entity_files: list[Path],
        options: SiteOptions,
        should_delete_parts: bool,
    ) -> None:
        self._client, self._should_delete_parts = client, should_delete_parts
        self._transfer: Transfer | None = None
        self._run = run = find_run(client, wiki_name, date, exports_only)
        self._directory = download_directory / f"{wiki_name}-{run.date}"
        self._files = [run.parts[0], *run.sidecar_files, *run.parts[1:]]
        self.entity_files, self.options = entity_files, options
        self.total_bytes = sum(part.byte_count or 0 for part in run.parts)
        self.dump_date = run.date
        self.missing_parts = []

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def read_header(self) -> Site:
        return read_site(next(self.iter_dumps()))

    def iter_dumps(self, start_index: int = 0) -> Iterator[Path]:
        return map(self._start_transfer(start_index).wait_for_file, self._run.parts[start_index:])

    def release_dumps(self, dump_count: int) -> None:
        for part in self._run.parts[:dump_count] if self._should_delete_parts else ():
            (self._directory / part.name).unlink(missing_ok=True)

    def count_pending_bytes(self, directory: Path) -> int:
        transfer = self._start_transfer(0)
        is_same_device = self._directory.stat().st_dev == directory.stat().st_dev
        return (
            transfer.count_remaining_bytes()
            if is_same_device and not self._should_delete_parts
            else 0
        )

    def get_checksums(self) -> dict[str, str]:
        remote_checksums = {
            file.name: f"{file.algorithm}:{file.digest}"
            if file.algorithm
            else f"size:{file.byte_count}"
            for file in self._files
        }
        return remote_checksums | _compute_digests(self.entity_files)

    def _start_transfer(self, start_index: int) -> Transfer:
        """Return the transfer, starting it on the first call.

        It covers the sidecar files and the parts from `start_index`.
        """
        if not self._transfer:
            self._transfer = Transfer(
                self._client, self._files, self._directory, self._run.parts[:start_index]
            )
        return self._transfer

    def get_sidecar_file(self, pattern: re.Pattern[str]) -> Path | None:
        files = (file for file in self._run.sidecar_files if pattern.search(file.name))
        return next(map(self._start_transfer(len(self._run.parts)).wait_for_file, files), None)


def _is_remote_wiki(source: str) -> bool:
    # After `build enwiki --out enwiki`, the directory of that name is a KB and not a dump.
    path = Path(source)
    return is_wiki_name(source) and (not path.exists() or (path / "manifest.json").exists())


def _compute_digests(paths: list[Path]) -> dict[str, str]:
    digests: dict[str, str] = {}
    for path, digest in zip(paths, map_ordered(_compute_digest, paths), strict=True):
        digests[f"{path.name} ({len(digests) + 1})" if path.name in digests else path.name] = digest
    return digests


def _compute_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    except OSError as error:
        raise DumpError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
