"""The files that KB-writing commands leave on disk, and the handles that they hold open."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_helpers import invoke_command, run_add_command
from smallwiki import PAGES, write_dump

from namelink.builder.runtime import publish
from namelink.builder.runtime.workspace import Workspace
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.staging import StagingKb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs modes, limits and /proc")

ENTITIES_CSV = "id,name\nP-7,Harbour Lights\n"


@pytest.fixture
def kb(small_kb, tmp_path):
    return shutil.copytree(small_kb, tmp_path / "kb")


@pytest.fixture
def gold(tmp_path):
    text = "Zofia Quennick and Margaret sold Bluebox to the warehouse of Armenia on day {}."
    links = [{"start": 19, "end": 27, "title": None}, {"start": 33, "end": 40, "title": "P-7"}]
    padding = " " * 200
    records = [{"text": text.format(day), "links": links} for day in range(10)]
    records += [
        {"text": f"Texas{padding}{day}", "links": [{"start": 0, "end": 5, "title": "Texas"}]}
        for day in range(40)
    ]
    (path := tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


def read_context_words(directory):
    return pq.read_table(directory / "tables/custom_entities.parquet")["context_words"].to_pylist()


def test_train_stores_only_vocabulary_words_outside_nil_names(kb, gold):
    run_add_command(kb, ENTITIES_CSV)
    invoke_command("train", gold, "--out", kb)
    assert read_context_words(kb) == ["Armenia sold warehouse"]


@pytest.mark.parametrize("command", ["pack", "pack --size", "add"])
def test_commands_remove_legacy_out_of_vocabulary_context_words(kb, tmp_path, command):
    base_kb = KnowledgeBase(run_add_command(kb, ENTITIES_CSV))
    table = pq.read_table(base_kb.get_table_path("custom_entities"))
    column_index = table.schema.get_field_index("context_words")
    words = pa.array(["warehouse Zofia Quennick Armenia"])
    pq.write_table(table.set_column(column_index, "context_words", words), tmp_path / "table")
    staging_kb = StagingKb.from_base(base_kb, (), tmp_path / "tuned")
    staging_kb.put_file("tables/custom_entities.parquet", tmp_path / "table")
    staging_kb.finish(())
    if command == "add":
        run_add_command(tmp_path / "out", "name\nZorblatt\n", "--kb", staging_kb.directory)
    else:
        kb_bytes = sum(metadata.size for metadata in staging_kb.manifest.files.values())
        options = ["--size", f"{kb_bytes // 1000}KB"] if "--size" in command else []
        invoke_command("pack", staging_kb.directory, "--out", tmp_path / "kb.tar", *options)
        invoke_command("unpack", tmp_path / "kb.tar", "--out", tmp_path / "out")
    assert read_context_words(tmp_path / "out")[0] == "Armenia warehouse"
    assert read_context_words(staging_kb.directory) == words.to_pylist()


def list_inodes(directory):
    return {path.stat().st_ino for path in directory.rglob("*")}


def test_kb_copy_shares_no_inode_with_base(kb, tmp_path):
    (tmp_path / "large").write_bytes(bytes(33 << 20))
    staging_kb = StagingKb.from_base(KnowledgeBase(kb), (), tmp_path / "shared")
    staging_kb.put_file("large", tmp_path / "large")
    staging_kb.finish(())
    copied_kb = run_add_command(tmp_path / "mine", ENTITIES_CSV, "--kb", staging_kb.directory)
    assert (copied_kb / "large").exists()
    assert list_inodes(copied_kb).isdisjoint(list_inodes(staging_kb.directory))


def test_in_place_add_copies_only_hard_linked_files(kb, tmp_path):
    (tmp_path / "other").hardlink_to(kb / "tables/names.parquet")
    inode = (kb / "tables/words.parquet").stat().st_ino
    run_add_command(kb, ENTITIES_CSV)
    assert (kb / "tables/words.parquet").stat().st_ino == inode
    assert {path.stat().st_nlink for path in kb.rglob("*") if path.is_file()} == {1}


def test_pack_preserves_mode_of_replaced_file(kb, tmp_path):
    (path := tmp_path / "kb.tar").touch(0o600)
    invoke_command("pack", kb, "--out", path)
    assert path.stat().st_size and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", ["add", "unpack"])
def test_replaced_kb_preserves_modes_and_applies_them_to_new_files(kb, tmp_path, command):
    invoke_command("pack", kb, "--out", tmp_path / "kb.tar")
    for path in (kb, *kb.rglob("*")):
        path.chmod(0o750 if path.is_dir() else 0o640)
    (private_file := kb / "tables/names.parquet").chmod(0o600)
    if command == "add":
        run_add_command(kb, ENTITIES_CSV)
    else:
        invoke_command("unpack", tmp_path / "kb.tar", "--out", kb)
    for path in (kb, *kb.rglob("*")):
        expected = 0o600 if path == private_file else 0o750 if path.is_dir() else 0o640
        assert path.stat().st_mode & 0o777 == expected, path


def test_workspace_directory_has_owner_only_mode(tmp_path):
    with Workspace(tmp_path / "kb", "add"):
        assert (tmp_path / "kb.building").stat().st_mode & 0o777 == 0o700


def test_eight_linkers_fit_in_256_file_descriptors(small_kb):
    program = """
import resource, sys, namelink
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
linkers = [namelink.Linker(sys.argv[1]) for _ in range(8)]
print(*{linker.link("Georgia borders Armenia.")[-1].title for linker in linkers})
"""
    result = subprocess.run([sys.executable, "-c", program, small_kb], capture_output=True)
    assert result.stdout == b"Armenia\n", result.stderr


@pytest.fixture
def files_in_use(tmp_path, monkeypatch):
    """Yield the set of files that were open or mapped when they were renamed or deleted."""
    monkeypatch.setattr(
        publish, "_exchange_directories", lambda first, second: False
    )  # as on Windows
    violations, process, is_active = set(), psutil.Process(), True

    def record_violations(event, arguments):
        if not is_active or event not in ("os.rename", "os.remove", "shutil.rmtree"):
            return
        for path in map(os.fsdecode, arguments[: 2 if event == "os.rename" else 1]):
            # Windows' refusal to delete the held lock file is expected and ignored.
            if path.startswith(str(tmp_path)) and not path.endswith(".namelink-lock"):
                paths = [file.path for file in process.open_files()]
                paths += Path("/proc/self/maps").read_text().split()
                violations.update(p for p in paths if f"{p}/".startswith(f"{path}/"))

    sys.addaudithook(record_violations)
    yield violations
    is_active = False


def test_audit_hook_detects_open_and_mapped_files(kb, files_in_use):
    open_kb = KnowledgeBase(kb)
    shutil.rmtree(open_kb.path)
    assert {Path(path).suffix for path in files_in_use} == {".npy", ".parquet"}


def test_commands_close_files_before_renaming_or_deleting(tmp_path, gold, files_in_use):
    kb, dump = tmp_path / "kb", write_dump(tmp_path / "dump.xml", PAGES)
    (entities_path := tmp_path / "entities.csv").write_text(ENTITIES_CSV)
    commands = [
        ("build", dump, "--out", kb, "--all-methods"),
        ("add", entities_path, "--out", kb),
        ("build", dump, "--out", kb, "--all-methods"),
        ("train", gold, "--out", kb),
        ("pack", kb, "--out", tmp_path / "kb.tar"),
        ("unpack", tmp_path / "kb.tar", "--out", kb),
    ]
    for command in commands:
        invoke_command(*command)
        assert not files_in_use, command
    archive_kilobytes = (tmp_path / "kb.tar").stat().st_size // 1000
    invoke_command("pack", kb, "--out", tmp_path / "kb.tar", "--size", f"{archive_kilobytes}KB")
    with pytest.raises(InputError, match="Increase --size"):
        invoke_command(
            "pack", kb, "--out", tmp_path / "kb.tar", "--size", f"{archive_kilobytes // 2}KB"
        )
    with pytest.raises(InputError):
        run_add_command(kb, ENTITIES_CSV, "--remove-rule", "absent")
    assert not files_in_use


def test_corrupt_index_is_closed_before_replacement(kb, files_in_use):
    (directory,) = kb.glob("index/names-*")
    directory.chmod(0o700)
    (directory / "senses.npy").write_text("damaged")
    assert KnowledgeBase(kb).find_entity("USA").title == "United States"
    assert not files_in_use and directory.stat().st_mode & 0o777 == 0o700
