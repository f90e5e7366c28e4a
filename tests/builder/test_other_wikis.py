"""Dumps exported by non-Wikipedia wikis and by crawlers."""

import json

import pytest
from smallwiki import write_dump

from namelink import Linker
from namelink.builder.extract import extract_lines
from namelink.dump.sources import resolve_sources
from namelink.kb.knowledge_base import KnowledgeBase


@pytest.fixture
def cases_directory(shared):
    return shared / "cases/files"


def extract_pages(dump):
    sources = resolve_sources([str(dump)])
    lines = b"".join(
        lines for lines, _ in extract_lines(sources.iter_dumps(), sources.load_site(), 1)
    )
    return list(map(json.loads, lines.splitlines()))


def test_extract_reads_zstandard_dump(cases_directory):
    titles = [page["title"] for page in extract_pages(cases_directory / "history.xml.zst")]
    assert titles == ["Paris", "France", "Germany", "Berlin"]


@pytest.mark.parametrize("step", [1, -1])
def test_duplicate_titles_resolve_to_newest_revision(cases_directory, build_dump, tmp_path, step):
    *lines, footer = (cases_directory / "page-per-revision.xml").read_text().splitlines()
    (tmp_path / "dump.xml").write_text("\n".join([*lines[:2], *lines[2:][::step], footer]))
    newest_text = "Berlin is the capital of Germany."
    pages = extract_pages(tmp_path / "dump.xml")
    assert [page["text"] for page in pages if page["title"] == "Berlin"] == [newest_text]
    assert len(pages) == 4
    assert (
        KnowledgeBase(build_dump(tmp_path / "dump.xml")).find_entity("Berlin").description
        == newest_text
    )


def test_namespace_option_adds_content_namespace(cases_directory, build_dump):
    dump, url = cases_directory / "content-namespace.xml", "https://lore.example/wiki/"
    assert [page["title"] for page in extract_pages(dump)] == ["Main Page"]
    kb = KnowledgeBase(build_dump(dump, "--namespace", "Lore", "--article-url", url))
    (link,) = Linker(kb, "baseline").link("Quennia", [(0, 7)])
    assert (link.title, link.url) == ("Lore:Quennia", f"{url}Lore:Quennia")
    assert kb.lookup("Quennia")[0].sources == ("short title", "anchor")


def test_extract_keeps_text_and_links_of_listing_templates(cases_directory):
    (page,) = extract_pages(cases_directory / "travel-listings.xml")
    assert "Boat trip" in page["text"] and "The largest art museum in France." in page["text"]
    assert {"France", "Seine"} <= {link["title"] for link in page["links"]}


def test_geo_tags_coordinates_override_page_coordinates(build_dump, tmp_path):
    pages = dict.fromkeys(("Ayr", "Troon"), "A town. {{coord|55.5|-4.5|display=title}}")
    (tmp_path / "enwiki-geo_tags.sql").write_text(
        "CREATE TABLE `geo_tags` (gt_id, gt_page_id, gt_globe, gt_primary, gt_lat, gt_lon, gt_dim);"
        "INSERT INTO `geo_tags` VALUES (1,1,'earth',1,55.25,-4.75,NULL);"
    )
    kb = KnowledgeBase(build_dump(write_dump(tmp_path / "dump.xml", pages)))
    coordinates = [
        (kb.find_entity(name).latitude, kb.find_entity(name).longitude) for name in pages
    ]
    assert coordinates == [(55.25, -4.75), (55.5, -4.5)]
