import json
import pickle
from dataclasses import replace

import pyarrow as pa
import pytest

from namelink import Linker
from namelink.errors import InputError
from namelink.kb.labels import EntityLabels

NEWS_TEXT = (
    "LONDON (Reuters) - Barack Obama met Alex Zorblat in Armenia on Monday. Obama said that "
    "Quuxtech SE would grow, and Zorblat told Reuters that Quuxtech had thanked Obama."
)


def group_mention_texts(links):
    groups = {}
    for link in links:
        groups.setdefault(link.group, []).append(link.text)
    return groups


def test_link_groups_coreferent_mentions_whether_linked_or_nil(starter):
    assert group_mention_texts(starter.link(NEWS_TEXT)) == {
        0: ["LONDON"],
        1: ["Reuters", "Reuters"],
        2: ["Barack Obama", "Obama", "Obama"],
        3: ["Alex Zorblat", "Zorblat"],
        4: ["Armenia"],
        5: ["Quuxtech SE", "Quuxtech"],
    }


def test_link_groups_aliases_of_one_entity(starter):
    links = starter.link("The United Kingdom voted, and the UK left.")
    assert [(link.entity_id, link.group) for link in links] == [("United Kingdom", 0)] * 2


def test_entities_have_canonical_name_and_all_mentions(starter):
    entities = {entity.name: entity for entity in starter.link(NEWS_TEXT).entities()}
    obama, zorblat = entities["Barack Obama"], entities["Alex Zorblat"]
    assert (obama.title, obama.type) == ("Barack Obama", "PER")
    assert (zorblat.title, zorblat.entity_id, zorblat.description) == (None, None, None)
    assert [NEWS_TEXT[start:end] for start, end in zorblat.mentions] == ["Alex Zorblat", "Zorblat"]
    assert list(obama.to_dict()) == [
        *("name", "title", "url", "entity_id", "type", "fine_type", "description"),
        *("latitude", "longitude", "mentions", "salience"),
    ]


@pytest.mark.parametrize(
    "dateline",
    [
        "LONDON (Reuters) - ",
        "LONDON , Dec 7 ( Reuters ) - ",
        "A headline\nLONDON — ",
        "LONDON/NEW YORK (Reuters) -- ",
        "London (Reuters) - ",
        "(Reuters) - ",
    ],
)
def test_salience_is_zero_for_dateline_and_agency(starter, dateline):
    entities = starter.link(dateline + NEWS_TEXT.partition(" - ")[2]).entities()
    assert entities[0].name == "Barack Obama"
    assert {entity.title for entity in entities if entity.salience > 0} == {
        *("Barack Obama", "Armenia", None)
    }
    saliences = [entity.salience for entity in entities]
    assert saliences == sorted(saliences, reverse=True) and saliences[0] <= 1


@pytest.mark.parametrize("text", ["NASA - the agency - hired Barack Obama.", "NASA hired a man."])
def test_salience_does_not_treat_upper_case_subject_as_dateline(starter, text):
    assert starter.link(text).entities()[0].name == "NASA"


def test_canonical_name_is_not_demonym(starter):
    (country,) = starter.link(
        "The British economy grew, and voters in the UK were glad."
    ).entities()
    assert (country.name, len(country.mentions)) == ("UK", 2)


def test_entities_deduplicate_input_spans(starter):
    (entity,) = starter.link("Oslo, Oslo", [(6, 10), (0, 4), (6, 10)]).entities()
    assert entity.mentions == ((0, 4), (6, 10))


def test_types_option_filters_results_without_changing_them(starter):
    all_links = starter.link(NEWS_TEXT)
    person_links = starter.with_options(types="per").link(NEWS_TEXT)
    assert person_links == [link for link in all_links if link.type == "PER"] != []
    assert person_links.entities() == [
        entity for entity in all_links.entities() if entity.type == "PER"
    ]
    span_links = starter.with_options(types=["LOC"]).link(
        "Armenia and Barack Obama", [(12, 24), (0, 7)]
    )
    assert [link.title for link in span_links] == ["Armenia"]
    with pytest.raises(InputError, match=r"no type 'firm'.*company"):
        starter.with_options(types=["firm"])


def test_fine_types_filter_links_frames_and_entities(small_kb):
    text = "so Barack Obama flew from Texas to Armenia."
    country_linker = Linker(small_kb, types=["Country"])
    assert [(link.title, link.fine_type) for link in country_linker.link(text)] == [
        ("Armenia", "country")
    ]
    assert country_linker.link_frame(pa.table({"text": [text]}))["title"].to_pylist() == ["Armenia"]
    (armenia,) = country_linker.link(text).entities()
    assert armenia.description == country_linker.entity("Armenia").description != ""


def test_custom_entities_keep_ids_and_types(run, small_kb, tmp_path):
    (tmp_path / "entities.csv").write_text(
        "name,id,type,description\nZorblax,P-17,Gadget,Our pump\n"
    )
    assert (
        run("add", tmp_path / "entities.csv", "--kb", small_kb, "--out", tmp_path / "kb").returncode
        == 0
    )
    for types in ("custom", "gadget"):
        linker = Linker(tmp_path / "kb", types=[types])
        links = linker.link("We sold Zorblax to Armenia.")
        assert [(link.entity_id, link.fine_type.lower()) for link in links] == [("P-17", "gadget")]
        assert [entity.description for entity in links.entities()] == ["Our pump"]
        assert linker.link_frame(pa.table({"text": [links.text]}))["entity_id"].to_pylist() == [
            "P-17"
        ]
    assert linker.entity("P-17").title == "Zorblax"


def test_labels_look_up_entity_by_wikidata_id(starter):
    entities = starter.kb.labels.entities
    attributes = entities.attributes[:9].copy()
    attributes["wikidata"][7] = 585
    labels = EntityLabels(
        replace(entities, attributes=attributes), "", None, lambda entity_index: None
    )
    entity_indexes = [
        labels.resolve_public_id(entity_id) for entity_id in ("Q585", "Q586", "Q0", "Oslo")
    ]
    assert entity_indexes == [7, None, None, None]
    assert labels.get_labels([7])[0].entity_id == "Q585"


def test_links_round_trip_through_json_and_pickle(starter):
    links = starter.link(NEWS_TEXT)
    assert json.loads(json.dumps(links.to_dicts()))[2] == {
        "start": 19,
        "end": 31,
        "text": "Barack Obama",
        "type": "PER",
        "title": "Barack Obama",
        "url": "https://en.wikipedia.org/wiki/Barack_Obama",
        "wikidata": None,
        "group": 2,
        "entity_id": "Barack Obama",
        "fine_type": links[2].fine_type,
        "confidence": links[2].confidence,
    }
    assert pickle.loads(pickle.dumps(links)).entities() == links.entities()


def test_entity_lookup_follows_redirects(starter):
    assert starter.entity("USA") == starter.entity("United States") is not None
    assert starter.entity("Zorblat Quux") is None
