import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from stubweb import run_stub_web

import namelink
from namelink.corpus.document import Document
from namelink.corpus.index import SearchIndex, SearchIndexWriter
from namelink.server.app import create_app
from namelink.server.runner import create_listener, create_uvicorn_server

FILLER_TEXT = "it rained and rained. " * 9 + "That is all."
INDEXED_TEXTS = {
    "caucasus": "😀 Georgia borders Armenia and Azerbaijan in the Caucasus. " + FILLER_TEXT,
    "<b>south</b>": "<img src=x> Georgia borders Alabama and Florida.",
    **{f"launch {index}": "it was NASA that launched from Florida." for index in range(25)},
}


@pytest.fixture(scope="session")
def linker(small_kb):
    linker = namelink.Linker(small_kb)
    linker.link("Compile Texas", explain=True)
    return linker


@pytest.fixture(scope="session")
def metacharacter_linker(build_kb):
    """A linker whose titles and descriptions contain URL and HTML metacharacters."""
    pages = {
        "AC/DC": "'''AC/DC''' is a band that wrote 1 &lt; 2 &amp;amp; 3 in [[Zürich]].",
        "Zürich": "'''Zürich''' is a city where [[AC/DC]] played [[Who Made Who?]].",
        "Who Made Who?": "'''Who Made Who?''' is a song by [[AC/DC]].",
        **{
            name: f"'''{name}''' is known in [[Zürich]]." for name in ("AT&T", "C++", "Joey Bada$$")
        },
    }
    return namelink.Linker(build_kb(pages), "baseline")


@contextmanager
def run_test_server(linker, **options):
    with create_listener("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = create_uvicorn_server(create_app(linker, **options))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                client.url = url
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start_server(linker):
    """A factory that starts a separate server on a real socket and returns its client."""
    with ExitStack() as stack:
        yield lambda linker=linker, **options: stack.enter_context(
            run_test_server(linker, **options)
        )


@pytest.fixture(scope="session")
def index(linker, tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "index.db"
    writer = SearchIndexWriter(path, "enwiki")
    for document_id, text in INDEXED_TEXTS.items():
        links = linker.with_options(method="cucerzan").link(text)
        headline = "Two neighbours" if document_id == "caucasus" else ""
        writer.add(
            Document(document_id, text, source="/private/world.csv", headline=headline), links
        )
    writer.commit()
    return SearchIndex(path)


@pytest.fixture(scope="session")
def client(linker, index):
    with run_test_server(linker, index=index) as client:
        yield client


@pytest.fixture
def web(client, monkeypatch):
    """The stub web server that receives the service's outgoing requests."""
    with run_stub_web(monkeypatch) as web:
        web.allowed_ports.add(client.base_url.port)
        article_html = (
            b"<p>The orbiter that NASA launched from Florida was then flown to Texas.</p>"
        )
        web.add_page("/", b"<html><nav>Menu</nav><article>%b</article></html>" % article_html)
        yield web


@pytest.fixture(scope="module")
def browser():
    """Chromium, module-scoped because Playwright's event loop conflicts with other tests."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    resolver_flag = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        flags = [resolver_flag, "--no-proxy-server", "--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=flags)
