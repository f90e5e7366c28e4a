"""Indexing a file again removes no document unless the file was read in full."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import openpyxl
import pytest
from click.testing import CliRunner

from namelink.cli.index import command

TEXTS = ["so Armenia", "so Florida", "so Glasgow"]
CSV_CONTENT = "text\n" + "".join(f"{text}\n" for text in TEXTS)
JSON_LINES = [f'{{"text": "{text}"}}\n' for text in TEXTS]


@pytest.fixture
def run_index(small_kb, tmp_path):
    """Run the command in this process, and return its exit code and the stored texts."""

    def run_index(*arguments):
        index_path = tmp_path / "index.db"
        arguments = [*arguments, "--out", index_path, "--kb", small_kb]
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        with closing(sqlite3.connect(index_path)) as db:
            texts = sorted(text for (text,) in db.execute("SELECT text FROM documents"))
        return result.exit_code, texts

    return run_index


@pytest.mark.parametrize(
    "options", [["--column", "txet"], ["--id-column", "di"], ["--from", "parquet"]]
)
def test_invalid_read_option_prunes_nothing(run_index, tmp_path, options):
    path = tmp_path / "n.csv"
    path.write_text(CSV_CONTENT)
    run_index(path)
    assert run_index(path, "--prune", *options) == (1, TEXTS)


@pytest.mark.parametrize(
    "content",
    [
        f"{JSON_LINES[0]}{{broken\n{JSON_LINES[2]}".encode(),
        "".join(JSON_LINES).encode()[:-8],
        gzip.compress("".join(JSON_LINES).encode())[:30],
        b"<html>502 Bad Gateway</html>\n",
    ],
    ids=["bad row", "truncated row", "truncated archive", "error page"],
)
def test_file_with_errors_is_not_pruned_but_others_are(run_index, tmp_path, content):
    broken_path, valid_path = tmp_path / "broken.jsonl", tmp_path / "valid.csv"
    broken_path.write_text("".join(JSON_LINES))
    valid_path.write_text("text\nso NASA\nso Alabama\n")
    run_index(broken_path, valid_path)
    broken_path.write_bytes(content)
    valid_path.write_text("text\nso NASA\n")
    assert run_index(broken_path, valid_path, "--prune") == (1, [*TEXTS, "so NASA"])


@pytest.mark.parametrize(
    ("name", "content", "empty_content"),
    [
        ("n.csv", CSV_CONTENT, ""),
        ("n.csv", CSV_CONTENT, "text\n"),
        ("n.jsonl", "".join(JSON_LINES), ""),
        ("n.txt", "so Armenia", ""),
        ("n.md", "so Armenia", " \n"),
    ],
)
def test_emptied_file_keeps_its_documents_until_pruned(
    run_index, tmp_path, name, content, empty_content
):
    path = tmp_path / name
    path.write_text(content)
    _, texts = run_index(path)
    assert "so Armenia" in texts
    path.write_text(empty_content)
    assert run_index(path) == (0, texts)
    assert run_index(path, "--prune") == (0, [])


@pytest.mark.parametrize("skipped_rows", [["txet", TEXTS[0]], ["text"], []])
def test_skipped_sheet_keeps_its_documents_until_it_is_deleted(run_index, tmp_path, skipped_rows):
    def index_workbook(**sheets):
        workbook = openpyxl.Workbook()
        workbook.active.append(["A sheet that never had the text column"])
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for cell in rows:
                sheet.append([cell])
        workbook.save(tmp_path / "n.xlsx")
        return run_index(tmp_path / "n.xlsx", "--prune")

    february_rows = ["text", *TEXTS[1:]]
    assert index_workbook(january=["text", TEXTS[0]], february=february_rows) == (0, TEXTS)
    assert index_workbook(january=skipped_rows, february=february_rows) == (0, TEXTS)
    assert index_workbook(february=february_rows) == (0, TEXTS[1:])


@pytest.mark.parametrize("has_mount_point", [False, True])
def test_missing_directory_prunes_nothing(run_index, tmp_path, has_mount_point):
    directory = tmp_path / "mount"
    directory.mkdir()
    (directory / "n.csv").write_text(CSV_CONTENT)
    run_index(directory)
    shutil.rmtree(directory)
    if has_mount_point:
        directory.mkdir()
    assert run_index(directory, directory / "n.csv", "--prune") == (1, TEXTS)
