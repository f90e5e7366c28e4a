import json

import pytest

from namelink.server.table_routes import MatchResponse

TABLE_CSV = "title;near\r\nGeorgia;Alabama\r\n=Texas;é\r\n;\r\nNASA;\r\n"


def post_table(client, path, table=TABLE_CSV, encoding="utf-8", **fields):
    return client.post(path, files={"table": ("a.csv", table.encode(encoding))}, data=fields)


def test_export_equals_match_command_output(client, run, small_kb, tmp_path):
    (tmp_path / "a.csv").write_bytes(TABLE_CSV.encode())
    output_path = tmp_path / "b.csv"
    run(
        "match",
        tmp_path / "a.csv",
        "--kb",
        small_kb,
        "--column",
        "title",
        "--out",
        output_path,
        check=True,
    )
    assert b"wiki/NASA" in output_path.read_bytes()
    assert (
        post_table(client, "/api/match/export", column="title").content == output_path.read_bytes()
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_columns_and_rows_are_listed_for_review(client, encoding):
    columns = post_table(client, "/api/table", encoding=encoding).json()["columns"]
    assert columns[1] == {"name": "near", "index": 1, "sheet": None, "examples": ["Alabama", "é"]}
    rows = post_table(client, "/api/match", encoding=encoding, column="Title").json()["rows"]
    assert [row["name"] for row in rows] == ["Georgia", "=Texas", "", "NASA"]
    assert (rows[0]["context"], len(rows[0]["candidates"])) == ("Alabama", 2)
    assert MatchResponse(rows=rows, warnings=[]).model_dump()["rows"] == rows


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"column": "name"}, "It has: 'title', 'near'"),
        ({"column": ""}, "requires column_index"),
        ({"column_index": 0}, "either column or column_index"),
        ({"column": "", "column_index": 2}, "index from 0 to 1"),
        ({"column": "", "column_index": -1}, "index from 0 to 1"),
        ({"choices": "{"}, "JSON"),
        ({"choices": json.dumps({4: "NASA"})}, "has no row 4"),
        ({"choices": json.dumps({0: "Nowhere"})}, "“Nowhere”"),
    ],
)
def test_invalid_request_returns_422_with_cause(client, fields, message):
    response = post_table(client, "/api/match/export", **{"column": "title"} | fields)
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_row_limit_returns_413(client, monkeypatch):
    monkeypatch.setattr("namelink.server.table_routes.MAX_DOCUMENTS", 3)
    response = post_table(client, "/api/match", column="title")
    assert (response.status_code, "Split the table" in response.text) == (413, True)


def test_first_row_is_data_if_has_header_is_false(client):
    fields = {"table": "NASA\nAlabama\n", "has_header": "false"}
    [column] = post_table(client, "/api/table", **fields).json()["columns"]
    assert (column["name"], column["examples"]) == ("column1", ["NASA", "Alabama"])
    rows = post_table(client, "/api/match", column="column1", **fields).json()["rows"]
    assert [row["name"] for row in rows] == ["NASA", "Alabama"]
    export_response = post_table(client, "/api/match/export", column="column1", **fields)
    assert export_response.content.decode("utf-8-sig").startswith("NASA,NASA,")
