"""The data that a build extracts from each page kind (section 3 of Cucerzan 2007)."""

import random

import duckdb
import pyarrow.compute as pc
import pytest
from smallwiki import PAGES

from namelink import Linker
from namelink.builder.stages.tags import build_uninformative_tag_pattern
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.store import Store


@pytest.fixture(scope="module")
def kb(small_kb):
    return KnowledgeBase(small_kb)


def look_up_senses(kb, name):
    return {sense.entity.title: (sense.links, sense.sources) for sense in kb.lookup(name)}


def test_manifest_counts_each_page_kind(kb):
    counts = kb.manifest.counts
    page_counts = [
        counts[f"{page_kind}_pages"]
        for page_kind in ("redirect", "disambiguation", "list", "entity")
    ]
    assert page_counts == [6, 3, 2, len(PAGES) - 11]
    assert counts["entities"] == counts["entity_pages"]


def test_names_table_records_sources_and_link_counts(kb):
    assert look_up_senses(kb, "Columbia") == {
        "Columbia University": (2, ("disambiguation", "anchor")),
        "Space Shuttle Columbia": (2, ("disambiguation", "anchor")),
        "Columbia Pictures": (1, ("disambiguation", "anchor")),
        "Columbia, South Carolina": (1, ("short title", "disambiguation", "anchor")),
    }
    assert look_up_senses(kb, "Another World in Texas") == {"Texas (TV series)": (0, ("redirect",))}
    assert look_up_senses(kb, "Texas (band)") == {"Texas (band)": (0, ("title",))}


def test_redirect_chains_resolve_and_cycles_are_dropped(kb):
    assert kb.find_entity("USA").title == "United States"
    assert kb.lookup("Loop one") == []


@pytest.mark.parametrize("title", ["Columbia", "List of astronomical topics", "Ada Quill"])
def test_disambiguation_list_and_missing_pages_are_not_entities(kb, title):
    assert kb.find_entity(title) is None


def test_tags_exclude_temporal_and_maintenance_categories(kb):
    assert set(kb.find_entity("Space Shuttle Columbia").tags) == {
        "Category:Space Shuttles",
        "Category:Manned spacecraft",
        "List of astronomical topics",
    }
    assert kb.find_entity("Barack Obama").tags == ("Category:Presidents of the United States",)


@pytest.mark.parametrize(
    ("tag", "is_uninformative"),
    [
        ("19th-century painters", True),
        ("44 BC deaths", True),
        ("Geboren 1950", True),
        ("List of people by name", True),
        ("Norway geography stubs", True),
        ("All articles lacking sources", True),
        ("All Blacks players", False),
        ("Good Friday traditions", False),
        ("Boeing 747 operators", False),
    ],
)
def test_uninformative_tag_pattern_classifies_categories(tag, is_uninformative):
    assert (
        pc.match_substring_regex(tag, build_uninformative_tag_pattern("en")).as_py()
        == is_uninformative
    )


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Space Shuttle Columbia", {"NASA", "Florida", "Space Shuttle Discovery"}),
        # excludes the one-way link after the first paragraph
        ("Barack Obama", {"United States", "Columbia University"}),
        ("Pam Long", {"Texas (TV series)"}),
    ],
)
def test_contexts_are_first_paragraph_and_mutual_links(kb, title, expected):
    rows = duckdb.read_parquet(str(kb.get_table_path("contexts"))).filter(
        f"entity = {kb.find_wiki_entity_id(title)}"
    )
    assert {kb.get_entity(entity_id).title for entity_id in rows.fetchall()[0][1]} == expected


def test_description_is_first_sentence(kb):
    assert (
        kb.find_entity("Columbia_Pictures").description
        == "Columbia Pictures is a film studio in Hollywood."
    )


def test_description_continues_past_bracketed_period_and_title_lookup_accepts_nfd(build_kb):
    kb = KnowledgeBase(build_kb({"Åre": "Åre (pron. OH-reh) is a village. It has snow."}))
    assert kb.find_entity("A\u030are").description == "Åre (pron. OH-reh) is a village."


def test_partial_build_keeps_missing_pages_as_link_only_entities(build_kb, run):
    guide_wikitext = "[[Vesta]], [[Vesta (asteroid)]], [[Vesta (goddess)]], [[List of moons]]"
    guide_wikitext += ", [[Io (disambiguation)]]"
    path = build_kb(
        PAGES | {"Guide": guide_wikitext, "Gone": "#REDIRECT [[Elsewhere]]"}, "--partial"
    )
    kb = KnowledgeBase(path)
    assert set(look_up_senses(kb, "Vesta")) == {"Vesta (asteroid)", "Vesta (goddess)"}
    assert kb.find_entity("List of moons") is kb.find_entity("Io (disambiguation)") is None
    assert kb.find_entity("Gone").title == "Elsewhere"
    (link,) = Linker(path, "baseline").link("Ada Quill", [(0, 9)])
    assert (link.title, link.link_only) == ("Ada Quill", True)
    assert "link only" in run("lookup", "Ada Quill", "--kb", path).stdout


def test_min_links_option_drops_rare_entities(build_kb):
    kb = KnowledgeBase(build_kb(PAGES, "--min-links", "5"))
    assert kb.find_entity("Texas").inlinks == 3
    # scores 4: 1 for its link, 2 for its page and 1 for a short title
    assert kb.find_entity("Hollywood") is None
    assert kb.manifest.counts["entities"] < kb.manifest.counts["entity_pages"]


@pytest.fixture(scope="module")
def story_kb(build_kb):
    pages = {
        "List of Moorland characters": "* Tamar, a witch\n* Obed, a cat",
        "Tamar (Moorland)": "#REDIRECT [[List of Moorland characters#Tamar]]",
        "List of characters in Moorland": "#REDIRECT [[List of Moorland characters]]",
        "River Tamar": "A river.",
        "Plymouth": "A port on the [[River Tamar|Tamar]].",
        "Moorland": "A novel with [[Tamar (Moorland)|Tamar]]. [[Tamar (Moorland)|Tamar]] leads"
        " [[List of characters in Moorland|its cast]] and [[List of Moorland characters|others]].",
        "Vole (surname)": "Vole is a surname.\n* [[Ann Vole]], a poet of [[Plymouth]]\n{{Surname}}",
        "Ann Vole": "A poet.",
        "Table of contents": "A part of a book.",
    }
    return KnowledgeBase(build_kb(pages))


def test_link_via_redirect_to_list_counts_as_nil(story_kb):
    names = duckdb.read_parquet(str(story_kb.get_table_path("names"))).filter("links > 0")
    name_counts = names.filter("name IN ('Tamar', 'its cast', 'others')").select(
        "name, entity, links"
    )
    assert set(name_counts.fetchall()) == {
        ("Tamar", None, 2),
        ("Tamar", story_kb.find_wiki_entity_id("River Tamar"), 1),
    }


def test_set_index_title_becomes_alias_of_its_entries(story_kb):
    assert story_kb.find_entity("Vole (surname)") is None
    assert look_up_senses(story_kb, "Vole") == {"Ann Vole": (0, ("disambiguation",))}


def test_list_prefix_of_other_language_is_ignored(story_kb):
    assert story_kb.find_entity("Table of contents")


def test_manifest_records_starter_identity(kb):
    assert kb.manifest.starter == Store().manifest.identity


def test_partial_build_infers_missing_redirects(build_kb):
    rng = random.Random(0)
    pages = {}
    for index in range(1500):
        town = "".join(rng.choices("bdfgklmnprst", k=7)).title()
        pages[f"{town} Airport"] = (
            f"An airport. [[{town} Airport|{town}]] [[{town} Airport|{town}]] [[{town}]]"
        )
        if index % 2:
            pages[town] = f"#REDIRECT [[{town} Airport]]"
        else:
            missing_redirect = town
        club = "".join(rng.choices("bdfgklmnprst", k=7)).title()
        pages[f"{club} Rovers"] = (
            f"A team. [[{club} Rovers|{club}]] [[{club} Rovers|{club}]] [[{club}]]"
        )
        if index % 10:
            pages[club] = "A town."
        else:
            missing_town = club
    pages["Wood Mark"] = "A firm. [[Wood Mark]] [[Wood Mark]] [[Mark & Wood]]"
    kb = KnowledgeBase(build_kb(pages, "--partial"))
    assert kb.find_entity("Mark & Wood").title == "Mark & Wood"
    assert kb.find_entity(missing_redirect).title == f"{missing_redirect} Airport"
    assert kb.find_entity(missing_town).title == missing_town
