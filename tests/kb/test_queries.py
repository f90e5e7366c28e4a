import json
from urllib.parse import quote

import pytest

from namelink.kb.knowledge_base import KnowledgeBase


@pytest.mark.parametrize(
    "title", ["AC/DC", "Who? Me & 100%", "Þórr's Ærø", "東京 (都)", 'A "B" + C']
)
def test_entity_url_uses_mediawiki_escaping(special_titles_kb, title):
    expected = quote(title.replace(" ", "_"), safe=";@$!*(),/:")
    assert special_titles_kb.find_entity(title).url == f"https://en.wikipedia.org/wiki/{expected}"


@pytest.fixture(scope="module")
def special_titles_kb(build_kb):
    titles = ["AC/DC", "Who? Me & 100%", "Þórr's Ærø", "東京 (都)", 'A "B" + C']
    return KnowledgeBase(build_kb(dict.fromkeys(titles, "An article.")))


def test_lookup_ignores_case_accents_and_punctuation(special_titles_kb):
    assert [sense.entity.title for sense in special_titles_kb.lookup("thorrs aero")] == [
        "Þórr's Ærø"
    ]


def test_suggest_ranks_prefix_matches_by_inlinks(small_kb):
    suggestions = KnowledgeBase(small_kb).suggest_entities("geor", 5)
    assert [entity.title for entity in suggestions] == ["Georgia (U.S. state)", "Georgia (country)"]


def test_lookup_command_prints_commonness(run, small_kb):
    lines = run("lookup", "Georgia", "--kb", small_kb, "--json").stdout.splitlines()
    shares = {sense["title"]: sense["share"] for sense in map(json.loads, lines)}
    assert shares == {"Georgia (U.S. state)": 0.6, "Georgia (country)": 0.4}
    assert "60.0%  Georgia (U.S. state)" in run("lookup", "georgia", "--kb", small_kb).stdout


def test_info_command_prints_manifest_fields(run, small_kb):
    result = run("info", "--verify", "--kb", small_kb)
    assert result.returncode == 0
    assert all(
        expected_text in result.stdout for expected_text in ("enwiki", "dump.xml", "esa-article")
    )
    assert json.loads(run("info", "--json", "--kb", small_kb).stdout)["format_version"] == 2
