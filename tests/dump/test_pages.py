import bz2
import gzip
import lzma
import random
from xml.sax.saxutils import escape

import py7zr
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from xopen import zstd

from namelink.dump import pages
from namelink.dump.file_discovery import find_dump_files
from namelink.dump.pages import read_batches, read_site
from namelink.dump.streams import CHUNK_BYTES, read_chunks
from namelink.errors import DumpError


def make_revision_xml(text, timestamp="2020-01-01T00:00:00Z", extra_xml=""):
    return (
        f"<revision><id>900</id><timestamp>{timestamp}</timestamp><contributor><id>901</id>"
        f'</contributor>{extra_xml}<text xml:space="preserve">{text}</text></revision>'
    )


def make_page_xml(title, body, page_id=1, namespace="<ns>0</ns>"):
    return f"<page>\n<title>{title}</title>{namespace}<id>{page_id}</id>{body}</page>\n"


def make_dump_xml(*pages, siteinfo=""):
    return f'<mediawiki xml:lang="en">\n{siteinfo}{"".join(pages)}</mediawiki>\n'


def read_articles(path, batch_bytes=1 << 18, worker_count=2):
    """Return the articles that precede the first error, and its message or None."""
    rows, site = [], read_site(path)
    for batch in read_batches(path, batch_bytes, worker_count):
        table, error = batch.parse_articles(site)
        rows += table.to_pylist()
        if error:
            return rows, str(error)
    return rows, None


@pytest.fixture(scope="module")
def write_dump(tmp_path_factory):
    def write_dump(content):
        path = tmp_path_factory.mktemp("dump") / "dump.xml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_dump


TEXTS = [f"é😀\n{random.Random(n).randbytes(300).hex()}" for n in range(1500)]
LARGE_DUMP = make_dump_xml(
    *(make_page_xml(f"P{n}", make_revision_xml(text), n) for n, text in enumerate(TEXTS))
)


def compress_zstd_max_window(xml):
    """Compress `xml` as `zstd --long=31` does when it reads from a pipe."""
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(xml) + compressor.flush()


def compress_multistream(xml):
    return b"".join(bz2.compress(xml[i : i + 50_000]) for i in range(0, len(xml), 50_000))


@pytest.mark.parametrize(
    "encode_dump",
    [
        str.encode,
        lambda xml: gzip.compress(xml.encode()),
        lambda xml: bz2.compress(xml.encode()),
        lambda xml: compress_multistream(xml.encode()),
        lambda xml: lzma.compress(xml.encode(), preset=0),
        lambda xml: compress_zstd_max_window(xml.encode()),
        lambda xml: xml.encode("utf-8-sig"),
        lambda xml: xml.encode("utf-16"),
        lambda xml: xml.encode("utf-16-be"),
        lambda xml: gzip.compress(f'<?xml version="1.0" encoding="UTF-16"?>{xml}'.encode("utf-16")),
        lambda xml: xml.replace("\n", "\r\n").encode(),
    ],
)
def test_reader_supports_every_compression_and_encoding(write_dump, encode_dump):
    rows, error = read_articles(write_dump(encode_dump(LARGE_DUMP)))
    assert ([row["text"] for row in rows], error) == (TEXTS, None)


def test_reader_supports_7z_and_detects_truncation(tmp_path):
    path = tmp_path / "dump.7z"
    with py7zr.SevenZipFile(path, "w") as archive:
        archive.writestr("Read me", "notes.txt")
        archive.writestr(LARGE_DUMP, "dump.xml")
    assert [row["text"] for row in read_articles(path)[0]] == TEXTS
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DumpError, match="truncated or corrupt"):
        read_articles(path)


def test_reader_supports_unnamed_7z_member(tmp_path, monkeypatch):
    # Wikimedia pipes the XML into 7za, so the archive stores no member name.
    monkeypatch.setattr(py7zr.archiveinfo.FilesInfo, "_write_names", lambda *_: None)
    path = tmp_path / "dump.7z"
    with py7zr.SevenZipFile(path, "w") as archive:
        archive.writestr(LARGE_DUMP, "omitted")
    with py7zr.SevenZipFile(path) as archive:
        assert archive.getnames() == ["dump"]
    rows, error = read_articles(path)
    assert ([row["text"] for row in rows], error) == (TEXTS, None)


@given(st.text(st.characters(min_codepoint=32, codec="utf-8") | st.sampled_from("<>&\"'\n\t]")))
def test_page_text_round_trips(write_dump, text):
    assert (
        read_articles(
            write_dump(
                make_dump_xml(make_page_xml("A", make_revision_xml(escape(text, {'"': "&quot;"}))))
            )
        )[0][0]["text"]
        == text
    )


def test_scanner_handles_comments_cdata_and_character_references(write_dump):
    body = "<redirect title='a &amp; > b' /><!-- <text>no</text> -->"
    body += make_revision_xml("&#233;&#x41;&apos;<![CDATA[<b>&amp;]]><!-- c -->d")
    assert read_articles(write_dump(make_dump_xml(make_page_xml("A &amp; B", body, 7)))) == (
        [
            {
                "id": 7,
                "title": "A & B",
                "text": "éA'<b>&amp;d",
                "redirect": "a & > b",
                "timestamp": 20200101000000,
            }
        ],
        None,
    )


def test_scanner_selects_newest_undeleted_revision(write_dump):
    deleted_revision = (
        '<revision><timestamp>2024-01-01T00:00:00Z</timestamp><text deleted="deleted"/></revision>'
    )
    slot = "<content><model>json</model><text>slot</text></content></revision>"
    newest_revision = make_revision_xml("new", "2022-01-01T00:00:00Z").replace("</revision>", slot)
    rows, _ = read_articles(
        write_dump(
            make_dump_xml(
                make_page_xml(
                    "A",
                    make_revision_xml("old")
                    + newest_revision
                    + make_revision_xml("older")
                    + deleted_revision,
                )
            )
        )
    )
    assert [row["text"] for row in rows] == ["new"]


def test_read_batches_bounds_memory_for_long_history(write_dump, monkeypatch):
    monkeypatch.setattr(pages, "MAX_REVISION_BYTES", 300_000)
    history = [make_revision_xml("x" * 5000)] * 1000
    history[300] = make_revision_xml("newest", "2021-01-01T00:00:00Z")
    path = write_dump(
        make_dump_xml(
            make_page_xml("A", make_revision_xml("a")),
            make_page_xml("B", "".join(history)),
            make_page_xml("C", make_revision_xml("c")),
        )
    )
    assert [row["text"] for row in read_articles(path)[0]] == ["a", "newest", "c"]
    assert max(sum(map(len, batch.chunks)) for batch in read_batches(path, 1, 1)) < 1_000_000
    with pytest.raises(DumpError, match=r"a page of over .* in the page 'D'"):
        read_articles(
            write_dump(make_dump_xml(make_page_xml("D", make_revision_xml("x" * 2_000_000))))
        )


def test_reader_filters_by_namespace_and_content_model(write_dump):
    siteinfo = (
        '<siteinfo><namespaces><namespace key="4">My Wiki</namespace></namespaces></siteinfo>'
    )
    page_elements = [
        make_page_xml("Talk:A", make_revision_xml(""), namespace="<ns>1</ns>"),
        make_page_xml("Special:A", make_revision_xml(""), namespace="<ns>-1</ns>"),
        make_page_xml("Q1", make_revision_xml("{}", extra_xml="<model>wikibase-item</model>")),
        make_page_xml("My Wiki:B", make_revision_xml(""), namespace=""),
        make_page_xml("User talk:B", make_revision_xml(""), namespace=""),
        make_page_xml(
            "Alien: C", make_revision_xml("", extra_xml="<model>wikitext</model>"), namespace=""
        ),
    ]
    assert [
        row["title"] for row in read_articles(write_dump(make_dump_xml(*page_elements)))[0]
    ] == [
        "My Wiki:B",
        "Alien: C",
    ]
    titles = [
        row["title"]
        for row in read_articles(write_dump(make_dump_xml(*page_elements, siteinfo=siteinfo)))[0]
    ]
    assert titles == ["User talk:B", "Alien: C"]


def test_truncation_inside_the_first_page_is_not_reported_as_malformed_xml(write_dump):
    rows, error = read_articles(write_dump(LARGE_DUMP.encode().partition(b"</text>")[0]))
    assert not rows and "is truncated" in error


@pytest.mark.parametrize("worker_count", [1, 2])
@pytest.mark.parametrize("compress", [bytes, gzip.compress, compress_multistream])
def test_truncated_dump_yields_preceding_pages(write_dump, compress, worker_count):
    compressed_dump = compress(LARGE_DUMP.encode())
    path = write_dump(compressed_dump[: len(compressed_dump) // 2])
    rows, error = read_articles(path, worker_count=worker_count)
    assert [row["text"] for row in rows] == TEXTS[: len(rows)]
    assert len(rows) > len(TEXTS) * (
        1 / 2 - CHUNK_BYTES / len(LARGE_DUMP)
    )  # at most one chunk is lost
    assert str(path) in error and "truncated" in error and "the page 'P" in error


LOSES_LAST_CHUNK = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="the buffered read discards the truncated chunk"
)


@pytest.mark.parametrize("worker_count", [1, 2])
@pytest.mark.parametrize(
    "compress",
    [
        bytes,
        pytest.param(gzip.compress, marks=LOSES_LAST_CHUNK),
        pytest.param(compress_multistream, marks=LOSES_LAST_CHUNK),
    ],
)
def test_truncated_dump_loses_no_complete_pages(write_dump, compress, worker_count):
    compressed_dump = compress(LARGE_DUMP.encode())
    path = write_dump(compressed_dump[: len(compressed_dump) // 2])
    rows, _ = read_articles(path, worker_count=worker_count)
    assert len(rows) > 650


@pytest.mark.parametrize(
    ("invalid_bytes", "cause"),
    [
        (b"a & b", "not well-formed"),
        (b"<b>", "not well-formed"),
        (b"\0", "not well-formed"),
        (b"caf\xe9", "not UTF-8"),
    ],
)
def test_parse_error_reports_page_title(write_dump, invalid_bytes, cause):
    xml = (
        make_dump_xml(
            make_page_xml("A", make_revision_xml("a")), make_page_xml("B", make_revision_xml("@"))
        )
        .encode()
        .replace(b"@", invalid_bytes)
    )
    rows, error = read_articles(write_dump(xml))
    assert [row["title"] for row in rows] == ["A"]
    assert cause in error and "in the page 'B'" in error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a MediaWiki XML dump"),
        (b"<html><body>404</body></html>", "not a MediaWiki XML dump"),
        (gzip.compress(b"a,b\n", mtime=0), "not a MediaWiki XML dump"),
        (b"BZh91AY&SY", "truncated or corrupt"),
        (b"<mediawiki><siteinfo>", "truncated"),
        (b"<mediawiki><siteinfo><page>", "malformed header"),
        (
            make_dump_xml(make_page_xml("A", '<revision><text bytes="5" id="3" /></revision>')),
            "stub dump",
        ),
    ],
)
def test_read_site_rejects_invalid_files(write_dump, content, message):
    with pytest.raises(DumpError, match=message):
        read_site(write_dump(content))


@pytest.mark.parametrize(
    ("base_url", "expected_name", "expected_url"),
    [
        ("http://zh-yue.wikipedia.org/wiki/A", "zh_yuewiki", "https://zh-yue.wikipedia.org/wiki/"),
        ("https://a.example/pl/wiki/Main/Page", "wiki", "https://a.example/pl/wiki/"),
        ("http://a.example/w/index.php?title=Main", "wiki", "http://a.example/w/index.php?title="),
        ("http://a.example/wiki/index.php/Main", "wiki", "http://a.example/wiki/index.php/"),
        ("http://wiki/wiki/Main", "wiki", "http://wiki/wiki/"),
        ("//a.example/Main_Page", "wiki", "https://a.example/"),
        ("http:///wiki/Main", "wiki", ""),
        ("javascript://a.example/Main", "wiki", ""),
    ],
)
def test_read_site_derives_name_and_article_url_from_base(
    write_dump, base_url, expected_name, expected_url
):
    site = read_site(
        write_dump(make_dump_xml(siteinfo=f"<siteinfo><base>{base_url}</base></siteinfo>"))
    )
    assert (site.name, site.article_url) == (expected_name, expected_url)


def test_find_dump_files_lists_parts_in_natural_order(tmp_path):
    parts = [
        "w-2026-01-01-p5r30r41.xml.bz2",
        "w-pages-articles2.xml-p9p10.bz2",
        "w-pages-articles2.xml-p11p20.bz2",
        "w-pages-articles10.xml-p21p30.bz2",
    ]
    other_filenames = (
        "w-2026-01-01-p5r4r29.xml.bz2 w-index1.txt-p1p8.bz2 w-page_props.sql.gz SHA256SUMS "
    )
    other_filenames += "w-siteinfo-namespaces.json.gz w-stub-articles.xml.gz ._w.xml w.xml.bz2.part"
    for name in parts + other_filenames.split():
        (tmp_path / name).touch()
    assert [path.name for path in find_dump_files([tmp_path, tmp_path / parts[1]])] == parts
    (tmp_path / "empty").mkdir()
    with pytest.raises(DumpError, match="contains no dump"):
        find_dump_files([tmp_path / "empty"])
    with pytest.raises(DumpError, match="does not exist"):
        find_dump_files([tmp_path / "absent"])


def test_reader_matches_lxml_on_real_dumps(shared):
    paths = find_dump_files([shared / "data" / "formats"])
    assert len(paths) == 13
    for path in paths:
        rows, error = read_articles(path)
        assert bool(error) == ("truncated" in path.name)
        xml = b"".join(chunk for chunk, _ in read_chunks(path, 1))
        root = etree.fromstring(xml[: xml.rfind(b"</page>")] + b"</page></mediawiki>")
        prefixes = tuple(f"{name}:" for name in read_site(path).namespaces)
        expected = [
            (
                int(page_element.findtext("{*}id")),
                title,
                page_element.findall("{*}revision/{*}text")[-1].text or "",
            )
            for page_element in root.iterfind("{*}page")
            if not (title := page_element.findtext("{*}title")).startswith(prefixes)
            and page_element.findtext("{*}ns", "0") == "0"
        ]
        assert [(row["id"], row["title"], row["text"]) for row in rows] == expected
