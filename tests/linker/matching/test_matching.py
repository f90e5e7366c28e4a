"""Tests `Linker.match` with the starter, on model-labelled tables."""

import json
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from namelink import Linker
from namelink.errors import InputError
from namelink.evaluate.gold import TitleResolver
from namelink.evaluate.metrics import compute_calibration_error
from namelink.linker.matching import Cells
from namelink.linker.matching.cells import WINDOW_ROWS
from namelink.linker.results.column_names import make_unique_names

OUTPUT_COLUMNS = ["title", "url", "entity_id", "fine_type", "confidence"]


@pytest.fixture(scope="module")
def linker(starter):
    return starter.with_options(min_confidence=0)


@pytest.fixture(scope="module")
def format_1_kb(tmp_path_factory):
    fixture = Path(__file__).parents[2] / "kb/format-1"
    return shutil.copytree(fixture, tmp_path_factory.mktemp("old") / "kb")


def match_titles(linker, names, heading="name", **context):
    return linker.match(pa.table({heading: names, **context}), heading)["title"].to_pylist()


@pytest.mark.parametrize(
    ("cell", "title"),
    [
        ("Univ. of Oxford", "University of Oxford"),
        ("Nippon Telegraph & Tel", "Nippon Telegraph and Telephone"),
        ("Cisco Systms", "Cisco Systems"),
        ("Panasonic (Matsushita)", "Panasonic Corporation"),
        ("London, Jack, 1876-1916", "Jack London"),
        ("Hague, The", "The Hague"),
        ("Portland, ME", "Portland, Maine"),
        ("Portland, OR", "Portland, Oregon"),
        ("Paris, Texas", "Paris, Texas"),
        ("C++", "C++"),
        ("UNIVERSITY OF OSLO", "University of Oslo"),
        ("  jean   sibelius\n", "Jean Sibelius"),
        ("Reykjavik[12]", "Reykjavík"),
        ("Reykjav?k", "Reykjavík"),
        ("Reykjavi\u0301k", "Reykjavík"),
        ("Georgia (the country)", "Georgia (country)"),
    ],
)
def test_match_handles_noisy_cells(linker, cell, title):
    assert match_titles(linker, [cell]) == [title]


@pytest.mark.parametrize(
    ("other_cells", "title"),
    [
        (["Venus", "Mars", "Jupiter", "Saturn", "Neptune"], "Mercury (planet)"),
        (["Zinc", "Cadmium", "Lead", "Copper", "Arsenic"], "Mercury (element)"),
        (["Gladiator", "Titanic", "Casablanca", "Amadeus", "Platoon"], "Chicago (2002 film)"),
        (["Boston", "Houston", "Denver", "Seattle", "Phoenix"], "Chicago"),
    ],
)
def test_match_uses_column_as_context(linker, other_cells, title):
    assert match_titles(linker, [title.split()[0], *other_cells])[0] == title


def test_match_uses_row_as_context_unless_overridden(linker):
    frame = pa.table({"name": ["Georgia"] * 2, "capital": ["Tbilisi", "Atlanta"], "n": [1, 2]})
    actual_titles = linker.match(frame, "name")["title"].to_pylist()
    assert actual_titles == ["Georgia (country)", "Georgia (U.S. state)"]
    assert len(set(linker.match(frame, "name", context="n")["title"].to_pylist())) == 1


def test_match_uses_heading_as_context(linker):
    assert match_titles(linker, ["Mercury"], "Planet") == ["Mercury (planet)"]
    assert match_titles(linker, ["Mercury"], "Chemical element") == ["Mercury (element)"]


def test_match_does_not_corefer_cell_with_row(linker):
    cities, teams = ["Chicago", "Boston", "Denver"], ["Bulls", "Celtics", "Nuggets"]
    teams = [f"{city} {team}" for city, team in zip(cities, teams, strict=True)]
    assert match_titles(linker, cities, "city", team=teams) == cities


def test_match_keeps_rows_of_empty_and_unknown_cells(linker):
    names = [None, "", " \t", "Oslo", "Xqzvvt Wrrbl", "???", "x" * 100_000, "\u200b"]
    result = linker.match(pa.table({"name": names}), "name")
    assert result["name"].to_pylist() == names
    assert result["title"].to_pylist() == [None] * 3 + ["Oslo"] + [None] * 4
    confidences = result["confidence"].to_pylist()
    assert confidences[:3] == [None] * 3 and confidences[4:] == [0] * 4


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_match_preserves_columns_and_frame_type(starter, make_frame):
    frame = make_frame({"Title": ["Oslo", None], "tags": [["a"], []], "year": [1.5, None]})
    result = starter.match(frame, "Title")
    assert type(result) is type(frame)
    assert pa.table(result).column_names == [
        "Title",
        "tags",
        "year",
        "matched_title",
        *OUTPUT_COLUMNS[1:],
    ]
    assert pa.table(result)["matched_title"].to_pylist() == ["Oslo", None]
    assert len(starter.match(frame[:0], "Title")) == 0


def test_match_preserves_pandas_index_and_accepts_mixed_types(starter):
    frame = pd.DataFrame({"name": ["Oslo", "Bergen"], 7: [1, "Norway"]}, index=["b", "a"])
    assert starter.match(frame, "name")["title"].to_dict() == {"b": "Oslo", "a": "Bergen"}


def test_runners_up_exclude_prediction(linker):
    frame = pa.table({"name": ["Mercury", None]})
    linked_row, empty_row = linker.match(frame, "name", runners_up=2).to_pylist()
    nil_row = (
        linker.with_options(min_confidence=1).match(frame, "name", runners_up=2).to_pylist()[0]
    )
    assert (
        linked_row["confidence"]
        >= linked_row["candidate_1_confidence"]
        >= linked_row["candidate_2_confidence"]
    )
    assert nil_row["title"] is None
    assert (nil_row["candidate_1"], nil_row["candidate_2"]) == (
        linked_row["title"],
        linked_row["candidate_1"],
    )
    assert set(empty_row.values()) == {None}
    ranked_matches = next(linker.match_batches([Cells(["Mercury", None], heading="name")])).ranked(
        2
    )
    assert [[match.title for match in row] for row in ranked_matches] == [
        [linked_row["title"], linked_row["candidate_1"]],
        [],
    ]


def test_types_option_filters_candidates(linker):
    assert match_titles(linker.with_options(types=["PER"]), ["Washington"]) == ["George Washington"]


def test_match_batches_streams_and_is_independent_of_batch_size(linker):
    names = ["Mercury", "Venus", None, "Georgia", "Zinc", "Java", "Oslo"] * WINDOW_ROWS

    def match_in_batches(batch_size, workers):
        batches = (
            Cells(names[start : start + batch_size]) for start in range(0, len(names), batch_size)
        )
        results = linker.match_batches([Cells([]), *batches], workers=workers)
        return pa.concat_tables(matches.to_table(1) for matches in results)

    assert match_in_batches(len(names), 1).equals(match_in_batches(333, 2))
    infinite_batches = iter(lambda: Cells(names[:100]), None)
    assert len(next(linker.match_batches(infinite_batches))) == 100


@pytest.mark.parametrize("method", ["auto", "baseline", "cucerzan", "esa"])
def test_match_supports_format_1_kb_with_custom_entities(format_1_kb, method):
    names = ["Obama, Barack", "Harbour Lights (demo)", "Armenia"]
    actual_titles = match_titles(Linker(format_1_kb, method, min_confidence=0), names)
    assert actual_titles == ["Barack Obama", "Harbour Lights", "Armenia"]


def test_match_applies_rules(run, small_kb, tmp_path):
    (tmp_path / "rules.csv").write_text("name,always,never\nGeorgia,Armenia,\nTexas,,*\n")
    result = run(
        "add", "--rules", tmp_path / "rules.csv", "--kb", small_kb, "--out", tmp_path / "kb"
    )
    assert result.returncode == 0, result.stderr
    actual_titles = match_titles(
        Linker(tmp_path / "kb"), ["Georgia", "Georgia (GA)", "Texas", "Alabama"]
    )
    assert actual_titles == ["Armenia", "Armenia", None, "Alabama"]


def test_accuracy_and_calibration_on_real_web_tables(shared, linker):
    """The thresholds leave a small margin from the starter's measured metrics."""
    articles, outcomes = TitleResolver(linker.kb, shared / "data/gold/same-article.tsv"), []
    lines = (shared / "data/entities/tables.jsonl").read_text("utf-8").splitlines()
    for table in map(json.loads, lines):
        columns = list(zip(*table["rows"], strict=True))
        names = columns.pop(table["header"].index(table["column"]))
        result = next(linker.match_batches([Cells(names, columns, table["column"])])).to_table()
        outcomes += [
            (
                row["confidence"] or 0,
                articles.resolve_title(row["title"]) == articles.resolve_title(title),
            )
            for row, title in zip(result.to_pylist(), table["titles"], strict=True)
            if title
        ]
    assert sum(is_correct for _, is_correct in outcomes) / len(outcomes) >= 0.885
    assert compute_calibration_error(outcomes) < 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "nme"}, "no column 'nme'"),
        ({"column": "n"}, "only strings"),
        ({"column": "name", "context": ["town"]}, "no column 'town'"),
        ({"column": "name", "runners_up": -1}, "between 0 and 20"),
    ],
)
def test_match_rejects_invalid_arguments(starter, options, message):
    with pytest.raises(InputError, match=message):
        starter.match(pa.table({"name": ["Oslo"], "n": [1]}), **options)


def test_output_column_names_avoid_input_names():
    assert make_unique_names([" TITLE", "matched_title"], ["title", "url"]) == [
        "matched_title_2",
        "url",
    ]
