"""Builds from dumps of many schema versions and formats, verified by linking."""

import subprocess
import sys
from pathlib import Path

import pytest

from namelink import Linker
from namelink.cli.build import command
from namelink.errors import DumpError
from namelink.kb.knowledge_base import KnowledgeBase


@pytest.mark.parametrize(
    ("name", "title", "url"),
    [
        (
            "aawiki-20260101-pages-meta-current.xml.bz2",
            "Main Page",
            "https://aa.wikipedia.org/wiki/Main_Page",
        ),
        ("dewiktionary-20080617.xml", "Mönch", "https://de.wiktionary.org/wiki/M%C3%B6nch"),
        ("enwiki-20090902-sample.xml", "Anarchism", "https://en.wikipedia.org/wiki/Anarchism"),
        ("enwiki-table-markup.xml.bz2", "Brahui language", None),
        (
            "enwiktionary-20150224-pages-articles-multistream.xml.bz2",
            "dictionary",
            "https://en.wiktionary.org/wiki/dictionary",
        ),
        ("fandom-macbre.xml.7z", "Macbre Wiki", None),
        ("itwiki-2011-small.xml.bz2", "Armonium", "https://it.wikipedia.org/wiki/Armonium"),
        (
            "ltgwiki-2017-pages-articles.xml.bz2",
            "Latgola",
            "https://ltg.wikipedia.org/wiki/Latgola",
        ),
    ],
)
def test_kb_built_from_dump_links_its_article(shared, build_dump, name, title, url):
    kb = KnowledgeBase(build_dump(shared / "data/formats" / name))
    (link,) = Linker(kb).link(title, [(0, len(title))])
    assert link.title == title
    assert link.url == url or not (url or kb.manifest.site.article_url)


@pytest.mark.parametrize(
    "name",
    [
        "commonswiki-content-export-slots.xml",
        "enwiki-pyrus-history.xml.gz",
        "simplewiki-content-export-history.xml",
    ],
)
def test_kb_built_from_dump_without_articles_predicts_nil(shared, build_dump, name):
    kb = KnowledgeBase(build_dump(shared / "data/formats" / name))
    assert [link.title for link in Linker(kb).link("Pyrus", [(0, 5)])] == [None]


def test_build_from_truncated_dump_leaves_no_files(shared, tmp_path):
    dump = shared / "data/formats/jawiki-2006-truncated.xml.bz2"
    with pytest.raises(DumpError, match=r"jawiki-2006-truncated\.xml\.bz2 is truncated"):
        command.main([str(dump), "--out", str(tmp_path / "kb")])
    assert list(tmp_path.iterdir()) == []


def test_synthetic_dump_scales_english_wikipedia_counts(shared, small_kb, build_dump, tmp_path):
    script = Path(__file__).parents[2] / "benchmarks/synthetic_dump.py"
    arguments = shared / "data", small_kb, tmp_path / "dump", "--scale", "0.0005"
    subprocess.run([sys.executable, script, *arguments], check=True)
    counts = KnowledgeBase(build_dump(tmp_path / "dump")).manifest.counts
    assert sum(
        counts[f"{page_kind}_pages"] for page_kind in ("entity", "list", "disambiguation")
    ) == pytest.approx(3500, 0.02)
    assert counts["redirect_pages"] == 6000
    assert counts["links"] == pytest.approx(125_000, 0.1)
