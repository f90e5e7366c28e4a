"""Parsing of a dump's articles into shards of Parquet files."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.scratch import write_scratch_table
from namelink.dump.pages import PageBatch, read_batches
from namelink.parallel import map_ordered
from namelink.site import Site
from namelink.wikitext import WikitextParser

SHARD_DIRECTORIES = ("parsed_pages", "text", "parsed_links")
TEXT_ROW_GROUP_SIZE = 512  # small, so that reading one page's text decompresses little else
SHARD_BYTES = 20 << 20  # of XML, which hold about 16 MB of wikitext


def write_shards(
    dump_path: Path,
    site: Site,
    output_directory: Path,
    prefix: str,
    worker_count: int,
    advance_progress: Callable[[int], None],
) -> None:
    """Write `{prefix}-{n}.parquet` in each of SHARD_DIRECTORIES, skipping existing shards.

    The output does not depend on `worker_count`. `advance_progress` is called with the number of
    file bytes read.
    """
    parser = WikitextParser(site)
    for directory_name in SHARD_DIRECTORIES:
        (output_directory / directory_name).mkdir(parents=True, exist_ok=True)

    def write_shard(indexed_batch: tuple[int, PageBatch]) -> int:
        shard_index, batch = indexed_batch
        files = [
            output_directory / directory_name / f"{prefix}-{shard_index:05}.parquet"
            for directory_name in SHARD_DIRECTORIES
        ]
        if batch.truncation_error or not all(file.exists() for file in files):
            articles, error = batch.parse_articles(site)
            if error:
                raise error
            for table, file in zip(split_shard(*parser.parse(articles)), files, strict=True):
                _write_table_atomically(table, file)
        return batch.compressed_bytes

    with closing(read_batches(dump_path, SHARD_BYTES, worker_count)) as batches:
        for stored_bytes in map_ordered(write_shard, enumerate(batches), worker_count):
            advance_progress(stored_bytes)


def split_shard(pages: pa.Table, links: pa.Table) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Return a table for each of SHARD_DIRECTORIES.

    The text is separate so that it can be deleted early.
    """
    page_rows = links["row"].to_numpy()[links["start"].to_numpy() >= 0]
    text_link_counts = pa.array(np.bincount(page_rows, minlength=len(pages)), pa.int32())
    page_attributes = pages.drop_columns("text").append_column("text_links", text_link_counts)
    return page_attributes, pages.select(["text"]), links


def _write_table_atomically(table: pa.Table, path: Path) -> None:
    temporary_path = path.with_suffix(".unfinished")
    write_scratch_table(
        temporary_path, table, TEXT_ROW_GROUP_SIZE if "text" in table.column_names else None
    )
    with temporary_path.open("rb+") as file:
        # A resumed build trusts any file with its final name, even after a power failure.
        os.fsync(file.fileno())
    temporary_path.replace(path)
