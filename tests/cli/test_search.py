import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from namelink.corpus.index import SearchIndex

COUNTRY_TITLE = "Georgia (country)"
NEWS_CSV = "id,text\ncaucasus,so Georgia borders Armenia.\nsouth,so Georgia borders Alabama.\n"


def test_search_reflects_indexed_and_reindexed_files(run, small_kb, tmp_path):
    news_path, index_path = tmp_path / "news.csv", tmp_path / "news.db"
    news_path.write_text(NEWS_CSV)
    (tmp_path / "note.txt").write_text("NASA")
    assert run("index", tmp_path, "--out", index_path, "--kb", small_kb).returncode == 0

    output = run("search", index_path, COUNTRY_TITLE).stdout
    assert "caucasus\n  so Georgia borders Armenia." in output
    assert "south" not in output
    results = json.loads(run("search", index_path, COUNTRY_TITLE, "--format", "json").stdout)
    assert [entity["title"] for entity in results["related"]] == ["Armenia"]
    ambiguous_result = run("search", index_path, "Georgia", "--kb", small_kb)
    assert ambiguous_result.stdout == ""
    assert COUNTRY_TITLE in ambiguous_result.stderr

    news_path.write_text(NEWS_CSV.replace("Armenia", "Alabama"))
    reindex_result = run(
        "index",
        news_path,
        tmp_path / ".." / tmp_path.name / "note.txt",
        "--out",
        index_path,
        "--kb",
        small_kb,
    )
    assert "3 replaced" in reindex_result.stderr
    assert SearchIndex(index_path).search(COUNTRY_TITLE).total == 0


def test_index_retains_duplicate_ids_across_files_and_prunes_emptied_file(run, small_kb, tmp_path):
    index_path, options = tmp_path / "news.db", ["--out", tmp_path / "news.db", "--kb", small_kb]
    (tmp_path / "jan.csv").write_text("id,text\n1,so Georgia borders Armenia.\n")
    (tmp_path / "feb.csv").write_text("id,text\n1,so Armenia met Zorblat Quux.\n")
    (tmp_path / "notes.csv").write_text("text\nso Florida borders Alabama.\n")
    run("index", tmp_path / "jan.csv", tmp_path / "notes.csv", *options)
    (tmp_path / "notes.csv").write_text("text\n")
    second_result = run("index", tmp_path / "feb.csv", tmp_path / "notes.csv", *options, "--prune")
    assert (second_result.returncode, "--replace" in second_result.stderr) == (0, True)

    entities = map(json.loads, run("entities", index_path, "--format", "jsonl").stdout.splitlines())
    assert [(entity["name"], entity["title"], entity["documents"]) for entity in entities] == [
        ("Armenia", "Armenia", 2),
        ("Zorblat Quux", None, 1),
        ("Georgia", COUNTRY_TITLE, 1),
    ]
    assert "1 in jan.csv" in run("search", index_path, "armenia").stdout


def test_index_retains_committed_documents_after_sigkill(run, small_kb, tmp_path):
    index_path = tmp_path / "news.db"
    arguments = ["index", "-", "--from", "csv", "--out", index_path, "--kb", small_kb]
    run(*arguments, stdin=NEWS_CSV)
    index = SearchIndex(index_path)
    command = [sys.executable, "-m", "namelink", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"id,text\n")
        sent_count = 0
        while (indexed_count := index.search(COUNTRY_TITLE).total) < 1000:
            rows = (f"{sent_count + offset},so Georgia borders Armenia.\n" for offset in range(200))
            process.stdin.write("".join(rows).encode())
            sent_count += 200
            time.sleep(0.05)
        process.kill()
    assert index.search(COUNTRY_TITLE).total >= indexed_count
    with closing(sqlite3.connect(index_path)) as connection:
        (document_count,) = connection.execute("SELECT count(*) FROM documents").fetchone()
    assert index.search(COUNTRY_TITLE).total == document_count - 1
