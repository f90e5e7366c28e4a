import io
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from cli_helpers import invoke_command, run_add_command
from stubmirror import StubMirror

from namelink import Linker
from namelink.builder.packing.archive import estimate_archive_bytes
from namelink.builder.packing.size_search import PruningPlanner
from namelink.dump.fetch import DownloadError, client
from namelink.errors import BuildError, InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import read_manifest
from namelink.kb.tables import read_columns
from namelink.ranking.registry import list_available_methods

TEXT = "Quuxware works for NASA in Georgia, and in the Peach State."


@pytest.fixture(scope="module")
def kb(small_kb, tmp_path_factory):
    directory, entities = tmp_path_factory.mktemp("packing"), "name,related\nQuuxware,Armenia\n"
    return run_add_command(
        directory / "kb", entities, "--kb", small_kb, rules="Peach State,Georgia (country),"
    )


@pytest.fixture(scope="module")
def archive_path(kb):
    invoke_command("pack", kb, "--out", kb.with_name("kb.tar"))
    return kb.with_name("kb.tar")


def read_directory(directory):
    return {
        path.relative_to(directory): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def test_pack_and_unpack_round_trip(kb, archive_path, tmp_path):
    with tarfile.open(archive_path) as archive:
        assert not any(name.startswith("index") for name in archive.getnames())
    invoke_command("unpack", archive_path, "--out", tmp_path / "kb")
    assert read_directory(tmp_path / "kb") == read_directory(kb)
    assert list(tmp_path.iterdir()) == [tmp_path / "kb"]


def test_format_1_is_packed_without_migration(tmp_path):
    legacy_kb_path = Path(__file__).parents[2] / "kb/format-1"
    invoke_command("pack", legacy_kb_path, "--out", tmp_path / "kb.tar")
    invoke_command("unpack", tmp_path / "kb.tar", "--out", tmp_path / "kb")
    assert read_directory(legacy_kb_path).items() <= read_directory(tmp_path / "kb").items()


def test_pack_and_unpack_do_not_overwrite_user_data(kb, archive_path, small_kb, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BuildError, match="not a packed knowledge base"):
        invoke_command("pack", kb, "--out", tmp_path / "notes.txt")
    existing_kb = run_add_command(tmp_path / "kb", "name\nZorblatt\n", "--kb", small_kb)
    with pytest.raises(BuildError, match="--replace"):
        invoke_command("unpack", archive_path, "--out", existing_kb)
    assert KnowledgeBase(existing_kb).find_entity("Zorblatt")


def test_interrupted_download_resumes(kb, archive_path, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.0,))
    path = "/files/kb.tar?signature=secret"
    with StubMirror() as mirror:
        mirror.files[path], mirror.injected_errors[path] = (
            archive_path.read_bytes(),
            ["drop", 503, 503],
        )
        with pytest.raises(DownloadError, match="run the same command again") as raised:
            invoke_command("unpack", mirror.url + path, "--out", tmp_path / "kb")
        assert not (tmp_path / "kb").exists()
        invoke_command("unpack", mirror.url + path, "--out", tmp_path / "kb")
        assert mirror.get_requested_ranges(path)[-1]
    assert read_directory(tmp_path / "kb") == read_directory(kb)
    assert "secret" not in caplog.text + str(raised.value)


def create_tar_entry(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in (fields | {"size": len(data)}).items():
        setattr(info, field, value)
    return info, io.BytesIO(data)


@pytest.mark.parametrize("corruption", ["cut", "flipped", "text", "path", "link", "manifest"])
def test_corrupt_archive_is_rejected_without_output(kb, archive_path, tmp_path, corruption):
    data, path = bytearray(archive_path.read_bytes()), tmp_path / "bad.tar"
    manifest = read_manifest(kb)
    if corruption in ("path", "link", "manifest"):
        traversal_path = "../../../outside"
        if corruption == "manifest":
            manifest = replace(
                manifest, files={traversal_path: manifest.files["tables/rules.parquet"]}
            )
        with tarfile.open(path, "w") as archive:
            archive.addfile(*create_tar_entry("manifest.json", manifest.serialise()))
            if corruption == "link":
                archive.addfile(
                    *create_tar_entry(
                        "tables/rules.parquet", type=tarfile.SYMTYPE, linkname=traversal_path
                    )
                )
            archive.addfile(
                *create_tar_entry(traversal_path, (kb / "tables/rules.parquet").read_bytes())
            )
    else:
        data[data.index(b"PAR1") + 9] ^= corruption == "flipped"
        path.write_bytes({"cut": data[: len(data) // 2], "text": b"<html>"}.get(corruption, data))
    with pytest.raises(InputError, match=r"bad\.tar.* damaged"):
        invoke_command("unpack", path, "--out", tmp_path / "kb")
    assert list(tmp_path.iterdir()) == [path]


def test_pack_meets_size_limit_or_raises(kb, tmp_path):
    max_bytes = estimate_archive_bytes(read_manifest(kb)) - 1000
    invoke_command("pack", kb, "--out", tmp_path / "kb.tar", "--size", f"{max_bytes // 1000}KB")
    assert (tmp_path / "kb.tar").stat().st_size <= max_bytes
    invoke_command("unpack", tmp_path / "kb.tar", "--out", tmp_path / "kb")
    assert list_available_methods(KnowledgeBase(tmp_path / "kb")) == (
        "auto",
        "baseline",
        "cucerzan",
    )
    assert [link.title for link in Linker(tmp_path / "kb").link(TEXT)] == [
        link.title for link in Linker(kb).link(TEXT)
    ]
    with pytest.raises(InputError, match="Increase --size"):
        invoke_command("pack", kb, "--out", tmp_path / "less.tar", "--size", "10KB")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kb", "kb.tar"]


def test_best_compression_is_smaller_with_same_links(kb, tmp_path, monkeypatch):
    # A lower level, for speed.
    monkeypatch.setattr("namelink.builder.packing.size_search._BEST_BROTLI_LEVEL", 9)
    source_kb, pruned_kbs = KnowledgeBase(kb), []
    for best_compression in (False, True):
        planner = PruningPlanner(source_kb, best_compression)
        pruned_kbs.append(
            planner.write_pruned_kb(0, planner.select_entities(0), tmp_path / str(best_compression))
        )
    fast_kb, best_kb = pruned_kbs
    assert estimate_archive_bytes(best_kb.manifest) < estimate_archive_bytes(fast_kb.manifest)
    assert Linker(best_kb.open()).link(TEXT) == Linker(fast_kb.open()).link(TEXT) != []


@pytest.mark.parametrize("severity", [0, 1.5, 30])
def test_pruning_remaps_ids_and_keeps_user_referenced_entities(kb, tmp_path, severity):
    def read_neighbour_pairs(kb):
        titles = read_columns(kb.get_table_path("entities"))["title"].to_pylist()
        neighbour_lists = read_columns(kb.get_table_path("signatures"))["neighbours"].to_pylist()
        return {
            (titles[entity_id], titles[neighbour_id])
            for entity_id, neighbour_ids in enumerate(neighbour_lists)
            for neighbour_id in neighbour_ids
        }

    full_kb = KnowledgeBase(kb)
    planner = PruningPlanner(full_kb)
    pruned_kb = planner.write_pruned_kb(
        severity, planner.select_entities(severity), tmp_path
    ).open()
    assert read_neighbour_pairs(pruned_kb) <= read_neighbour_pairs(full_kb) and (
        read_neighbour_pairs(pruned_kb) or severity > 0
    )
    assert pruned_kb.manifest.counts["entities"] == len(
        read_columns(pruned_kb.get_table_path("entities"))
    )
    assert pruned_kb.manifest.counts["entities"] == 2 or severity < 30
    links = Linker(pruned_kb).link("Quuxware left Armenia for the Peach State.", explain=True)
    assert (links[0].title, links[-1].title) == ("Quuxware", "Georgia (country)")
    related_ids = read_columns(pruned_kb.get_table_path("custom_entities"))[
        "related_ids"
    ].to_pylist()
    assert related_ids == [[pruned_kb.find_wiki_entity_id("Armenia")]]
