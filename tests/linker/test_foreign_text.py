"""Text that is not in the KB's language gets no links from the wiki, and one warning."""

import json
import pickle
from pathlib import Path

import pyarrow as pa
import pytest

from namelink import Linker
from namelink.ranking.registry import METHODS

GERMAN_TEXT = "Mit Geld ist er Mitglied im Verein geworden"
RUSSIAN_TEXT = "Вчера мы долго говорили о NASA и о том, что будет дальше."


def read_examples(section):
    """Return the lines under `== section`, with the xfails marked."""
    content = Path(__file__).with_name("foreign_text.txt").read_text("utf-8")
    lines = content.split(f"== {section}\n")[1].split("\n\n")[0].splitlines()
    xfail = pytest.mark.xfail(strict=True, raises=AssertionError, reason="It is misclassified.")
    return [
        pytest.param(
            line.removeprefix("xfail: ").replace("\\n", "\n"),
            marks=xfail if line.startswith("xfail: ") else (),
        )
        for line in lines
    ]


def get_titles(links):
    return [(link.text, link.title) for link in links]


@pytest.mark.parametrize("text", read_examples("foreign"))
def test_foreign_text_gets_warning_and_no_links(starter, text):
    for links in (starter.link(text), starter.link(text, explain=True)):
        assert links == []
        assert "namelink build" in links.warning


@pytest.mark.parametrize("text", read_examples("native"))
def test_posts_lists_and_quotations_are_linked(starter, text):
    links = starter.link(text)
    assert links.warning is None
    assert any(link.title for link in links)


@pytest.mark.parametrize("name", ["msnbc", "aida-c", "reuters-128", "rss-500", "tweeki", "gum"])
def test_gold_documents_are_not_foreign(starter, shared, name):
    lines = (shared / f"data/gold/{name}.jsonl").read_text("utf-8").splitlines()
    results = starter.link_many(json.loads(line)["text"] for line in lines)
    assert [links.text for links in results if links.warning] == []


def test_mixed_document_keeps_links_of_native_sentences(starter):
    english_text = "We flew to Norway in the spring."
    for text in (
        f"{english_text} {GERMAN_TEXT}.",
        f"{GERMAN_TEXT}. {GERMAN_TEXT}.\n\n{english_text}",
    ):
        links = starter.link(text)
        assert get_titles(links) == [("Norway", "Norway")]
        assert links.warning


def test_input_spans_in_foreign_text_have_no_titles(starter):
    documents = [
        (GERMAN_TEXT, [(16, 24), (0, 3), (42, 43)]),
        GERMAN_TEXT,
        ("We saw Oslo.", [(7, 11)]),
    ]
    for explain in (False, True):
        assert list(map(get_titles, starter.link_many(documents, explain=explain))) == [
            [("Mitglied", None), ("Mit", None), ("n", None)],
            [],
            [("Oslo", "Oslo")],
        ]


def test_warning_is_logged_once_per_linker(starter, caplog):
    linker = starter.with_options()
    assert linker.link("We saw Oslo.").warning is None
    assert caplog.messages == []
    results = list(linker.link_many(["We saw Oslo.", GERMAN_TEXT, ""] * 500, workers=2))
    assert [bool(links.warning) for links in results] == [False, True, False] * 500
    assert caplog.messages == [results[1].warning]
    assert pickle.loads(pickle.dumps(results[1])).warning == results[1].warning


def test_link_frame_logs_the_warning(starter, caplog):
    frame = starter.with_options().link_frame(pa.table({"text": [GERMAN_TEXT, "We saw Oslo."]}))
    assert frame["title"].to_pylist() == ["Oslo"]
    assert len(caplog.messages) == 1


def test_match_skips_language_identification(starter, caplog):
    frame = pa.table({"name": ["Oslo", "Berlin"], "note": [GERMAN_TEXT, GERMAN_TEXT]})
    assert starter.with_options().match(frame, "name")["title"].to_pylist() == ["Oslo", "Berlin"]
    assert caplog.messages == []


@pytest.mark.parametrize("method", METHODS)
def test_every_method_skips_foreign_text(small_kb, method):
    linker = Linker(small_kb, method, concepts=True)
    assert linker.link(RUSSIAN_TEXT, explain=True) == []
    assert get_titles(linker.link(RUSSIAN_TEXT, [(26, 30)], explain=True)) == [("NASA", None)]


def test_custom_entities_and_rules_apply_to_foreign_text(run, small_kb, tmp_path):
    (tmp_path / "entities.csv").write_text("name,type\nZorblax Kvintel,ORG\n")
    (tmp_path / "rules.csv").write_text("name,always\nGeorgia,Georgia (country)\n")
    options = "--rules", "rules.csv", "--kb", small_kb, "--out", "kb"
    run("add", "entities.csv", *options, cwd=tmp_path, check=True)
    text = f"{RUSSIAN_TEXT} Фирма Zorblax Kvintel теперь работает в Georgia и очень довольна."
    assert get_titles(Linker(tmp_path / "kb").link(text)) == [
        ("Zorblax Kvintel", "Zorblax Kvintel"),
        ("Georgia", "Georgia (country)"),
    ]


def test_small_kb_accepts_its_language_regardless_of_language_code(build_kb):
    pages = {
        "Berlin": "'''Berlin''' ist eine Stadt an der [[Spree]].",
        "Spree": "Die '''Spree''' ist ein Fluss, der durch [[Berlin]] fließt.",
    }
    linker = Linker(build_kb(pages), "baseline")
    links = linker.link("Gestern haben wir mit unseren Freunden in Berlin gefrühstückt.")
    assert links.warning is None
    assert ("Berlin", "Berlin") in get_titles(links)
    assert linker.link("我们昨天去了柏林。").warning


@pytest.mark.parametrize("arguments", [("link",), ("index", "--out", "index.db")])
def test_commands_print_the_warning_once(run, tmp_path, arguments):
    (tmp_path / "posts.jsonl").write_text(f"{json.dumps({'text': GERMAN_TEXT})}\n" * 3)
    result = run(*arguments, "posts.jsonl", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("namelink build") == 1
