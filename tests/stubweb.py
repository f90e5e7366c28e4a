"""A stub of DNS and HTTP on one loopback server, which blocks all other connections."""

import os
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio

PUBLIC_ADDRESS = "93.184.216.34"  # never contacted: every connection is redirected to the stub


class StubWeb(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        # host: addresses, or a function that returns them
        self.dns_records = {"news.example": [PUBLIC_ADDRESS]}
        # path: (status, headers, chunks). With no status, the chunks are sent raw
        self.pages = {}
        self.unreachable_addresses = set()  # addresses that refuse connections
        self.requested_addresses = []  # the addresses that the code under test asked to connect to
        self.host_headers = []  # the Host header of each request
        self.allowed_ports = {self.server_port}

    def add_page(self, path, body=b"", status=200, **headers):
        header_fields = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = (status, header_fields, [body] if isinstance(body, bytes) else body)


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.host_headers.append(self.headers["Host"])
        status, headers, chunks = self.server.pages.get(self.path, (404, {}, []))
        with suppress(OSError):
            if status:
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *args):
        pass


@contextmanager
def run_stub_web(monkeypatch):
    """Resolve hosts from a table, redirect fetches to the stub, and forbid other connections."""
    web = StubWeb()
    real_getaddrinfo, real_connect, real_connect_tcp = (
        socket.getaddrinfo,
        socket.socket.connect,
        anyio.connect_tcp,
    )

    def resolve_host(host, port, *args, **kwargs):
        dns_record = web.dns_records.get(host, [host])
        # no DNS query
        numeric_options = {"type": socket.SOCK_STREAM, "flags": socket.AI_NUMERICHOST}
        addresses = dns_record() if callable(dns_record) else dns_record
        return [
            entry
            for address in addresses
            for entry in real_getaddrinfo(address, port, **numeric_options)
        ]

    async def connect_to_stub(remote_host, remote_port, **kwargs):
        web.requested_addresses.append(remote_host)
        if remote_host in web.unreachable_addresses:
            raise ConnectionRefusedError
        return await real_connect_tcp("127.0.0.1", web.server_port)

    def connect_if_allowed(sock, address):
        assert address[0] == "127.0.0.1" and address[1] in web.allowed_ports, address
        return real_connect(sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    monkeypatch.setattr(anyio, "connect_tcp", connect_to_stub)
    monkeypatch.setattr(socket.socket, "connect", connect_if_allowed)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield web
    finally:
        web.shutdown()
        web.server_close()
