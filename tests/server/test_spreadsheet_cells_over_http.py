"""Tests that `/reconcile` and the page's table routes agree with `Linker.match`."""

import csv
import io
import json

import pytest

from namelink.linker.matching import Cells


@pytest.mark.parametrize(
    "names",
    [
        ["ES", "NA", "NO", "MX", "N/A", "Total"],
        ["Yemen, Rep.", "Oslo", "TBD", "https://en.wikipedia.org/wiki/Jean_Sibelius"],
        ["OJSC Rosneft", "NIKE INC-CL B", "Toyota Cafe", "Sony", "Unknown"],
    ],
)
def test_service_agrees_with_library(start_server, starter, names):
    # The protocol has no heading, so the other two get none.
    expected_table = next(starter.match_batches([Cells(names)])).to_table()
    expected_titles = expected_table["title"].to_pylist()
    assert any(expected_titles) and not all(expected_titles)
    client, csv_file = start_server(starter), io.StringIO()
    csv.writer(csv_file).writerows([name] for name in names)
    files = {"table": ("a.csv", csv_file.getvalue().encode())}

    fields = {"has_header": "false"}
    [column] = client.post("/api/table", files=files, data=fields).json()["columns"]
    fields["column"] = column["name"]
    rows = client.post("/api/match", files=files, data=fields).json()["rows"]
    assert [row["title"] for row in rows] == expected_titles

    queries = {str(index): {"query": name} for index, name in enumerate(names)}
    responses = client.post("/reconcile", data={"queries": json.dumps(queries)}).json()
    top_results = [(responses[key]["result"] or [{"score": 0}])[0] for key in queries]
    actual_titles = [result["name"] if result["score"] >= 50 else None for result in top_results]
    assert actual_titles == expected_titles
    assert [result["score"] / 100 for result in top_results] == pytest.approx(
        expected_table["confidence"].to_pylist(), abs=0.001
    )
