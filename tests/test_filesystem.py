import gc
import gzip
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from namelink.corpus.writers.atomic_output import open_atomic_output
from namelink.errors import DiskFullError
from namelink.filesystem import TemporaryDirectory, replace_file, report_full_disk
from namelink.kb.knowledge_base import KnowledgeBase

resource = pytest.importorskip("resource")

WRITER_SCRIPT = """
import sys
from pathlib import Path
from namelink.filesystem import replace_file
with replace_file(Path(sys.argv[1])) as staging_path:
    staging_path.write_text("from the child")
    print(flush=True)
    sys.stdin.read()
"""


def write_text(path, text):
    with open_atomic_output(path) as stream:
        stream.write(text.encode())


@pytest.mark.parametrize("is_killed", [True, False])
def test_cleanup_removes_only_directories_of_terminated_processes(tmp_path, is_killed):
    command = [sys.executable, "-c", WRITER_SCRIPT, tmp_path / "child.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        (directory,) = tmp_path.iterdir()
        os.utime(directory, (0, 0))
        if is_killed:
            child.kill()
            child.wait()
        else:
            assert directory.stat().st_mode & 0o077 == 0
        write_text(tmp_path / "later.txt", "later")
        assert directory.exists() != is_killed
    expected = ["later.txt"] if is_killed else ["child.txt", "later.txt"]
    assert sorted(path.name for path in tmp_path.iterdir()) == expected


def test_cleanup_expires_only_unlocked_entries_with_temporary_names(tmp_path):
    retained_names = [".namelink-settings", ".namelink-0123456789ab"]
    for name in retained_names:
        (tmp_path / name).mkdir()
    (expired_path := tmp_path / ".namelink-ba9876543210.csv").touch()
    (link := tmp_path / ".namelink-aaaaaaaaaaaa").symlink_to(retained_names[0])
    for path in (expired_path, link, tmp_path / retained_names[0]):
        os.utime(path, (0, 0), follow_symlinks=False)
    TemporaryDirectory(tmp_path).remove()
    assert {path.name for path in tmp_path.iterdir()} == {*retained_names, link.name}


def test_temporary_directory_is_removed_on_garbage_collection(tmp_path):
    directory = TemporaryDirectory(tmp_path)
    TemporaryDirectory(tmp_path).remove()
    assert list(tmp_path.iterdir()) == [directory.path]
    del directory
    gc.collect()
    assert not any(tmp_path.iterdir())


def test_new_file_respects_umask(tmp_path):
    write_text(tmp_path / "new.txt", "new")
    (tmp_path / "plain.txt").touch()
    assert (tmp_path / "new.txt").stat().st_mode == (tmp_path / "plain.txt").stat().st_mode


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX ACLs")
def test_replace_file_preserves_owner_group_and_acl(tmp_path):
    (path := tmp_path / "out.txt").touch()
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    # The owner and user 4321 may read it, but not the group, although the mode says 640.
    entries = [(0x01, 6, -1), (0x02, 4, 4321), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("the file system has no ACLs")
    old_stat = path.stat()
    write_text(path, "new")
    new_stat = path.stat()
    assert (new_stat.st_mode, new_stat.st_uid, new_stat.st_gid) == (
        0o100640,
        old_stat.st_uid,
        old_stat.st_gid,
    )
    assert os.getxattr(path, "system.posix_acl_access") == acl


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


@pytest.fixture
def temporary_root(tmp_path, monkeypatch):
    (directory := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def capture_disk_error(action):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit_file_size()
    try:
        with pytest.raises(DiskFullError) as raised:
            action()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    return str(raised.value)


def test_full_disk_preserves_file_and_reports_directory(tmp_path):
    (path := tmp_path / "out.txt").write_text("old")

    def write_large_file():
        with replace_file(path) as staging_path:
            staging_path.write_bytes(bytes(10**6))

    assert f"The disk is full at {tmp_path}" in capture_disk_error(write_large_file)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_migration_reports_full_temporary_directory(temporary_root):
    kb = KnowledgeBase(Path(__file__).parent / "kb/format-1")
    message = capture_disk_error(lambda: kb.get_table_path("recogniser"))
    assert f"full at {temporary_root} " in message and "TMPDIR" in message


def test_command_reports_full_temporary_directory(run, starter, tmp_path, temporary_root):
    starter.link("Oslo")  # caches the kernels and the index
    pq.write_table(pa.table({"text": [f"Oslo {n}" for n in range(5000)]}), tmp_path / "in.parquet")
    (path := tmp_path / "in.parquet.gz").write_bytes(
        gzip.compress((tmp_path / "in.parquet").read_bytes())
    )
    result = run("link", path, preexec_fn=limit_file_size)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f"full at {temporary_root} " in result.stderr and "TMPDIR" in result.stderr


def test_report_full_disk_propagates_other_errors(tmp_path):
    with pytest.raises(FileNotFoundError), report_full_disk():
        (tmp_path / "absent").read_bytes()
