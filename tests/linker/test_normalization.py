"""A text gets the same links in every Unicode normal form."""

import unicodedata
from functools import partial

from hypothesis import example, given
from hypothesis import strategies as st

to_nfc, to_nfd = (partial(unicodedata.normalize, form) for form in ("NFC", "NFD"))
WORDS = (
    "É. Zola Émile 서울 Zürich São Paulo Łódź Nguyễn Dũng ガ Å Ö. Ç Beyoncé ÉU met in the . , ≠ ̣"
)
TEXTS = st.lists(st.sampled_from(WORDS.split(" ")), max_size=10).map(" ".join)


def normalise_links(links, text):
    assert all(link.text == text[link.start : link.end] for link in links)
    return [
        link._replace(start=len(to_nfd(text[: link.start])), end=0, text=to_nfc(link.text))
        for link in links
    ]


@given(st.lists(TEXTS, max_size=3))
@example(["É. Zola met Émile Zola in 서울.", "\u0301Zürich"])
def test_link_is_invariant_under_normal_form(starter, texts):
    def link_texts(normalised_texts):
        results = starter.link_many(normalised_texts, workers=1, candidates=2)
        return list(map(normalise_links, results, normalised_texts, strict=False))

    assert link_texts(list(map(to_nfd, texts))) == link_texts(list(map(to_nfc, texts)))


def test_offsets_count_source_code_points(starter):
    text = to_nfd("Café owners met Beyoncé in Zürich.")
    results = [(link.start, link.end, link.title) for link in starter.link(text)]
    assert results[-1] == (29, 36, "Zürich")
    assert results[-2][:2] == (17, 25)


def test_input_spans_are_preserved_inside_combining_sequence(starter):
    text, spans = to_nfd("서울 and Zürich"), [(10, 17), (10, 12), (0, 1), (0, 5), (12, 13)]
    links = starter.link(text, spans)
    assert [link[:2] for link in links] == spans
    assert starter.link(text, spans[:1])[0].title == starter.link(to_nfc(text), [(7, 13)])[0].title
