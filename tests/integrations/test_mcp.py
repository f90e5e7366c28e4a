import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import Client, StdioServerParameters

import namelink
from namelink.corpus.document import Document
from namelink.corpus.index import SearchIndex, SearchIndexWriter
from namelink.corpus.index.metadata import MetadataOptions
from namelink.integrations.mcp import create_server

TEXT = "Then NASA flew Zed Quux from Glasgow, and NASA landed."


@pytest.fixture(scope="module")
def linker(small_kb):
    return namelink.Linker(small_kb)


@pytest.fixture(scope="module")
def index(linker, tmp_path_factory):
    path = tmp_path_factory.mktemp("mcp") / "index.db"
    writer = SearchIndexWriter(path, "enwiki")
    for document_id, text in {"a": TEXT, "b": "we like NASA."}.items():
        writer.add(Document(document_id, text, source="/private/news.csv"), linker.link(text))
    writer.commit()
    return SearchIndex(path)


def run_session(server, *calls, after_listing=lambda: None):
    """Return the server's tools by name, followed by the result of each (tool, arguments) call."""

    async def call_tools():
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            after_listing()
            return tools, *[await client.call_tool(*call) for call in calls]

    # The browser tests keep an event loop running on the main thread.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(anyio.run, call_tools).result()


def test_mcp_command_serves_tools_over_stdio(small_kb, linker, index):
    arguments = ["-m", "namelink", "mcp", "--kb", str(small_kb), "--index", str(index.path)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    tools, link_result = run_session(server, ("link", {"text": TEXT}))
    assert set(tools) == {"link", "lookup", "search"}
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    assert json.loads(link_result.content[0].text) == link_result.structured_content
    entities = {entity["name"]: entity for entity in link_result.structured_content["entities"]}
    assert list(entities) == [entity.name for entity in linker.link(TEXT).entities()]
    assert (entities["NASA"]["entity_id"], entities["NASA"]["mentions"]) == ("NASA", 2)
    assert "space agency" in entities["NASA"]["description"]
    assert entities["Zed Quux"]["title"] is None


# Runs the command with the import of Numba blocked until the file in argv[1] exists.
BLOCKED_COMMAND = """
import os, sys, threading, time
from namelink.cli.main import main

release_path = sys.argv.pop(1)

def block_import(event, arguments):
    while event == "import" and arguments[0] == "numba" and not os.path.exists(release_path):
        assert threading.current_thread() is not threading.main_thread()
        time.sleep(0.01)

sys.addaudithook(block_import)
main()
"""


def test_handshake_and_tool_listing_do_not_wait_for_loading(small_kb, index, tmp_path):
    release_path = tmp_path / "release"
    arguments = [
        "-c",
        BLOCKED_COMMAND,
        release_path,
        "mcp",
        "--kb",
        small_kb,
        "--index",
        index.path,
    ]
    server = StdioServerParameters(
        command=sys.executable, args=list(map(str, arguments)), env=dict(os.environ)
    )
    tools, result = run_session(server, ("link", {"text": TEXT}), after_listing=release_path.touch)
    assert set(tools) == {"link", "lookup", "search"}
    assert result.structured_content["entities"][0]["title"] == "NASA"


def test_mcp_command_exits_on_closed_stdin_during_loading(tmp_path):
    command = [sys.executable, "-c", BLOCKED_COMMAND, tmp_path / "never", "mcp"]
    result = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("option", "message"), [("--kb", "not a knowledge base"), ("--index", "no index at")]
)
def test_invalid_path_is_reported_before_handshake(run, tmp_path, option, message):
    result = run("mcp", option, tmp_path / "typo")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_corrupt_kb_is_reported_by_each_tool_call(small_kb, tmp_path):
    kb_path = shutil.copytree(small_kb, tmp_path / "kb")
    table_path = next(kb_path.rglob("*.parquet"))
    table_path.unlink()
    arguments = ["-m", "namelink", "mcp", "--kb", str(kb_path)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    _, *results = run_session(server, ("link", {"text": TEXT}), ("lookup", {"name": "NASA"}))
    for result in results:
        assert result.is_error
        assert f"{table_path} is missing" in result.content[0].text


def test_link_and_lookup_apply_limit_and_types(linker):
    tools, *results = run_session(
        create_server(lambda: linker),
        ("link", {"text": TEXT, "limit": 1}),
        ("link", {"text": TEXT, "types": ["LOC"]}),
        ("link", {"text": "[1, 2]"}),
        ("lookup", {"name": "georgia"}),
    )
    assert set(tools) == {"link", "lookup"}
    payloads = [result.structured_content for result in results]
    assert [
        (payload["total"], [entity["title"] for entity in payload["entities"]])
        for payload in payloads
    ] == [
        (3, ["NASA"]),
        (1, ["Glasgow"]),
        (0, []),
        (2, ["Georgia (U.S. state)", "Georgia (country)"]),
    ]


def test_search_returns_snippets_and_related_entities(linker, index):
    _, nasa_result, unknown_result = run_session(
        create_server(lambda: linker, lambda: index),
        ("search", {"entities": ["nasa"], "limit": 1}),
        ("search", {"entities": ["Florida"]}),
    )
    payload = nasa_result.structured_content
    assert (payload["total"], payload["related"]) == (2, {"Glasgow": 1})
    assert payload["documents"] == [
        {"id": "a", "headline": TEXT, "source": "news.csv", "snippets": [TEXT]}
    ]
    assert unknown_result.structured_content["unknown"] == ["Florida"]


def test_search_filters_by_date_and_returns_kept_columns(linker, tmp_path):
    metadata = MetadataOptions(keep_columns=["desk"])
    writer = SearchIndexWriter(tmp_path / "db", "enwiki", metadata=metadata)
    for day in ("2026-02-28", "2026-03-04"):
        document = Document(day, TEXT, extra_fields={"date": day, "desk": "Science"})
        writer.add(document, linker.link(TEXT))
    writer.commit()
    _, result = run_session(
        create_server(lambda: linker, lambda: SearchIndex(tmp_path / "db")),
        ("search", {"entities": ["NASA"], "since": "2026-03"}),
    )
    (hit,) = result.structured_content["documents"]
    assert (hit["date"], hit["kept"]) == ("2026-03-04", {"desk": "Science"})


def test_tool_error_includes_cause(linker, index):
    _, invalid_type_result, empty_query_result = run_session(
        create_server(lambda: linker, lambda: index),
        ("link", {"text": TEXT, "types": ["firm"]}),
        ("search", {"entities": []}),
    )
    assert invalid_type_result.is_error
    assert "company" in invalid_type_result.content[0].text
    assert "at least one entity" in empty_query_result.content[0].text


def test_link_warns_on_language_mismatch(linker):
    calls = [("link", {"text": text}) for text in (TEXT, "Вчера мы долго говорили о NASA.")]
    _, english_result, russian_result = run_session(create_server(lambda: linker), *calls)
    assert "warning" not in english_result.structured_content
    assert russian_result.structured_content["total"] == 0
    assert "namelink build" in russian_result.structured_content["warning"]
