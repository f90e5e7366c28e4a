import json
from urllib.parse import quote, quote_plus, unquote

import pyarrow as pa
import pytest
from lxml import html

import namelink


def post_queries(client, **queries):
    response = client.post("/reconcile", data={"queries": json.dumps(queries)})
    return {
        key: query_response["result"]
        for key, query_response in response.raise_for_status().json().items()
    }


@pytest.mark.parametrize("path", ["/reconcile", "/reconcile/"])
def test_manifest_urls_resolve(client, path):
    manifest = client.get(path).json()
    assert manifest["versions"] == ["0.2"]
    assert manifest["view"]["url"] == "https://en.wikipedia.org/wiki/{{id}}"
    assert "is a state" in client.get(manifest["preview"]["url"].replace("{{id}}", "Texas")).text
    suggest_url = "{service_url}{service_path}".format(**manifest["suggest"]["entity"])
    suggestions = client.get(suggest_url, params={"prefix": "Tex"}).json()["result"]
    assert len(suggestions) == 3
    assert (
        client.get(suggest_url, params={"prefix": "Tex", "cursor": 1}).json()["result"]
        == suggestions[1:]
    )


def test_batch_returns_result_for_every_query(client):
    results = post_queries(
        client,
        one={"query": " USA "},
        two={"query": "Georgia"},
        limited={"query": "Columbia", "limit": 1},
        unknown={"query": "Zed Quux"},
        long={"query": "x" * 20_000},
        number={"query": 1999},
        blank={"query": " "},
        absent={"properties": [{"pid": "p", "v": 1}]},
    )
    assert [len(result) for result in results.values()] == [1, 2, 1, 0, 0, 0, 0, 0]
    assert (results["one"][0]["id"], results["one"][0]["match"]) == ("United_States", True)
    assert [candidate["match"] for candidate in results["two"]] == [False, False]
    assert results["two"][0]["score"] >= results["two"][1]["score"]


def test_properties_are_used_as_context(start_server, linker):
    def build_query(*values):
        return {"query": "Georgia", "properties": [{"pid": "near", "v": value} for value in values]}

    results = post_queries(
        start_server(linker.with_options(method="cucerzan")),
        east=build_query("Armenia", {"id": "x", "name": "Azerbaijan"}),
        west=build_query(["Alabama", "Florida"]),
    )
    assert results["east"][0]["name"] == "Georgia (country)"
    assert results["west"][0]["name"] == "Georgia (U.S. state)"


def test_batch_results_equal_linker_match(client, linker):
    table = pa.table({"": ["Georgia", "Texas", "Univ. of Glasgow"], "near": ["Alabama", None, "x"]})
    queries = {
        name: {"query": name, "properties": [{"pid": "near", "v": near}] if near else []}
        for name, near in zip(*table.to_pydict().values(), strict=True)
    }
    expected_rows = linker.with_options(min_confidence=0).match(table, "").to_pylist()
    top_candidates = [
        (result[0]["name"], result[0]["score"])
        for result in post_queries(client, **queries).values()
        if result
    ]
    assert top_candidates == [
        (row["title"], round(100 * row["confidence"], 1)) for row in expected_rows if row["title"]
    ]
    assert len(top_candidates) >= 2


def test_suggest_returns_properties_and_types(client):
    services = client.get("/reconcile").json()["suggest"]

    def get_suggestions(suggest_type, prefix):
        url = "{service_url}{service_path}".format(**services[suggest_type])
        suggestions = client.get(url, params={"prefix": prefix, "type": "LOC"}).json()["result"]
        return [(record["id"], record["name"]) for record in suggestions]

    assert get_suggestions("property", "home town") == [("home town", "home town")]
    assert ("ORG", "Organisation") in get_suggestions("type", "org")
    assert get_suggestions("type", "Sett") == [("settlement", "settlement")]


def build_openrefine_preview_url(template, record_id):
    """Emulate JavaScript's `encodeURI(template.replace("{{id}}", id))`."""
    return quote(template.replace("{{id}}", record_id.replace("$$", "$")), safe=";,/?:@&=+$!*'()#")


@pytest.mark.parametrize(
    "title", ["AT&T", "C++", "Who Made Who?", "AC/DC", "Zürich", "Joey Bada$$"]
)
def test_id_round_trips_through_preview_and_view_urls(start_server, metacharacter_linker, title):
    client = start_server(metacharacter_linker)
    manifest = client.get("/reconcile").json()
    (record_id,) = [
        record["id"]
        for record in post_queries(client, q={"query": title})["q"]
        if record["name"] == title
    ]
    preview_template = manifest["preview"]["url"]
    legacy_id = title
    for id_variant in (record_id, legacy_id):
        form_encoded_url = preview_template.replace("{{id}}", quote_plus(id_variant))
        for url in (build_openrefine_preview_url(preview_template, id_variant), form_encoded_url):
            assert html.fromstring(client.get(url).text).findtext(".//title") == title
    view_url = manifest["view"]["url"].replace("{{id}}", quote_plus(record_id))
    assert unquote(view_url) == unquote(metacharacter_linker.entity(title).url)


@pytest.mark.parametrize("type_", ["ORG", ["ORG", "PER"], "band"])
def test_query_type_filters_candidates(client, type_):
    result = post_queries(client, q={"query": "Texas", "type": type_})["q"]
    assert [candidate["name"] for candidate in result] == ["Texas (band)"]
    assert [record["id"] for record in result[0]["type"]] == ["ORG", "band"]


def test_invalid_and_oversized_batches_are_rejected(client):
    for queries in ("{", "[]", '{"q": {"limit": -1}}'):
        assert client.get("/reconcile", params={"queries": queries}).status_code == 422
    queries = json.dumps({index: {} for index in range(1001)})
    assert client.post("/reconcile", data={"queries": queries}).status_code == 413


def test_custom_entity_view_links_to_custom_url(start_server, run, small_kb, tmp_path):
    (tmp_path / "own.csv").write_text("name,url\nQuux #1,https://quux.example/\n")
    run("add", tmp_path / "own.csv", "--kb", small_kb, "--out", tmp_path / "kb", check=True)
    client = start_server(namelink.Linker(tmp_path / "kb"))
    (candidate,) = post_queries(client, q={"query": "Quux #1"})["q"]
    view_url = build_openrefine_preview_url(
        client.get("/reconcile").json()["view"]["url"], candidate["id"]
    )
    assert 'href="https://quux.example/"' in client.get(view_url).text


def test_preview_escapes_html(start_server, metacharacter_linker):
    assert (
        "1 &lt; 2 &amp;amp; 3"
        in start_server(metacharacter_linker).get("/reconcile/preview?id=AC/DC").text
    )
