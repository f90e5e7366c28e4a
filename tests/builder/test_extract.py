import json
import signal
import subprocess
import sys

import pytest
from smallwiki import write_dump

PAGES = {
    "Oslo": "{{Infobox|land=[[Norway]]}}'''Oslo''' is \"å\" [[city|town]].[[Category:Ports]]",
    "Christiania": "#REDIRECT [[Oslo#Name]]",
}


def parse_json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_extract_writes_one_json_line_per_page(run, tmp_path):
    result = run("extract", write_dump(tmp_path / "dump.xml", PAGES))
    article, redirect = parse_json_lines(result.stdout)
    assert article == {
        "id": 1,
        "title": "Oslo",
        "text": 'Oslo is "å" town.',
        "links": [{"start": 12, "end": 16, "title": "City"}],
        "other_links": [{"text": "Norway", "title": "Norway"}],
        "categories": ["Ports"],
        "redirect": None,
    }
    assert (redirect["redirect"], redirect["text"], result.returncode) == ("Oslo", "", 0)


def test_extract_reads_redirect_target_from_xml_element(run, tmp_path):
    path = tmp_path / "dump.xml"
    path.write_text(
        "<mediawiki>"
        + "".join(
            f"<page><title>A{len(redirect_element)}</title>{redirect_element}<revision><text>{text}</text></revision></page>"
            for redirect_element, text in [
                ("<redirect/>", "#UNKNOWN [[b]]"),
                ('<redirect title="C"/>', ""),
                ('<redirect title="Help:D"/>', "#REDIRECT [[Help:D]]"),
            ]
        )
        + "</mediawiki>"
    )
    assert [page["redirect"] for page in parse_json_lines(run("extract", path).stdout)] == [
        "B",
        "C",
        "Help:D",
    ]


def test_extract_outputs_pages_before_truncation_error(run, tmp_path):
    path = write_dump(tmp_path / "dump.xml", PAGES)
    path.write_bytes(path.read_bytes().partition(b"#REDIRECT")[0])
    result = run("extract", path)
    assert [page["title"] for page in parse_json_lines(result.stdout)] == ["Oslo"]
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f"{path} is truncated" in result.stderr and "'Christiania'" in result.stderr


@pytest.mark.parametrize("name", ["notes.txt", "people.csv"])
def test_extract_rejects_non_dump_file(run, tmp_path, name):
    (tmp_path / name).write_text("name\nAnn\n")
    result = run("extract", tmp_path / name)
    assert result.returncode == 1 and f"{name} is not a MediaWiki XML dump" in result.stderr


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_extract_exits_silently_on_broken_pipe_or_sigint(shared, is_interrupted):
    command = [sys.executable, "-m", "namelink", "extract", shared / "data" / "enwiki-sample"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["id"] == 1
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        notices = (b"Compil", b"Using ")  # the second names the sample's side files
        error_lines = [line for line in process.stderr if not line.startswith(notices)]
        assert (error_lines, process.wait()) == ([], 130 if is_interrupted else 1)
