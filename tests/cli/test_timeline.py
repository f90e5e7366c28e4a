"""Dates and kept columns, from `index` to `search` and `entities`."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import networkx as nx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from namelink.cli import entities, index, search
from namelink.corpus.index import PeriodCount, SearchIndex


@pytest.fixture
def db(tmp_path):
    return tmp_path / "index.db"


def invoke(module, *arguments):
    return CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def index_file(small_kb, db, caplog):
    """Index a file, and return the exit code and the dates by document id."""

    def index_file(path, *options):
        caplog.clear()
        exit_code = invoke(index, path, "--out", db, "--kb", small_kb, *options).exit_code
        hits = SearchIndex(db).search("Armenia", limit=100).documents
        return exit_code, [hit.date for hit in sorted(hits, key=lambda hit: hit.id)]

    return index_file


@pytest.fixture
def index_dates(index_file, tmp_path):
    """Index a CSV file with a row for each date."""

    def index_dates(values, *options, name="news"):
        rows = (f'{name}{number},so Armenia,"{value}"\n' for number, value in enumerate(values))
        path = tmp_path / f"{name}.csv"
        path.write_text("id,text,Date\n" + "".join(rows), errors="surrogateescape")
        return index_file(path, *options)

    return index_dates


def test_later_date_settles_order_for_its_own_file_only(index_dates):
    expected = ["2026-04-03", None, "2026-03-03", "2026-04-25"]
    assert index_dates(["03/04/2026", "", "3 March 2026", "25/04/2026"]) == (0, expected)
    expected += ["2026-03-04", "2026-04-25"]
    assert index_dates(["03/04/2026", "04/25/2026"], name="us") == (0, expected)
    assert index_dates(["03/04/2026"], name="zz") == (1, [*expected, None])


def test_ambiguous_date_is_reported_and_settled_by_option(index_dates, caplog):
    values = ["03/03/2026", "03/04/2026"]
    assert index_dates(values) == (1, ["2026-03-03", None])
    assert "news.csv, line 3: '03/04/2026' is ambiguous" in caplog.text
    assert "--date-order dmy (2026-04-03) or --date-order mdy (2026-03-04)" in caplog.text
    assert index_dates(values, "--date-order", "mdy") == (0, ["2026-03-03", "2026-03-04"])
    assert index_dates(values) == (1, ["2026-03-03", "2026-03-04"])


def test_conflicting_orders_are_never_mixed(index_dates, caplog):
    values = ["03/04/2026", "25/04/2026", "04/25/2026"]
    assert index_dates(values) == (1, [None] * 3)
    assert "line 4: '04/25/2026'" in caplog.text and "line 3: '25/04/2026'" in caplog.text
    assert index_dates(values, "--date-order", "dmy") == (1, ["2026-04-03", "2026-04-25", None])
    assert "line 4: '04/25/2026' is not a date with --date-order dmy" in caplog.text


def test_date_column_of_other_values_loses_no_document(index_dates, caplog):
    assert index_dates(["Medjool", "7", "caf\udce9"], "--encoding", "utf-8") == (0, [None] * 3)
    assert "line 2: 'Medjool' is not a date. 3 document(s)" in caplog.text
    assert index_dates(["Medjool"], "--date-column", "date") == (1, [None] * 3)
    assert index_dates(["2026-03-04"], "--date-column", "") == (0, [None] * 3)
    assert index_dates(["2026-03-04"], "--date-column", "day") == (1, [None] * 3)
    assert "no column 'day'" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "date,text,date\n2026-03-04,so Armenia,2026-03-05\n"),
        ("a.jsonl", '{"text": "so Armenia", "date": {"a": [true]}}\n'),
    ],
)
def test_repeated_or_nested_date_column_loses_no_document(index_file, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert index_file(tmp_path / name) == (0, [None])


def test_parquet_date_beyond_year_9999_loses_no_document(index_file, tmp_path):
    days = pa.array([0, 5_000_000], pa.date32())
    pq.write_table(pa.table({"text": ["so Armenia"] * 2, "date": days}), tmp_path / "a.parquet")
    assert index_file(tmp_path / "a.parquet") == (0, ["1970-01-01", None])


def test_excel_and_parquet_values_are_read(index_file, tmp_path, db):
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "text", "published"])
    workbook.active.append(["a", "so Armenia", datetime(2026, 3, 4, 12)])
    workbook.save(tmp_path / "a.xlsx")
    assert index_file(tmp_path / "a.xlsx", "--date-column", "Published") == (0, ["2026-03-04"])
    columns = {
        "id": ["b", "c"],
        "text": ["so Armenia"] * 2,
        "date": [datetime(2026, 3, 5, 1, tzinfo=ZoneInfo("Asia/Tokyo")), None],
        "extra": [{"price": Decimal("1.50"), "due": date(2026, 1, 2), "count": 3}] * 2,
    }
    pq.write_table(pa.table(columns), tmp_path / "b.parquet")
    expected = ["2026-03-04", "2026-03-05", None]
    assert index_file(tmp_path / "b.parquet", "--keep", "extra") == (0, expected)
    kept = SearchIndex(db).document(2).kept
    assert kept == {"extra": {"price": "1.50", "due": "2026-01-02", "count": 3}}


@pytest.mark.parametrize("id_options", [[], ["--id-column", ""]])
def test_reindexing_updates_date_and_erases_kept_value(index_file, tmp_path, db, id_options):
    path = tmp_path / "a.csv"
    for day, desk in (("2026-03-04", "Secret"), ("2026-03-05", "World")):
        path.write_text(f"id,text,date,desk\na,so Armenia,{day},{desk}\n")
        assert index_file(path, "--keep", "desk", *id_options) == (0, [day])
        assert f"{day}  desk: {desk}\n" in invoke(search, db, "Armenia").stdout
    assert b"Secret" not in db.read_bytes()
    hit = json.loads(invoke(search, db, "Armenia", "--format", "jsonl").stdout)
    assert (hit["date"], hit["kept"]) == ("2026-03-05", {"desk": "World"})


def test_wide_kept_integer_retains_its_digits(index_file, tmp_path, db):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "so Armenia", "serial": 10**25 + 1}))
    index_file(tmp_path / "a.jsonl", "--keep", "serial")
    assert SearchIndex(db).document(1).kept == {"serial": str(10**25 + 1)}


def test_range_includes_both_bounds_and_whole_periods(index_dates, db):
    index_dates(
        ["2025-12-31", "2026-02-28T23:59", "2026-03-01", "2026-03-31", "2026-03", "2026", ""]
    )
    for since, until, expected in [
        ("2026-02-28", "1 March 2026", "12"),
        ("2026-03", "2026-03", "234"),
        ("2026-03-01", "2026-03-31", "234"),
        ("2026-03-02", None, "3"),
        (None, "2026-03-30", "012"),
        (None, "2025", "0"),
        (date(2026, 1, 1), date(2026, 12, 31), "12345"),
    ]:
        results = SearchIndex(db).search("Armenia", since=since, until=until)
        assert "".join(hit.id[-1] for hit in results.documents) == expected
        (entity,) = SearchIndex(db).entities(since=since, until=until)
        assert results.total == entity.documents == len(expected)
    assert SearchIndex(db).search("Armenia", since="2026", by="month").periods == (
        PeriodCount("2026-02", 1),
        PeriodCount("2026-03", 3),
    )
    assert invoke(search, db, "Armenia", "--until", "2025").stdout.startswith("1 document ")


@pytest.fixture(scope="module")
def news_db(tmp_path_factory):
    directory = tmp_path_factory.mktemp("news")
    (directory / "news.csv").write_text(
        "date,text\n"
        "2026-03-04,(Reuters) - Brazil and Bolivia signed a treaty. Brazil will ratify it.\n"
        "2026-03-09,(Reuters) - Brazil and Bolivia met Zoë Quuxley.\n"
        "2026-04-01,(Reuters) - Brazil and Belgium met.\n"
        ",Brazil voted.\n"
    )
    invoke(index, directory / "news.csv", "--out", directory / "news.db")
    return directory / "news.db"


def test_entities_by_month_as_csv(news_db, tmp_path):
    invoke(entities, news_db, "--by", "month", "--out", tmp_path / "trend.csv")
    content = (tmp_path / "trend.csv").read_bytes().decode()
    assert content.startswith("\ufeffname,") and "Zoë" in content
    rows = [
        (row["title"], row["period"], row["documents"], row["mentions"])
        for row in csv.DictReader(io.StringIO(content))
    ]
    assert rows[:3] == [
        ("Brazil", "2026-03", "2", "3"),
        ("Brazil", "2026-04", "1", "1"),
        ("Brazil", "", "1", "1"),
    ]


def test_limit_counts_entities_not_periods(run, news_db):
    result = run("entities", news_db, "--by", "day", "--limit", "1", "--since", "2026-03-05")
    assert [line.split()[0] for line in result.stdout.splitlines()] == [
        "Period",
        "2026-03-09",
        "2026-04-01",
    ]
    assert "1 indexed document(s) have no date" in result.stderr


def test_geojson_has_longitude_first(news_db, tmp_path, starter):
    invoke(entities, news_db, "--until", "2026-03", "--out", tmp_path / "map.geojson")
    collection = json.loads((tmp_path / "map.geojson").read_bytes())
    assert collection["type"] == "FeatureCollection"
    brazil, bolivia = collection["features"]
    expected = starter.kb.find_entity("Brazil")
    assert brazil["geometry"] == {
        "type": "Point",
        "coordinates": [expected.longitude, expected.latitude],
    }
    assert (bolivia["properties"]["title"], bolivia["properties"]["documents"]) == ("Bolivia", 2)


def test_graphml_takes_filters(news_db, tmp_path):
    path = tmp_path / "graph.graphml"
    invoke(entities, news_db, "--types", "LOC,ORG", "--until", "2026-03", "--out", path)
    assert list(nx.read_graphml(path).edges(data="weight")) == [("Brazil", "Bolivia", 2)]
    assert invoke(entities, news_db, "--by", "day", "--out", path).exit_code == 2


def test_entities_never_overwrites_the_index(run, news_db):
    result = run("entities", news_db, "--format", "csv", "--out", news_db)
    assert result.returncode == 1
    assert SearchIndex(news_db).search("Brazil").total == 4


def test_documented_example_gives_the_documented_results(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "trends.md").read_text("utf-8")
    (tmp_path / "news.csv").write_text(page.partition("'END'\n")[2].partition("END\n")[0])
    invoke(index, tmp_path / "news.csv", "--out", db := tmp_path / "news.db")
    invoke(
        entities,
        db,
        "--types",
        "LOC",
        "--by",
        "month",
        "--limit",
        "1",
        "--out",
        tmp_path / "trend.txt",
    )
    assert (tmp_path / "trend.txt").read_text() in page
    assert len(SearchIndex(db).entities("LOC", located=True)) == 6
    invoke(entities, db, "--out", tmp_path / "network.graphml")
    degrees = dict(nx.read_graphml(tmp_path / "network.graphml").degree(weight="weight"))
    assert max(degrees, key=degrees.get) == "Brazil" and "Reuters" not in degrees
