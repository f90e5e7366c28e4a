import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import namelink

IMPORT_FORMS = {
    "from namelink.probe.constants import VALUE": "VALUE",
    "lazy from namelink.probe.constants import VALUE": "VALUE",
    "import namelink.probe.constants": "namelink.probe.constants.VALUE",
    "lazy import namelink.probe.constants as constants": "constants.VALUE",
    "from namelink.probe import (\n    unused,\n    constants,\n)": "constants.VALUE",
    "if True:\n    from namelink.probe.indirect import VALUE": "VALUE",
}
KERNEL_MODULE_TEMPLATE = """\
from namelink.jit import kernel
{statement}
_VALUE = {expression}
@kernel
def get_value():
    return _VALUE
"""
PROGRAM_TEMPLATE = """\
import importlib
for index in range({kernel_count}):
    kernel = importlib.import_module(f"namelink.probe.kernel_{{index}}").get_value
    print(kernel(), kernel.stats.cache_hits.total())
"""


@pytest.fixture
def probe_package(tmp_path):
    """A package of kernels, one for each import form, in a copy of namelink."""
    ignore_filter = shutil.ignore_patterns("__pycache__", "starter")
    root = shutil.copytree(
        Path(namelink.__file__).parent, tmp_path / "namelink", ignore=ignore_filter
    )
    (package := root / "probe").mkdir()
    for name in ("__init__", "unused", "unrelated"):
        (package / f"{name}.py").touch()
    (package / "indirect.py").write_text("from namelink.probe.constants import VALUE")
    for index, (statement, expression) in enumerate(IMPORT_FORMS.items()):
        source = KERNEL_MODULE_TEMPLATE.format(statement=statement, expression=expression)
        (package / f"kernel_{index}.py").write_text(source)
    return package


def run_kernels(package):
    """Return the distinct lines of "result cache_hit_count" that the kernels print."""
    command = [sys.executable, "-c", PROGRAM_TEMPLATE.format(kernel_count=len(IMPORT_FORMS))]
    environment = os.environ | {"PYTHONPATH": str(package.parents[1])}
    return set(subprocess.check_output(command, env=environment, text=True).splitlines())


def test_cache_key_tracks_imported_modules_for_every_import_form(probe_package):
    (probe_package / "constants.py").write_text("VALUE = 1")
    assert run_kernels(probe_package) == {"1 0"}
    (probe_package / "unrelated.py").write_text("VALUE = 3")
    assert run_kernels(probe_package) == {"1 1"}
    (probe_package / "constants.py").write_text("VALUE = 22")
    assert run_kernels(probe_package) == {"22 0"}
