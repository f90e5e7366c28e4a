import shutil
from pathlib import Path

import pytest
from cli_helpers import invoke_command, run_add_command
from smallwiki import PAGES, write_dump

from namelink import Linker
from namelink.errors import BuildError
from namelink.kb.knowledge_base import KnowledgeBase

FORMAT_1_KB = Path(__file__).parents[1] / "kb/format-1"


@pytest.fixture
def kb(small_kb, tmp_path):
    return shutil.copytree(small_kb, tmp_path / "kb")


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "names.conll").write_text("Texas B-LOC\nis O\nbig O\n")
    return tmp_path / "names.conll"


def link_titles(kb, text):
    return [link.title for link in Linker(kb).link(text)]


def test_add_and_train_default_to_output_kb_as_base(kb, small_kb, labels, monkeypatch):
    monkeypatch.setenv("NAMELINK_KB", str(FORMAT_1_KB))
    run_add_command(kb, "name\nQuuxware\n", rules="Georgia,Texas,")
    invoke_command("train", labels, "--out", kb)
    run_add_command(kb, "name\nZorblatt\n")
    assert KnowledgeBase(kb).manifest.sources == KnowledgeBase(small_kb).manifest.sources
    assert link_titles(kb, "Quuxware, Zorblatt, Georgia") == ["Quuxware", "Zorblatt", "Texas"]


def test_different_base_kb_requires_replace_option(kb, small_kb, labels):
    # the base has the same contents, so nothing is lost
    run_add_command(kb, "name\nQuuxware\n", "--kb", small_kb)
    with pytest.raises(BuildError, match="--replace"):
        run_add_command(kb, "name\nZorblatt\n", "--kb", small_kb)
    with pytest.raises(BuildError, match="--replace"):
        invoke_command("train", labels, "--kb", small_kb, "--out", kb)
    assert KnowledgeBase(kb).find_entity("Quuxware")
    run_add_command(kb, "name\nZorblatt\n", "--kb", small_kb, "--replace")
    assert KnowledgeBase(kb).find_entity("Zorblatt") and not KnowledgeBase(kb).find_entity(
        "Quuxware"
    )


def test_rebuild_keeps_entities_and_rules_and_requires_drop_tuning_option(kb, labels, tmp_path):
    run_add_command(kb, "name,id\nQuuxware,7\n", rules="Georgia,Quuxware,\nYerevan,Armenia,")
    invoke_command("train", labels, "--out", kb)
    (kb / "tables/names.parquet").write_text("corrupt data that the rebuild replaces")
    dump = write_dump(tmp_path / "dump.xml", PAGES | {"Quuxware": "Quuxware is a village."})
    with pytest.raises(BuildError, match="--drop-tuning"):
        invoke_command("build", dump, "--out", kb)
    invoke_command("build", dump, "--out", kb, "--drop-tuning")
    links = Linker(kb).link("They sold Georgia in Yerevan.")
    assert [link.title for link in links] == ["Quuxware (own)", "Armenia"]
    assert links[0].entity_id == "7"


def test_build_of_different_wiki_requires_replace_option(tmp_path):
    kb = shutil.copytree(FORMAT_1_KB, tmp_path / "kb")
    dump = write_dump(tmp_path / "dump.xml")
    with pytest.raises(BuildError, match=r"another wiki .* --replace"):
        invoke_command("build", dump, "--out", kb)
    assert KnowledgeBase(kb).find_entity("Harbour Lights")
    assert sorted(tmp_path.iterdir()) == [dump, kb]
    invoke_command("build", dump, "--out", kb, "--replace")
    assert not KnowledgeBase(kb).find_entity("Harbour Lights")


def test_add_to_format_1_kb_keeps_custom_entities(tmp_path):
    kb = run_add_command(shutil.copytree(FORMAT_1_KB, tmp_path / "kb"), "name\nQuuxware\n")
    migrated_kb = KnowledgeBase(kb)
    migrated_kb.verify()
    assert migrated_kb.find_entity("Harbour Lights").description == "A sailing club"
    assert (
        migrated_kb.manifest.format_version,
        migrated_kb.manifest.counts["custom_entities"],
    ) == (2, 2)
    assert not (kb / "tables/own_entities.parquet").exists()
