"""Partitioned aggregation: a GROUP BY that exceeds memory, using little disk space.

By default DuckDB spills most rows uncompressed, each with space for all of its aggregates.
"""

import shutil

from duckdb import DuckDBPyConnection

from namelink.builder.runtime.job import Job, create_parquet_view

_MAX_HASH_ROW_BYTES = 200  # per row of DuckDB's hash table


def create_grouped_table(
    job: Job,
    database: DuckDBPyConnection,
    table: str,
    query: str,
    *,
    source_query: str,
    row_count: int,
    partition_key: str,
) -> None:
    """Create `table` by running `query`, which reads `FROM part`, on each partition.

    The rows of `source_query` are partitioned by the hash of `partition_key`.
    """
    partition_count = row_count * _MAX_HASH_ROW_BYTES // job.sql_memory_limit + 1
    if partition_count == 1:
        database.execute(
            f"CREATE TABLE {table} AS WITH part AS NOT MATERIALIZED ({source_query}) {query}"
        )
        return
    directory = job.scratch_directory / f"{table}-parts"
    # DuckDB's hash tables use the low bits, which must still vary within a partition.
    database.execute(
        f"""COPY (SELECT *, (hash({partition_key}) >> 32) % {partition_count} AS part_number
        FROM ({source_query})) TO $directory
        (FORMAT parquet, PARTITION_BY part_number, COMPRESSION zstd, COMPRESSION_LEVEL 1,
            DICTIONARY_SIZE_LIMIT 0)""",
        {"directory": str(directory)},
    )
    database.execute(f"CREATE TABLE {table} AS WITH part AS ({source_query} LIMIT 0) {query}")
    for partition_directory in sorted(directory.glob("*")):
        create_parquet_view(database, "part", *partition_directory.iterdir())
        database.execute(f"INSERT INTO {table} FROM ({query}); DROP VIEW part")
        shutil.rmtree(partition_directory)
