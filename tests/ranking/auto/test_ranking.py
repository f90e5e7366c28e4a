"""Tests of `auto` with the starter, on model-labelled sentences."""

import re

import pytest

from namelink import Linker


@pytest.fixture(scope="module")
def linker():
    return Linker(min_confidence=0)


def link_bracketed_spans(linker, text, **options):
    """Link the spans that are in square brackets."""
    matches = enumerate(re.finditer(r"\[(.*?)\]", text))
    spans = [(match.start() - 2 * i, match.end() - 2 * i - 2) for i, match in matches]
    return linker.link(re.sub(r"[][]", "", text), spans, **options)


@pytest.mark.parametrize(
    ("text", "expected_titles"),
    [
        ("Georgia borders Alabama", ["Georgia (U.S. state)", "Alabama"]),
        ("Georgia borders Armenia", ["Georgia (country)", "Armenia"]),
        (
            "Columbia and Discovery flew for NASA.",
            ["Space Shuttle Columbia", "Space Shuttle Discovery", "NASA"],
        ),
    ],
)
def test_coherence_disambiguates_mentions(text, expected_titles):
    assert [link.title for link in Linker().link(text)] == expected_titles


@pytest.mark.parametrize(
    ("text", "expected_title"),
    [
        ("The planet [Mercury] orbits close to the Sun.", "Mercury (planet)"),
        pytest.param(
            "[Mercury] is a toxic liquid metal.",
            "Mercury (element)",
            marks=pytest.mark.xfail(strict=True, reason="the starter prefers the planet"),
        ),
        ("They flew to [REYKJAVIK] in Iceland.", "Reykjavík"),
        ("Shares of the phone maker [Nokia Corp] fell.", "Nokia"),
        ("The composer [Sibelius] wrote seven symphonies.", "Jean Sibelius"),
        ("The composer [Dmitriy Shostakovich] wrote fifteen symphonies.", "Dmitri Shostakovich"),
        ("He taught at [Oslo University] in Norway.", "University of Oslo"),
        ("She was born in Omaha, [Neb]., in May.", "Nebraska"),
        ("Two [glaciers] melted.", "Glacier"),
    ],
)
def test_context_words_and_alias_variants_select_entity(linker, text, expected_title):
    assert link_bracketed_spans(linker, text)[0].title == expected_title


def test_surname_of_unknown_person_has_low_confidence(linker):
    links = linker.link(
        "The plumber Quillon Xavrith Einstein came at noon. Einstein mended the sink."
    )
    assert [link.text for link in links] == ["Quillon Xavrith Einstein", "Einstein"]
    assert all(link.confidence < 0.5 for link in links)


def test_surface_form_can_have_two_senses_per_document(linker):
    text = (
        "Tbilisi is the capital of [Georgia], a country in the Caucasus beside Armenia and Russia. "
        "The weather was fine for most of that week, and nothing much happened on the way home. "
        "We then flew to Atlanta, [Georgia], and drove through Alabama and Tennessee."
    )
    assert [link.title for link in link_bracketed_spans(linker, text)] == [
        "Georgia (country)",
        "Georgia (U.S. state)",
    ]


def test_explain_returns_candidates_contexts_tags_and_words(small_kb):
    text = "[Columbia] and [Discovery] carried astronauts into orbit for [NASA]."
    link = link_bracketed_spans(Linker(small_kb), text, explain=True)[0]
    assert link.title == link.candidates[0].title == "Space Shuttle Columbia"
    assert len(link.candidates) > 1
    assert sum(candidate.confidence for candidate in link.candidates) <= 1.001
    assert "Space Shuttle Discovery" in link.explanation.contexts
    assert "Category:Space Shuttles" in link.explanation.tags
    assert "astronauts" in link.explanation.words
