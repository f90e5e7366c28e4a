"""Tests the starter on text genres that the benchmarks lack."""

import json
import re
from pathlib import Path

import pytest

from namelink.evaluate.gold import TitleResolver

_ANNOTATION = re.compile(r"\[\[(?:([^|\]]*)\|)?([^\]]*)\]\]|\{\{([^}]*)\}\}")
XFAIL_PREFIX = "xfail: "
XFAIL = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="The starter's prediction is incorrect."
)
ANNOTATED_LINES = [
    line.replace("\\n", "\n")
    for line in Path(__file__).with_name("everyday.txt").read_text("utf-8").splitlines()
    if line and not line.startswith(("# ", "=="))
]


def parse_annotations(line):
    """Return the plain text of `line`, and the expected title of each annotated span."""
    line, text, titles, offset = line.removeprefix(XFAIL_PREFIX), "", {}, 0
    for annotation in _ANNOTATION.finditer(line):
        title, name, nil_name = annotation.groups()
        text += line[offset : annotation.start()] + (name or nil_name)
        titles[len(text) - len(name or nil_name), len(text)] = title or name
        offset = annotation.end()
    return text + line[offset:], titles


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(line, marks=XFAIL if line.startswith(XFAIL_PREFIX) else ())
        for line in ANNOTATED_LINES
    ],
    ids=lambda line: parse_annotations(line)[0][:40],
)
def test_link_matches_annotated_titles(starter, line):
    text, expected_titles = parse_annotations(line)
    actual_titles = {(link.start, link.end): link.title for link in starter.link(text)}
    assert {span: actual_titles.get(span) for span in expected_titles} == expected_titles


def test_link_is_independent_of_adjacent_documents(starter):
    ends = ["see a.", "[4]", "Acme (", "paid in $", "Oslo 3"]
    starts = ["jordan@example.org", "M. Paris wrote", ", ME", "NYSE: BA)", "INTC", "Bergen 1"]
    texts = [text for end in ends for start in starts for text in (end, start)]
    texts += [parse_annotations(line)[0] for line in ANNOTATED_LINES]
    assert list(starter.link_many(texts)) == list(map(starter.link, texts))


def test_cited_author_is_nil_person_for_every_method(starter):
    for method in ("auto", "baseline", "cucerzan"):
        author, town = starter.with_options(method=method).link("Oslo et al. studied Oslo.")
        assert (author.type, author.title, town.title) == ("PER", None, "Oslo")
        assert author.group != town.group


def test_input_spans_exclude_tentative_mentions(starter):
    assert [link.text for link in starter.link("Shell and BP sell oil.", [(10, 12)])] == ["BP"]


@pytest.mark.parametrize("name", ["text", "real-text"])
def test_link_satisfies_shared_cases(starter, shared, name):
    articles = TitleResolver(starter.kb, shared / "data/gold/same-article.tsv")
    for case in map(json.loads, (shared / f"cases/{name}.jsonl").read_text("utf-8").splitlines()):
        links = [link for link in starter.link(case["text"]) if link.title]
        actual_links = {
            (link.start, link.text, articles.resolve_title(link.title)) for link in links
        }
        assert {
            (mention["start"], mention["text"], articles.resolve_title(mention["title"]))
            for mention in case["must"]
        } <= actual_links
        assert not {link.text for link in links} & {*case["must_not"]}
