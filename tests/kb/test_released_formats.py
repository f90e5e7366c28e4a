"""Compatibility with the small wiki's KB in each released format. Never regenerate these."""

import shutil
from pathlib import Path

import pytest

from namelink import Linker
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.ranking.registry import list_available_methods

FIXTURES = Path(__file__).parent
TEXT = "Georgia borders Armenia."


def open_fixture_kb(name, directory):
    kb = KnowledgeBase(shutil.copytree(FIXTURES / name, directory / "kb"))
    kb.verify()
    return kb


def assert_custom_entities_and_rules(linker):
    links = linker.link("Harbour Lights left the Peach State for Turkey.")
    assert [link.title for link in links] == ["Harbour Lights", "Georgia (U.S. state)", None]
    assert (links[0].entity_id, links[0].fine_type, links[0].wikidata) == (
        "c-17",
        "customer",
        "Q42",
    )


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_released_format_supports_all_methods(name, tmp_path):
    kb = open_fixture_kb(name, tmp_path)
    assert len(list_available_methods(kb)) == 7
    assert kb.find_entity("USA").description.startswith("The United States is a country")
    assert kb.find_entity("Harbour Lights").url == "https://example.org/harbour-lights"
    for method in list_available_methods(kb):
        links = Linker(kb, method).link(TEXT, [(0, 7), (16, 23)], candidates=5)
        assert "Georgia (country)" in [candidate.title for candidate in links[0].candidates]
        assert links[1].title == "Armenia"
    assert [link.title for link in Linker(kb).link(TEXT)] == ["Georgia (country)", "Armenia"]


def test_format_2_keeps_fine_types_coordinates_ids_and_rules(tmp_path):
    linker = Linker(open_fixture_kb("format-2", tmp_path))
    armenia = linker.entity("Armenia")
    assert (armenia.fine_type, armenia.latitude, armenia.longitude) == ("country", 40.2, 44.5)
    assert_custom_entities_and_rules(linker)


def test_format_2_pruned_archive_unpacks(run, tmp_path):
    run("unpack", FIXTURES / "format-2-pruned.tar", "--out", tmp_path / "kb")
    linker = Linker(tmp_path / "kb")
    assert [sense.entity.title for sense in linker.kb.lookup("Armenia")] == ["Armenia"]
    assert_custom_entities_and_rules(linker)
