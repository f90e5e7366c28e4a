"""Fuzz one parser for a fixed duration: `python fuzz/run.py wikitext --minutes 10`.

Kernels are compiled with bounds checks, into a separate cache. A failing input is shrunk and
printed.
"""

import argparse
import faulthandler
import os
import sys
import time
from importlib import import_module
from pathlib import Path

from hypothesis import HealthCheck, given, settings

FUZZ_DIRECTORY = Path(__file__).parent
ROUND_TIMEOUT_SECONDS = 600  # includes compilation in the first round


def main():
    target_names = sorted(path.stem for path in FUZZ_DIRECTORY.glob("targets/*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=target_names)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    os.environ["NUMBA_CACHE_DIR"] = str(FUZZ_DIRECTORY / ".cache")
    sys.path.append(str(FUZZ_DIRECTORY.parent / "tests"))
    target = import_module(f"targets.{options.target}")
    input_count = 0

    @settings(max_examples=500, deadline=None, database=None, suppress_health_check=HealthCheck)
    @given(target.INPUT_STRATEGY)
    def run_round(value):
        nonlocal input_count
        input_count += 1
        target.check_input(value)

    faulthandler.enable()
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        faulthandler.dump_traceback_later(ROUND_TIMEOUT_SECONDS, exit=True)
        run_round()
        deadline = deadline or time.monotonic() + 60 * options.minutes
    print(f"{options.target}: {input_count:,} inputs, no failure")


if __name__ == "__main__":
    main()
