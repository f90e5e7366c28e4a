"""Measure a build at the scale of English Wikipedia, on a synthetic dump.

    python benchmarks/scale.py DATA KB WORK_DIRECTORY [--scale 0.05] [--memory 8GB]

DATA contains enwiki-sample/, enwiki-titles.tsv.xz, gold/ and ner/. KB is the sample built with
--partial. The next run reuses the dump in WORK_DIRECTORY and replaces the KB built there.
At full scale that needs 55 GB. Linux only; keep the machine idle. The output is Markdown.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from synthetic_dump import EXISTING_DIRECTORY, scale_option
from timing.build_monitor import measure_disk_usage, monitor_build
from timing.harness import NAMELINK_COMMAND, Harness, format_rate


def format_gigabytes(byte_count):
    return f"{byte_count / 1e9:.2f} GB"


def report_steps(steps):
    print("| Step | Seconds | Processor seconds | Peak resident memory | Peak disk |")
    print("|---|---|---|---|---|")
    for step in steps:
        times = f"{step.seconds:.0f} | {step.cpu_seconds:.1f}"
        peaks = " | ".join(map(format_gigabytes, (step.peak_rss_bytes, step.peak_disk_bytes)))
        print(f"| {step.label} | {times} | {peaks} |")


def report_linking(harness, kb):
    print("\n| Measure | The synthetic dump's KB | Compared with | Ratio |\n|---|---|---|---|")
    harness.print_row("The finished KB", format_gigabytes(measure_disk_usage(kb)))
    for label in ("The first `link`", "The second `link`"):
        usage = harness.run_command(
            *NAMELINK_COMMAND, "link", "--kb", kb, "--text", "Georgia borders Armenia."
        )
        harness.print_row(label, f"{usage.seconds:.2f} s")
    rate, sample_rate = (
        harness.measure_rate("link", "news", kb=kb),
        harness.measure_rate("link", "news"),
    )
    baseline = f"the sample's KB, {format_rate(sample_rate)}"
    harness.print_row("`auto` on news", format_rate(rate), baseline, f"{rate / sample_rate:.2f}")


@click.command(help=__doc__)
@click.argument("data_directory", type=EXISTING_DIRECTORY)
@click.argument("kb", type=EXISTING_DIRECTORY)
@click.argument(
    "work_directory", type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)
@scale_option
@click.option("--memory", default="8GB", show_default=True)
def main(data_directory, kb, work_directory, scale, memory):
    dump_directory = work_directory / f"dump-{scale:g}"
    build_directory = work_directory / f"built-{scale:g}"
    if not dump_directory.exists():
        # Use a subprocess, or the generator's memory would count towards the build's peak.
        script = Path(__file__).with_name("synthetic_dump.py")
        command = [
            sys.executable,
            script,
            data_directory,
            kb,
            dump_directory,
            "--scale",
            str(scale),
        ]
        subprocess.run(command, check=True)
    shutil.rmtree(build_directory, ignore_errors=True)
    total_usage, steps = monitor_build(dump_directory, build_directory, "--memory", memory)
    print(f"The dump is {format_gigabytes(measure_disk_usage(dump_directory))}.\n")
    report_steps([*steps, total_usage])
    with tempfile.TemporaryDirectory() as temporary_directory:
        report_linking(
            Harness(data_directory, kb, Path(), Path(temporary_directory)), build_directory / "kb"
        )


if __name__ == "__main__":
    main()
