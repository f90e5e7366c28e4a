"""Mention detection with the starter KB. Each case marks the expected mentions in brackets."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import namelink

CASES = {
    "conjunction inside": "She bought it at [Barnes and Noble] last week.",
    "conjunction between": "Talks between [France] and [Germany] went on.",
    "a list that ends like a title": "Probes have visited [Mercury], [Venus] and [Mars].",
    "a list that ends in one name": "They toured [Cuba], [Trinidad and Tobago] and [Peru].",
    "possessive inside": "He read [Alice's Adventures in Wonderland] twice.",
    "possessive between": "They thanked [Britain]'s [Tony Blair].",
    "possessive as the name": "We ate at [McDonald's] and read of [Spain]’s king.",
    "a person and an employer": "We asked [Mary Quennick] of [Vantrox Capital].",
    "a surname that is a word": "The pilot was [John Young]. [Young] flew twice.",
    "common words as names": "[Columbia] and [Discovery] flew for [NASA].",
    "preposition inside": "They saw the [Whitney Museum of American Art].",
    "preposition between": "They saw the [Whitney Museum] in [New York].",
    "unknown names": "Yesterday [Zorbla Quennick] joined [Vantrox Industries Inc] in [Oslo].",
    "titles": "President [Barack Obama] met Mr. [Quennick] and Prime Minister [Tony Blair].",
    "initials": "A book by [J. R. R. Tolkien] lay beside [Orla K. Quennick].",
    "abbreviations": "The [U.S.] team went to [St. Louis] with [Martin Luther King Jr.] in spring.",
    "apostrophes inside": "We met [Conan O’Brien] and [Dara O'Quennick].",
    "particles": "Then [Omar al-Quennick] spoke, and [al-Quennick] left.",
    "ampersands": "Both [AT&T] and [Procter & Gamble] fell, and [AT&amp;T] rose.",
    "company suffixes": "[Quennick and Co Inc] said that [Vantrox Corp] had paid.",
    "suffixes in capitals": "[VanTrox SE] is small, and [Quennick AG] is not.",
    "ticker symbol": "Shares of [Vantrox Corp] VTX rose.",
    "sentence-final period": "[Vantrox Corp] bought [Quennick Inc]. Profits rose.",
    "common word as a name": "Economists expect the [Fed] to wait.",
    "dates and numbers": "On Monday, January 5, 2007 we sold 1998 boxes to [Canada].",
    "sentence-initial words": "Both sides agreed. Yesterday nothing happened. Thanks! Hello there.",
    "whole text": "[Germany]",
    "whole text in lower case": "[germany]",
    "lower case": "just landed in [london] with [taylor swift]",
    "lower case without names": "who told us that the man will march in may with a bill",
    "capitals without names": "WHO TOLD US THAT THE MAN WILL COME",
    "acronyms that are words": "The [WHO] warned the [US] again.",
    "one lower-case name": "I saw [barack obama] on the news.",
    "headline": "[Obama] Meets [Merkel] In [Berlin] To Discuss Trade",
    "headline and dateline": "Talks fail again\n[PARIS] ([Reuters]) - The talks failed.",
    "line break inside": "He met [Barack\nObama] in [New\r\nYork City].",
    "a name on each line": "[Barack Obama]\n[Angela Merkel]\n[Tony Blair]",
    "wrapped unknown name": "The long meeting was opened by [Zorbla\n"
    "Quennick], who then spoke for an hour\n"
    "about the harbour and its many boats.",
    "irregular whitespace": "He met [Barack\u00a0Obama] and [Angela  Merkel].",
    "tags": '<p>We met <b>[Barack Obama]</b> in <a href="x">[Paris]</a>.</p>',
    "letters that change length": "İ ß ǰ 🎉 e\u0301: from [İstanbul] to [Zu\u0308rich].",
    "tokenised": "[Britain] 's [Tony Blair] visited [Paris] , [France] .",
}


@pytest.mark.parametrize("case", CASES)
def test_mention_boundaries_match_brackets(starter, case):
    text = re.sub(r"[][]", "", CASES[case])
    for link in reversed(starter.link(text)):
        text = f"{text[: link.start]}[{link.text}]{text[link.end :]}"
    assert text == CASES[case]


def test_unknown_names_get_same_types_as_detected_or_input_spans(starter):
    text = "Zorbla Quennick said that Vantrox Corp would move to Quellmoor County."
    links = starter.link(text)
    assert [link.type for link in links] == ["PER", "ORG", "LOC"]
    assert starter.link(text, [link[:2] for link in links]) == links


def test_linked_mention_has_entity_type(starter):
    links = starter.link("The British government said that Britain would beat the UK's rivals.")
    assert [(link.title, link.type) for link in links] == [("United Kingdom", "LOC")] * 3


def test_concepts_are_disabled_by_default(starter):
    text = "In January 1998 NASA studied photosynthesis and carbon dioxide with 300 people."
    assert [link.text for link in starter.link(text)] == ["NASA"]
    links = namelink.Linker(concepts=True).link(text)
    assert [link.title for link in links] == ["NASA", "Photosynthesis", "Carbon dioxide"]


FRAGMENTS = "Acme Corp Co . , and of al - O ' s May 5 New York WHO us Smith J the 北 \n \" & The"
TEXTS = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS.split(" ")), st.sampled_from(["", " ", " "])).map("".join),
    max_size=12,
).map("".join)


@given(st.lists(TEXTS, max_size=6))
def test_links_are_independent_of_batching(starter, texts):
    unbatched_links = [starter.link(text) for text in texts]
    assert list(starter.link_many(texts, workers=1)) == unbatched_links
    for text, links in zip(texts, unbatched_links, strict=True):
        offsets = [offset for link in links for offset in link[:2]]
        assert offsets == sorted(offsets)
        assert all(link.text == text[link.start : link.end] != "" for link in links)


@pytest.mark.parametrize("fragment", ["Quennick ", "Bank of the ", "NASA ", "A. ", "Vantrox and "])
def test_long_capitalised_runs_give_bounded_mentions(starter, fragment):
    links = starter.link(fragment * 20_000 + "went home. Then Barack Obama spoke.")
    assert links[-1].title == "Barack Obama"
    assert max(len(link.text) for link in links) < 15 * len(fragment)
