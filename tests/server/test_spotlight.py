import shutil
from pathlib import Path
from urllib.parse import quote_plus

import pytest
import rdflib
import spacy
import spotlight
from lxml import etree

import namelink

TEXT = "😀 NASA & Zed Quux met in Glasgow."
DBPEDIA_PREFIX = "http://dbpedia.org/resource/"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def create_spacy_pipeline(client, **config):
    nlp = spacy.blank("en")
    endpoint = f"{client.url}/rest"
    nlp.add_pipe("dbpedia_spotlight", config={"dbpedia_rest_endpoint": endpoint, **config})
    return nlp


def get_surface_forms(client, **parameters):
    response = client.get("/rest/annotate", params={"text": TEXT, "confidence": 0, **parameters})
    return [resource["@surfaceForm"] for resource in response.json().get("Resources", [])]


def test_pyspotlight_annotates_text(client, linker):
    nasa, glasgow = spotlight.annotate(f"{client.url}/rest/annotate", TEXT)
    assert (nasa["URI"], nasa["offset"]) == (DBPEDIA_PREFIX + "NASA", 2)
    assert glasgow["support"] == linker.kb.find_entity("Glasgow").inlinks
    assert glasgow["similarityScore"] == linker.link(TEXT)[-1].confidence
    assert "DBpedia:Place" in glasgow["types"].split(",")
    with pytest.raises(spotlight.SpotlightException, match="No Resources"):
        spotlight.annotate(f"{client.url}/rest/annotate", "nothing here")


def test_pyspotlight_lists_candidates_and_disambiguates(client):
    (georgia,) = spotlight.candidates(f"{client.url}/rest/candidates", "we saw Georgia.")
    uris = {resource["uri"] for resource in georgia["resource"]}
    assert uris == {"Georgia_(country)", "Georgia_(U.S._state)"}
    xml = '<annotation text="é pop music"><surfaceForm name="pop music" offset="2"/></annotation>'
    (music,) = spotlight.annotate(f"{client.url}/rest/disambiguate", xml)
    assert (music["URI"], music["offset"]) == (DBPEDIA_PREFIX + "Pop_music", 2)


@pytest.mark.parametrize("process", ["annotate", "candidates", "spot"])
def test_spacy_client_supports_each_process(client, process):
    nlp = create_spacy_pipeline(client, process=process, confidence=0)
    kb_ids = {entity.text: entity.kb_id_ for entity in nlp(TEXT).ents}
    assert kb_ids["Glasgow"] == ("" if process == "spot" else DBPEDIA_PREFIX + "Glasgow")
    assert ("Zed Quux" in kb_ids) == (process == "spot")
    assert [entity.text for entity in nlp("we saw Georgia.").ents] == ["Georgia"]
    assert nlp("nothing here").ents == ()


def test_spacy_client_can_send_1000_concurrent_requests(client):
    documents = create_spacy_pipeline(client, confidence=0).pipe([TEXT] * 1000)
    assert [len(document.ents) for document in documents] == [2] * 1000


def test_annotate_filters_by_types_support_and_confidence(client, linker):
    assert get_surface_forms(client) == ["NASA", "Glasgow"]
    assert get_surface_forms(client, types="DBpedia:Place, Schema:Person") == ["Glasgow"]
    assert get_surface_forms(client, types="DBpedia:Place", policy="blacklist") == ["NASA"]
    inlinks = linker.kb.find_entity("NASA").inlinks
    assert "NASA" in get_surface_forms(client, support=inlinks - 1)
    assert "NASA" not in get_surface_forms(client, support=inlinks)
    assert get_surface_forms(client, text="we saw Georgia.", confidence=1) == []


@pytest.mark.parametrize(
    "types", ["DBpedia:Settlement", "http://dbpedia.org/ontology/PopulatedPlace", "settlement"]
)
def test_fine_types_are_filtered_and_reported(client, types):
    text = "we like NASA, Barack Obama and Glasgow."
    assert get_surface_forms(client, text=text, types=types) == ["Glasgow"]
    assert get_surface_forms(client, text=text, types=types, policy="blacklist") == [
        "NASA",
        "Barack Obama",
    ]
    assert get_surface_forms(client, text=text, types="DBpedia:Country") == []
    (glasgow,) = spotlight.annotate(f"{client.url}/rest/annotate", text, filters={"types": types})
    assert {"DBpedia:Settlement", "DBpedia:Place"} < set(glasgow["types"].split(","))


def test_fine_class_is_rejected_if_kb_has_no_fine_types(start_server, tmp_path):
    # Copy the fixture, because opening a KB writes a derived index into it.
    kb = shutil.copytree(Path(__file__).parents[1] / "kb" / "format-1", tmp_path / "kb")
    client = start_server(namelink.Linker(kb))
    response = client.get("/rest/annotate?text=a&types=DBpedia:Company")
    assert (response.status_code, "has no fine types" in response.text) == (400, True)
    assert client.get("/rest/annotate?text=a&types=DBpedia:Place").is_success


def test_json_has_string_scalars_and_unwrapped_singletons(client):
    form = client.get("/rest/candidates?text=in Glasgow&confidence=0&spotter=Default").json()
    resource = form["annotation"]["surfaceForm"]["resource"]
    assert {type(value) for value in resource.values()} == {str}


def test_accept_header_selects_format(client):
    def post_with_accept(action, accept):
        form = {"text": "<b> for NASA\x01\n", "confidence": 0}
        return client.post(f"/rest/{action}", data=form, headers={"accept": accept})

    xml = etree.fromstring(post_with_accept("annotate", "text/html;q=0.5, text/xml").content)
    assert xml.get("text") == "<b> for NASA\ufffd\n"
    assert xml.xpath("/Annotation/Resources/Resource/@offset") == ["8"]
    xml = etree.fromstring(post_with_accept("candidates", "application/xml").content)
    assert xml.xpath("/annotation/surfaceForm/resource/@uri") == ["NASA"]
    assert "&lt;b&gt; for <a href" in post_with_accept("annotate", "*/*, text/html").text
    assert f"<{DBPEDIA_PREFIX}NASA>" in post_with_accept("annotate", "text/turtle").text


def test_nif_graph_is_equal_in_each_rdf_syntax(client):
    graphs = []
    for media_type in ("text/turtle", "application/n-triples", "application/ld+json"):
        response = client.post(
            "/rest/annotate", data={"text": TEXT}, headers={"accept": media_type}
        )
        assert response.headers["content-type"].startswith(media_type)
        graphs.append(set(rdflib.Graph().parse(data=response.text, format=media_type)))
    assert graphs[0] == graphs[1] == graphs[2]
    assert DBPEDIA_PREFIX + "Glasgow" in {str(value) for _, _, value in graphs[0]}


@pytest.mark.parametrize(
    ("accept", "status", "media_type"),
    [
        ("application/ld+json", 406, "text/plain"),
        ("application/ld+json, */*; q=.2", 200, "application/json"),
        ("text/*", 200, "text/xml"),
        ("", 200, "application/json"),
    ],
)
def test_negotiation_returns_supported_format_or_406(client, accept, status, media_type):
    response = client.get("/rest/candidates?text=NASA", headers={"accept": accept})
    assert (response.status_code, response.headers["content-type"].split(";")[0]) == (
        status,
        media_type,
    )


@pytest.mark.parametrize("encode_name", [quote_plus, str], ids=["encoded_names", "plain_names"])
@pytest.mark.parametrize(
    ("text", "names_by_offset"),
    [
        ("Barack Obama spoke", {0: "Barack Obama"}),
        ('😀 "1+1" & 5%\nin Glasgow, Barack Obama', {17: "Glasgow", 26: "Barack Obama"}),
    ],
)
def test_disambiguate_accepts_url_encoded_text_with_utf16_offsets(
    client, text, names_by_offset, encode_name
):
    forms = (
        f'<surfaceForm name="{encode_name(name)}" offset="{offset}" />'
        for offset, name in names_by_offset.items()
    )
    xml = (
        f'<?xml version="1.0" encoding="UTF-8"?><annotation text="{quote_plus(text)}">'
        f"{''.join(forms)}</annotation>"
    )
    resources = client.post("/rest/disambiguate", data={"text": xml}).json()["Resources"]
    assert {
        int(resource["@offset"]): resource["@surfaceForm"] for resource in resources
    } == names_by_offset


@pytest.mark.parametrize(("text", "name"), [("C++", "C++"), ("A+B is 5%20", "A+B")])
def test_plain_text_is_not_url_decoded(client, text, name):
    xml = f'<annotation text="{text}"><surfaceForm name="{name}" offset="0"/></annotation>'
    response = client.post("/rest/spot", data={"text": xml, "spotter": "SpotXmlParser"}).json()
    assert response["annotation"] == {
        "@text": text,
        "surfaceForm": [{"@name": name, "@offset": "0"}],
    }


@pytest.mark.parametrize(
    ("body", "charset"),
    [("Zürich".encode(), ""), (b"Z%C3%BCrich", ""), (b"Z%FCrich", "; charset=ISO-8859-1")],
)
def test_form_accepts_utf8_and_latin1(client, body, charset):
    headers = {"content-type": "application/x-www-form-urlencoded" + charset}
    response = client.post("/rest/annotate", content=b"text=" + body, headers=headers)
    assert response.json()["@text"] == "Zürich"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("annotate?text=", "text: Field required"),
        ("annotate?text=%FF", "UTF-8"),
        ("annotate?url=x", "not fetched"),
        ("annotate?text=a&sparql=x", "SPARQL"),
        ("annotate?text=a&types=DBpedia:City", "DBpedia:Place"),
        ("annotate?text=a&confidence=nan", "confidence"),
        ("spot?text=a&spotter=Other", "spotter"),
        ("disambiguate?text=NASA", "Send XML like"),
        ("disambiguate?text=<annotation/>", "lacks 'text'"),
        ('disambiguate?text=<!DOCTYPE a><a text="b"/>', "DOCTYPE"),
        ('disambiguate?text=<a text="b"><surfaceForm name="c" offset="0"/></a>', "not at offset"),
    ],
)
def test_invalid_request_returns_400_in_plain_text(client, request_, message):
    response = client.get(f"/rest/{request_}")
    assert (response.status_code, response.headers["content-type"]) == (
        400,
        "text/plain; charset=utf-8",
    )
    assert message in response.text
