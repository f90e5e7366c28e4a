import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count, islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink import Linker
from namelink.entity_types import TYPES
from namelink.errors import InputError, KnowledgeBaseError
from namelink.linker import MAX_CHARACTERS
from namelink.ranking.registry import METHODS

TEXT_FRAGMENTS = [
    "Georgia",
    "Texas",
    "Barack Obama",
    "Obama",
    "NASA",
    "of",
    "the",
    "Inc",
    "U.S.",
    "'s",
]
TEXT_FRAGMENTS += [" ", " ", ". ", "\n", "&amp;", "<b>", "🎉", "İ", "\u0301", "東京", "\ud800"]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join)


get_cached_linker = cache(Linker)


@pytest.fixture(scope="module")
def linker():
    return Linker()


@pytest.mark.parametrize("text", ["", " \n\t", "?!"])
def test_link_returns_no_links_for_blank_text(linker, text):
    assert linker.link(text) == []


@given(TEXTS)
def test_links_satisfy_invariants(linker, text):
    links = linker.link(text)
    assert all(previous_link.end <= next_link.start for previous_link, next_link in pairwise(links))
    for link in links:
        assert text[link.start : link.end] == link.text != ""
        assert 0 <= link.confidence <= 1 and link.type in TYPES
        assert (link.title is not None) == (link.url is not None) == (link.confidence >= 0.5)
        assert link.title is None or linker.kb.find_entity(link.title).title == link.title


@pytest.mark.parametrize("method", METHODS)
@given(data=st.data(), text=TEXTS.filter(bool))
def test_link_returns_exactly_input_spans_in_order(small_kb, method, data, text):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(span, max_size=6))
    links = get_cached_linker(small_kb, method).link(text, spans, explain=True)
    assert [[link.start, link.end] for link in links] == spans


@given(st.lists(TEXTS, max_size=6), st.integers(1, 3))
def test_link_many_is_independent_of_batching(linker, texts, workers):
    documents = [(text, [(0, 1)]) if len(text) % 3 == 1 else (text, None) for text in texts]
    expected = [linker.link(*document) for document in documents]
    assert list(linker.link_many(documents, workers=workers)) == expected


def test_linker_is_thread_safe_and_picklable(linker):
    texts = [
        f"Georgia borders {neighbour}. " * repeat_count
        for repeat_count in range(1, 300)
        for neighbour in ("Alabama", "Armenia")
    ]
    expected = [linker.link(text) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(linker.link, texts)) == expected
    assert list(pickle.loads(pickle.dumps(linker)).link_many(texts, workers=3)) == expected
    assert len(pickle.dumps(linker)) < 300
    assert pickle.loads(pickle.dumps(expected[0])).text == texts[0]


def test_link_many_streams(linker):
    infinite_texts = (f"Story {index} is about Armenia." for index in count())
    assert [links[-1].title for links in islice(linker.link_many(infinite_texts), 3)] == [
        "Armenia"
    ] * 3


def test_link_many_yields_results_before_invalid_document(linker):
    results = linker.link_many(["Armenia", None])
    assert next(results)[0].title == "Armenia"
    with pytest.raises(InputError, match=r"Row 1 .* must be a string, got None"):
        next(results)


@pytest.mark.parametrize("span", [(0, 8), (-1, 2), (3, 3), (4, 2), (0.0, 2), (1,), None])
def test_link_rejects_invalid_span(linker, span):
    with pytest.raises(InputError, match="The span"):
        linker.link("Armenia", [span])


def test_link_rejects_text_over_length_limit(linker):
    with pytest.raises(InputError, match="Split it"):
        linker.link("a" * (MAX_CHARACTERS + 1))


def test_missing_method_tables_error_names_build_option():
    with pytest.raises(KnowledgeBaseError, match="--all-methods"):
        Linker(method="esa")


def test_min_confidence_clears_entity_but_keeps_mention(linker):
    (confident_link,) = linker.link("Armenia")
    (nil_link,) = linker.with_options(min_confidence=1).link("Armenia")
    assert nil_link == confident_link._replace(title=None, url=None, entity_id=None, fine_type=None)


def test_baseline_prefers_exact_title_then_commonness(small_kb):
    links = Linker(small_kb, "baseline").link("Texas Georgia USA", [(0, 5), (6, 13), (14, 17)])
    assert [link.title for link in links] == ["Texas", "Georgia (U.S. state)", "United States"]
    assert links[1].confidence == 0.6


def test_link_imports_no_build_or_server_library(linker):
    program = "import namelink, sys; namelink.Linker().link('Armenia'); print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pyarrow", "duckdb", "lxml", "fastapi", "httpx", "rich"} & set(module_names)


@given(st.lists(TEXTS, max_size=4))
def test_fused_kernel_matches_separate_steps(texts):
    fused_results, stepwise_results = (
        get_cached_linker().link_many(texts, candidates=candidate_count)
        for candidate_count in (0, 1)
    )
    assert list(fused_results) == [
        [link._replace(candidates=None) for link in links] for links in stepwise_results
    ]
