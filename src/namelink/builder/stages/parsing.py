"""The first build stages, which convert the dump and its sidecar files to Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from namelink.builder.runtime.job import Job
from namelink.builder.stages.shards import SHARD_DIRECTORIES, split_shard, write_shards
from namelink.dump.sidecar_files import GEO_TAGS_PATTERN, PAGE_PROPS_PATTERN
from namelink.dump.sidecar_tables import write_geo_tags, write_page_props
from namelink.dump.sources import Sources
from namelink.wikitext import LINKS_SCHEMA, PAGES_SCHEMA

# Each sidecar file with its writer, and the columns of the empty table written if it is missing.
_SIDE_TABLES = {
    "page_props": (
        PAGE_PROPS_PATTERN,
        write_page_props,
        {"wikidata": pa.string(), "disambiguation": pa.bool_(), "description": pa.string()},
    ),
    "geo_tags": (
        GEO_TAGS_PATTERN,
        write_geo_tags,
        {"latitude": pa.float32(), "longitude": pa.float32()},
    ),
}


def parse_dumps(job: Job, sources: Sources, output_directory: Path) -> None:
    """Write one file per shard into each of SHARD_DIRECTORIES."""
    parsed_dump_count = len(list(output_directory.glob("part-*.done")))
    sources.release_dumps(parsed_dump_count)
    with job.track_step("Parsing pages", sources.total_bytes) as advance_progress:
        for dump_index, dump_path in enumerate(
            sources.iter_dumps(parsed_dump_count), parsed_dump_count
        ):
            write_shards(
                dump_path,
                job.site,
                output_directory,
                f"{dump_index:04}",
                job.worker_count,
                advance_progress,
            )
            (output_directory / f"part-{dump_index}.done").touch()
            sources.release_dumps(dump_index + 1)
    if not any(output_directory.glob("part-*.done")):
        empty_tables = split_shard(PAGES_SCHEMA.empty_table(), LINKS_SCHEMA.empty_table())
        for directory_name, table in zip(SHARD_DIRECTORIES, empty_tables, strict=True):
            (output_directory / directory_name).mkdir(exist_ok=True)
            pq.write_table(table, output_directory / directory_name / "empty.parquet")


def read_side_tables(job: Job, sources: Sources, output_directory: Path) -> None:
    """Write the directory `side_tables`."""
    (output_directory / "side_tables").mkdir()
    for table_name, (sidecar_type, write_sidecar_table, columns) in _SIDE_TABLES.items():
        path = output_directory / "side_tables" / f"{table_name}.parquet"
        if sidecar_path := sources.get_sidecar_file(sidecar_type):
            with job.open_database(f"Reading {table_name}") as database:
                write_sidecar_table(sidecar_path, path, database)
        else:
            pq.write_table(pa.schema({"page_id": pa.int64(), **columns}).empty_table(), path)
