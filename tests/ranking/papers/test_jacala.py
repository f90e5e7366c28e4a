"""Compares Jačala's methods with dense reference formulas, on a wiki too small for pruning."""

import random
import re

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from namelink import Linker
from namelink.builder.stages.terms.bags import LINK_WINDOW_TOKENS
from namelink.builder.stages.terms.concepts import InvertedIndexBuilder
from namelink.builder.stages.terms.matrices import CHUNK_ROWS, prune_rows, sum_by_owner
from namelink.builder.stages.terms.stage import _compute_entity_vectors
from namelink.errors import KnowledgeBaseError
from namelink.ranking.papers.sparse_vectors import SparseVectors, create_accumulator
from namelink.ranking.papers.vector_spaces import (
    CATEGORY_WEIGHT,
    MAX_CONCEPTS_PER_ARTICLE,
    VectorSpace,
)

METHODS = ["esa-article", "esa", "lsa", "tfidf"]
TOPICS = {
    "cat": "jungle prey claws fur hunts river",
    "car": "engine wheels speed factory luxury river",
    "band": "album guitar metal tour speed luxury",
    "jet": "wings pilot engine squadron hunts",
}
VOCABULARY = sorted({word for words in TOPICS.values() for word in words.split()} | {"the"})


def generate_text(topic, word_count):
    words = random.Random(f"{topic} {word_count}").choices(TOPICS[topic].split(), k=word_count)
    return " ".join(["the"] * 20 + words)


# Title: (text, category). The band is too short to be a concept, and the jet has no page.
ARTICLES = {
    "Jaguar (cat)": (generate_text("cat", 300), "Animals"),
    "Jaguar (car)": (generate_text("car", 250), "Vehicles"),
    "Jaguar (band)": (generate_text("band", 249), None),
    **{
        f"{topic.title()} {n}": (generate_text(topic, 260 + n), None)
        for topic in TOPICS
        for n in range(3)
    },
    "Trawler": (generate_text("jet", 9), "Vehicles"),
    "Hangar": (
        generate_text("jet", 30) + " [[Jaguar (jet)|jaguar]] " + generate_text("jet", 5),
        None,
    ),
}


@pytest.fixture(scope="module")
def kb(build_kb):
    pages = {
        title: text + (f" [[Category:{category}]]" if category else "")
        for title, (text, category) in ARTICLES.items()
    }
    return build_kb(pages, "--all-methods", "--partial")


def normalise_vector(vector):
    return vector / (np.linalg.norm(vector) or 1)


@pytest.fixture(scope="module")
def reference_score(kb):
    words = {
        article: re.sub(r"\[\[.*\||\]\]", "", text).split()
        for article, (text, _) in ARTICLES.items()
    }
    link_index = words["Hangar"].index("jaguar")
    words["Jaguar (jet)"] = words["Hangar"][
        link_index - LINK_WINDOW_TOKENS : link_index + 1 + LINK_WINDOW_TOKENS
    ]
    words["Jaguar (jet)"].remove("jaguar")
    idf = {
        row["word"]: row["idf"] for row in pq.read_table(kb / "tables/words.parquet").to_pylist()
    }
    del idf["the"]

    def compute_tf_idf(text):
        weights = [
            (1 + np.log(frequency)) * idf[term] if (frequency := text.count(term)) else 0
            for term in idf
        ]
        return normalise_vector(np.array(weights))

    terms = {title: compute_tf_idf(text) for title, text in words.items()}
    concepts = np.array(
        [
            terms[article]
            for article in ARTICLES
            if sum(term in idf for term in words[article]) >= 250
        ]
    )
    assert len(concepts) == 14
    _, singular_values, topics = np.linalg.svd(concepts, full_matrices=False)
    topics = topics[singular_values**2 > 1e-5 * singular_values[0] ** 2]

    def compute_score(method, text, title):
        def compute_cosine(space, context):
            return normalise_vector(space @ compute_tf_idf(context)) @ normalise_vector(
                space @ terms[title]
            )

        mention_indexes = [i for i, word in enumerate(text) if word in ("jaguar", "trawler")]
        window = [
            term
            for i, term in enumerate(text)
            if any(abs(i - mention_index) <= 27 for mention_index in mention_indexes)
        ]
        if method == "tfidf":
            category = ARTICLES.get(title, (None, None))[1]
            siblings = [
                terms[article]
                for article in ARTICLES
                if category and ARTICLES[article][1] == category
            ]
            return compute_tf_idf(window) @ normalise_vector(
                terms[title] + CATEGORY_WEIGHT * normalise_vector(sum(siblings))
            )
        if method == "esa":
            return (compute_cosine(concepts, text) + compute_cosine(concepts, window)) / 2
        return compute_cosine(topics if method == "lsa" else concepts, text)

    return compute_score


@pytest.fixture(scope="module", params=METHODS)
def linker(request, kb):
    return Linker(kb, request.param)


passage_strategy = st.lists(
    st.tuples(st.sampled_from(VOCABULARY), st.integers(1, 20)), max_size=6
).map(lambda runs: [word for word, repeat_count in runs for _ in range(repeat_count)])


@given(st.lists(passage_strategy, min_size=2, max_size=3))
def test_scores_match_reference_formula(linker, reference_score, passages):
    words = [word for passage in passages for word in ("jaguar", *passage)][1:]
    text = " ".join(words).replace("jaguar", "Jaguar")
    for link in linker.link(
        text, [match.span() for match in re.finditer("Jaguar", text)], candidates=9
    ):
        assert len(link.candidates) == 4
        for title, _, score, _ in link.candidates:
            assert score == pytest.approx(reference_score(linker.method, words, title), abs=5e-3)


def test_unambiguous_mention_is_scored(linker, reference_score):
    [link] = linker.link("Trawler pilot engine", [(0, 7)], candidates=1)
    expected = reference_score(linker.method, ["trawler", "pilot", "engine"], "Trawler")
    assert link.candidates[0].score == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("topic", TOPICS)
def test_candidates_include_short_and_link_only_entities(linker, topic):
    [link] = linker.link("Jaguar the " + TOPICS[topic], [(0, 6)], explain=True)
    assert link.title == f"Jaguar ({topic})"
    assert link.explanation.words and set(link.explanation.words) <= set(TOPICS[topic].split())


def test_esa_window_outweighs_document_topic(kb):
    text = f"{TOPICS['car']} " * 9 + "the " * 30 + "Jaguar jungle prey fur"
    spans = [(text.index("Jaguar"), text.index("Jaguar") + 6)]
    titles = [Linker(kb, method).link(text, spans)[0].title for method in ("esa-article", "esa")]
    assert titles == ["Jaguar (car)", "Jaguar (cat)"]


@pytest.mark.parametrize("method", METHODS)
def test_methods_link_examples_from_papers(small_kb, method):
    examples = {
        "In 2000, Texas released a greatest hits album.": "Texas (band)",
        "Texas borders Oklahoma on the north.": "Texas",
        "Astronauts flew Columbia and Discovery into orbit.": "Space Shuttle Columbia",
    }
    documents = [(text, [re.search("Texas|Columbia", text).span()]) for text in examples]
    results = Linker(small_kb, method).link_many(documents)
    assert [link.title for [link] in results] == list(examples.values())


@pytest.mark.parametrize("method", ["cucerzan", *METHODS])
def test_batched_documents_are_scored_independently(small_kb, method):
    texts = ["An album by Texas", "", "Texas borders Oklahoma.", "?", "Columbia and Discovery"]
    linker = Linker(small_kb, method)
    expected_links = [linker.link(text, explain=True) for text in texts]
    assert list(linker.link_many(texts, explain=True)) == expected_links


def test_vector_sums_span_chunk_boundaries():
    row_count = 2 * CHUNK_ROWS
    query = f"""SELECT 1 + range // 7 * 2 AS owner, [(range % 2)::INTEGER] AS columns,
        [1] AS weights FROM range({row_count}) ORDER BY owner"""
    with duckdb.connect() as database:
        chunks = list(sum_by_owner(database, query, (row_count, 2), lambda chunk: chunk, 2))
    sums = sparse.vstack(
        [
            sparse.csr_array((vectors.weights, vectors.columns, vectors.bounds), (len(vectors), 2))
            for vectors in chunks
        ]
    )
    expected, rows = np.zeros((row_count, 2)), np.arange(row_count)
    np.add.at(expected, (1 + rows // 7 * 2, rows % 2), 1)
    assert len(chunks) > 1 and np.array_equal(sums.toarray(), expected)


def test_entity_vector_keeps_top_concepts():
    rng, concept_count = np.random.default_rng(0), 3 * MAX_CONCEPTS_PER_ARTICLE
    weights = rng.random(concept_count, np.float32) ** 4
    word_vectors = SparseVectors(
        np.array([0, concept_count]), np.arange(concept_count, dtype=np.int32), weights
    )
    article_terms = SparseVectors(np.array([0, 1]), np.zeros(1, np.int32), np.ones(1, np.float32))
    space = VectorSpace(concept_count, MAX_CONCEPTS_PER_ARTICLE, article_terms, word_vectors)
    _, columns, top_weights = _compute_entity_vectors(
        space, np.array([True]), create_accumulator(concept_count)
    )
    assert set(columns) == set(np.argsort(-weights)[:MAX_CONCEPTS_PER_ARTICLE])
    assert top_weights == pytest.approx(normalise_vector(weights[columns]), abs=1e-6)


def test_missing_term_tables_error_names_build_option():
    with pytest.raises(KnowledgeBaseError, match="--all-methods"):
        Linker(method="esa")


@given(st.integers(0, 99), st.integers(1, 6))
def test_pruning_keeps_largest_weights(tmp_path_factory, seed, max_entries):
    dense_matrix = np.random.default_rng(seed).random((9, 5), np.float32)
    vectors = SparseVectors(
        np.arange(10) * 5, np.tile(np.arange(5, dtype=np.int32), 9), dense_matrix.ravel()
    )
    assert (
        prune_rows(vectors, max_entries).columns.tolist()
        == np.argsort(-dense_matrix)[:, :max_entries].ravel().tolist()
    )
    index_builder = InvertedIndexBuilder(
        np.full(5, max_entries), tmp_path_factory.mktemp("inverted")
    )
    index_builder.add_concepts(vectors)
    selected_columns = np.sort(index_builder.matrix.columns.reshape(5, max_entries))
    assert (
        selected_columns.tolist() == np.sort(np.argsort(-dense_matrix.T)[:, :max_entries]).tolist()
    )
