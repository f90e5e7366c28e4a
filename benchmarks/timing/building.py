"""Benchmarks of `extract` and `build` against wikiextractor and wikipedia2vec."""

import bz2
import shutil
import time

import indexed_bzip2

from timing.build_monitor import measure_disk_usage, monitor_build
from timing.harness import NAMELINK_COMMAND

FOOTER = b"</mediawiki>\n"


def list_dump_parts(harness):
    return sorted((harness.data_directory / "enwiki-sample").glob("*multistream?.xml*"))


def merge_dump_parts(harness):
    """Merge the sample for the peers: the first header, all page streams and one footer."""
    path = harness.temporary_directory / "sample.xml.bz2"
    with path.open("wb") as file:
        for part_index, part_path in enumerate(list_dump_parts(harness)):
            index_path = part_path.with_name(
                part_path.name.replace("multistream", "multistream-index").replace(".xml", ".txt")
            )
            with bz2.open(index_path) as lines:
                start = int(lines.readline().split(b":")[0]) if part_index else 0
            streams = part_path.read_bytes()
            file.write(streams[start : streams.rindex(b"BZh91AY&SY")])
        file.write(bz2.compress(FOOTER))
    return path


def time_decompression(harness):
    start_time = time.perf_counter()
    for part_path in list_dump_parts(harness):
        with indexed_bzip2.open(str(part_path), parallelization=2) as file:
            while file.read(1 << 24):
                pass
    return time.perf_counter() - start_time


def time_extract(harness):
    harness.run_command(*NAMELINK_COMMAND, "extract", list_dump_parts(harness)[0])
    seconds = harness.run_command(
        *NAMELINK_COMMAND, "extract", harness.data_directory / "enwiki-sample"
    ).seconds
    peer_seconds = harness.run_command(
        harness.peer_python, "-m", "wikiextractor.WikiExtractor", merge_dump_parts(harness),
        "--links", "--json", "--processes", 2, "-q",
        "-o", harness.temporary_directory / "extracted",
    ).seconds  # fmt: skip
    harness.print_row(
        "`extract` on the sample",
        f"{seconds:.1f} s",
        f"wikiextractor, {peer_seconds:.0f} s",
        speedup=peer_seconds / seconds,
    )
    decompression_time = time_decompression(harness)
    harness.print_row(
        "The same",
        f"{seconds:.1f} s",
        f"decompression alone, {decompression_time:.1f} s",
        f"{seconds / decompression_time:.1f}",
    )


def measure_build(harness, source, name, *options):
    """Return a build's duration and a summary of its peak usage and output size."""
    build_directory = harness.temporary_directory / name
    total_usage, _ = monitor_build(
        source, build_directory, "--partial", "--memory", "4GB", *options
    )
    summary = (
        f"{total_usage.seconds:.0f} s, {total_usage.peak_rss_bytes / 1e9:.1f} GB of memory, "
        f"{total_usage.peak_disk_bytes / 1e9:.1f} GB of disk, "
        f"a KB of {measure_disk_usage(build_directory) / 1e9:.2f} GB"
    )
    return total_usage.seconds, summary


def measure_sample_build(harness):
    if "build" not in harness.measurement_cache:
        harness.measurement_cache["build"] = measure_build(
            harness, harness.data_directory / "enwiki-sample", "sample"
        )
    return harness.measurement_cache["build"]


def time_build(harness):
    seconds, summary = measure_sample_build(harness)
    executable, peer_directory = (
        harness.peer_python.with_name("wikipedia2vec"),
        harness.temporary_directory / "peer",
    )
    peer_directory.mkdir()
    dump_path, dictionary_path = peer_directory / "dump", peer_directory / "words"
    steps = (
        ("build-dump-db", merge_dump_parts(harness), dump_path),
        ("build-dictionary", dump_path, dictionary_path),
        ("build-link-graph", dump_path, dictionary_path, peer_directory / "links"),
        ("build-mention-db", dump_path, dictionary_path, peer_directory / "mentions"),
    )
    peer_seconds = sum(
        harness.run_command(executable, *step, "--pool-size", 2).seconds for step in steps
    )
    shutil.rmtree(peer_directory)
    harness.print_row(
        "`build` on the sample",
        summary,
        f"wikipedia2vec, {peer_seconds:.0f} s",
        speedup=peer_seconds / seconds,
    )
