import gzip
import json
import os
import select
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stubweb import StubWeb

from namelink import Linker

TEXTS = ["1984 saw Columbia and Discovery fly for NASA.", "", "😀\r\nGeorgia borders Alabama."]
JSON_LINES = "".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(TEXTS))
PIPE_OPTIONS = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture
def run_link(run, small_kb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args, **options: run("link", "--kb", small_kb, *args, **options)


@pytest.fixture
def command(small_kb):
    return [sys.executable, "-m", "namelink", "link", "--kb", small_kb, "--format", "jsonl"]


@pytest.fixture
def expected_links(small_kb):
    linker = Linker(small_kb)
    return lambda *arguments: [link.to_dict() for link in linker.link(*arguments)]


def parse_output_records(result, exit_code=0):
    assert result.returncode == exit_code, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_text_option_explains_links_without_importing_readers(small_kb):
    arguments = ["link", "--kb", small_kb, "--text", TEXTS[0], "--explain"]
    command = [sys.executable, "-X", "importtime", "-m", "namelink", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "Space Shuttle Columbia" in result.stdout.splitlines()[0]
    assert "(score " in result.stdout
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numba" in imported_modules
    assert not imported_modules & {"pyarrow", "duckdb", "rich", "httpx", "lxml", "chardet", "xopen"}


def test_cached_kernels_load_without_importing_full_compiler(run):
    assert "Oslo" in run("link", "--text", "Oslo").stdout
    second_result = run("link", "--text", "Oslo", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "numba.core" in second_result.stderr and "scipy.linalg" not in second_result.stderr


def test_mixed_format_directory_output_matches_api(run_link, tmp_path, expected_links):
    directory = tmp_path / "docs"
    (directory / "more").mkdir(parents=True)
    (directory / "a.txt").write_bytes(TEXTS[2].encode("utf-16"))
    (directory / "b.jsonl.gz").write_bytes(gzip.compress(JSON_LINES.encode()))
    (directory / "c.md").write_text("`Texas` and **NASA**")
    (directory / "d.png").write_bytes(b"\x89PNG")
    (directory / ".hidden.txt").write_text("Texas")
    (directory / "more" / "e.csv").write_text(f"Text;year\n{TEXTS[0]};2003\n")
    (directory / "more" / "f.html").write_text(f"<p>{TEXTS[0]}</p>")
    result = run_link("docs", "--format", "jsonl")
    text, *lines, markdown, row, page = parse_output_records(result)
    assert text == {"id": "docs/a.txt", "links": expected_links(TEXTS[2])}
    assert lines == [
        {"id": index, "links": expected_links(text)} for index, text in enumerate(TEXTS)
    ]
    assert [(link["start"], link["text"]) for link in markdown["links"]] == [(14, "NASA")]
    assert row == {"id": "docs/more/e.csv:1", "links": expected_links(TEXTS[0])}
    assert page == {"id": "docs/more/f.html", "links": expected_links(TEXTS[0]), "text": TEXTS[0]}
    assert "Left out 1 file" in result.stderr


def test_invalid_records_are_reported_and_valid_records_linked(run_link, tmp_path, expected_links):
    invalid_records = [
        {"text": "Texas", "spans": [[0, 6]]},
        {"text": "Texas", "spans": [[0, 4.5]]},
        {"text": "Texas", "spans": [0, 5]},
        {"text": "Texas", "spans": 5},
        {"text": None},
        {"body": "Texas"},
    ]
    valid_record = {"id": "g", "text": TEXTS[0], "spans": [[22, 31], [9, 17]]}
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, [*invalid_records, valid_record])))
    result = run_link("absent.txt", "a.jsonl", "--format", "jsonl")
    assert parse_output_records(result, 1) == [
        {"id": "g", "links": expected_links(valid_record["text"], valid_record["spans"])}
    ]
    for location in [
        "absent.txt",
        "--column",
        *(f"a.jsonl, line {index + 1}" for index in range(len(invalid_records))),
    ]:
        assert location in result.stderr


def test_span_offsets_accept_floats_and_strings(run_link, tmp_path):
    path = tmp_path / "spans.jsonl"
    path.write_text('{"text": "In Texas", "spans": [[3.0, 8.0], {"start": "0", "end": "2"}]}')
    links = json.loads(run_link(path, "--format", "jsonl").stdout)["links"]
    assert [link["text"] for link in links] == ["Texas", "In"]


def test_parquet_input_and_output_with_named_columns(run_link, tmp_path, expected_links):
    pq.write_table(pa.table({"key": [7, 8], "body": [TEXTS[0], None]}), tmp_path / "in.parquet")
    result = run_link(
        "in.parquet", "--column", "body", "--id-column", "key", "--out", "out.parquet"
    )
    assert result.returncode == 0, result.stderr
    first_row, second_row = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert first_row["id"] == "7"
    assert [link["title"] for link in first_row["links"]] == [
        link["title"] for link in expected_links(TEXTS[0])
    ]
    assert second_row["links"] == []


@pytest.mark.parametrize("source", ["a.jsonl", ".", "alias.jsonl", "typo.jsonl"])
def test_failed_link_does_not_overwrite_output_file(run_link, tmp_path, source):
    (tmp_path / "a.jsonl").write_text(JSON_LINES)
    (tmp_path / "alias.jsonl").symlink_to("a.jsonl")
    assert run_link(source, "--out", "a.jsonl").returncode == 1
    assert (tmp_path / "a.jsonl").read_text() == JSON_LINES
    assert len(list(tmp_path.iterdir())) == 2


def test_parallel_extraction_preserves_document_order(run_link, tmp_path):
    for index in range(60):
        (tmp_path / f"{index:02}.html").write_text(f"<p>NASA flew {index} times.</p>")
    (tmp_path / "30.pdf").write_text("no PDF")
    result = run_link(".", "--format", "jsonl", "--workers", "2")
    assert [page["text"] for page in parse_output_records(result, 1)] == [
        f"NASA flew {index} times." for index in range(60)
    ]
    assert "30.pdf cannot be read" in result.stderr


def test_slow_pipe_is_flushed_per_record_and_sigint_prints_nothing(command):
    with subprocess.Popen(command, **PIPE_OPTIONS, bufsize=0) as process:
        for index, line in enumerate(JSON_LINES.splitlines(keepends=True)):
            process.stdin.write(line.encode())
            assert select.select([process.stdout], [], [], 120)[0]
            assert json.loads(process.stdout.readline())["id"] == index
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read() == b""


def test_fast_pipe_preserves_document_order(run_link, expected_links):
    output_records = parse_output_records(
        run_link("--format", "jsonl", "--workers", "3", stdin=JSON_LINES * 3000)
    )
    assert (
        output_records
        == [{"id": index, "links": expected_links(text)} for index, text in enumerate(TEXTS)] * 3000
    )


def test_broken_pipe_prints_no_error(command, tmp_path):
    (tmp_path / "a.jsonl").write_text(JSON_LINES * 3000)
    with subprocess.Popen([*command, tmp_path / "a.jsonl"], **PIPE_OPTIONS) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_progress_bar_is_shown_on_terminal(command, tmp_path):
    (tmp_path / "a.jsonl").write_text(JSON_LINES)
    master_fd, slave_fd = os.openpty()
    result = subprocess.run(
        [*command, tmp_path / "a.jsonl"],
        stdout=subprocess.PIPE,
        stderr=slave_fd,
        env={**os.environ, "TERM": "xterm"},
    )
    os.close(slave_fd)
    with os.fdopen(master_fd, "rb") as terminal_output:
        assert b"3 documents" in terminal_output.read1()
    assert len(parse_output_records(result)) == 3


def test_url_input_links_main_text(run_link, expected_links):
    with StubWeb() as server:
        server.add_page(
            "/story", f"<nav>Texas</nav><p>{TEXTS[0]}</p>".encode(), Content_Type="text/html"
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/story"
        result = run_link(f"{url}/gone", url, "--format", "jsonl")
        server.shutdown()
    assert parse_output_records(result, 1) == [
        {"id": url, "links": expected_links(TEXTS[0]), "text": TEXTS[0]}
    ]
    assert "404" in result.stderr


def test_text_columns_are_joined_and_unknown_id_column_is_rejected(
    run_link, tmp_path, expected_links
):
    (tmp_path / "a.csv").write_bytes("key,head,body\n7,Łódź,Texas\n".encode("cp852"))
    options = ["a.csv", "--column", "head", "--column", "body", "--encoding", "cp852"]
    text = "Łódź\n\nTexas"
    output_records = parse_output_records(
        run_link(*options, "--id-column", "KEY", "--format", "jsonl")
    )
    assert output_records == [{"id": "7", "links": expected_links(text), "text": text}]
    result = run_link(*options, "--id-column", "kye")
    assert (result.returncode, result.stdout) == (1, "")
    assert "no column 'kye'" in result.stderr


def test_sigterm_removes_staging_file(command, tmp_path):
    with subprocess.Popen([*command, "--out", tmp_path / "a.jsonl"], **PIPE_OPTIONS) as process:
        # This exceeds the pipe buffer, so the command has opened its output when the write returns.
        process.stdin.write(JSON_LINES.encode() * 3000)
        assert list(tmp_path.iterdir())
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
        assert process.stderr.read() == b""
    assert not list(tmp_path.iterdir())


def test_entities_filtered_by_type_match_api(run_link, small_kb):
    text = "so Barack Obama flew to Armenia, and Obama met NASA."
    expected_entities = Linker(small_kb, types=["PER", "LOC"]).link(text).entities()
    result = run_link("--entities", "--types", "per,LOC", "--format", "jsonl", stdin=text)
    assert (
        parse_output_records(result)[0]["entities"]
        == [entity.to_dict() for entity in expected_entities]
        != []
    )


def test_text_option_is_decoded_as_utf8_in_ascii_locale(run):
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    arguments = "link", "--text", "They flew to São Paulo.", "--format", "jsonl"
    (link,) = json.loads(run(*arguments, env=os.environ | ascii_locale).stdout)["links"]
    assert link["text"] == link["title"] == "São Paulo"


def test_csv_output_keeps_input_columns(run_link, tmp_path, expected_links):
    (tmp_path / "a.csv").write_text(
        f"Date;Source;Text\n2026-03-01;Libération;{TEXTS[0]}\n", "utf-8"
    )
    result = run_link("a.csv", "--keep", "date", "--keep", "source", "--out", "links.csv")
    assert result.returncode == 0, result.stderr
    header, *lines = (tmp_path / "links.csv").read_text("utf-8").splitlines()
    assert header.startswith("\ufeffid,") and header.endswith(",group,date,source")
    assert len(lines) == len(expected_links(TEXTS[0]))
    assert all(line.endswith(",2026-03-01,Libération") for line in lines)


def test_excel_limit_leaves_existing_output_unchanged(run_link, tmp_path):
    (tmp_path / "a.xlsx").write_text("earlier")
    result = run_link("--text", "NASA flew." + " " * 40_000, "--keep", "text", "--out", "a.xlsx")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "row 2 has a cell of over 32,767 characters" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
