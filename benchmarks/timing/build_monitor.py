"""Monitoring of a build's time, memory and disk usage, step by step."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import psutil

from timing.harness import NAMELINK_COMMAND, set_cpu_affinity

POLL_INTERVAL_SECONDS = 0.5


@dataclass
class StepUsage:
    label: str
    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int = 0
    peak_disk_bytes: int = 0


def measure_disk_usage(directory):
    """Return the bytes that `directory` occupies, counting each hard-linked file once."""
    result = subprocess.run(["du", "-sB1", directory], capture_output=True, text=True, check=False)
    return int(result.stdout.split()[0])


def monitor_build(source, directory, *options):
    """Build into `directory/kb`, and return the total usage and that of each logged step."""
    directory.mkdir()
    command = [*NAMELINK_COMMAND, "build", source, "--out", directory / "kb", *options]
    steps, log_lines, stop_event = (
        [StepUsage("Starting", time.perf_counter(), 0)],
        [],
        threading.Event(),
    )
    child = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: set_cpu_affinity(2)
    )
    process = psutil.Process(child.pid)

    def poll_usage():
        while not stop_event.wait(POLL_INTERVAL_SECONDS):
            with suppress(psutil.Error):
                step = steps[-1]
                step.peak_rss_bytes = max(step.peak_rss_bytes, process.memory_info().rss)
                step.peak_disk_bytes = max(step.peak_disk_bytes, measure_disk_usage(directory))

    threading.Thread(target=poll_usage, daemon=True).start()
    for line in child.stderr:
        log_lines.append(line)
        print(f"{time.perf_counter() - steps[0].seconds:6.0f} s  {line}", end="", file=sys.stderr)
        if not any(log_line.startswith("Built ") for log_line in log_lines):
            steps.append(StepUsage(line.strip(), time.perf_counter(), sum(process.cpu_times()[:2])))
    _, child.returncode, usage = os.wait4(child.pid, 0)
    stop_event.set()
    steps.append(StepUsage("", time.perf_counter(), usage.ru_utime + usage.ru_stime))
    if child.returncode:
        sys.exit(
            f"The build failed with exit status {os.waitstatus_to_exitcode(child.returncode)}."
        )
    peak_disk_bytes = max(
        measure_disk_usage(directory), *(recorded_step.peak_disk_bytes for recorded_step in steps)
    )
    seconds = steps[-1].seconds - steps[0].seconds
    total_usage = StepUsage(
        "The whole build",
        seconds,
        steps[-1].cpu_seconds,
        usage.ru_maxrss * 1024,
        peak_disk_bytes,
    )
    for step, next_step in pairwise(steps):
        step.seconds = next_step.seconds - step.seconds
        step.cpu_seconds = next_step.cpu_seconds - step.cpu_seconds
    return total_usage, steps[:-1]
