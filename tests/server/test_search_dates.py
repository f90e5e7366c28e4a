import pytest

from namelink.corpus.document import Document
from namelink.corpus.index import SearchIndex, SearchIndexWriter
from namelink.corpus.index.metadata import MetadataOptions


@pytest.fixture
def dated_client(start_server, linker, tmp_path):
    metadata = MetadataOptions(keep_columns=["desk"])
    writer = SearchIndexWriter(tmp_path / "db", "enwiki", metadata=metadata)
    for number, day in enumerate(["2025-12-31", "2026-03-04", "2026-03-09", ""]):
        document = Document(number, "we like NASA.", extra_fields={"date": day, "desk": number})
        writer.add(document, linker.link(document.text))
    writer.commit()
    return start_server(index=SearchIndex(tmp_path / "db"))


def test_search_filters_by_date_and_counts_periods(dated_client):
    results = dated_client.get("/api/search?entity=NASA&limit=1").json()
    assert (results["total"], results["by"]) == (4, "month")
    assert results["periods"] == [
        {"period": "2025-12", "documents": 1},
        {"period": "2026-03", "documents": 2},
    ]
    results = dated_client.get("/api/search?entity=NASA&since=2026&until=2026-03-04&by=year").json()
    assert results["periods"] == [{"period": "2026", "documents": 1}]
    (hit,) = results["documents"]
    document = dated_client.get("/api/search/document", params={"number": hit["number"]}).json()
    for record in (hit, document):
        assert (record["date"], record["kept"]) == ("2026-03-04", {"desk": 1})
    (entity,) = dated_client.get("/api/search/entities?since=2026").json()["entities"]
    assert entity["documents"] == 2


def test_ambiguous_bound_is_a_client_error(dated_client):
    response = dated_client.get("/api/search?entity=NASA&since=03/04/2026")
    assert response.is_client_error
    assert "2026-03-04 or 2026-04-03" in response.json()["detail"]
