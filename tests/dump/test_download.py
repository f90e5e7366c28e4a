import json
import logging
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from stubmirror import StubMirror

from namelink.dump.fetch import DownloadError, client
from namelink.dump.sidecar_files import GEO_TAGS_PATTERN, PAGE_PROPS_PATTERN, SITEINFO_PATTERN
from namelink.dump.sources import resolve_sources
from namelink.errors import InputError

PARTS = [{f"Page {index}": f"Text of page {index}."} for index in range(12)]
STATUS_PATH = "/demowiki/20260901/dumpstatus.json"


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.0, 0.001, 0.002, 0.004))
    with StubMirror() as server:
        yield server


@pytest.fixture
def resolve_wiki(mirror, tmp_path):
    def resolve_wiki(wiki="demowiki", **options):
        return resolve_sources([wiki], mirror=mirror.url, downloads=tmp_path, **options)

    return resolve_wiki


@pytest.fixture
def fetch_parts(resolve_wiki):
    def fetch_parts(**options):
        with resolve_wiki(**options) as sources:
            sources.load_site(), sources.get_sidecar_file(PAGE_PROPS_PATTERN)
            return [path.read_bytes() for path in sources.iter_dumps()]

    return fetch_parts


def get_served_contents(mirror, paths):
    return [mirror.files[path] for path in paths]


def edit_articles_job(mirror, edit_job):
    status = json.loads(mirror.files[STATUS_PATH])
    edit_job(status["jobs"]["articlesmultistreamdump"])
    mirror.files[STATUS_PATH] = json.dumps(status).encode()


def test_download_selects_newest_complete_run_with_sidecar_files(mirror, resolve_wiki, caplog):
    caplog.set_level(logging.INFO, "namelink")
    mirror.add_run("20260801", PARTS[:1])
    paths = mirror.add_run("20260901", PARTS)
    mirror.add_run("20261001", PARTS[:1], pagepropstable="failed")
    mirror.add_run("20261101", PARTS[:1], articlesmultistreamdump="in-progress")
    with resolve_wiki(contact="me@example.org") as sources:
        assert sources.dump_date == "2026-09-01"
        assert sources.total_bytes == sum(map(len, get_served_contents(mirror, paths)))
        assert [path.read_bytes() for path in sources.iter_dumps()] == get_served_contents(
            mirror, paths
        )
        assert sources.load_site().namespaces["Shelf"] == 14
        assert (
            sources.get_sidecar_file(PAGE_PROPS_PATTERN).name
            == "demowiki-20260901-page_props.sql.gz"
        )
    assert re.search(r"kB to fetch .* 14 files", caplog.text)
    (user_agent,) = {headers["User-Agent"] for _, headers in mirror.requests}
    assert re.fullmatch(r"namelink/\S+ \(me@example.org\)", user_agent)


@pytest.mark.parametrize("date", ["20260801", "2026-08-01"])
def test_date_option_selects_run(mirror, fetch_parts, date):
    paths = mirror.add_run("20260801", PARTS[:2])
    mirror.add_run("20260901", PARTS[2:4])
    assert fetch_parts(date=date) == get_served_contents(mirror, paths)


SIDECAR_JOBS = {
    "pagepropstable": PAGE_PROPS_PATTERN,
    "geotagstable": GEO_TAGS_PATTERN,
    "namespaces": SITEINFO_PATTERN,
}
ALL_JOBS_DONE = dict.fromkeys(SIDECAR_JOBS, "done")


def get_sidecar_file_dates(sources):
    return {
        job: sources.get_sidecar_file(pattern).name.split("-")[1]
        for job, pattern in SIDECAR_JOBS.items()
    }


@pytest.mark.parametrize("job", SIDECAR_JOBS)
@pytest.mark.parametrize("job_status", ["in-progress", "waiting", "failed", "skipped"])
def test_unfinished_sidecar_job_falls_back_to_previous_run(mirror, resolve_wiki, job, job_status):
    for date in ("20260701", "20260801", "20261001"):
        mirror.add_run(date, PARTS[:1], **ALL_JOBS_DONE)
    paths = mirror.add_run("20260901", PARTS[1:3], **ALL_JOBS_DONE | {job: job_status})
    with resolve_wiki(date="20260901") as sources:
        assert [path.read_bytes() for path in sources.iter_dumps()] == get_served_contents(
            mirror, paths
        )
        expected = dict.fromkeys(SIDECAR_JOBS, "20260901") | {job: "20260801"}
        assert get_sidecar_file_dates(sources) == expected


@pytest.mark.parametrize("job", SIDECAR_JOBS)
def test_unfinished_sidecar_job_raises_without_fallback_run(mirror, resolve_wiki, job):
    mirror.add_run("20260901", PARTS[:1], **ALL_JOBS_DONE | {job: "waiting"})
    with pytest.raises(DownloadError, match=f"{job} .* has the status 'waiting'"):
        resolve_wiki(date="20260901")
    mirror.add_run("20261001", PARTS[:1], **ALL_JOBS_DONE)
    with resolve_wiki(date="20260901") as sources:
        assert get_sidecar_file_dates(sources)[job] == "20261001"


def test_skipped_page_props_job_logs_warning(mirror, fetch_parts, caplog):
    paths = mirror.add_run("20260901", PARTS[:1], pagepropstable="skipped")
    assert fetch_parts() == get_served_contents(mirror, paths)
    assert "no Wikidata ids" in caplog.text


def test_export_uses_sidecar_files_from_nearest_run(mirror, resolve_wiki):
    mirror.add_run("20260801", PARTS[:1], **ALL_JOBS_DONE | {"pagepropstable": "failed"})
    mirror.add_run("20260901", PARTS[:1], **ALL_JOBS_DONE | {"geotagstable": "failed"})
    mirror.add_export("2026-10-01", PARTS[:1])
    with resolve_wiki(exports=True) as sources:
        expected = dict.fromkeys(SIDECAR_JOBS, "20260901") | {"geotagstable": "20260801"}
        assert get_sidecar_file_dates(sources) == expected


@pytest.mark.parametrize("missing_indices", [[0], [2], [0, 1, 2]])
def test_export_with_missing_parts_is_skipped(mirror, fetch_parts, caplog, missing_indices):
    previous_paths = mirror.add_export("2026-09-01", PARTS[:2])
    paths = mirror.add_export("2026-10-01", PARTS[2:5])
    for index in missing_indices:
        del mirror.files[paths[index]]
    assert fetch_parts() == get_served_contents(mirror, previous_paths)
    assert f"{len(missing_indices)} of its 3 parts" in caplog.text
    with pytest.raises(DownloadError, match=r"no finished dump .* Available dates: 2026-09-01"):
        fetch_parts(date="2026-10-01")


def test_resolve_sources_rejects_unknown_date_or_wiki(mirror, resolve_wiki):
    mirror.add_run("20260901", PARTS[:2])
    with pytest.raises(DownloadError, match="Available dates: 2026-09-01"):
        resolve_wiki(date="20200101")
    with pytest.raises(InputError, match="must be a date"):
        resolve_wiki(date="01/09/2026")
    with pytest.raises(DownloadError, match="no file absentwiki"):
        resolve_wiki("absentwiki")


def test_exports_option_uses_sidecar_files_of_classic_run(mirror, resolve_wiki):
    mirror.add_run("20260901", PARTS[:1])
    paths = mirror.add_export("2026-10-01", PARTS)
    mirror.add_export("2026-11-01", PARTS[:1], is_finished=False)
    with resolve_wiki(exports=True) as sources:
        assert [path.read_bytes() for path in sources.iter_dumps()] == get_served_contents(
            mirror, paths
        )
        assert sources.total_bytes == sum(map(len, get_served_contents(mirror, paths)))
        assert (
            sources.get_sidecar_file(PAGE_PROPS_PATTERN).name
            == "demowiki-20260901-page_props.sql.gz"
        )


def test_download_falls_back_to_export_without_classic_run(mirror, fetch_parts):
    paths = mirror.add_export("2026-10-01", PARTS[:2])
    assert fetch_parts() == get_served_contents(mirror, paths)


def test_download_prefers_export_to_stale_classic_run(mirror, fetch_parts):
    classic_parts = mirror.add_run("20260901", PARTS[:1])
    mirror.add_export("2026-10-01", PARTS[1:2])
    assert fetch_parts() == get_served_contents(mirror, classic_parts)
    export_parts = mirror.add_export("2026-11-01", PARTS[2:3])
    assert fetch_parts() == get_served_contents(mirror, export_parts)


def test_catalog_finds_classic_runs_in_dumps_subdirectory(mirror, resolve_wiki):
    classic_parts = get_served_contents(mirror, mirror.add_run("20260901", PARTS[:1]))
    mirror.files = {f"/dumps{path}": data for path, data in mirror.files.items()}
    mirror.add_export("2026-09-01", PARTS[1:2])
    with resolve_wiki() as sources:
        assert [path.read_bytes() for path in sources.iter_dumps()] == classic_parts
        assert sources.get_sidecar_file(PAGE_PROPS_PATTERN)


def test_catalog_parses_real_enwiki_status_file(mirror, resolve_wiki, shared):
    status_path = shared / "data/formats/enwiki-20240801-dumpstatus.json"
    mirror.files["/enwiki/20240801/dumpstatus.json"] = status_path.read_bytes()
    with resolve_wiki("enwiki") as sources:
        checksums = sources.get_checksums()
        assert 23e9 < sources.total_bytes < 25e9
    parts = [name for name in checksums if ".xml" in name]
    assert (len(parts), len(checksums)) == (67, 70)
    assert parts[1].endswith("multistream2.xml-p41243p151573.bz2")
    assert checksums[parts[0]] == "sha1:36995a67bb0d932ddeddbab49a406047231453ea"


@pytest.mark.parametrize(
    "injected_errors",
    [
        ["drop"] * 7,
        ["drop", "ignore range"],
        ["drop", "wrong range"],
        ["drop", 416],
        ["drop", "wrong bytes"],
        ["wrong bytes", "wrong bytes"],
        ["too long"],
        [503, 500, "drop", 502],
    ],
)
def test_download_recovers_from_transient_errors(mirror, fetch_parts, injected_errors):
    paths = mirror.add_run("20260901", PARTS[:2])
    mirror.injected_errors[paths[1]] = list(injected_errors)
    mirror.injected_errors[STATUS_PATH] = ["drop", 503]
    assert fetch_parts() == get_served_contents(mirror, paths)
    assert mirror.injected_errors[paths[1]] == []


def test_retry_delay_increases_and_honours_retry_after(mirror, fetch_parts, caplog):
    caplog.set_level(logging.INFO, "namelink")
    paths = mirror.add_run("20260901", PARTS[:2])
    mirror.injected_errors[paths[0]] = [503, 503, 503, 429]
    fetch_parts()
    assert re.findall(r"Retrying in (\S+) s", caplog.text) == ["0", "0.001", "0.002", "1"]


@pytest.mark.parametrize(
    ("injected_error", "message"),
    [
        ("wrong bytes", "wrong checksum"),
        ("ignore range and drop", "same command"),
        (503, "503"),
        (404, "404"),
        (403, "--contact"),
    ],
)
def test_persistent_error_raises_and_leaves_no_corrupt_file(
    mirror, fetch_parts, tmp_path, injected_error, message
):
    paths = mirror.add_run("20260901", PARTS[:2])
    mirror.injected_errors[paths[1]] = [injected_error] * 50
    with pytest.raises(DownloadError, match=f"multistream2.*{message}"):
        fetch_parts()
    assert not list(tmp_path.rglob("*/demowiki*multistream2*"))


def test_resumed_download_requests_only_missing_range(mirror, fetch_parts):
    paths = mirror.add_run("20260901", PARTS[:2])
    mirror.injected_errors[paths[1]] = ["drop", 404]
    with pytest.raises(DownloadError):
        fetch_parts()
    mirror.requests.clear()
    assert fetch_parts() == get_served_contents(mirror, paths)
    assert mirror.get_requested_ranges(paths[0]) == []
    assert mirror.get_requested_ranges(paths[1]) == [f"bytes={len(mirror.files[paths[1]]) // 2}-"]


def test_download_replaces_corrupt_cached_file(mirror, fetch_parts, tmp_path):
    paths = mirror.add_run("20260901", PARTS[:2])
    fetch_parts()
    cached_path = next(tmp_path.glob("*/*multistream1*"))
    cached_path.write_bytes(cached_path.read_bytes()[::-1])
    assert fetch_parts() == get_served_contents(mirror, paths)


@pytest.mark.parametrize(
    "edit_job",
    [
        lambda job: job.pop("files"),
        lambda job: job.update(files={name: {} for name in job["files"]}),
    ],
)
def test_catalog_falls_back_to_checksum_file(mirror, fetch_parts, edit_job):
    paths = mirror.add_run("20260901", PARTS[:2])
    edit_articles_job(mirror, edit_job)
    mirror.injected_errors[paths[0]] = ["wrong bytes"]
    assert fetch_parts() == get_served_contents(mirror, paths)


def test_catalog_ignores_path_traversal_in_filename(mirror, fetch_parts):
    paths = mirror.add_run("20260901", PARTS[:2])
    name = "x/../../demowiki-20260901-pages-articles-multistream3.xml-p3p3.bz2"
    edit_articles_job(
        mirror, lambda job: job["files"].update({name: {"size": 1, "sha1": "0" * 40}})
    )
    assert fetch_parts() == get_served_contents(mirror, paths)


def test_download_streams_parts_with_at_most_three_connections(mirror, resolve_wiki):
    paths = mirror.add_run("20260901", PARTS)
    for path in paths[1:]:
        mirror.injected_errors[path] = ["stall"]
    with resolve_wiki() as sources:
        dumps = sources.iter_dumps()
        assert next(dumps).read_bytes() == mirror.files[paths[0]]
        stall_results = [
            mirror.stall_semaphore.acquire(timeout=timeout) for timeout in (30, 30, 30, 0.3)
        ]
        assert stall_results == [True, True, True, False]
        mirror.resume_event.set()
        assert [path.read_bytes() for path in dumps] == get_served_contents(mirror, paths[1:])


def test_concurrent_builds_download_each_file_once(mirror, fetch_parts):
    paths = mirror.add_run("20260901", PARTS)
    with ThreadPoolExecutor(2) as pool:
        assert (
            list(pool.map(lambda _: fetch_parts(), range(2)))
            == [get_served_contents(mirror, paths)] * 2
        )
    assert [mirror.get_requested_ranges(path) for path in paths] == [[None]] * len(paths)


def test_insufficient_disk_space_raises_before_download(mirror, fetch_parts, tmp_path):
    paths = mirror.add_run("20260901", PARTS[:2])
    byte_count = 2 * shutil.disk_usage(tmp_path).total
    edit_articles_job(mirror, lambda job: next(iter(job["files"].values())).update(size=byte_count))
    with pytest.raises(DownloadError, match=r"needs .* free.*--downloads"):
        fetch_parts()
    assert mirror.get_requested_ranges(paths[0]) == []
    assert list(tmp_path.iterdir()) == []


def test_incomplete_download_directory_reports_missing_parts(mirror, fetch_parts, tmp_path):
    paths = mirror.add_run("20260901", PARTS[:3])
    mirror.injected_errors[paths[2]] = ["drop", 404]
    with pytest.raises(DownloadError):
        fetch_parts()
    (directory,) = tmp_path.iterdir()
    assert resolve_sources([str(directory)]).missing_parts == ["pages 3 to 3"]


@pytest.mark.usefixtures("mirror")
def test_connection_error_omits_password_from_url():
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
        with pytest.raises(DownloadError, match=f"Cannot fetch http://{address}/demowiki/: "):
            resolve_sources(["demowiki"], mirror=f"http://me:secret@{address}")


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("ftp://me:secret@example.org/dumps", "ftp://***@example.org/dumps"),
        ("https://me:secret@example.org:port", "https://***@example.org:port"),
        ("https://me:secret@", "https://***@"),
        ("me:secret@example.org:port", "***@example.org:port"),
        ("me:secret://x@example.org", "***@example.org"),
        ("https://me:secret/x@secret@example.org", "https://***@example.org"),
        ("https://me:12/secret@example.org", "https://***@example.org"),
        ("https://me:#secret@example.org", "https://***@example.org"),
        ("https://me:secret\n@example.org", "https://***@example.org"),
        ("ftp://example.org", "ftp://example.org"),
    ],
)
def test_invalid_mirror_error_omits_password(url, expected_url):
    with pytest.raises(InputError, match="--mirror must be") as error:
        client.DownloadClient(url, None, "1.0")
    assert f"got {expected_url!r}." in str(error.value)
    assert "secret" not in str(error.value)
