"""HTTP client for one web page, with size and time limits and an optional SSRF guard."""

import asyncio
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from namelink import __version__
from namelink.errors import InputError, create_message

MAX_BODY_BYTES = 50_000_000  # after decompression
TIMEOUT_SECONDS = 30.0  # in total, for DNS resolution, redirects and the body
MAX_REDIRECTS = 10

_REQUEST_HEADERS = {"User-Agent": f"namelink/{__version__}", "Accept-Encoding": "gzip"}
_CONNECT_TIMEOUT_SECONDS = 8.0  # leaves time for a host's other addresses
_GLOBAL_UNICAST_NETWORK = ip_network("2000::/3")
_NAT64_NETWORK = ip_network("64:ff9b::/96")
# Not public, though `is_global` says so in some Python releases: protocol assignments,
# Azure's host agent, and the 6to4 and Teredo tunnels, which can lead to any IPv4 address.
_NON_PUBLIC_NETWORKS = tuple(
    map(ip_network, ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "2001::/32"))
)


def fetch_page(url: str, *, public_only: bool) -> tuple[bytes, str]:
    """Return the response body and the Content-Type header of the HTTP(S) `url`.

    With `public_only`, no connection is made to this machine or a private network, and no proxy is
    used. Set it for URLs that come from anyone but the local user.
    """
    library_error: Exception | None = None
    try:
        return asyncio.run(
            asyncio.wait_for(_fetch_with_redirects(url, public_only), TIMEOUT_SECONDS)
        )
    except TimeoutError, httpx.TimeoutException:
        cause = f"the request timed out (the limit is {TIMEOUT_SECONDS:g} seconds)"
    except _FetchError as error:
        cause = str(error)
    except (httpx.HTTPError, OSError) as error:
        cause, library_error = "the connection failed", error
    except (httpx.InvalidURL, ValueError, zlib.error) as error:
        cause, library_error = "the address or the response is invalid", error
    raise InputError(
        create_message(
            f"Cannot fetch {url}: {cause}",
            "Check the address, or save the page and use the file.",
            library_error=library_error,
        )
    )


def is_public_address(address: IPv4Address | IPv6Address) -> bool:
    """Return whether `address` is a globally routable unicast address."""
    if address.version == 6:
        if address in _NAT64_NETWORK:
            return is_public_address(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST_NETWORK:
            return False
    is_reserved = address.is_multicast or any(
        address in network for network in _NON_PUBLIC_NETWORKS
    )
    return address.is_global and not is_reserved


class _FetchError(Exception):
    """A failed or rejected fetch. The message is a clause for the InputError's message."""


class _PublicTransport(httpx.AsyncHTTPTransport):
    """A transport that connects to the IP addresses it validated, to prevent DNS rebinding."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode("ascii")
        *first_addresses, last_address = await _resolve_public_addresses(host)
        for address in first_addresses:
            try:
                return await self._send_to_address(address, host, request)
            except httpx.ConnectError, httpx.ConnectTimeout:
                continue
        return await self._send_to_address(last_address, host, request)

    async def _send_to_address(
        self, address: str, host: str, request: httpx.Request
    ) -> httpx.Response:
        pinned_request = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return await super().handle_async_request(pinned_request)


async def _resolve_public_addresses(host: str) -> list[str]:
    # Not the event loop's executor: closing the loop would block on a hung DNS lookup.
    resolver = ThreadPoolExecutor(1)
    lookup = resolver.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    resolver.shutdown(wait=False)
    addresses = [str(entry[4][0]) for entry in await asyncio.wrap_future(lookup)]
    if not all(is_public_address(ip_address(address)) for address in addresses):
        raise _FetchError(f"{host} is not a public address")
    return addresses


async def _fetch_with_redirects(url: str, public_only: bool) -> tuple[bytes, str]:
    # Disable keep-alive: connections are pooled by IP address, so one could be reused for another
    # host name without certificate verification.
    pool_limits = httpx.Limits(max_keepalive_connections=0)
    async with httpx.AsyncClient(
        transport=_PublicTransport(limits=pool_limits) if public_only else None,
        trust_env=not public_only,
        headers=_REQUEST_HEADERS,
        timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT_SECONDS),
    ) as client:
        request = client.build_request("GET", url)
        # httpx could follow redirects itself, but would read their bodies without limit.
        for _ in range(MAX_REDIRECTS + 1):
            if request.url.scheme not in ("http", "https") or not request.url.host:
                raise _FetchError("only addresses that start with http:// or https:// are fetched")
            if not 0 <= (request.url.port or 0) < 2**16:
                raise _FetchError(f"port {request.url.port} is not between 0 and 65535")
            async with aclosing(await client.send(request, stream=True)) as response:
                if response.next_request is None:
                    return await _read_body(response), response.headers.get("content-type", "")
                request = response.next_request
    raise _FetchError(f"it redirects more than {MAX_REDIRECTS} times")


async def _read_body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise _FetchError(f"the server returned {response.status_code} {response.reason_phrase}")
    size_error = _FetchError(f"it is larger than the limit of {MAX_BODY_BYTES:,} bytes")
    if int(response.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise size_error
    body = bytearray()
    # Read raw bytes, because httpx decompresses each chunk with no size limit.
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise size_error
    content_encoding = response.headers.get("content-encoding", "").lower()
    if content_encoding not in ("gzip", "x-gzip", "deflate"):
        if content_encoding in ("br", "zstd", "compress") or "," in content_encoding:
            raise _FetchError(f"its Content-Encoding {content_encoding!r} was not requested")
        return bytes(body)
    decompressor = zlib.decompressobj(zlib.MAX_WBITS | 32)  # accepts a gzip or zlib header
    decompressed_body = decompressor.decompress(body, MAX_BODY_BYTES + 1)
    if len(decompressed_body) > MAX_BODY_BYTES:
        raise size_error
    if not decompressor.eof:
        raise _FetchError("its compressed body is truncated")
    return decompressed_body
