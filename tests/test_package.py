import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_wheel_contains_all_package_files(tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=ROOT, check=True, capture_output=True)
    wheel_files = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = (path for path in (ROOT / "src/namelink").rglob("*") if path.is_file())
    expected_files = {path.relative_to(ROOT / "src").as_posix() for path in files}
    assert {name for name in expected_files if "__pycache__" not in name} <= wheel_files


def test_starter_is_at_most_20_megabytes():
    files = (ROOT / "src/namelink/starter").rglob("*")
    assert 0 < sum(path.stat().st_size for path in files if path.is_file()) <= 20_000_000


def test_package_import_loads_no_heavy_dependency():
    program = "import namelink, sys; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "numpy", "pyarrow", "duckdb", "scipy"} & set(loaded_modules)


def test_concurrent_processes_index_same_kb(small_kb, tmp_path):
    kb_copy = tmp_path / "kb"
    (kb_copy / "tables").mkdir(parents=True)
    for path in (small_kb / "manifest.json", *small_kb.glob("tables/*")):
        os.link(path, kb_copy / path.relative_to(small_kb))
    command = [sys.executable, "-m", "namelink", "link", "--text", "Armenia", "--kb", kb_copy]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert all("wiki/Armenia" in process.communicate()[0] for process in processes)
    assert not list(kb_copy.glob("index/.*"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs XDG_CACHE_HOME")
def test_read_only_install_cold_start_matches_cached_output(run, tmp_path):
    """Compile in two concurrent processes, one with a user cache and one with none."""
    install_directory = tmp_path / "install"
    ignore_bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "src/namelink", install_directory / "namelink", ignore=ignore_bytecode)
    # A file at the directory's path makes it unwritable, even for root.
    for package in install_directory.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "blocked").touch()
    initial_paths = sorted(install_directory.rglob("*"))
    text = "Columbia and Discovery flew for NASA from Florida. Georgia borders Armenia."
    arguments = ["link", "--text", text, "--format", "jsonl", "--candidates"]
    expected = run(*arguments).stdout
    kb_copy = shutil.copytree(ROOT / "src/namelink/starter", tmp_path / "kb")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "namelink", *arguments, *extra_arguments],
            env=os.environ
            | {"PYTHONPATH": str(install_directory), "XDG_CACHE_HOME": str(tmp_path / cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for cache, extra_arguments in (("cache", []), ("blocked", ["--kb", str(kb_copy)]))
    ]
    (cached_output, cached_stderr), (uncached_output, uncached_stderr) = (
        process.communicate() for process in processes
    )
    assert cached_output == uncached_output == expected != ""
    assert "only once" in cached_stderr and "Set XDG_CACHE_HOME" in uncached_stderr
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert sorted(install_directory.rglob("*")) == initial_paths
