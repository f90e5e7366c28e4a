import json
import os
import shutil
from pathlib import Path

import pytest

from namelink import Linker
from namelink.errors import KnowledgeBaseError
from namelink.kb import integrity
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.linker.indexes import list_required_indexes

FORMAT_1 = Path(__file__).with_name("format-1")
TEXT = "Georgia borders Armenia."


@pytest.fixture
def kb_copy(small_kb, tmp_path):
    return Path(shutil.copytree(small_kb, tmp_path / "kb"))


def list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


def flip_middle_byte(path):
    """Flip a bit in the middle of `path`, and restore its timestamps as a copy tool would."""
    file_stat, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("corrupt_file", [flip_middle_byte, truncate_file, Path.unlink])
def test_corrupt_table_error_names_file(kb_copy, corrupt_file):
    KnowledgeBase(kb_copy)
    for path in [kb_copy / "manifest.json", *list_files(kb_copy / "tables")]:
        original_bytes = path.read_bytes()
        corrupt_file(path)
        with pytest.raises(KnowledgeBaseError, match=path.name):
            KnowledgeBase(kb_copy)
        path.write_bytes(original_bytes)


@pytest.mark.parametrize("corrupt_file", [flip_middle_byte, truncate_file, Path.unlink])
@pytest.mark.parametrize("pattern", ["*.npy", "part.json"])
def test_corrupt_index_is_derived_again(kb_copy, small_kb, corrupt_file, pattern, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: kb_copy.parent / "cache")
    KnowledgeBase(kb_copy)
    for directory in (kb_copy / "index").iterdir():
        corrupt_file(max(directory.glob(pattern), key=os.path.getsize))
    kb = KnowledgeBase(kb_copy)
    for index in list_required_indexes(kb):
        kb.load_index(index)
    for path in list_files(small_kb):
        assert (kb_copy / path.relative_to(small_kb)).read_bytes() == path.read_bytes()


def test_checksum_cache_hashes_only_new_or_modified_files(kb_copy, monkeypatch):
    hashed_paths, hash_file = [], integrity._hash_file
    monkeypatch.setattr(
        integrity, "_hash_file", lambda path: hashed_paths.append(path) or hash_file(path)
    )
    KnowledgeBase(kb_copy)
    assert sorted(hashed_paths) == [path for path in list_files(kb_copy) if path.suffix != ".json"]
    hashed_paths.clear()
    (kb_copy / "tables/names.parquet").touch()
    KnowledgeBase(kb_copy)
    KnowledgeBase(kb_copy)
    assert hashed_paths == [kb_copy / "tables/names.parquet"]


@pytest.mark.parametrize("is_indexed", [True, False])
@pytest.mark.parametrize("is_replaced", [True, False])
def test_open_kb_works_after_directory_deletion(
    kb_copy, small_kb, monkeypatch, is_indexed, is_replaced
):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: kb_copy.parent / "cache")
    if not is_indexed:
        shutil.rmtree(kb_copy / "index")
    kb = KnowledgeBase(kb_copy)
    shutil.rmtree(kb_copy)
    if is_replaced:
        shutil.copytree(FORMAT_1, kb_copy)
    assert Linker(kb).link(TEXT) == Linker(small_kb).link(TEXT)
    assert not (kb_copy / "index").exists()
    assert (kb_copy.parent / "cache/index").exists() != is_indexed


def test_environment_variable_sets_default_kb(small_kb, monkeypatch):
    monkeypatch.setenv("NAMELINK_KB", str(small_kb))
    assert Linker().kb.path == small_kb
    assert KnowledgeBase(FORMAT_1).path == FORMAT_1
    monkeypatch.setenv("NAMELINK_KB", "nowhere")
    with pytest.raises(KnowledgeBaseError, match="NAMELINK_KB is nowhere"):
        Linker()


def test_verify_detects_modified_byte_in_any_file(kb_copy):
    KnowledgeBase(kb_copy).verify()
    for path in list_files(kb_copy):
        original_bytes = path.read_bytes()
        middle_offset = len(original_bytes) // 2
        path.write_bytes(
            original_bytes[:middle_offset]
            + bytes([original_bytes[middle_offset] ^ 1])
            + original_bytes[middle_offset + 1 :]
        )
        with pytest.raises(KnowledgeBaseError):
            KnowledgeBase(kb_copy).verify()
        path.write_bytes(original_bytes)


def test_newer_format_error_suggests_upgrade(kb_copy, run):
    manifest = kb_copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    result = run("info", "--kb", kb_copy)
    assert result.returncode == 1
    assert "format 99" in result.stderr and "Upgrade" in result.stderr


@pytest.mark.parametrize("command", [("info",), ("lookup", "Texas"), ("link", "--text", "Texas")])
def test_commands_report_missing_manifest(run, tmp_path, command):
    result = run(*command, "--kb", tmp_path)
    assert result.returncode == 1
    assert f"{tmp_path} has no manifest.json" in result.stderr


def test_missing_index_is_derived_again(kb_copy, small_kb):
    shutil.rmtree(kb_copy / "index")
    assert Linker(kb_copy).link(TEXT) == Linker(small_kb).link(TEXT)
    assert any((kb_copy / "index").iterdir())


def test_index_falls_back_to_cache_when_kb_is_unwritable(kb_copy, small_kb, monkeypatch):
    shutil.rmtree(kb_copy / "index")
    (kb_copy / "index").touch()  # makes the index path unwritable, even for root
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: kb_copy.parent / "cache")
    assert Linker(kb_copy).link(TEXT) == Linker(small_kb).link(TEXT)
    assert any((kb_copy.parent / "cache/index").iterdir())
