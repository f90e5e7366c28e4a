import itertools

import numpy as np
import pyarrow as pa
import pytest
from smallwiki import write_dump

from namelink.builder.stages.types.head_nouns import find_predicate_starts, label_head_nouns
from namelink.builder.stages.types.phrases import PhraseSource, tokenize_phrases
from namelink.builder.stages.types.type_words import LABELS, read_type_words
from namelink.entity_types import FINE_TYPES_BY_TYPE
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase


def label_definition(sentence, type_words):
    phrases = tokenize_phrases(
        PhraseSource.DEFINITION, np.zeros(1, int), pa.chunked_array([[sentence]])
    )
    starts = find_predicate_starts(type_words, phrases.tokens, phrases.bounds)
    (label,) = label_head_nouns(
        type_words, phrases.text, phrases.tokens, starts, phrases.ends, True
    )
    return LABELS[label] if label >= 0 else None


@pytest.mark.parametrize(
    ("language", "sentence", "label"),
    [
        ("en", "Orla Vane (who is 30) is an Irish singer, actress and poet.", "musician"),
        ("en", "Vantrox are a rock and roll band from Leeds.", "band"),
        ("en", "Vantrox is a Leeds-based film and television company.", "company"),
        ("en", "Vantrox is one of the largest cities in Peru.", "settlement"),
        ("en", "Vantrox is a 1998 video game developed in Japan.", "software"),
        ("en", "The Salt War (1 May 1540 – 3 June 1541) was a war waged by Perugia.", "event"),
        ("en", "Orla Vane is a fictional lawyer in a novel.", "character"),
        ("en", "The Vanes are a Celtic people of Gaul.", "concept"),
        ("en", "The Doge was the head of state of Venice.", "concept"),
        ("en", "The team plays in Peru and is governed by the Peruvian federation.", None),
        ("en", "Orla Vane is a city planner.", None),
        ("en", "A list of cities.", None),
        ("de", "Orla Vane ist eine irische Sängerin und Dichterin.", "musician"),
        ("fr", "Vantrox est une commune française située en Bretagne.", "settlement"),
        ("ru", "Вантрокс — река в России.", "natural_feature"),
    ],
)
def test_label_head_nouns_labels_definition(language, sentence, label):
    assert label_definition(sentence, read_type_words(language)) == label


def test_build_infers_fine_types(small_kb):
    kb = KnowledgeBase(small_kb)
    expected = {
        "Barack Obama": "politician",
        "Pam Long": "writer",
        "NASA": "government_body",
        "Columbia University": "school",
        "Columbia Pictures": "company",
        "Discovery Channel": "media_outlet",
        "Texas (band)": "band",
        "Texas (TV series)": "tv_series",
        "Texas": "region",
        "Georgia (country)": "country",
        "Glasgow": "settlement",
    }
    entities = [kb.find_entity(title) for title in expected]
    assert {entity.title: entity.fine_type for entity in entities} == expected
    assert all(entity.fine_type in FINE_TYPES_BY_TYPE[entity.type] for entity in entities)


def test_starter_has_fine_types(starter):
    expected = {
        "United States Senate": "government_body",
        "Gulf War": "event",
        "Rotten Tomatoes": "media_outlet",
        "Midfielder": "concept",
        "Twitter": "company",
    }
    assert {title: starter.entity(title).fine_type for title in expected} == expected


def test_description_is_null_if_it_only_repeats_title(build_kb):
    pages = {"Ada": "Ada.", "Ulm": "[[Category:Cities]]", "Oslo": "Oslo is a city."}
    kb = KnowledgeBase(build_kb(pages))
    assert [kb.find_entity(title).description for title in pages] == [
        None,
        "Cities",
        "Oslo is a city.",
    ]


def test_link_only_entities_are_typed_from_link_contexts(build_kb):
    names = ["".join(parts) for parts in itertools.product("BDKM", "aeiou", ["lor", "nix", "tav"])]
    names = [names[index * 7 % len(names)] for index in range(len(names))]
    companies, rivers = names[::2], names[1::2]
    pages = {name: f"{name} is a company." for name in companies[1:]}
    pages |= {name: f"{name} is a river." for name in rivers[1:]}
    for index, (company, river) in enumerate(zip(companies, rivers, strict=True)):
        pages[f"Diary {index}"] = (
            f"He bought shares in [[{company}]]. She swam across [[{river}]] with a [[midfielder]]."
        )
    pages["Midfielder"] = "Midfielder is an association football player."
    kb = KnowledgeBase(build_kb(pages, "--partial"))
    actual_types = [
        kb.find_entity(title).fine_type for title in (companies[0], rivers[0], "Midfielder")
    ]
    assert actual_types == ["company", "natural_feature", "concept"]


def test_entity_coordinates_come_from_coord_template(build_kb):
    pages = {"Oslo": "Oslo is a city. {{coord|59.9133|-10.7389|display=title}}", "Ada": "Ada."}
    oslo, ada = map(KnowledgeBase(build_kb(pages)).find_entity, pages)
    assert (oslo.latitude, oslo.longitude, ada.latitude) == (59.9133, -10.7389, None)


def test_type_words_option_types_unsupported_language(build_dump, tmp_path):
    pages = {"Nordvik": "Nordvik er en by i Norge.", "Fjordtek": "Fjordtek er et norsk selskap."}
    dump = write_dump(tmp_path / "dump.xml", pages)
    dump.write_text(dump.read_text().replace('"en"', '"no"').replace("enwiki", "nowiki"))
    assert KnowledgeBase(build_dump(dump)).find_entity("Nordvik").fine_type is None
    type_words_path = tmp_path / "norsk.toml"
    type_words_path.write_text(
        'is = "er"\r\nstops = "i"\nsettlement = "by"\ncompany = ["selskap"]', "utf-8-sig"
    )
    kb = KnowledgeBase(build_dump(dump, "--type-words", type_words_path))
    actual_types = [
        (kb.find_entity(title).type, kb.find_entity(title).fine_type) for title in pages
    ]
    assert actual_types == [("LOC", "settlement"), ("ORG", "company")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"company: selskap", "TOML file"),
        ('company = "selskap"'.encode("utf-16"), "UTF-8"),
        (b'firm = "selskap"', "unknown key 'firm'"),
        (b"company = 3", "a string or a list"),
        (b'is = "er"', "no type words"),
    ],
)
def test_read_type_words_rejects_invalid_file(tmp_path, content, cause):
    (tmp_path / "words.toml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_type_words("no", tmp_path / "words.toml")
