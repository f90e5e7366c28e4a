import bz2

import pyarrow.parquet as pq
import pytest
from smallwiki import write_dump

from namelink.builder.stages import shards
from namelink.dump.pages import read_site
from namelink.errors import DumpError

PAGES = {f"Page {n}": f"Before [[page {n + 1}]]. {'word ' * 200}" for n in range(1000)}


@pytest.fixture
def dump(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 200_000)
    path = write_dump(tmp_path / "dump.xml", PAGES)
    path.write_bytes(bz2.compress(path.read_bytes(), 1))
    return path


def write_and_read_shards(dump, output_directory, worker_count):
    progress_increments = []
    shards.write_shards(
        dump, read_site(dump), output_directory, "a", worker_count, progress_increments.append
    )
    assert sum(progress_increments) == dump.stat().st_size
    return {
        file.relative_to(output_directory).as_posix(): file.read_bytes()
        for file in output_directory.glob("*/*")
    }


def test_write_shards_output_is_complete_and_independent_of_worker_count(dump, tmp_path):
    files = write_and_read_shards(dump, tmp_path / "one", 1)
    assert files == write_and_read_shards(dump, tmp_path / "three", 3) and len(files) > 4
    pages, links = (
        pq.read_table(sorted(tmp_path.glob(f"one/{directory_name}/*")))
        for directory_name in ("parsed_pages", "parsed_links")
    )
    assert pages["title"].to_pylist() == list(PAGES)
    assert links["target"].to_pylist() == [f"Page {n + 1}" for n in range(1000)]
    assert links["row"] == pages["row"]


def test_write_shards_skips_existing_shards(dump, tmp_path):
    output_directory = tmp_path / "shards"
    files = write_and_read_shards(dump, output_directory, 2)
    (output_directory / "parsed_links/a-00001.parquet").rename(
        output_directory / "parsed_links/a-00001.unfinished"
    )
    (output_directory / "parsed_pages/a-00000.parquet").write_bytes(b"finished")
    assert write_and_read_shards(dump, output_directory, 2) == files | {
        "parsed_pages/a-00000.parquet": b"finished"
    }


def test_write_shards_raises_on_every_run_for_truncated_dump(dump, tmp_path):
    dump.write_bytes(dump.read_bytes()[:-200])
    for _ in range(2):
        with pytest.raises(DumpError, match="is truncated"):
            write_and_read_shards(dump, tmp_path / "shards", 2)
