import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from namelink.server.limits import Limits

SHORT_REQUEST = {"text": "NASA"}
JSON_HEADERS = {"content-type": "application/json"}


@contextmanager
def start_partial_upload(client, content_length, partial_body=b""):
    """Yield a connection that has sent the request headers and only `partial_body`."""
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        request_head = (
            "POST /api/link HTTP/1.1\r\nHost: 127.0.0.1\r\nExpect: 100-continue\r\n"
            f"Content-Type: application/json\r\nContent-Length: {content_length}\r\n\r\n"
        )
        connection.sendall(request_head.encode() + partial_body)
        yield connection


@contextmanager
def block_link_request(client, linker, monkeypatch, text):
    """Send a request for `text` and block it before linking until the context exits."""
    entered_event, release_event, original_link = threading.Event(), threading.Event(), linker.link

    def link_after_release(input_text, *args, **kwargs):
        if input_text == text:
            entered_event.set()
            release_event.wait(60)
        return original_link(input_text, *args, **kwargs)

    monkeypatch.setattr(linker, "link", link_after_release)
    with ThreadPoolExecutor(1) as pool:
        response_future = pool.submit(client.post, "/api/link", json={"text": text})
        assert entered_event.wait(60)
        try:
            yield
        finally:
            release_event.set()
        assert response_future.result().status_code == 200


def test_oversized_content_length_is_rejected_before_upload(client):
    with start_partial_upload(client, 10**12) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/api/link", "/api/text", "/rest/annotate", "/nif", "/reconcile"])
def test_size_limit_applies_to_chunked_body(start_server, path):
    client = start_server(limits=Limits(request_bytes=1000, queue_bytes=1000))
    response = client.post(path, content=(b"x" * 100 for _ in range(50)))
    assert response.status_code == 413
    assert "1,000 bytes" in response.json()["detail"]
    assert client.post("/api/link", json={"text": "x" * 900}).status_code == 200


@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        ("batch", {"documents": [""] * 100_001}, "at most 100000 items"),
        ("link", {"text": "a" * 200_001, "candidates": 50}, "characters times candidates"),
        ("link", {"text": "a" * 2_000_001, "explain": True}, "characters times candidates"),
        ("link", {"text": "a", "spans": [[0, 1]] * 20_001, "candidates": 50}, "spans times"),
        ("link", {"text": "a" * 9000, "spans": [[0, 9000]] * 3000}, "characters within spans"),
    ],
)
def test_response_size_limits_return_413(client, path, body, limit):
    response = client.post(f"/api/{path}", json=body)
    assert response.status_code == 413
    assert limit in response.json()["detail"]


@pytest.mark.parametrize("limits", [{"queue_length": 1}, {"request_bytes": 30, "queue_bytes": 30}])
def test_full_queue_returns_429_and_recovers(start_server, linker, monkeypatch, limits):
    client = start_server(limits=Limits(**limits))
    with block_link_request(client, linker, monkeypatch, "Texas, Florida"):
        rejected_response = client.post("/api/link", json=SHORT_REQUEST)
        assert (rejected_response.status_code, rejected_response.headers["retry-after"]) == (
            429,
            "1",
        )
        assert client.get("/health").status_code == 200
    assert client.post("/api/link", json=SHORT_REQUEST).status_code == 200


def test_short_text_does_not_queue_behind_long_text(start_server, linker, monkeypatch):
    monkeypatch.setattr("namelink.server.service.get_cpu_count", lambda: 1)
    client = start_server()
    with block_link_request(client, linker, monkeypatch, "Texas " * 10_000):
        assert client.post("/api/link", json=SHORT_REQUEST, timeout=30).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "arguments"),
    [
        ("POST", "/api/table", {"files": {"table": ("a.csv", b"name\nNASA\n")}}),
        ("POST", "/api/text", {"content": b"NASA"}),
        ("GET", "/api/search", {"params": {"entity": "NASA"}}),
    ],
)
def test_small_request_does_not_queue_behind_large_one(
    start_server, linker, index, monkeypatch, method, path, arguments
):
    monkeypatch.setattr("namelink.server.service.get_cpu_count", lambda: 1)
    client = start_server(index=index)
    with block_link_request(client, linker, monkeypatch, "Texas " * 10_000):
        assert client.request(method, path, timeout=30, **arguments).status_code == 200


def test_stalled_upload_times_out_without_blocking_requests(start_server):
    client = start_server(limits=Limits(100, queue_length=1, queue_bytes=100, upload_seconds=1))
    with start_partial_upload(client, 99, b"x" * 60) as connection:
        assert connection.recv(25).startswith(b"HTTP/1.1 100")
        assert client.post("/api/link", json=SHORT_REQUEST).status_code == 200
        assert connection.recv(99).startswith(b"HTTP/1.1 408")
    assert client.post("/api/link", json={"text": "x" * 80}).status_code == 200


@pytest.mark.parametrize(("request_size", "stalled_seconds"), [(20, 60), (100, 0)])
def test_incomplete_upload_is_evicted_from_full_buffer(
    start_server, monkeypatch, request_size, stalled_seconds
):
    """A smaller request evicts an upload at once, and any request evicts a stalled upload."""
    monkeypatch.setattr("namelink.server.limits._STALL_TIMEOUT_SECONDS", stalled_seconds)
    client = start_server(limits=Limits(request_bytes=100, queue_bytes=400))
    body = b'{"text": "NASA"}'.ljust(100)
    with ExitStack() as stack:
        uploads = []
        for _ in range(4):
            uploads.append(stack.enter_context(start_partial_upload(client, 100, body[:99])))
            assert uploads[-1].recv(25).startswith(b"HTTP/1.1 100")
        response = client.post("/api/link", content=body[:request_size], headers=JSON_HEADERS)
        assert response.json()["links"][0]["title"] == "NASA"
        assert uploads[0].recv(99).startswith(b"HTTP/1.1 429")
        for upload in uploads[1:]:
            upload.sendall(body[99:])
            assert upload.recv(99).startswith(b"HTTP/1.1 200")


def test_concurrent_fetch_limit_returns_429(start_server, request):
    client = start_server(limits=Limits(fetches=1))
    web = request.getfixturevalue("web")
    web.allowed_ports.add(client.base_url.port)
    entered_event, release_event = threading.Event(), threading.Event()

    def generate_body():
        entered_event.set()
        release_event.wait(60)
        yield b"Texas"

    web.add_page("/slow", generate_body())
    with ThreadPoolExecutor(1) as pool:
        first_future = pool.submit(
            client.post, "/api/fetch", json={"url": "http://news.example/slow"}
        )
        assert entered_event.wait(60)
        second_response = client.post("/api/fetch", json={"url": "http://news.example/"})
        release_event.set()
    assert (first_future.result().json()["text"], second_response.status_code) == ("Texas", 429)
