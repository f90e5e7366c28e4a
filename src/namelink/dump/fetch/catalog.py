"""Discovery of dump runs and their files from the download site's listings."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from namelink.dump.fetch import DownloadError
from namelink.dump.fetch.client import DownloadClient
from namelink.dump.filenames import parse_dump_name

log = logging.getLogger("namelink")

_EXPORTS_DIRECTORY = "other/mediawiki_content_current"
# File name pattern by job. Split parts are preferred to a combined file: parsing starts sooner.
_ARTICLE_JOBS = {
    "articlesmultistreamdump": r"pages-articles-multistream\d*\.xml.*",
    "articlesdump": r"pages-articles\d*\.xml.*",
}
_SIDECAR_JOBS = {
    "pagepropstable": r"page_props\.sql\.gz",
    "geotagstable": r"geo_tags\.sql\.gz",
    "namespaces": r"siteinfo-namespaces\.json\.gz",
}
_FINISHED_STATUSES = ("done", "skipped")
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{32,64}) [ *]?(?:\S*/)?(\w[\w.-]*)\s*$", re.M | re.I)
# Runs are monthly. Classic runs are preferred because they are smaller and have sidecar files.
_MAX_CLASSIC_RUN_LAG = timedelta(days=45)
_ALGORITHM_BY_DIGEST_LENGTH = {32: "md5", 40: "sha1", 64: "sha256"}


@dataclass(frozen=True)
class RemoteFile:
    directory: str  # relative to the site's base URL
    name: str
    byte_count: int | None
    digest: str  # hexadecimal; empty if the site lists no checksum

    @property
    def path(self) -> str:
        return f"{self.directory}/{self.name}"

    @property
    def algorithm(self) -> str:
        return _ALGORITHM_BY_DIGEST_LENGTH.get(len(self.digest), "")


@dataclass(frozen=True)
class DumpRun:
    """The files of one dump of one wiki."""

    wiki_name: str
    date: str  # YYYY-MM-DD
    parts: list[RemoteFile]
    sidecar_files: list[RemoteFile]


def find_run(
    client: DownloadClient, wiki_name: str, date: str | None, exports_only: bool
) -> DumpRun:
    """Return the run of `date` (YYYY-MM-DD), or the newest complete run if it is None.

    An export is selected if `exports_only` is set, if there is no classic run, or if the export is
    more than `_MAX_CLASSIC_RUN_LAG` newer than the classic run.
    """
    # Some mirrors store the classic runs in dumps/, a sibling of other/.
    runs_directories = (
        directory
        for directory in (wiki_name, f"dumps/{wiki_name}")
        if _fetch_run_dates(client, directory)
    )
    runs_directory = next(runs_directories, wiki_name)
    exports_directory = f"{_EXPORTS_DIRECTORY}/{wiki_name}"
    run = None if exports_only else _find_classic_run(client, wiki_name, runs_directory, date)
    if not (run and date):
        stale_after_date = (
            f"{datetime.fromisoformat(run.date) + _MAX_CLASSIC_RUN_LAG:%F}" if run else ""
        )
        run_dates = [date] if date else _fetch_run_dates(client, exports_directory)
        run_dates = [run_date for run_date in run_dates if run_date > stale_after_date]
        run = _find_export_run(client, wiki_name, runs_directory, run_dates) or run
    if not run and date:
        other_dates = {
            *_fetch_run_dates(client, runs_directory),
            *_fetch_run_dates(client, exports_directory),
        } - {date}
        raise DownloadError(
            f"{client.base_url} has no finished dump of {wiki_name} dated {date}. Omit --date to "
            f"select the newest. Available dates: {', '.join(sorted(other_dates)) or 'none'}."
        )
    if not run:
        raise DownloadError(
            f"There is no file {wiki_name}, and {client.base_url} has no finished dump of that "
            "wiki. Check the name (English Wikipedia is enwiki), or try another --mirror."
        )
    if not any("page_props" in file.name for file in run.sidecar_files):
        log.warning(
            "%s has no page_props table of %s, so there will be no Wikidata ids.",
            client.base_url,
            wiki_name,
        )
    return replace(
        run,
        parts=_fill_missing_sizes(client, _sort_parts(run.parts)),
        sidecar_files=_fill_missing_sizes(client, run.sidecar_files),
    )


def _find_classic_run(
    client: DownloadClient, wiki_name: str, runs_directory: str, date: str | None
) -> DumpRun | None:
    run_dates = [date] if date else _fetch_run_dates(client, runs_directory)
    for status in _fetch_statuses(client, runs_directory, run_dates):
        if not date and status.get_unfinished_sidecar_jobs():
            continue
        for job, pattern in _ARTICLE_JOBS.items():
            if parts := status.list_files(job, pattern):
                sidecar_files = _collect_sidecar_files(client, runs_directory, status)
                return DumpRun(wiki_name, status.date, parts, sidecar_files)
    return None


def _find_export_run(
    client: DownloadClient, wiki_name: str, runs_directory: str, dates: list[str]
) -> DumpRun | None:
    for run_date in dates:
        directory = f"{_EXPORTS_DIRECTORY}/{wiki_name}/{run_date}/xml/bzip2"
        digests = _fetch_checksums(client, f"{directory}/SHA256SUMS")
        parts = [
            RemoteFile(directory, name, None, digest)
            for name, digest in digests.items()
            if name.endswith(".xml.bz2")
        ]
        parts = _fill_missing_sizes(client, parts)
        # SHA256SUMS is written last, but may be published or mirrored before the parts.
        if missing_parts := [
            part for part in parts if not part.byte_count and client.is_missing(part.path)
        ]:
            log.warning(
                "Skipping the export of %s: %d of its %d parts are missing, such as %s.",
                *(run_date, len(missing_parts), len(parts), missing_parts[0].name),
            )
        elif parts:
            sidecar_files = _find_nearest_sidecar_files(
                client, runs_directory, run_date, _SIDECAR_JOBS
            )
            return DumpRun(
                wiki_name,
                run_date,
                parts,
                [file for files in sidecar_files.values() for file in files],
            )
    return None


def _collect_sidecar_files(
    client: DownloadClient, runs_directory: str, status: _RunStatus
) -> list[RemoteFile]:
    """Return a classic run's sidecar files, taking unfinished ones from another run."""
    files_by_job = {
        job: status.list_files(job, _SIDECAR_JOBS[job])
        for job in _SIDECAR_JOBS
        if job in status.jobs
    }
    if missing_jobs := [job for job in files_by_job if not files_by_job[job]]:
        files_by_job |= _find_nearest_sidecar_files(
            client, runs_directory, status.date, missing_jobs
        )
    for job in status.get_unfinished_sidecar_jobs():
        if not files_by_job[job]:
            raise DownloadError(
                f"The job {job} of {client.base_url}/{status.directory} has the status "
                f"{status.jobs[job].get('status')!r}, and no other run has its file. "
                "Try again later, or select another site with --mirror."
            )
    return [file for job_files in files_by_job.values() for file in job_files]


def _find_nearest_sidecar_files(
    client: DownloadClient, runs_directory: str, date: str, jobs: Iterable[str]
) -> dict[str, list[RemoteFile]]:
    """Return each job's files from the latest run up to `date`, or else the earliest after it.

    Page ids are stable, so the sidecar files of one run are valid for the articles of another.
    """
    run_dates = _fetch_run_dates(client, runs_directory)
    run_dates = [run_date for run_date in run_dates if run_date <= date] + [
        run_date for run_date in reversed(run_dates) if run_date > date
    ]
    files_by_job: dict[str, list[RemoteFile]] = {job: [] for job in jobs}
    for status in _fetch_statuses(client, runs_directory, run_dates):
        for job in files_by_job:
            if not files_by_job[job] and (job_files := status.list_files(job, _SIDECAR_JOBS[job])):
                files_by_job[job] = job_files
                log.info("Using %s from the run of %s.", job_files[0].name, status.date)
        if all(files_by_job.values()):
            break
    return files_by_job


@dataclass(frozen=True)
class _RunStatus:
    """The parsed dumpstatus.json of a classic run."""

    client: DownloadClient
    directory: str
    date: str
    jobs: dict[str, Any]

    def get_unfinished_sidecar_jobs(self) -> list[str]:
        listed_jobs = (job for job in _SIDECAR_JOBS if job in self.jobs)
        return [
            job for job in listed_jobs if self.jobs[job].get("status") not in _FINISHED_STATUSES
        ]

    def list_files(self, job: str, pattern: str) -> list[RemoteFile]:
        if self.jobs.get(job, {}).get("status") != "done":
            return []
        file_entries = self.jobs[job].get("files") or {}
        digests = {
            name: entry.get("sha1") or entry.get("md5") for name, entry in file_entries.items()
        }
        prefix = "-".join(self.directory.split("/")[-2:])
        if not (digests and all(digests.values())):
            fallback_digests = _fetch_checksums(
                self.client, f"{self.directory}/{prefix}-sha1sums.txt"
            )
            fallback_digests = fallback_digests or _fetch_checksums(
                self.client, f"{self.directory}/{prefix}-md5sums.txt"
            )
            digests = {
                name: digests.get(name) or fallback_digests.get(name)
                for name in file_entries or fallback_digests
            }
        # A remote name becomes a local path, so reject any that could traverse directories.
        names = [name for name in digests if re.fullmatch(rf"(?=[\w.-]+$)\w.*-{pattern}", name)]
        part_names = [
            name for name in names if (dump_name := parse_dump_name(name)) and dump_name.part_number
        ]
        return [
            RemoteFile(
                self.directory, name, file_entries.get(name, {}).get("size"), digests[name] or ""
            )
            for name in part_names or names
        ]


def _fetch_statuses(
    client: DownloadClient, runs_directory: str, dates: list[str]
) -> Iterator[_RunStatus]:
    for date in dates:
        directory = f"{runs_directory}/{date.replace('-', '')}"
        if text := client.fetch_text(f"{directory}/dumpstatus.json"):
            try:
                yield _RunStatus(client, directory, date, dict(json.loads(text)["jobs"]))
            except ValueError, LookupError, TypeError:
                log.warning(
                    "Skipping %s/%s: its dumpstatus.json is invalid.", client.base_url, directory
                )


def _fetch_run_dates(client: DownloadClient, directory: str) -> list[str]:
    """Return the dates (YYYY-MM-DD) of the subdirectories of `directory`, newest first."""
    link_pattern = r"""href=["']?(?:[^"'>]*/)?(\d{4})-?(\d\d)-?(\d\d)/?["'>]"""
    dates = re.findall(link_pattern, client.fetch_text(f"{directory}/") or "", re.IGNORECASE)
    return sorted({"-".join(date_fields) for date_fields in dates}, reverse=True)


def _fetch_checksums(client: DownloadClient, path: str) -> dict[str, str]:
    lines = _CHECKSUM_LINE.findall(client.fetch_text(path) or "")
    return {name: digest.lower() for digest, name in lines}


def _sort_parts(parts: list[RemoteFile]) -> list[RemoteFile]:
    return sorted(parts, key=lambda part: [int(digits) for digits in re.findall(r"\d+", part.name)])


def _fill_missing_sizes(client: DownloadClient, files: list[RemoteFile]) -> list[RemoteFile]:
    return [
        replace(file, byte_count=file.byte_count or client.fetch_size(file.path)) for file in files
    ]
