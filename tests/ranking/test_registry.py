import subprocess
import sys


def test_registry_import_does_not_import_numba():
    script = "import sys, namelink.ranking.registry; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
