import os


def test_help_imports_no_numerical_library(run):
    result = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0, result.stderr
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported_modules
    assert not imported_modules & {"numba", "numpy", "pyarrow"}
