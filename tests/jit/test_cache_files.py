"""A corrupt or unwritable kernel cache costs a recompilation, and never fails the run."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.jit.cache_files import read_cache_file, write_cache_file

KERNEL_SOURCE = """\
from namelink.jit import kernel

@kernel
def double(value):
    return 2 * value
"""
PROGRAM_TEMPLATE = """\
from kernels import double
{setup}
print(double(21), double(0.25), double.stats.cache_hits.total())
"""
# With this limit a write fails midway, as it does on a full disk.
LIMIT_FILE_SIZE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
BLOCK_DIRECTORY = "import os; os.rmdir(path := double.stats.cache_path); open(path, 'x').close()"


def run_kernels(directory, setup=""):
    (directory / "kernels.py").write_text(KERNEL_SOURCE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
    environment.pop("NUMBA_CACHE_LOCATOR_CLASSES", None)
    command = [sys.executable, "-c", PROGRAM_TEMPLATE.format(setup=setup)]
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_kernel_cache_replaces_truncated_and_corrupt_files(tmp_path):
    assert run_kernels(tmp_path).stdout == "42 0.5 0\n"
    truncated_path, corrupt_path = tmp_path.glob("cache/*/*")
    os.truncate(truncated_path, 200)
    with corrupt_path.open("r+b") as file:
        file.seek(file.read().index(b"ELF") if sys.platform == "linux" else 1000)
        file.write(bytes(200))
    assert run_kernels(tmp_path).stdout == "42 0.5 0\n"
    assert run_kernels(tmp_path).stdout == "42 0.5 2\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs setrlimit")
@pytest.mark.parametrize("setup", [LIMIT_FILE_SIZE, BLOCK_DIRECTORY], ids=["full", "unwritable"])
def test_write_failure_logs_one_warning_and_leaves_no_file(tmp_path, setup):
    result = run_kernels(tmp_path, setup)
    assert result.stdout == "42 0.5 0\n"
    assert result.stderr.count("Cannot write the kernel cache") == 1
    assert not list(tmp_path.glob("cache/*/*"))


@given(st.binary(min_size=1), st.data())
def test_read_cache_file_detects_truncation_and_corruption(tmp_path_factory, payload, data):
    path = tmp_path_factory.getbasetemp() / "entry.nbc"
    write_cache_file(path, payload)
    assert read_cache_file(path) == payload
    content = bytearray(path.read_bytes())
    index = data.draw(st.integers(0, len(content) - 1))
    content[index] ^= data.draw(st.integers(1, 255))
    for corrupt_content in (content, content[:index]):
        path.write_bytes(corrupt_content)
        assert read_cache_file(path) is None
