"""Conversion of the page_props and geo_tags SQL dumps to Parquet, with one row per page."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from namelink.dump.sql import read_rows

_PAGE_PROPS_COLUMNS = ["pp_page", "pp_propname", "pp_value"]
_SELECTED_PROPERTIES = pa.array([b"wikibase_item", b"disambiguation", b"wikibase-shortdesc"])
# Joins can spill to disk, unlike string aggregates. Values are blobs and may be invalid UTF-8.
_PAGE_PROPS_QUERY = """
    WITH texts AS NOT MATERIALIZED (
        SELECT try(decode(pp_page)::BIGINT) AS page_id, pp_propname AS name,
            nullif(trim(try(decode(pp_value))), '') AS text
        FROM read_parquet($rows)
    )
    SELECT page_id, wikidata, flag IS NOT NULL AS disambiguation, description
    FROM (SELECT page_id, upper(text) AS wikidata FROM texts
          WHERE name = 'wikibase_item' AND regexp_full_match(text, '[Qq][0-9]+'))
    FULL JOIN (SELECT page_id, true AS flag FROM texts WHERE name = 'disambiguation')
        USING (page_id)
    FULL JOIN (SELECT page_id, text AS description FROM texts
               WHERE name = 'wikibase-shortdesc' AND lower(text) != 'none') USING (page_id)
    ORDER BY page_id
"""

_GEO_TAGS_COLUMNS = ["gt_id", "gt_page_id", "gt_globe", "gt_primary", "gt_lat", "gt_lon"]
_COORDINATES_QUERY = """
    SELECT try(decode(gt_page_id)::BIGINT) AS page_id,
        try(decode(gt_lat)::FLOAT) AS latitude, try(decode(gt_lon)::FLOAT) AS longitude
    FROM read_parquet($rows)
    WHERE gt_globe = 'earth' AND gt_primary = '1'
        AND abs(latitude) <= 90 AND abs(longitude) <= 180
    QUALIFY row_number() OVER (PARTITION BY gt_page_id ORDER BY gt_id) = 1
    ORDER BY page_id
"""


def write_page_props(sql_path: Path, output_path: Path, database: DuckDBPyConnection) -> None:
    """Write `page_id, wikidata, disambiguation, description` to `output_path`."""
    batches = read_rows(sql_path, "page_props", _PAGE_PROPS_COLUMNS)
    filtered_batches = (
        batch.filter(pc.is_in(batch["pp_propname"], _SELECTED_PROPERTIES)) for batch in batches
    )
    _write_query_result(
        database, _PAGE_PROPS_QUERY, filtered_batches, _PAGE_PROPS_COLUMNS, output_path
    )


def write_geo_tags(sql_path: Path, output_path: Path, database: DuckDBPyConnection) -> None:
    """Write `page_id, latitude, longitude` for pages with primary coordinates on Earth."""
    batches = read_rows(sql_path, "geo_tags", _GEO_TAGS_COLUMNS)
    _write_query_result(database, _COORDINATES_QUERY, batches, _GEO_TAGS_COLUMNS, output_path)


def _write_query_result(
    database: DuckDBPyConnection,
    query: str,
    batches: Iterable[pa.RecordBatch],
    columns: list[str],
    output_path: Path,
) -> None:
    rows_path = output_path.with_suffix(".rows")
    with pq.ParquetWriter(rows_path, pa.schema(dict.fromkeys(columns, pa.binary()))) as writer:
        for batch in batches:
            writer.write_batch(batch)
    database.execute(
        f"COPY ({query}) TO $target (FORMAT parquet)",
        {"rows": str(rows_path), "target": str(output_path)},
    )
    rows_path.unlink()
