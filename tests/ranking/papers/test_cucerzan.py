import re

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from smallwiki import PAGES

from namelink import Linker
from namelink.ranking.papers.cucerzan import MIN_CONTENDER_RATIO

NAMES = ["Columbia", "Discovery", "Texas", "Georgia", "Glasgow", "Alabama", "Armenia", "NASA"]
WORDS = ["band", "pop music", "country", "TV series", "and", "near", "music"]


@pytest.fixture(scope="module")
def linker(small_kb):
    return Linker(small_kb, "cucerzan")


@pytest.fixture(scope="module")
def reference_scores(small_kb):
    """A reference implementation of the paper's section 5 that reads only the Parquet tables."""

    def read_rows(table_name):
        return pq.read_table(small_kb / "tables" / f"{table_name}.parquet").to_pylist()

    titles = [row["title"] for row in read_rows("entities")]
    tags = [set(row["tags"]) for row in read_rows("entity_tags")]
    title_parts = [re.split(r", | \(", title.rstrip(")")) for title in titles]
    contexts = [
        [title_parts[member][0] for member in row["contexts"]] + title_parts[row["entity"]][1:]
        for row in read_rows("contexts")
    ]
    trusted_rows = [
        row for row in read_rows("names") if row["sources"] & 15 or row["articles"] >= 2
    ]
    senses = {
        name: [row["entity"] for row in trusted_rows if row["name"] == name] for name in NAMES
    }

    def compute_scores(text, name):
        present_names = [member for member in NAMES if member in text]
        document_tags = [
            tag for member in present_names for entity in senses[member] for tag in tags[entity]
        ]
        return {
            titles[entity]: sum(
                len(re.findall(rf"(?i)\b{context}\b", text)) for context in contexts[entity]
            )
            + sum(map(document_tags.count, tags[entity]))
            - len(tags[entity])
            for entity in senses[name]
        }

    return compute_scores


def link_names(linker, text, **options):
    return linker.link(
        text, [match.span() for match in re.finditer("|".join(NAMES), text)], **options
    )


sentence_strategy = st.lists(st.sampled_from(NAMES + WORDS), min_size=1, max_size=6).map(
    lambda words: f"We saw {' with '.join(words)} there."
)


@given(st.lists(st.lists(sentence_strategy, min_size=1, max_size=3), min_size=1, max_size=3))
def test_scores_match_equation_3_in_widest_decisive_scope(linker, reference_scores, paragraphs):
    text = "\n\n".join(map(" ".join, paragraphs))
    scopes = [
        (" ".join(paragraph), sentence)
        for paragraph in paragraphs
        for sentence in paragraph
        for _ in re.findall("|".join(NAMES), sentence)
    ]
    for link, subscopes in zip(link_names(linker, text, candidates=9), scopes, strict=True):
        scores = reference_scores(text, link.text)
        scores_by_scope = [scores]
        for scope in subscopes:
            threshold = max(MIN_CONTENDER_RATIO * max(scores.values()), 0.1)
            scope_scores = {
                title: score
                for title, score in reference_scores(scope, link.text).items()
                if scores[title] >= threshold
            }
            sorted_scores = sorted(scope_scores.values(), reverse=True)
            if len(sorted_scores) > 1 and sorted_scores[0] > sorted_scores[1]:
                scores = dict.fromkeys(scores, 0) | scope_scores
                scores_by_scope.append(scores)
        assert scores[link.title] == max(scores.values())
        actual_scores = {candidate.title: candidate.score for candidate in link.candidates}
        assert actual_scores in scores_by_scope
        assert actual_scores[link.title] == max(actual_scores.values())


def test_shared_tags_disambiguate_mentions(linker):
    columbia, discovery = link_names(linker, "Columbia and Discovery", explain=True)
    assert (columbia.title, discovery.title) == (
        "Space Shuttle Columbia",
        "Space Shuttle Discovery",
    )
    assert set(columbia.explanation.tags) == {
        "List of astronomical topics",
        "Category:Manned spacecraft",
        "Category:Space Shuttles",
    }


def test_paragraph_rescoring_allows_two_senses(linker):
    text = "Texas is a pop music band from Glasgow.\n\nTexas borders Oklahoma, not Alabama."
    band, _, state, _ = link_names(linker, text, explain=True)
    assert (band.title, state.title) == ("Texas (band)", "Texas")
    assert set(band.explanation.contexts) == {"Pop music", "Glasgow", "band"}
    assert state.explanation.contexts == ("Oklahoma",)


@pytest.fixture(scope="module")
def extended_linker(build_kb):
    pages = {
        "One": "[[Glasgow|Glesga]] [[Glasgow|Glesga]] [[NASA|Agency]]",
        "Two": "[[NASA|Agency]]",
        "Music": "Songs are sung.\n\nBands include [[Travis (band)|Travis]],"
        " [[Texas (band)|Texas]],"
        " the [[Pam Long]], and [[Pop music]], as well as others such as [[Armenia]], [[Florida]]"
        " and [[Alabama]].\n\nTowns: [[Glasgow]], [[Hollywood]], [[Texas]] und [[Oklahoma]] or"
        " [[Scotland]].",
    }
    return Linker(build_kb(PAGES | pages, "--enumeration-tags"), "cucerzan")


def test_anchor_candidate_requires_two_source_articles(extended_linker):
    links = extended_linker.link("Glesga, Agency", [(0, 6), (8, 14)])
    assert [link.title for link in links] == [None, "NASA"]


def test_enumeration_tags_group_listed_entities(extended_linker, linker):
    def find_tagged_titles(kb, paragraph):
        tag = f"Enumeration:Music, paragraph {paragraph}"
        return {
            entity.title for entity in map(kb.find_entity, PAGES) if entity and tag in entity.tags
        }

    assert find_tagged_titles(extended_linker.kb, 2) == {
        "Travis (band)",
        "Texas (band)",
        "Pam Long",
        "Pop music",
    }
    assert find_tagged_titles(extended_linker.kb, 3) == {
        "Glasgow",
        "Hollywood",
        "Texas",
        "Oklahoma",
    }
    assert not any("Enumeration" in tag for tag in linker.kb.find_entity("Florida").tags)
