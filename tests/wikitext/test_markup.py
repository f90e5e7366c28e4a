import json
import tomllib
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wikioracle import count_agreement, parse_with_both
from wikiparse import FRAGMENTS, parse_page, parse_pages

from namelink.site import Site
from namelink.wikitext import LinkRegion, WikitextParser

CASES = [
    pytest.param(case, id=name)
    for file in sorted(Path(__file__).with_name("cases").glob("*.toml"))
    for name, case in tomllib.loads(file.read_text("utf-8")).items()
]
markup_strategy = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


@pytest.mark.parametrize("case", CASES)
def test_parser_output_matches_case(case):
    expected = {"redirect": None, "short_description": None} | case
    page = parse_page(expected.pop("wikitext"))
    page["links"] = [
        [link["target"], link["anchor"], LinkRegion(link["region"]).name][
            : 3 if link["region"] else 2
        ]
        for link in page["links"]
    ]
    assert {key: page[key] for key in expected} == expected


def test_parser_links_match_shared_cases(shared):
    for line in (shared / "cases" / "wikitext.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        links = parse_page(case["wikitext"])["links"]
        assert [[link["target"], link["anchor"]] for link in links] == case["links"]


@pytest.mark.parametrize(
    "arguments",
    ["19.9|N|30.5|E|globe:Moon", "95|10", "10|20|30", "qid=Q1", "9" * 400 + "|1", "1|2|N|3"],
)
def test_invalid_or_non_earth_coordinates_are_null(arguments):
    page = parse_page(f"{{{{coord|{arguments}|display=title}}}}")
    assert page["latitude"] is page["longitude"] is None


def parse_link_pairs(text, **site_options):
    return [
        (link["target"], link["anchor"])
        for link in parse_page(text, WikitextParser(Site(**site_options)))["links"]
    ]


def test_semantic_link_targets_value_except_on_wikimedia():
    text = "[[capital of::Germany]], [[a::b::Spree|river]] [[Code::Blocks]]"
    assert parse_link_pairs(text)[:2] == [("Germany", "Germany"), ("Spree", "river")]
    assert parse_link_pairs("[[{{box|::[[Oslo]]}}]] [[Bergen]]") == [
        ("Oslo", "Oslo"),
        ("Bergen", "Bergen"),
    ]
    wikipedia = parse_link_pairs(text, article_url="https://en.wikipedia.org/wiki/")
    assert wikipedia[2] == ("Code::Blocks", "Code::Blocks")


def test_wikipedia_link_template_renders_text_without_link():
    page = parse_page(
        "{{w|NASA}} and {{w|Mars|its moons}}", WikitextParser(Site(name="enwikinews"))
    )
    assert (page["text"], page["links"]) == ("NASA and its moons", [])


def test_country_templates_are_ignored_on_german_wiki():
    assert parse_link_pairs("{{USA}} {{fb|GER}}", name="dewiki", language="de") == []


def test_content_namespace_prefix_is_canonicalised():
    namespaces = {"Lore": 130, "L": 130, "Forum": 110}
    link_pairs = parse_link_pairs(
        "[[lore: king|a]] [[L:Élan|b]] [[Forum:C]]",
        namespaces=namespaces,
        content_namespaces=(130,),
    )
    assert link_pairs == [("Lore:King", "a"), ("Lore:Élan", "b")]


def test_section_link_targets_article():
    assert [link["target"] for link in parse_page("[[A#b]] [[#c]] [[B]]")["links"]] == ["A", "B"]


def test_short_description_none_is_null():
    assert parse_page("{{Short description|None}}")["short_description"] is None


def test_link_target_is_limited_to_255_bytes():
    assert len(parse_page(f"[[a{'é' * 127}]] [[{'é' * 128}]]")["links"]) == 1


@given(st.lists(markup_strategy, max_size=4))
def test_page_result_is_independent_of_batch(texts):
    def strip_row_ids(page):
        links = [link | {"row": 0} for link in page["links"]]
        return page | {"row": 0, "id": 0, "links": links}

    assert list(map(strip_row_ids, parse_pages(texts))) == [
        strip_row_ids(parse_page(text)) for text in texts
    ]


@given(markup_strategy.filter(lambda text: "<!--" not in text and "#REDIRECT" not in text))
def test_malformed_markup_preserves_next_section(text):
    page = parse_page(f"{text}\n== Next ==\nThe [[end]].")
    assert page["text"].endswith("Next\nThe end.")
    assert page["links"][-1]["target"] == "End"


# A quadratic-time parser would take hours on inputs of this size.
@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *((opening, "") for opening in ("[[", "{{", "{|\n", "<ref>", "<nowiki>", "<b ", "&a")),
        *((opening, "") for opening in ("[http://a ", "<table>", "''' ", "__a", "(", "=")),
        ("", "}}]]|}</ref></table>"),
        ("{{a|", "}}"),
        ("{{", "}}"),
        ("{{nowrap|", "}}"),
        ("{{sortname|dab=c|a|", "}}"),
        ("[[a|", "]]"),
        ("[[File:a.jpg|", "]]"),
        ("{|\n", "\n|}"),
        ("({{a}}", ")"),
    ],
)
def test_parser_handles_deeply_nested_or_unclosed_markup(opening, closing):
    page = parse_page(f"{opening * 300_000} x {closing * 300_000}\n\nThe [[end]].")
    assert page["text"].endswith("The end.")


def test_output_buffers_grow_beyond_source_size():
    pages = parse_pages(["{{PAGENAME}} " * 15 + "[[a]]" * 50] * 300, title="t" * 250)
    assert {(page["text"].count("t"), len(page["links"])) for page in pages} == {(3750, 50)}


def test_parser_agrees_with_mwparserfromhell(shared):
    dump_path = next((shared / "data" / "enwiki-sample").glob("*multistream1.xml*"))
    counts = count_agreement(islice(parse_with_both(dump_path), 60))
    assert counts["links in both"] > 3000
    assert counts["links only in the oracle"] <= 0.001 * counts["links in both"]
    assert counts["links only in namelink"] <= 0.04 * counts["links in both"]
    assert counts["categories only in namelink"] == counts["categories only in the oracle"] == 0
