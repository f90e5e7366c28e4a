import json
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from namelink.errors import KnowledgeBaseError
from namelink.kb import migrations
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import parse_manifest, read_manifest
from namelink.kb.staging import StagingKb

FORMAT_1 = Path(__file__).with_name("format-1")


def test_manifest_keeps_format_and_identity_until_modified():
    stored_json = json.loads((FORMAT_1 / "manifest.json").read_bytes())
    manifest = read_manifest(FORMAT_1)
    assert (manifest.format_version, manifest.identity) == (1, stored_json["identity"])
    modified_manifest = parse_manifest(replace(manifest, starter="abc").serialise(), "changed")
    assert (modified_manifest.format_version, modified_manifest.starter) == (2, "abc")
    assert modified_manifest.identity != manifest.identity


def test_table_migrates_on_read_from_recorded_version(monkeypatch, tmp_path):
    def drop_last_row(store, source_path, target_path):
        pq.write_table(pq.read_table(source_path)[:-1], target_path)

    def count_rows(kb):
        return len(pq.read_table(kb.get_table_path("words")))

    stored_row_count = count_rows(KnowledgeBase(FORMAT_1))
    steps = (*migrations.TABLE_STEPS.get("words", ()), drop_last_row, drop_last_row)
    monkeypatch.setitem(migrations.TABLE_STEPS, "words", steps)
    legacy_kb = KnowledgeBase(FORMAT_1)
    staging_kb = StagingKb.from_base(legacy_kb, (), tmp_path / "kb")
    assert count_rows(legacy_kb) == count_rows(staging_kb.open()) == stored_row_count - 2
    staging_kb.put_file("tables/words.parquet", legacy_kb.get_table_path("words"))
    staging_kb.finish(())
    assert count_rows(KnowledgeBase(staging_kb.directory)) == stored_row_count - 2
    legacy_kb.verify()

    monkeypatch.undo()
    with pytest.raises(KnowledgeBaseError, match=r"words of version .* Upgrade"):
        KnowledgeBase(staging_kb.directory)
