import gzip
from unittest import mock

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.dump import sidecar_tables, sql, streams
from namelink.errors import DumpError

HEADER = b"""-- MySQL dump 10.19, for debian-linux-gnu (x86_64)
CREATE TABLE `page_props` (
  `pp_page` int(10) unsigned NOT NULL,
  `pp_propname` varbinary(60) NOT NULL DEFAULT 'a, b (',
  `pp_value` blob NOT NULL,
  `pp_sortkey` decimal(5,2) DEFAULT NULL,
  PRIMARY KEY (`pp_page`,`pp_propname`)
);
"""
INSERT = b"INSERT INTO `page_props` VALUES "
ESCAPES = {
    ord(byte): b"\\" + code.encode() for byte, code in zip("'\"\\\n\r\0", "'\"\\nr0", strict=True)
}

SQL_FRAGMENTS = st.sampled_from(
    [*(bytes([byte]) for byte in b"'\"\\\n\0(),;17n\xff"), b"),(1,'", b"NULL"]
)
BLOBS = st.lists(SQL_FRAGMENTS, max_size=8).map(b"".join)


def quote_blob(value):
    return b"'" + b"".join(ESCAPES.get(byte, bytes([byte])) for byte in value) + b"'"


def read_raw_rows(path):
    batches = sql.read_rows(path, "page_props", ["pp_page", "pp_propname", "pp_value"])
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def read_page_props(sql_path, directory):
    sidecar_tables.write_page_props(sql_path, directory / "props.parquet", duckdb.connect())
    return [tuple(row.values()) for row in pq.read_table(directory / "props.parquet").to_pylist()]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sql") / "page_props.sql"


@given(
    rows=st.lists(st.tuples(st.integers(0, 2**40), BLOBS, BLOBS), min_size=1),
    separator=st.sampled_from([b",", b",\n", b",\r\n", b";\n" + INSERT]),
    chunk_bytes=st.integers(160, 300),
)
def test_rows_round_trip_at_any_chunk_size(path, rows, separator, chunk_bytes):
    row_literals = (
        b"(%d,%s,%s,NULL)" % (page_id, quote_blob(name), quote_blob(value))
        for page_id, name, value in rows
    )
    path.write_bytes(HEADER + INSERT + separator.join(row_literals) + b";\n")
    with mock.patch.object(streams, "CHUNK_BYTES", chunk_bytes):
        assert read_raw_rows(path) == [
            (b"%d" % page_id, name, value) for page_id, name, value in rows
        ]


@given(st.lists(SQL_FRAGMENTS).map(b"".join))
def test_arbitrary_bytes_yield_rows_or_raise_dump_error(path, noise):
    path.write_bytes(INSERT + noise)
    try:
        assert len(read_raw_rows(path)) <= noise.count(b"(")
    except DumpError as error:
        assert str(path) in str(error)


def test_page_props_are_merged_into_one_row_per_page(tmp_path):
    (tmp_path / "p.sql").write_bytes(
        INSERT
        + b"(2,'wikibase_item','q2',NULL),(1,'wikibase-shortdesc','It''s Z\xc3\xbcrich',NULL),"
        b"(2,'disambiguation','',NULL),(3,'wikibase-shortdesc','\xff',NULL),(4,'notoc','',-1.5),"
        b"(5,'wikibase-shortdesc','none',NULL),(1,_binary 'wikibase_item',_binary 'Q1');"
    )
    assert read_page_props(tmp_path / "p.sql", tmp_path) == [
        (1, "Q1", False, "It's Zürich"),
        (2, "Q2", True, None),
    ]


def test_empty_table_yields_no_rows(tmp_path):
    (tmp_path / "p.sql").write_bytes(HEADER)
    assert read_page_props(tmp_path / "p.sql", tmp_path) == []


def test_reader_parses_real_page_props_and_rejects_other_table(shared, tmp_path):
    formats_directory = shared / "data/formats"
    rows = read_page_props(formats_directory / "rmwiki-20240301-page_props.sql.gz", tmp_path)
    assert [row[:2] for row in rows] == [(1, "Q5296"), (799, "Q72"), (3824, "Q662541")]
    with pytest.raises(DumpError, match="not an SQL dump of the page_props"):
        read_raw_rows(formats_directory / "aawiki-20260101-categorylinks.sql.gz")


@pytest.mark.parametrize(("name", "compress"), [("p.sql", bytes), ("p.sql.gz", gzip.compress)])
def test_truncated_file_raises_dump_error(tmp_path, name, compress):
    content = compress(INSERT + b"(1,'wikibase_item','Q1',NULL),(2,'wikibase_item','Q2',NULL);")
    for length in (0, *range(len(INSERT) + 1, len(content))):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(DumpError, match="Download it again"):
            read_raw_rows(tmp_path / name)


GEO_COLUMNS = ["gt_id", "gt_page_id", "gt_globe", "gt_primary", "gt_lat", "gt_lon", "gt_name"]
GEO_COLUMNS += ["gt_lat_int", "gt_lon_int"]
GEO_ROWS = [
    [1, 7, "'earth'", 0, 1.0, 2.0, "'Pier (old), east'", 10, 20],
    [2, 7, "'earth'", 1, -33.5, 151.25, "NULL", -335, 1512],
    [3, 8, "'moon'", 1, 3.0, 4.0, "NULL", 30, 40],
    [4, 9, "'earth'", 1, "NULL", "NULL", "NULL", "NULL", "NULL"],
    [5, 10, "_binary 'earth'", 1, 5.5, 6.5, "NULL", 55, 65],
]


def read_coordinates(sql_path, directory):
    sidecar_tables.write_geo_tags(sql_path, directory / "geo.parquet", duckdb.connect())
    return [tuple(row.values()) for row in pq.read_table(directory / "geo.parquet").to_pylist()]


@pytest.mark.parametrize(
    "column_order",
    ["012345678", "012378456", "876543210", "201345", "401235"],
    ids=["Wikimedia", "current GeoData", "reversed", "string first", "decimal first"],
)
@pytest.mark.parametrize("is_complete_insert", [False, True])
def test_geo_tags_select_primary_earth_coordinates(tmp_path, column_order, is_complete_insert):
    indices = list(map(int, column_order))
    names = [f"`{GEO_COLUMNS[index]}`" for index in indices]
    definitions = ",\n".join(f"  {name} decimal(11,8)" for name in names)
    create_statement = (
        f"CREATE TABLE `geo_tags` (\n{definitions},\n  KEY `k` (`gt_lon`,`gt_id`)\n);\n"
    )
    insert_prefix = "INSERT INTO `geo_tags` "
    prefix = (
        f"{insert_prefix}({', '.join(names)}) "
        if is_complete_insert
        else create_statement + insert_prefix
    )
    rows = ",".join(f"({','.join(str(row[index]) for index in indices)})" for row in GEO_ROWS)
    (tmp_path / "g.sql").write_text(f"{prefix}VALUES {rows};\n")
    assert read_coordinates(tmp_path / "g.sql", tmp_path) == [(7, -33.5, 151.25), (10, 5.5, 6.5)]


@pytest.mark.parametrize("header", ["", "CREATE TABLE `geo_tags` (`gt_lat` float);\n"])
def test_geo_tags_with_unknown_column_order_raise_dump_error(tmp_path, header):
    (tmp_path / "g.sql").write_text(f"{header}INSERT INTO `geo_tags` VALUES (1,7,'earth',1,2,3);")
    with pytest.raises(DumpError, match="no CREATE TABLE statement with the column gt_id"):
        read_coordinates(tmp_path / "g.sql", tmp_path)


def test_page_props_are_read_by_column_name(tmp_path):
    (tmp_path / "p.sql").write_bytes(
        b"CREATE TABLE page_props (pp_propname BLOB, pp_sortkey FLOAT, pp_page INT, pp_value BLOB);"
        + INSERT
        + b"('wikibase_item',NULL,3,'Q9');"
    )
    assert read_page_props(tmp_path / "p.sql", tmp_path) == [(3, "Q9", False, None)]


def test_geo_tags_parse_english_sample(shared, tmp_path):
    rows = read_coordinates(shared / "data/enwiki-sample/enwiki-sample-geo_tags.sql.gz", tmp_path)
    assert rows[0] == pytest.approx((138, -32.9329, 117.1666))
