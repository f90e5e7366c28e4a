import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

CONFORMANCE_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def fuzz_operation(operation, mode):
    @given(case=operation.as_strategy(generation_mode=mode))
    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    def validate_response(case):
        # A linking method is compiled on first use, hence the long timeout.
        case.call_and_validate(checks=CONFORMANCE_CHECKS, timeout=600)

    validate_response()


def test_fuzzed_responses_conform_to_openapi_schema(client, monkeypatch):
    # Generated URLs must never be fetched, even if the exclusion below stops matching.
    monkeypatch.delattr("namelink.server.document_routes.fetch_page")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    schema = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
    operations = [result.ok() for result in schema.exclude(path="/api/fetch").get_all_operations()]
    paths = {operation.path for operation in operations}
    assert paths == set(client.get("/openapi.json").json()["paths"]) - {"/api/fetch"}
    for operation in operations:
        fuzz_operation(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.path in (
            "/api/link",
            "/api/batch",
            "/api/search",
            "/api/match/export",
            "/rest/annotate",
        ):
            fuzz_operation(operation, schemathesis.GenerationMode.NEGATIVE)


def test_integer_fields_accept_integral_floats(client):
    body = {"id": 1.0, "text": "Texas", "spans": [[0.0, 5.0]], "candidates": 2.0}
    (link,) = client.post("/api/link", json=body).json()["links"]
    assert (link["end"], len(link["candidates"])) == (5, 2)
    error_detail = client.post("/api/link", json=body | {"id": 1.5}).json()["detail"]
    assert error_detail.startswith(
        "body.id.string: Input should be a valid string. body.id.number:"
    )


def test_405_response_lists_all_allowed_methods(client):
    for path in ("/reconcile", "/rest/spot"):
        assert set(client.put(path).headers["allow"].split(", ")) == {"GET", "POST"}


def test_openapi_disambiguate_example_is_valid(client):
    operation = client.get("/openapi.json").json()["paths"]["/rest/disambiguate"]["get"]
    (example,) = operation["parameters"][0]["schema"]["examples"]
    assert client.get("/rest/disambiguate", params={"text": example}).is_success


def test_empty_form_parameter_uses_default(client):
    assert client.get("/rest/annotate?text=a&confidence=&policy=").json()["@confidence"] == "0.5"


def test_parquet_export_accepts_zero_links(client):
    body = {"text": "Texas", "spans": [], "format": "parquet"}
    assert client.post("/api/export", json=body).content.startswith(b"PAR1")
