import json
import shutil
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from fpdf import FPDF

from namelink import Linker
from namelink.server import schemas

TEXT = "😀 Columbia and Discovery flew for NASA.\r\nZed Quux watched from Texas."


def to_json_records(links):
    return json.loads(json.dumps(links.to_dicts()))


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "cucerzan"}, {"min_confidence": 1}, {"concepts": True}, {"types": ["org"]}],
)
def test_link_response_matches_python_api(client, linker, options):
    response = client.post("/api/link", json={"text": TEXT, **options}).json()
    assert response == {"links": to_json_records(linker.with_options(**options).link(TEXT))}
    assert "NASA" in [link["text"] for link in response["links"]]


def test_link_with_spans_and_details_conforms_to_schema(client, linker):
    spans, details = [(34, 38), (2, 10)], {"candidates": 2, "explain": True}
    response = client.post(
        "/api/link", json={"id": 7, "text": TEXT, "spans": spans, **details}
    ).json()
    assert response == {"id": 7, "links": to_json_records(linker.link(TEXT, spans, **details))}
    assert schemas.LinkedDocument(**response).model_dump(exclude_unset=True) == response


def test_entities_are_listed_on_request(client, linker):
    entities = json.loads(json.dumps([entity.to_dict() for entity in linker.link(TEXT).entities()]))
    assert {"NASA", "Zed Quux"} < {entity["name"] for entity in entities}
    response = client.post("/api/link", json={"text": TEXT, "entities": True}).json()
    assert response["entities"] == entities
    assert (
        schemas.LinkedDocument(**response).model_dump(mode="json", exclude_unset=True) == response
    )
    batch = client.post("/api/batch", json={"documents": [TEXT], "entities": True}).json()
    assert batch == {"documents": [response]}
    request_body = {"text": TEXT, "entities": True, "format": "jsonl"}
    assert client.post("/api/export", json=request_body).json()["entities"] == entities


def test_batch_preserves_order_and_ids(client, linker):
    texts = [f"{TEXT} {'Florida. ' * (index % 7)}" for index in range(2000)]
    documents = [*texts, "", {"id": "x", "text": "Texas", "spans": [[0, 5]], "year": 1}]
    *text_results, empty_result, span_result = client.post(
        "/api/batch", json={"documents": documents}
    ).json()["documents"]
    assert [document["links"] for document in text_results] == list(
        map(to_json_records, linker.link_many(texts))
    )
    assert empty_result == {"links": []}
    assert span_result == {"id": "x", "links": to_json_records(linker.link("Texas", [(0, 5)]))}
    assert client.post("/api/batch", json={"documents": []}).json() == {"documents": []}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_link_accepts_bom_utf16_and_lone_surrogates(client, encoding):
    body = '{"id": "\\ud83d", "text": "\\ud83d NASA", "spans": [[0, 6]]}\r\n'.encode(encoding)
    response = client.post("/api/link", content=body, headers={"content-type": "application/json"})
    assert response.json()["links"][0]["text"] == "\ufffd NASA"


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("link", "{}", "body.text: Field required"),
        ("link", '{"text": "a",', "not valid JSON"),
        ("link", '{"text": 5}', "body.text"),
        ("link", '{"text": "a", "min_confidance": 1}', "min_confidance"),
        ("link", '{"text": "a", "\\ud800": 1}', "body"),
        ("link", '{"text": "a", "min_confidence": NaN}', "min_confidence"),
        ("link", '{"text": "a", "method": "magic"}', "cucerzan"),
        ("link", '{"text": "a", "min_confidence": 2}', "min_confidence"),
        ("link", '{"text": "a", "concepts": "no"}', "concepts"),
        ("link", '{"text": "a", "types": ["firm"]}', "company"),
        ("link", '{"text": "a", "spans": [[0, 2]]}', "outside its text"),
        ("link", '{"text": "a", "spans": [[false, true]]}', "body.spans.0"),
        (
            "batch",
            '{"documents": ["a", {"text": "a", "spans": [[1, 1]]}]}',
            "documents.1: The span",
        ),
        ("batch", '{"documents": ["a", null]}', "documents.1"),
    ],
)
def test_invalid_request_returns_422_with_cause(client, path, body, message):
    response = client.post(
        f"/api/{path}", content=body, headers={"content-type": "application/json"}
    )
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_missing_json_content_type_is_reported(client):
    assert "Content-Type" in client.post("/api/link", data={"text": "a"}).json()["detail"]


def test_missing_method_or_index_error_names_option(start_server, metacharacter_linker):
    client = start_server(metacharacter_linker)
    assert "lsa" not in client.get("/health").json()["methods"]
    assert "/health lists" in client.post("/api/link", json={"text": "", "method": "lsa"}).text
    assert "no search index" in client.get("/api/search?entity=Texas").json()["detail"]


def test_kb_routes_return_candidates_entities_and_health(client, linker):
    senses = client.get("/api/candidates?name=Georgia").json()["candidates"]
    assert [sense["entity"]["title"] for sense in senses] == [
        "Georgia (U.S. state)",
        "Georgia (country)",
    ]
    assert client.get("/api/entity?title=USA").json()["title"] == "United States"
    assert client.get("/api/entity?title=Nowhere").status_code == 404
    assert client.get("/api/suggest?prefix=Gla").json()["entities"][0]["title"] == "Glasgow"
    health = client.get("/health").json()
    assert health["kb"]["identity"] == linker.kb.manifest.identity
    assert health["methods"]["auto"] == {"min_confidence": 0.5}
    assert health["methods"]["lsa"] == {"min_confidence": 0}


@pytest.mark.parametrize("format", ["html", "markdown", "tsv", "jsonl"])
def test_export_equals_link_command_output(client, run, small_kb, format):
    text = "<b>x</b> [x](y) for NASA and =Texas"
    expected_output = run("link", "--kb", small_kb, "--text", text, "--format", format).stdout
    assert "NASA" in expected_output
    assert client.post("/api/export", json={"text": text, "format": format}).text == expected_output


def test_text_route_extracts_file_text(client):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="Zürich")
    for name, data in {"a.pdf": bytes(pdf.output()), "a.txt": "Zürich".encode("utf-16")}.items():
        assert client.post(f"/api/text?name={name}", content=data).json()["text"] == "Zürich"
    assert "a.pdf cannot be read" in client.post("/api/text?name=a.pdf", content=b"no").text


def test_link_skips_markdown_code(client):
    document = client.post("/api/text?name=a.md", content=b"see `Texas` and Glasgow.").json()
    links = client.post("/api/link", json=document).json()["links"]
    assert [(link["start"], link["text"]) for link in links] == [(16, "Glasgow")]


def test_fetch_reads_public_pages_only(client, web):
    loopback_response = client.post(
        "/api/fetch", json={"url": f"http://127.0.0.1:{web.server_port}/"}
    )
    assert "not a public address" in loopback_response.json()["detail"]
    assert web.requested_addresses == []
    public_response = client.post("/api/fetch", json={"url": "http://news.example/"})
    assert public_response.json()["text"].startswith("The orbiter")


def test_search_distinguishes_senses(client):
    results = client.get("/api/search", params={"entity": "Georgia (country)"}).json()
    assert [hit["id"] for hit in results["documents"]] == ["caucasus"]
    redirect = "National Aeronautics and Space Administration"
    assert client.get("/api/search", params={"entity": [redirect, "Florida"]}).json()["total"] == 25


def test_search_hit_resolves_to_document_and_omits_directory(client):
    (hit,) = client.get("/api/search?entity=Armenia").json()["documents"]
    document = client.get("/api/search/document", params={"number": hit["number"]}).json()
    for record in (hit, document):
        assert (record["headline"], record["source"]) == ("Two neighbours", "world.csv")
    text_by_title = {
        link["title"]: document["text"][link["start"] : link["end"]] for link in document["links"]
    }
    assert text_by_title["Georgia (country)"] == "Georgia"
    assert client.get(f"/api/search/document?number={10**30}").status_code == 404


def test_indexed_entities_support_type_filter_and_paging(client):
    def list_entities(query):
        entities = client.get(f"/api/search/entities?{query}").json()["entities"]
        return [(entity["title"], entity["documents"]) for entity in entities]

    assert list_entities("limit=2") == [("Florida", 26), ("NASA", 25)]
    assert list_entities("types=ORG") == list_entities("offset=1&limit=1") == [("NASA", 25)]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_service_keeps_open_kb_after_deletion_or_replacement(
    start_server, client, small_kb, metacharacter_linker, tmp_path, is_replaced
):
    def collect_responses(service):
        methods = service.get("/health").json()["methods"]
        link_responses = [
            service.post("/api/link", json=request_body | {"method": name}) for name in methods
        ]
        return [response.json() for response in (*link_responses, *map(service.get, paths))]

    def get_file_sizes():
        return {path: path.stat().st_size for path in tmp_path.rglob("*")}

    request_body = {"text": TEXT, "explain": True, "concepts": True}
    paths = ["/api/entity?title=USA", "/api/candidates?name=Georgia", "/reconcile/suggest?prefix=T"]
    paths.append('/reconcile?queries={"q": {"query": "Glasgw"}}')
    kb_path = shutil.copytree(small_kb, tmp_path / "kb")
    running_client = start_server(Linker(kb_path))
    shutil.rmtree(kb_path)
    if is_replaced:
        shutil.copytree(metacharacter_linker.kb.path, kb_path)
    original_sizes = get_file_sizes()
    assert collect_responses(running_client) == collect_responses(client)
    assert get_file_sizes() == original_sizes


def build_command_without_modules(*modules):
    """Return a namelink command line in which importing any of `modules` fails."""
    setup_code = f"import runpy, sys; sys.modules.update(dict.fromkeys({modules}))"
    return [
        sys.executable,
        "-c",
        f"{setup_code}; runpy.run_module('namelink', run_name='__main__')",
    ]


def test_serve_command_reports_missing_extra():
    result = subprocess.run(
        [*build_command_without_modules("fastapi"), "serve"], capture_output=True, text=True
    )
    assert "needs fastapi" in result.stderr
    assert ".[serve]" in result.stderr


def test_serve_command_runs_on_loopback_with_only_serve_extra_and_exits_cleanly(small_kb):
    command = build_command_without_modules(
        "docx", "mcp", "openpyxl", "pandas", "pypdfium2", "pyspark", "spacy"
    )
    command += ["serve", "--kb", small_kb, "--port", "0"]
    options = ["--max-bytes", "99", "--allow-origin", "https://a.example"]
    with (
        socket.socket() as pending_connection,
        subprocess.Popen(command + options, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            url = next(line for line in process.stderr if "Serving on" in line).split()[2]
            assert url.startswith("http://127.0.0.1:")
            headers = {"origin": "https://a.example"}
            with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
                assert client.post("/api/link", json={"text": TEXT[:9]}).is_success
                assert client.post("/api/link", json={"text": "NASA" * 99}).status_code == 413
                assert client.post("/api/text", content="déjà vu".encode("cp1252")).is_success
                assert "needs pypdfium2" in client.post("/api/text", content=b"%PDF-").text
                pending_connection.connect(("127.0.0.1", client.base_url.port))
                pending_connection.sendall(
                    b"POST /nif HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9\r\n\r\n"
                )
                assert client.get("/health").is_success
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""


def test_serve_command_reports_port_in_use(run, small_kb):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        result = run("serve", "--kb", small_kb, "--port", occupied_socket.getsockname()[1])
    assert result.returncode == 1
    assert "already in use. Choose another" in result.stderr


def test_link_warns_on_language_mismatch(client):
    texts = ["We like NASA.", "Вчера мы долго говорили о NASA."]
    english_result, russian_result = client.post("/api/batch", json={"documents": texts}).json()[
        "documents"
    ]
    assert "warning" not in english_result
    assert russian_result["links"] == []
    assert "Translate it" in russian_result["warning"]
    assert client.post("/api/link", json={"text": texts[1]}).json() == russian_result
