"""Estimation of a build's disk use and duration, extrapolated from the dump's first pages."""

import logging
import shutil
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rich.filesize import decimal

from namelink.builder.runtime.job import Job
from namelink.dump.pages import read_batches
from namelink.dump.sources import Sources
from namelink.errors import BuildError
from namelink.wikitext import WikitextParser

log = logging.getLogger("namelink")

_SAMPLE_XML_BYTES = 8 << 20
# These rates were measured by the scale benchmark. Disk is in bytes, and time in CPU seconds.
_BASE_DISK_BYTES, _DISK_PER_TEXT_BYTE, _DISK_PER_LINK = 50e6, 0.85, 50
_SECONDS_PER_XML_BYTE, _SECONDS_PER_TEXT_BYTE, _SECONDS_PER_LINK = 10e-9, 45e-9, 8e-6
_SECONDS_PER_BZIP2_BYTE = 25e-9  # per byte of decompressed XML
_CPU_UTILISATION = 0.85
# In a partial dump, many links add a new entity each, up to the number of titles in the wiki.
_DISK_PER_PARTIAL_LINK, _MAX_PARTIAL_LINKS = 200, 20e6
_ALL_METHODS_FACTOR = 1.5
# A dump's first pages are its oldest and have the most content, so estimates tend to be too high.
_MAX_OVERESTIMATE_FACTOR = 1.25


@dataclass(frozen=True)
class BuildEstimate:
    disk_bytes: int  # peak use, including the knowledge base
    seconds: float


def estimate_build(job: Job, dump_path: Path, total_bytes: int) -> BuildEstimate:
    """Extrapolate from `dump_path`, the first of the dump files, to their `total_bytes`."""
    with closing(read_batches(dump_path, _SAMPLE_XML_BYTES, job.worker_count)) as batches:
        batch = next(batches)
    pages, parsed_links = WikitextParser(job.site).parse(batch.parse_articles(job.site)[0])
    scale_factor = total_bytes / max(batch.compressed_bytes, 1)
    xml_bytes = scale_factor * sum(map(len, batch.chunks))
    text_bytes = scale_factor * pages["text"].nbytes
    link_count = scale_factor * len(parsed_links)
    disk_bytes = _BASE_DISK_BYTES + _DISK_PER_TEXT_BYTE * text_bytes + _DISK_PER_LINK * link_count
    disk_bytes += _DISK_PER_PARTIAL_LINK * min(link_count, _MAX_PARTIAL_LINKS) * job.options.partial
    cpu_seconds = (
        _SECONDS_PER_XML_BYTE * xml_bytes
        + _SECONDS_PER_TEXT_BYTE * text_bytes
        + _SECONDS_PER_LINK * link_count
    )
    cpu_seconds += _SECONDS_PER_BZIP2_BYTE * xml_bytes * (dump_path.suffix == ".bz2")
    methods_factor = _ALL_METHODS_FACTOR if job.options.all_methods else 1
    return BuildEstimate(
        int(methods_factor * disk_bytes),
        methods_factor * cpu_seconds / max(1, _CPU_UTILISATION * job.worker_count),
    )


def check_disk_space(job: Job, sources: Sources, output_directory: Path) -> None:
    """Log the estimate, or raise BuildError if it exceeds the free disk space."""
    if not (dump_path := next(sources.iter_dumps(), None)):
        return
    estimate = estimate_build(job, dump_path, sources.total_bytes)
    free_bytes = max(
        shutil.disk_usage(job.scratch_directory).free
        - sources.count_pending_bytes(job.scratch_directory),
        0,
    )
    if estimate.disk_bytes > free_bytes * _MAX_OVERESTIMATE_FACTOR:
        raise BuildError(
            f"This build needs about {decimal(estimate.disk_bytes)} of disk space in addition to "
            f"the dump, but the disk of {output_directory} has {decimal(free_bytes)} free. "
            "Free some space, or set --out to a directory on another disk. "
            "If the dump is being downloaded, --delete-downloads saves its size."
        )
    log.info(
        "Expect about %s of disk at the peak (%s is free) and %s on %d of this machine's cores.",
        *(
            decimal(estimate.disk_bytes),
            decimal(free_bytes),
            _format_duration(estimate.seconds),
            job.worker_count,
        ),
    )


def _format_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes > 100:
        return f"{minutes / 60:.1f} hours"
    return f"{minutes} minutes" if minutes > 1 else "a minute"
