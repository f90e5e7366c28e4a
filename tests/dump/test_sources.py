import bz2
import json
import shutil

import pytest
from stubmirror import SITEINFO, StubMirror, make_dump_xml, make_page_props_sql

from namelink.dump.sidecar_files import PAGE_PROPS_PATTERN
from namelink.dump.sources import resolve_sources
from namelink.errors import DumpError, InputError

RUN_NAME = "demowiki-20260901"
MULTISTREAM_PREFIX = f"{RUN_NAME}-pages-articles-multistream"


def write_dumps(directory, *names, wiki="demowiki"):
    for name in names:
        data = make_dump_xml({name: "Text."}, wiki)
        (directory / name).write_bytes(bz2.compress(data) if name.endswith("bz2") else data)


def resolve_paths(*paths):
    return resolve_sources([str(path) for path in paths])


@pytest.mark.parametrize("name", ["dump.xml", "mydata", "enwiki.xml", "data/enwiki", "wiki"])
def test_missing_path_is_not_treated_as_wiki_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with StubMirror() as mirror, pytest.raises(DumpError, match="does not exist"):
        resolve_sources([name], mirror=mirror.url)
    assert mirror.requests == []


def test_directory_shadows_wiki_name_unless_it_is_a_kb(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demowiki").mkdir()
    write_dumps(tmp_path / "demowiki", "a.xml")
    with StubMirror() as mirror:
        mirror.add_run("20260901", [{"A": "a"}])
        assert resolve_sources(["demowiki"], mirror=mirror.url).dump_date is None
        (tmp_path / "demowiki/manifest.json").touch()
        assert resolve_sources(["demowiki"], mirror=mirror.url).dump_date == "2026-09-01"
        with pytest.raises(InputError, match="cannot be read together"):
            resolve_sources(["demowiki", "otherwiki"], mirror=mirror.url)


def test_fingerprint_depends_on_content_not_location(tmp_path):
    (tmp_path / "a").mkdir()
    write_dumps(tmp_path / "a", "dump.xml")
    copied_directory = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    fingerprints = [resolve_paths(tmp_path / "a").fingerprint]
    assert resolve_paths(copied_directory).fingerprint == fingerprints[0]
    (copied_directory / "dump.xml").write_bytes(
        (copied_directory / "dump.xml").read_bytes().replace(b"Text", b"Test")
    )
    fingerprints.append(resolve_paths(copied_directory).fingerprint)
    (copied_directory / "page_props.sql.gz").write_bytes(
        make_page_props_sql([(1, "wikibase_item", "Q1")])
    )
    assert resolve_paths(copied_directory).fingerprint not in fingerprints
    assert fingerprints[0] != fingerprints[1]


def test_sidecar_lookup_requires_same_wiki_and_prefers_same_date(tmp_path):
    write_dumps(tmp_path, f"{MULTISTREAM_PREFIX}.xml.bz2", "renamed.xml")
    for wiki in ("otherwiki-20260901", "demowikinews-20260901"):
        (tmp_path / f"{wiki}-page_props.sql.gz").touch()
        (tmp_path / f"{wiki}-siteinfo-namespaces.json").write_text(json.dumps(SITEINFO))
    sources = resolve_paths(tmp_path / f"{MULTISTREAM_PREFIX}.xml.bz2")
    assert sources.get_sidecar_file(PAGE_PROPS_PATTERN) is None
    assert "Shelf" not in sources.load_site().namespaces

    for run in (RUN_NAME, "demowiki-20261001"):
        (tmp_path / f"{run}-page_props.sql.gz").touch()
    (tmp_path / f"{RUN_NAME}-siteinfo-namespaces.json").write_text(json.dumps(SITEINFO))
    sources = resolve_paths(tmp_path / f"{MULTISTREAM_PREFIX}.xml.bz2")
    assert sources.get_sidecar_file(PAGE_PROPS_PATTERN).name == f"{RUN_NAME}-page_props.sql.gz"
    assert sources.load_site().namespaces["Shelf"] == 14
    assert (
        resolve_paths(tmp_path / "renamed.xml")
        .get_sidecar_file(PAGE_PROPS_PATTERN)
        .name.startswith("demowiki-20261001")
    )


def test_resolve_sources_classifies_globbed_files(tmp_path):
    write_dumps(tmp_path, f"{MULTISTREAM_PREFIX}.xml.bz2")
    other_filenames = [
        f"{MULTISTREAM_PREFIX}-index.txt.bz2",
        f"{RUN_NAME}-page.sql.gz",
        "dumpstatus.json",
        "Staff.CSV",
    ]
    for name in other_filenames:
        (tmp_path / name).touch()
    sources = resolve_paths(*tmp_path.iterdir())
    assert [path.name for path in sources.iter_dumps()] == [f"{MULTISTREAM_PREFIX}.xml.bz2"]
    assert sources.entity_files == [tmp_path / "Staff.CSV"]
    with pytest.raises(DumpError, match="is a sidecar file, not a dump"):
        resolve_paths(tmp_path / other_filenames[0])


@pytest.mark.parametrize(
    ("expected_suffixes", "duplicate_suffixes"),
    [
        ([".xml.bz2"], ["1.xml-p1p9.bz2", "2.xml-p10p19.bz2"]),
        ([".xml"], [".xml.bz2"]),
        (["1.xml-p1p9", "2.xml-p10p19.bz2"], ["1.xml-p1p9.bz2"]),
        (["1.xml-p1p9.bz2", "1.xml-p10p19.bz2"], []),
    ],
)
def test_overlapping_parts_are_deduplicated(tmp_path, expected_suffixes, duplicate_suffixes):
    write_dumps(
        tmp_path,
        *(MULTISTREAM_PREFIX + suffix for suffix in expected_suffixes + duplicate_suffixes),
    )
    sources = resolve_paths(tmp_path, tmp_path / (MULTISTREAM_PREFIX + expected_suffixes[0]))
    assert [path.name for path in sources.iter_dumps()] == [
        MULTISTREAM_PREFIX + suffix for suffix in expected_suffixes
    ]


def test_resolve_sources_rejects_mixed_dates_and_wikis(tmp_path):
    write_dumps(
        tmp_path, f"{MULTISTREAM_PREFIX}.xml.bz2", "demowiki-20261001-pages-articles.xml.bz2"
    )
    with pytest.raises(DumpError, match="different dates"):
        resolve_paths(tmp_path)
    write_dumps(tmp_path, "other.xml", wiki="otherwiki")
    with pytest.raises(DumpError, match=r"from demowiki but .* from otherwiki"):
        resolve_paths(
            tmp_path / f"{MULTISTREAM_PREFIX}.xml.bz2", tmp_path / "other.xml"
        ).load_site()


@pytest.mark.parametrize(
    ("suffixes", "expected_missing"),
    [
        ([".xml"], []),
        (["1.xml-p1p99", "2.xml-p100p199"], []),
        (["1.xml-p000000010p000000099", "2.xml-p000000102p000000199"], []),
        (["1.xml-p1p99"], ["part 2"]),
        (["2.xml", "4.xml"], ["part 1", "part 3"]),
        (["1.xml-p1p99", "2.xml-p100p199", "2.xml-p300p399"], ["pages 200 to 299"]),
    ],
)
def test_missing_parts_are_inferred_from_gaps(tmp_path, suffixes, expected_missing):
    write_dumps(tmp_path, *(MULTISTREAM_PREFIX + suffix for suffix in suffixes))
    assert resolve_paths(tmp_path).missing_parts == expected_missing


def test_missing_last_part_is_inferred_from_index_file(tmp_path):
    write_dumps(
        tmp_path, f"{MULTISTREAM_PREFIX}1.xml-p1p99.bz2", f"{MULTISTREAM_PREFIX}2.xml-p100p199.bz2"
    )
    (tmp_path / f"{MULTISTREAM_PREFIX}-index3.txt-p200p299.bz2").touch()
    assert resolve_paths(tmp_path).missing_parts == ["pages 200 to 299"]


def test_missing_export_parts_are_inferred_only_from_checksum_file(tmp_path):
    page_ranges = ("p5p90", "p200p300", "p400r8r9", "p900p999")
    names = [f"demowiki-2026-09-01-{page_range}.xml.bz2" for page_range in page_ranges]
    write_dumps(tmp_path, *names[:3])
    assert [path.name for path in resolve_paths(tmp_path).iter_dumps()] == names[:3]
    assert resolve_paths(tmp_path).missing_parts == []
    (tmp_path / "SHA256SUMS").write_text("".join(f"{'0' * 64}  {name}\n" for name in names))
    assert resolve_paths(tmp_path).missing_parts == ["pages 900 to 999"]
