import gzip
import itertools
import ssl
import threading
import time
import tracemalloc
from ipaddress import ip_address

import pytest
import trustme
from stubweb import PUBLIC_ADDRESS, run_stub_web

from namelink.corpus.readers import web as web_module
from namelink.corpus.readers.web import fetch_page, is_public_address
from namelink.errors import InputError


@pytest.fixture
def web(monkeypatch):
    with run_stub_web(monkeypatch) as web:
        web.add_page("/", b"Hello", content_type="text/html; charset=utf-8")
        yield web


def fetch_public_page(url="http://news.example/"):
    return fetch_page(url, public_only=True)


def iter_slow_chunks(first_chunk):
    yield first_chunk
    for _ in range(400):
        time.sleep(0.02)
        yield b"x"


def test_fetch_connects_to_validated_address_with_host_header(web):
    assert fetch_public_page() == (b"Hello", "text/html; charset=utf-8")
    assert (web.requested_addresses, web.host_headers) == ([PUBLIC_ADDRESS], ["news.example"])


def test_fetch_allows_loopback_without_public_only(web):
    assert fetch_page(f"http://127.0.0.1:{web.server_port}/", public_only=False)[0] == b"Hello"


NON_PUBLIC_ADDRESSES = """
    0.0.0.0 127.9.9.9 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.7 100.64.0.1 192.0.0.192
    224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 fe80::1 fec0::1 fd00::1 ff0e::1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1"""


def test_is_public_address_rejects_reserved_ranges():
    assert [
        text for text in NON_PUBLIC_ADDRESSES.split() if is_public_address(ip_address(text))
    ] == []
    assert all(
        is_public_address(ip_address(text))
        for text in (PUBLIC_ADDRESS, "2606:2800::1", "64:ff9b::" + PUBLIC_ADDRESS)
    )


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "[::1]", "2130706433", "0x7f.1", "inside.example", "a@mixed.example"]
)
def test_fetch_rejects_private_host_before_connecting(web, host):
    web.dns_records |= {
        "inside.example": ["127.0.0.1"],
        "mixed.example": [PUBLIC_ADDRESS, "127.0.0.1"],
    }
    with pytest.raises(InputError, match="not a public address"):
        fetch_public_page(f"http://{host}:{web.server_port}/")
    assert web.requested_addresses == []


def test_fetch_validates_each_redirect(web):
    web.add_page("/a", status=302, location="/b")
    web.add_page("/b", status=307, location=f"http://127.0.0.1:{web.server_port}/")
    with pytest.raises(InputError, match="not a public address"):
        fetch_public_page("http://news.example/a")
    assert web.requested_addresses == [PUBLIC_ADDRESS, PUBLIC_ADDRESS]


def test_fetch_prevents_dns_rebinding(web):
    dns_responses = itertools.chain([[PUBLIC_ADDRESS]], itertools.repeat(["127.0.0.1"]))
    web.dns_records["news.example"] = lambda: next(dns_responses)
    assert fetch_public_page()[0] == b"Hello"
    assert web.requested_addresses == [PUBLIC_ADDRESS]


def test_fetch_ignores_proxy_with_public_only(web, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{web.server_port}")
    fetch_public_page()
    assert web.requested_addresses == [PUBLIC_ADDRESS]


def test_fetch_falls_back_to_next_address(web):
    web.dns_records["news.example"] = ["2606:2800::1", PUBLIC_ADDRESS]
    web.unreachable_addresses.add("2606:2800::1")
    assert fetch_public_page()[0] == b"Hello"


def test_https_verifies_certificate_against_host_name(web, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("news.example").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    accept = web.get_request
    web.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
    web.dns_records["other.example"] = [PUBLIC_ADDRESS]
    assert fetch_public_page("https://news.example/")[0] == b"Hello"
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        fetch_public_page("https://other.example/")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("file:///notes.txt", "http:// or https://"),
        ("news.example", "http:// or https://"),
        ("http://news.example/ftp", "http:// or https://"),
        ("http://news.example:99999/", "port"),
        ("http://[/", "Cannot fetch"),
        ("http://unknown.example/", "Cannot fetch"),
        ("http://news.example/absent", "404 Not Found"),
        ("http://news.example/loop", "redirects more than"),
        ("http://news.example/cut", "truncated"),
        ("http://news.example/twice", "not requested"),
    ],
)
def test_fetch_error_reports_cause(web, url, cause):
    web.add_page("/ftp", status=302, location="ftp://news.example/")
    web.add_page("/loop", status=302, location="/loop")
    web.add_page("/cut", gzip.compress(b"Hello" * 99)[:-9], content_encoding="gzip")
    web.add_page("/twice", gzip.compress(gzip.compress(b"Hello")), content_encoding="gzip, gzip")
    with pytest.raises(InputError, match=cause):
        fetch_public_page(url)


def test_fetch_decompresses_gzip_and_skips_redirect_body(web):
    web.add_page("/old", iter_slow_chunks(b"x"), status=301, location="/new")
    web.add_page("/new", gzip.compress(b"Hello"), content_encoding="gzip")
    assert fetch_public_page("http://news.example/old") == (b"Hello", "")


@pytest.mark.parametrize("path", ["/declared", "/long", "/bomb"])
def test_size_limit_bounds_memory(web, monkeypatch, path):
    monkeypatch.setattr(web_module, "MAX_BODY_BYTES", 100_000)
    web.add_page("/declared", content_length="100001")
    web.add_page("/long", itertools.repeat(b"x" * 10_000, 5_000))
    web.add_page("/bomb", gzip.compress(bytes(50_000_000)), content_encoding="gzip")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 100,000 bytes"):
            fetch_public_page("http://news.example" + path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "host_and_path", ["news.example/body", "news.example/head", "stuck.example"]
)
def test_timeout_covers_dns_headers_and_body(web, monkeypatch, host_and_path):
    monkeypatch.setattr(web_module, "TIMEOUT_SECONDS", 0.3)
    web.add_page("/body", iter_slow_chunks(b"x"))
    web.add_page("/head", iter_slow_chunks(b"HTTP/1.1 200 OK\r\nX-Slow: "), status=None)
    release_event = threading.Event()
    web.dns_records["stuck.example"] = lambda: release_event.wait(20) and [PUBLIC_ADDRESS]
    with pytest.raises(InputError, match="timed out"):
        fetch_public_page(f"http://{host_and_path}")
    release_event.set()
