import json
import os
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from namelink.builder.runtime import publish
from namelink.builder.runtime.workspace import Workspace
from namelink.dump.fetch import DownloadError
from namelink.errors import BuildError, DumpError


def write_kb(directory, text):
    (directory / "tables").mkdir()
    (directory / "tables" / f"{text}.parquet").write_text(text)
    manifest = {"format": "namelink-kb", "files": {f"tables/{text}.parquet": {}}}
    (directory / "manifest.json").write_text(json.dumps(manifest))


def publish_stub_kb(output_directory, text):
    with Workspace(output_directory, text) as workspace:
        workspace.publish_kb(workspace.run_stage("kb", lambda directory: write_kb(directory, text)))


def list_paths(directory):
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*"))


def list_expected_paths(text):
    return ["manifest.json", "tables", f"tables/{text}.parquet"]


def create_failing_stage(error):
    def write_partial_output(directory):
        (directory / "half").touch()
        raise error

    return write_partial_output


def test_rebuild_replaces_kb_and_removes_workspace(tmp_path):
    publish_stub_kb(tmp_path / "kb", "old")
    publish_stub_kb(tmp_path / "kb", "new")
    assert list(tmp_path.iterdir()) == [tmp_path / "kb"]
    assert list_paths(tmp_path / "kb") == list_expected_paths("new")


@pytest.mark.parametrize(("fingerprint", "expected"), [("a", ["two"]), ("b", ["one", "two"])])
@pytest.mark.parametrize("error", [KeyboardInterrupt(), DownloadError("gone")])
def test_completed_stages_are_reused_for_same_fingerprint(tmp_path, fingerprint, expected, error):
    with pytest.raises(type(error)), Workspace(tmp_path / "kb", "a") as workspace:
        workspace.run_stage("one", lambda directory: None)
        workspace.run_stage("two", create_failing_stage(error))
    executed_stages = []
    with Workspace(tmp_path / "kb", fingerprint) as workspace:
        for name in ("one", "two"):
            assert (
                list_paths(
                    workspace.run_stage(
                        name, lambda directory: executed_stages.append(directory.name)
                    )
                )
                == []
            )
    assert executed_stages == expected


def test_resumable_stage_keeps_partial_output(tmp_path):
    with pytest.raises(KeyboardInterrupt), Workspace(tmp_path / "kb", "a") as workspace:
        workspace.run_stage("shards", create_failing_stage(KeyboardInterrupt()))
    with Workspace(tmp_path / "kb", "a") as workspace:
        assert list_paths(
            workspace.run_stage("shards", lambda directory: None, is_resumable=True)
        ) == ["half"]


def test_invalid_input_removes_workspace_and_created_parents(tmp_path):
    with pytest.raises(DumpError), Workspace(tmp_path / "a" / "b" / "kb", "a") as workspace:
        workspace.run_stage("one", create_failing_stage(DumpError("cut off")))
    assert list_paths(tmp_path) == []


@pytest.mark.parametrize("name", ["kb", "kb/thesis.txt", "kb/manifest.json"])
def test_non_kb_destination_is_rejected(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"format": "web app"}')
    initial_paths = list_paths(tmp_path)
    with pytest.raises(BuildError, match="not a knowledge base"):
        publish_stub_kb(tmp_path / "kb", "new")
    assert list_paths(tmp_path) == initial_paths


def test_user_directory_with_workspace_name_is_preserved(tmp_path):
    (tmp_path / "kb.building").mkdir()
    (tmp_path / "kb.building" / "plan.txt").touch()
    publish_stub_kb(tmp_path / "kb", "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kb", "kb.building"]
    assert list_paths(tmp_path / "kb.building") == ["plan.txt"]


def test_rebuild_preserves_user_files(tmp_path):
    output_directory = tmp_path / "kb"
    publish_stub_kb(output_directory, "old")
    (output_directory / "notes").mkdir()
    user_files = ["notes/a.txt", "tables/mine.parquet", "README"]
    for name in user_files:
        (output_directory / name).write_text(name)
    publish_stub_kb(output_directory, "new")
    assert [(output_directory / name).read_text() for name in user_files] == user_files
    assert list_paths(output_directory) == sorted(
        [*list_expected_paths("new"), "notes", *user_files]
    )


def test_rebuild_preserves_symlink_to_kb(tmp_path):
    publish_stub_kb(tmp_path / "kb", "old")
    (tmp_path / "current").symlink_to("kb")
    publish_stub_kb(tmp_path / "current", "new")
    assert (tmp_path / "current").is_symlink()
    assert list_paths(tmp_path / "kb") == list_expected_paths("new")


def test_concurrent_build_is_rejected_without_side_effects(tmp_path):
    with Workspace(tmp_path / "kb", "first") as workspace:
        directory = workspace.run_stage("kb", lambda directory: write_kb(directory, "first"))
        for _ in range(2):
            with pytest.raises(BuildError, match="Another namelink process"):
                publish_stub_kb(tmp_path / "kb", "second")
        workspace.publish_kb(directory)
    assert list_paths(tmp_path / "kb") == list_expected_paths("first")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(bytes(10**6)),
        lambda path: np.save(path, np.arange(10**6)),
        lambda path: pq.write_table(pa.table({"a": np.arange(10**6)}), path),
        lambda path: duckdb.sql("FROM range(1000000)").write_parquet(str(path)),
    ],
)
def test_full_disk_error_explains_how_to_resume(tmp_path, write):
    resource = pytest.importorskip("resource")
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, hard_limit))
    try:
        with (
            pytest.raises(BuildError, match=r"disk is full.*same command"),
            Workspace(tmp_path / "kb", "a") as workspace,
        ):
            completed_directory = workspace.run_stage("one", lambda directory: None)
            workspace.run_stage("two", lambda directory: write(directory / "large"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert completed_directory.is_dir()


def run_and_crash_at_step(step, action):
    """Run `action` in a child process that exits abruptly after `step` file operations."""
    if (child_pid := os.fork()) == 0:
        steps = iter(range(step))

        def count_event(event, _):
            file_events = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "open")
            if event in file_events and next(steps, None) is None:
                os._exit(9)

        sys.addaudithook(count_event)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("can_exchange", [True, False])
def test_crash_at_any_step_leaves_recoverable_kb(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(publish, "_exchange_directories", lambda first_path, second_path: False)
    valid_listings = [["README", *list_expected_paths(text)] for text in ("old", "new")]
    for step in range(1000):
        output_directory = tmp_path / str(step) / "kb"
        publish_stub_kb(output_directory, "old")
        (output_directory / "README").touch()
        exit_code = run_and_crash_at_step(
            step, lambda output_directory=output_directory: publish_stub_kb(output_directory, "new")
        )
        assert exit_code in (0, 9)
        if can_exchange:
            assert list_paths(output_directory) in valid_listings
        with Workspace(output_directory, "new"):
            assert list_paths(output_directory) in valid_listings
        publish_stub_kb(output_directory, "new")
        assert list_paths(output_directory) == valid_listings[1]
        if exit_code == 0:
            break
    assert 20 < step < 999
