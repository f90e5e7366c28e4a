"""The harness that runs and measures subprocesses and prints the results."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from timing.inputs import write_inputs

NAMELINK_COMMAND = (sys.executable, "-m", "namelink")
PROBE_PATH = Path(__file__).with_name("probe.py")


class ProcessResult(NamedTuple):
    seconds: float
    peak_rss_bytes: int
    output: str


@dataclass
class Harness:
    data_directory: Path
    kb: Path
    peer_python: Path
    temporary_directory: Path
    speedups: dict[str, float] = field(default_factory=dict)  # relative to a peer, by label
    measurement_cache: dict[str, object] = field(default_factory=dict)  # shared by sections

    @cached_property
    def input_paths(self):
        return write_inputs(self.data_directory, self.temporary_directory)

    def run_command(self, *command, core_count=2, capture_output=False):
        start_time = time.perf_counter()
        with (self.temporary_directory / "log").open("w+") as log_file:
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=subprocess.PIPE if capture_output else subprocess.DEVNULL,
                stderr=log_file,
                text=True,
                preexec_fn=lambda: set_cpu_affinity(core_count),
            )
            output = process.stdout.read() if capture_output else ""
            _, wait_status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(wait_status)
            if process.returncode:
                log_file.seek(0)
                sys.exit(f"{command} failed:\n{log_file.read()[-3000:]}")
        return ProcessResult(time.perf_counter() - start_time, usage.ru_maxrss * 1024, output)

    def run_probe(self, mode, input_name, *, method="auto", core_count=1, kb=None, run_count=3):
        """Return the median run of probe.py. Each run is a new process, so no text is cached."""
        python = self.peer_python if mode == "peer" else sys.executable
        arguments = mode, self.input_paths[input_name], kb or self.kb, method
        results = [
            json.loads(
                self.run_command(
                    python, PROBE_PATH, *arguments, core_count=core_count, capture_output=True
                ).output
            )
            for _ in range(run_count)
        ]
        return sorted(results, key=lambda result: result["rate"])[run_count // 2]

    def measure_rate(self, mode, input_name, **options):
        """Return the throughput in words per second, cached for the harness's lifetime."""
        key = str((mode, input_name, {"core_count": 1} | options | {"run_count": None}))
        if key not in self.measurement_cache:
            self.measurement_cache[key] = self.run_probe(mode, input_name, **options)["rate"]
        return self.measurement_cache[key]

    def print_row(self, label, measurement, baseline="", ratio="", speedup=None):
        if speedup:
            self.speedups[label], ratio = speedup, f"{speedup:.1f}×"
        print(f"| {label} | {measurement} | {baseline} | {ratio} |", flush=True)


def set_cpu_affinity(core_count):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:core_count])


def format_rate(rate):
    return f"{float(f'{rate:.3g}'):,.0f} words/s"
