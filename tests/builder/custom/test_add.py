import json
import pickle
import shutil
from itertools import pairwise

import pytest
from cli_helpers import run_add_command
from hypothesis import given
from hypothesis import strategies as st
from smallwiki import write_dump

from namelink import Linker
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.ranking.registry import METHODS

ENTITIES = """\
name,aliases,description,url,related,type
Zorblatt Labs,Zorblatt|ZL,A maker of rocket engines,https://own.example/zl,NASA,company
Ann Vole,,Chief accountant,https://own.example/ann,Zorblatt Labs,person
Ann Vole,,Goalkeeper of the football squad,https://own.example/ann2,,person
Ida Wren,Wren,,,,person
Columbia Ledger,Columbia,Internal invoicing software for payroll,https://own.example/cl,Ida Wren,
Texas,,Codename of the warehouse robotics prototype,https://own.example/tx,,
Q++,,A programming language,https://own.example/q,,
Blue Sky,,,https://own.example/sky,,
Hollywood North of the River,,,https://own.example/hn,,
Harmony,,,https://own.example/harmony,,person
York,,,https://own.example/york,,
藍星科技,,,https://own.example/lan,,
"""
SHUTTLE_TEXT = "The orbiters Columbia and Discovery flew into orbit for NASA."


@pytest.fixture(scope="module")
def custom_kb(small_kb, tmp_path_factory):
    return run_add_command(tmp_path_factory.mktemp("custom_kb") / "kb", ENTITIES, "--kb", small_kb)


@pytest.fixture(scope="module")
def linker(custom_kb):
    return Linker(custom_kb)


def extract_custom_links(links):
    return [
        (link.text, link.url.removeprefix("https://own.example/"))
        for link in links
        if "own.example" in (link.url or "")
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("They met Zorblatt Labs, or ZL.", [("Zorblatt Labs", "zl"), ("ZL", "zl")]),
        ("we love zorblatt labs", [("zorblatt labs", "zl")]),
        ("ZORBLATT LABS WINS", [("ZORBLATT LABS", "zl")]),
        ("It is written in Q++, not Q.", [("Q++", "q")]),
        ("They named it Blue Sky under a blue sky.", [("Blue Sky", "sky")]),
        ("It was blue. Sky is blue.", []),
        ("In Hollywood North of the River.", [("Hollywood North of the River", "hn")]),
        ("They live in harmony, says Harmony.", [("Harmony", "harmony")]),
        ("He lives in New York City.", []),
        ("他在藍星科技工作。", [("藍星科技", "lan")]),
        ("Our accountant Ann Vole spoke, and Vole left.", [("Ann Vole", "ann"), ("Vole", "ann")]),
        ("The goalkeeper Ann Vole saved it.", [("Ann Vole", "ann2")]),
        ("We asked Bob Wren, and Wren agreed.", []),
        ("The payroll team moved its invoicing to Columbia.", [("Columbia", "cl")]),
        ("We run Columbia Ledger, or Columbia.", [("Columbia Ledger", "cl"), ("Columbia", "cl")]),
        ("Our warehouse robotics run on Texas.", [("Texas", "tx")]),
        (SHUTTLE_TEXT, []),
        ("", []),
    ],
)
def test_custom_entities_are_disambiguated_by_context(linker, text, expected):
    assert extract_custom_links(linker.link(text)) == expected


@pytest.mark.parametrize("method", METHODS)
def test_every_method_links_custom_entities_and_keeps_wiki_links(custom_kb, small_kb, method):
    text = f"{SHUTTLE_TEXT} Its engines came from Zorblatt Labs."
    *wiki_links, custom_link = Linker(custom_kb, method).link(text)
    assert (custom_link.title, custom_link.type, custom_link.url) == (
        "Zorblatt Labs",
        "ORG",
        "https://own.example/zl",
    )
    assert custom_link.confidence > 0.8
    base_links = Linker(small_kb, method).link(text)[:-1]
    assert [link[:6] for link in wiki_links] == [link[:6] for link in base_links]


def test_link_many_matches_single_calls(linker):
    documents = [
        "in Q++",
        ("see blue sky and Q++", [(4, 12)]),
        SHUTTLE_TEXT,
        "",
        "zorblatt",
        ("ZL", []),
    ]
    single_results = [
        linker.link(*([document] if isinstance(document, str) else document))
        for document in documents
    ]
    assert list(pickle.loads(pickle.dumps(linker)).link_many(documents)) == single_results
    assert [len(extract_custom_links(links)) for links in single_results] == [1, 1, 0, 0, 1, 0]


TEXT_FRAGMENTS = (
    "Zorblatt|Labs|ZL|Q|+|Ann|Vole|Wren|Columbia|Ledger|New|York|City|藍星|科技|.|\n\n|payroll"
)


@given(st.lists(st.lists(st.sampled_from([*TEXT_FRAGMENTS.split("|"), *" " * 9])).map("".join)))
def test_random_texts_give_sorted_non_overlapping_links(linker, texts):
    for text, links in zip(texts, linker.link_many(texts, candidates=3), strict=True):
        assert links == linker.link(text, candidates=3)
        assert all(left_link.end <= right_link.start for left_link, right_link in pairwise(links))
        assert all(0 <= link.confidence <= 1 and link.text for link in links)
        assert all(link.title == link.candidates[0].title for link in links if link.title)


def test_candidates_and_explanation_include_custom_entities(linker):
    link = linker.link("Ask Ida Wren about payroll in Columbia.", explain=True, candidates=9)[-1]
    titles = [candidate.title for candidate in link.candidates]
    assert titles[0] == link.title == "Columbia Ledger"
    assert "Columbia University" in titles
    assert sum(candidate.confidence for candidate in link.candidates) <= 1.001
    assert link.explanation.contexts == ("Ida Wren",)
    assert "payroll" in link.explanation.words


def test_conflicting_titles_get_unique_qualifiers(linker):
    kb = linker.kb
    assert kb.find_entity("Texas").url == "https://en.wikipedia.org/wiki/Texas"
    assert kb.find_entity("Texas (own)").url == "https://own.example/tx"
    assert kb.find_entity("Ann Vole (own)").description.startswith("Goalkeeper")
    assert [sense.entity.title for sense in kb.lookup("zl")] == ["Zorblatt Labs"]
    assert {"Texas", "Texas (own)"} <= {entity.title for entity in kb.suggest_entities("tex")}


def test_custom_type_overrides_predicted_type(linker):
    assert linker.link("They drove to the town of Harmony.")[-1].type == "PER"


def test_custom_entity_without_url_links_with_null_url(linker):
    link = linker.link("We asked Ida Wren.")[-1]
    assert (link.title, link.url) == ("Ida Wren", None)


def test_add_in_place_keeps_existing_entities_after_reindexing(custom_kb, tmp_path):
    kb = shutil.copytree(custom_kb, tmp_path / "kb")
    run_add_command(kb, "name,url\nQuuxware,https://own.example/new\nQ++,https://own.example/q2\n")
    shutil.rmtree(next(kb.glob("index/custom-profiles-*")))
    links = Linker(kb).link("Both ZL and Quuxware use Q++ now.")
    assert extract_custom_links(links) == [("ZL", "zl"), ("Quuxware", "new"), ("Q++", "q2")]
    KnowledgeBase(kb).verify()


def test_add_command_rejects_invalid_file_and_accepts_valid_file(run, small_kb, tmp_path):
    path = tmp_path / "own.jsonl"
    path.write_text('{"name": "Quuxware"}\n{"name": ')
    failed_result = run("add", path, "--kb", small_kb, "--out", tmp_path / "kb")
    assert failed_result.returncode == 1
    assert "own.jsonl, line 2" in failed_result.stderr
    assert list(tmp_path.iterdir()) == [path]

    path.write_text('{"name": "Quuxware", "wikidata": "Q7"}\n')
    assert run("add", path, "--kb", small_kb, "--out", tmp_path / "kb").returncode == 0
    link_result = run(
        "link", "--kb", tmp_path / "kb", "--format", "jsonl", "--text", "Try Quuxware."
    )
    link = json.loads(link_result.stdout)["links"][-1]
    assert (link["title"], link["wikidata"]) == ("Quuxware", "Q7")


@pytest.mark.parametrize("with_dump", [True, False])
def test_build_accepts_entity_file_as_source(run, tmp_path, with_dump):
    (tmp_path / "own.csv").write_text(ENTITIES, "utf-8")
    dumps = [write_dump(tmp_path / "dump.xml")] * with_dump
    build_result = run("build", tmp_path / "own.csv", *dumps, "--out", tmp_path / "kb")
    assert build_result.returncode == 0, build_result.stderr
    links = Linker(tmp_path / "kb").link("It is Zorblatt that supplies NASA.")
    assert [link.title for link in links if link.title] == ["Zorblatt Labs", *["NASA"] * with_dump]
