"""Tests `match` on the cells of real spreadsheets: codes, placeholders, legal forms and URLs."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from smallwiki import write_dump
from stubmirror import make_page_props_sql

from namelink import Linker
from namelink.candidates.cells.legal_forms import LegalFormStripper
from namelink.linker.matching import Cells

# Model-labelled columns. A null title means that the row must get none.
TABLES_PATH = Path(__file__).with_name("spreadsheet_tables.jsonl")


def match_titles(linker, names, heading="name"):
    return next(linker.match_batches([Cells(names, (), heading)])).to_table()["title"].to_pylist()


def read_tables(path):
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def assert_table_matches(linker, table):
    names = [name for (name,) in table["rows"]]
    expected_titles = [title and linker.kb.find_entity(title).title for title in table["titles"]]
    actual_titles = match_titles(linker, names, table["column"])
    assert list(zip(names, actual_titles, strict=True)) == list(
        zip(names, expected_titles, strict=True)
    )


@pytest.mark.parametrize("table", read_tables(TABLES_PATH), ids=lambda table: table["id"])
def test_every_row_matches(starter, table):
    assert_table_matches(starter, table)


def test_every_row_of_shared_cases_matches(starter, shared):
    tables = read_tables(shared / "cases/cells.jsonl")
    assert tables
    for table in tables:
        assert_table_matches(starter, table)


def test_placeholders_do_not_change_other_rows(starter):
    names = ["Mercury", "Venus", "Mars"]
    plain_table, padded_table = (
        starter.match(pa.table({"name": cells}), "name")
        for cells in (names, [*names, "N/A", "none", "-", "TOTAL"])
    )
    assert padded_table[:3].equals(plain_table)
    assert padded_table["confidence"].to_pylist()[3:] == [0] * 4


@pytest.mark.parametrize(
    ("names", "expected_title"),
    [
        (["Chevron", "Total", "ExxonMobil", "Petrobras"], "Total S.A."),
        (["Chevron", "ExxonMobil", "Petrobras", "Total"], None),
        (["Chevron", "Total", "ExxonMobil", "Total", "Petrobras"], None),
        (["Oslo", "Total", "Madrid", "Lisbon"], None),
        (["Total", "Total"], None),
    ],
)
def test_total_is_a_name_only_among_companies(starter, names, expected_title):
    assert match_titles(starter, names)[names.index("Total")] == expected_title


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("", ["CA", "GA", "AL", "IL", "MA"]),
        ("state", ["CA", "GA", "AL", "IL", "TX"]),
        ("uf", ["BA", "ES", "MG", "PA", "RJ"]),
        ("", ["FRA", "JFK", "LHR", "MAD", "CDG"]),
        ("language", ["DE", "FR", "IT", "ES"]),
        ("", ["de", "fr", "it", "es"]),
        ("country code", ["212", "233", "234", "254"]),
    ],
)
def test_other_codes_are_not_resolved_as_countries(starter, heading, names):
    (matches,) = starter.match_batches([Cells(names, (), heading)])
    assert not any(
        match.fine_type == "country" and match.confidence > 0.9
        for row in matches.ranked(1)
        for match in row
    )


@pytest.mark.parametrize(
    ("heading", "names", "expected_titles"),
    [
        ("countryCode", ["de"], ["Germany"]),
        ("Country", ["040", "578", "724"], ["Austria", "Norway", "Spain"]),
        ("", ["Norway", "AUT", "Spain"], ["Norway", "Austria", "Spain"]),
        ("", ["Iran (Islamic Rep. of)"], ["Iran"]),
    ],
)
def test_country_forms_are_resolved(starter, heading, names, expected_titles):
    assert match_titles(starter, names, heading) == expected_titles


@pytest.mark.parametrize(
    ("name", "expected_names"),
    [
        ("Acme Co.,Ltd.", ["Acme Co.", "Acme"]),
        ("Acme (Pty) Ltd", ["Acme"]),
        ("Acme GmbH & Co. KG", ["Acme"]),
        ("Acme, S.A.B. de C.V.", ["Acme"]),
        ("ПАО «Акме»", ["Акме"]),
        ("ACME INTL CORP-CL B", ["ACME INTL CORP", "ACME INTL", "ACME"]),
        ("Acme S.p.A.", ["Acme"]),
        ("Acme Spa", []),
        ("Lexington, KY", []),
        ("Limited", []),
    ],
)
def test_legal_forms_are_dropped_in_order(name, expected_names):
    queries = LegalFormStripper("en").generate_rewrites(name)
    assert [query.name for query in queries] == expected_names


@pytest.mark.parametrize(
    ("cell", "expected_title"),
    [
        ("https://en.wikipedia.org/wiki/Mercury_(element)#History", "Mercury (element)"),
        ("en.wikipedia.org/wiki/AC/DC?oldformat=true", "AC/DC"),
        ("https://en.m.wikipedia.org/w/index.php?title=AT%26T&oldid=1", "AT&T"),
        ("https://en.wikipedia.org/wiki/C%2B%2B", "C++"),
        ("https://en.wikipedia.org/wiki/Myanmar", "Burma"),
        ("<https://dbpedia.org/page/Paris,_Texas>", "Paris, Texas"),
        ("dbr:Oslo", "Oslo"),
        ("Reykjav%C3%ADk", "Reykjavík"),
        ("jean%20sibelius", "Jean Sibelius"),
        ("https://de.wikipedia.org/wiki/Jean_Sibelius", "Jean Sibelius"),
        ("https://en.wikipedia.org/wiki/Oslo_(no_such_article)", None),
        ("https://en.wikipedia.org/wiki/", None),
        ("https://example.org/wiki/Oslo", None),
        ("Q999999999", None),
    ],
)
def test_addresses_are_resolved(starter, cell, expected_title):
    assert match_titles(starter, [cell, None]) == [expected_title, None]


def test_types_option_filters_resolved_cells(starter):
    names = ["dbr:Oslo", "dbr:Jean_Sibelius", "Yemen, Rep."]
    assert match_titles(starter.with_options(types=["PER"]), names) == [None, "Jean Sibelius", None]


@pytest.fixture(scope="module")
def wikidata_linker(build_dump, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wikidata")
    write_dump(
        directory / "enwiki-20260101-pages-articles.xml",
        {"Oslo": "'''Oslo''' is on [[Earth]].", "Earth": "'''Earth''' has [[Oslo]]."},
    )
    (directory / "enwiki-20260101-page_props.sql.gz").write_bytes(
        make_page_props_sql([(1, "wikibase_item", "Q585"), (2, "wikibase_item", "Q2")])
    )
    return Linker(build_dump(directory), "baseline")


def test_wikidata_ids_are_resolved(wikidata_linker):
    names = ["Q585", "Q2", "http://www.wikidata.org/entity/Q585", "wd:Q2", "Q586"]
    assert match_titles(wikidata_linker, names) == ["Oslo", "Earth", "Oslo", "Earth", None]


def test_quarters_are_not_wikidata_ids(wikidata_linker):
    assert match_titles(wikidata_linker, ["Q1", "Q2", "Q3", "Q4"], "quarter") == [None] * 4
    assert match_titles(wikidata_linker, ["Q2"], "Wikidata id") == ["Earth"]


def test_rules_override_placeholders_and_codes(run, small_kb, tmp_path):
    (tmp_path / "rules.csv").write_text("name,always,never\nOther,Texas,\nARM,Alabama,\n")
    output_directory = tmp_path / "kb"
    arguments = "--rules", tmp_path / "rules.csv", "--kb", small_kb, "--out", output_directory
    run("add", *arguments, check=True)
    actual_titles = match_titles(Linker(output_directory), ["Other", "ARM", "AM"], "country")
    assert actual_titles == ["Texas", "Alabama", "Armenia"]
