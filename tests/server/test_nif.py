import pytest
from pynif import NIFCollection

from namelink.records import Link
from namelink.server.dbpedia import build_entity_iri
from namelink.site import Site

DBPEDIA_PREFIX = "http://dbpedia.org/resource/"


def annotate_text(client, text, spans=(), iri="http://example.org/0"):
    request = NIFCollection(uri="http://example.org/all")
    context = request.add_context(uri=iri, mention=text)
    for start, end in spans:
        context.add_phrase(beginIndex=start, endIndex=end)
    response = client.post("/nif?min_confidence=0", content=request.dumps(format="turtle").encode())
    assert response.headers["content-type"] == "text/turtle; charset=utf-8"
    (annotated_context,) = NIFCollection.loads(response.text, format="turtle").contexts
    assert (str(annotated_context.uri), annotated_context.mention) == (iri, text)
    return sorted(
        (phrase.beginIndex, phrase.endIndex, phrase.taIdentRef)
        for phrase in annotated_context.phrases
    )


def test_context_without_phrases_is_annotated(client):
    assert annotate_text(client, '😀 NASA said "\\" .\r\n<a> to Zed Quux.') == [
        (2, 6, DBPEDIA_PREFIX + "NASA"),
        (26, 34, "http://aksw.org/notInWiki/Zed_Quux"),
    ]


def test_only_input_phrases_are_linked(client):
    assert annotate_text(client, "NASA likes pop music", [(11, 20)]) == [
        (11, 20, DBPEDIA_PREFIX + "Pop_music")
    ]


def test_full_text_phrase_has_iri_distinct_from_context(client):
    assert annotate_text(
        client, "Barack Obama", [(0, 12)], iri="http://example.org/0#char=0,12"
    ) == [(0, 12, DBPEDIA_PREFIX + "Barack_Obama")]


def test_titles_are_escaped_in_iris(start_server, metacharacter_linker):
    phrases = annotate_text(
        start_server(metacharacter_linker),
        "AC/DC Zürich Who Made Who?",
        [(0, 5), (6, 12), (13, 26)],
    )
    names = [iri.removeprefix(DBPEDIA_PREFIX) for _, _, iri in phrases]
    assert names == ["AC%2FDC", "Zürich", "Who_Made_Who%3F"]


@pytest.mark.parametrize(
    ("url", "iri"),
    [
        ("https://gd.wikipedia.org/wiki/Alba", "http://gd.dbpedia.org/resource/Alba"),
        ("https://wiki.example/Alba", "https://wiki.example/Alba"),
        (None, "urn:namelink:Alba"),
    ],
)
def test_entity_iri_uses_dbpedia_only_for_wikipedia(url, iri):
    assert (
        build_entity_iri(Link(0, 4, "Alba", "LOC", "Alba", url, None, 1), Site(language="gd"))
        == iri
    )


@pytest.mark.parametrize(
    ("body", "message"), [(b"<a> <b>", "Turtle"), (b"", "no text"), (b"\xff", "UTF-8")]
)
def test_invalid_request_returns_422_with_cause(client, body, message):
    response = client.post("/nif", content=body)
    assert response.status_code == 422
    assert message in response.json()["detail"]
