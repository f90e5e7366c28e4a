"""End-to-end tests of the build command."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from smallwiki import PAGES, write_dump
from stubmirror import SITEINFO, StubMirror, make_page_props_sql

from namelink import Linker
from namelink.errors import BuildError, InputError
from namelink.kb.knowledge_base import KnowledgeBase

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and file limits")

# Runs the command, and sends itself SIGKILL just before the n-th change to its workspace.
SELF_KILLING_PROGRAM = """
import itertools, os, signal, sys
from namelink.cli.main import main
change_numbers, kill_number = itertools.count(1), int(sys.argv.pop(1))
def kill_before_change(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_change = is_write or event in ("os.rename", "os.mkdir")
    if is_change and ".building" in str(arguments[0]) and next(change_numbers) == kill_number:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_before_change)
main()
"""
DUMP_PARTS = [dict(list(PAGES.items())[:20]), dict(list(PAGES.items())[20:])]


def snapshot_directory(directory):
    paths = sorted(directory.rglob("*"))
    return {
        str(path.relative_to(directory)): path.read_bytes() if path.is_file() else None
        for path in paths
    }


def start_build(*arguments):
    command = [sys.executable, "-m", "namelink", "build", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def make_mirror_arguments(mirror, directory):
    return [
        "demowiki",
        "--mirror",
        mirror.url,
        "--downloads",
        directory / "d",
        "--out",
        directory / "kb",
    ]


@pytest.fixture
def build_arguments(tmp_path):
    """The command-line arguments that build a KB identical to `small_kb`."""
    (tmp_path / "in").mkdir()
    dump = write_dump(tmp_path / "in" / "dump.xml")
    return ["build", str(dump), "--all-methods", "--out", str(tmp_path / "out" / "kb")]


def test_repeatedly_killed_rebuild_resumes_to_identical_kb(
    small_kb, build_kb, build_arguments, tmp_path
):
    previous_kb, output_directory = build_kb(DUMP_PARTS[0]), tmp_path / "out" / "kb"
    shutil.copytree(previous_kb, output_directory)
    open_linker = Linker(output_directory)
    # Each run is killed later than the previous one, and has less work left.
    for kill_count in range(30):
        command = [
            sys.executable,
            "-c",
            SELF_KILLING_PROGRAM,
            str(8 + 4 * kill_count**2),
            *build_arguments,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != -signal.SIGKILL:
            break
        assert snapshot_directory(output_directory) in (
            snapshot_directory(previous_kb),
            snapshot_directory(small_kb),
        )
    assert result.returncode == 0, result.stderr
    assert kill_count >= 4
    assert "Resuming" in result.stderr
    assert snapshot_directory(output_directory) == snapshot_directory(small_kb)
    assert list(output_directory.parent.iterdir()) == [output_directory]
    assert open_linker.link("It is NASA.", [(6, 10)])[0].title == "NASA"


def test_build_resumes_to_identical_kb_after_disk_full(
    small_kb, build_arguments, run, tmp_path, monkeypatch
):
    import resource

    # otherwise Python would keep a truncated .pyc file
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for max_file_bytes in (2_000, 50_000):
        result = run(
            *build_arguments,
            preexec_fn=lambda limit=max_file_bytes: resource.setrlimit(
                resource.RLIMIT_FSIZE, (limit, limit)
            ),
        )
        assert result.returncode == 1
        assert "run the same command again" in result.stderr
        assert "Traceback" not in result.stderr
        assert not (tmp_path / "out" / "kb").exists()
    assert "Resuming" in run(*build_arguments, "--workers", "1", "--memory", "2GB").stderr
    assert snapshot_directory(tmp_path / "out" / "kb") == snapshot_directory(small_kb)


def test_build_by_wiki_name_survives_download_errors_sigint_and_concurrent_build(run, tmp_path):
    page_props = [
        (3, "wikibase_item", "Q23548"),
        (3, "wikibase-shortdesc", "America\\'s space agency"),
        (10, "disambiguation", ""),
    ]
    with StubMirror() as mirror:
        first_part, second_part = mirror.add_run("20260901", DUMP_PARTS, page_props)
        mirror.injected_errors[first_part] = ["wrong bytes"]
        mirror.injected_errors[second_part] = ["drop", "stall", "ignore range"]
        with start_build(*make_mirror_arguments(mirror, tmp_path)) as stalled_process:
            try:
                assert mirror.stall_semaphore.acquire(timeout=120)
                concurrent_result = run("build", *make_mirror_arguments(mirror, tmp_path))
                assert run("info", "--kb", tmp_path / "kb.building").returncode == 1
            finally:
                stalled_process.send_signal(signal.SIGINT)
            stalled_log = stalled_process.stderr.read()
        assert "Traceback" not in stalled_log
        assert stalled_process.returncode == 130
        assert (
            concurrent_result.returncode,
            "Another namelink process" in concurrent_result.stderr,
        ) == (1, True)
        result = run("build", *make_mirror_arguments(mirror, tmp_path))
    assert result.returncode == 0, result.stderr
    kb = KnowledgeBase(tmp_path / "kb")
    assert "Expect about" in stalled_log
    assert kb.manifest.dump_date == "2026-09-01"
    assert kb.find_entity("NASA").wikidata == "Q23548"
    assert kb.find_entity("NASA").description == "America's space agency"
    assert kb.find_entity("Glasgow").description == "Glasgow is the largest city in Scotland."
    assert kb.find_entity("Hollywood") is None


def test_delete_downloads_removes_parsed_parts_without_refetching(run, tmp_path):
    with StubMirror() as mirror:
        first_part, second_part = mirror.add_run("20260901", DUMP_PARTS)
        second_part_bytes = mirror.files.pop(second_part)
        arguments = "build", *make_mirror_arguments(mirror, tmp_path), "--delete-downloads"
        assert "multistream2" in run(*arguments).stderr
        assert not list(tmp_path.glob("d/*/*.bz2"))
        mirror.files[second_part] = second_part_bytes
        result = run(*arguments)
        assert len(mirror.get_requested_ranges(first_part)) == 1
    assert result.returncode == 0, result.stderr
    assert not list(tmp_path.glob("d/*/*.bz2"))
    kb = KnowledgeBase(tmp_path / "kb")
    assert kb.find_entity("NASA") and kb.find_entity("Glasgow")


def test_delete_downloads_rejects_local_dump(build_dump, tmp_path):
    with pytest.raises(InputError, match="never to local sources"):
        build_dump(write_dump(tmp_path / "dump.xml"), "--delete-downloads")
    assert (tmp_path / "dump.xml").exists()


def test_build_fails_early_on_insufficient_disk_space(build_dump, tmp_path, monkeypatch):
    dump, usage = write_dump(tmp_path / "dump.xml"), shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=10**6))
    with pytest.raises(BuildError, match=r"needs about \d+.* MB of disk.* has 1.0 MB free"):
        build_dump(dump)


def test_build_reads_sidecar_files(build_dump, tmp_path):
    pages = {
        "Ayr": "A town. [[Shelf:Ports]]",
        "Oban": "A port near [[Ayr]]. [[Category:Ports]]",
        "Air": "#GOTO [[Ayr]]",
        "Port": "[[Ayr]] or [[Oban]] __WHICH__",
    }
    (tmp_path / "enwiki-page_props.sql.gz").write_bytes(
        make_page_props_sql([(1, "wikibase_item", "Q9")])
    )
    (tmp_path / "enwiki-siteinfo-namespaces.json").write_text(json.dumps(SITEINFO))
    kb = KnowledgeBase(build_dump(write_dump(tmp_path / "dump.xml", pages)))
    ayr = kb.find_entity("Air")
    assert (ayr.title, ayr.wikidata, ayr.tags) == ("Ayr", "Q9", ("Category:Ports",))
    assert kb.find_entity("Port") is None


def test_build_rejects_non_kb_output_directory(run, build_arguments, tmp_path):
    initial_snapshot = snapshot_directory(tmp_path)
    result = run(*build_arguments[:-1], tmp_path / "in")
    assert (result.returncode, "not a knowledge base" in result.stderr) == (1, True)
    assert snapshot_directory(tmp_path) == initial_snapshot
