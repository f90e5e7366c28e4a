"""Host and origin validation, which blocks cross-site requests.

CORS alone only hides responses: a cross-site form or image request would still be handled, and a
site can resolve its own host name to this machine (DNS rebinding). Therefore both the host and the
origin are validated before routing.
"""

import re
from collections.abc import Collection
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from namelink.errors import InputError
from namelink.server.responses import create_error_response

_ORIGIN_PATTERN = re.compile(r"[a-z][a-z0-9+.-]*://[^/?#@*\s]+")
_LOOPBACK_ORIGIN_PATTERN = re.compile(r"https?://(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")
_PORT_PATTERN = re.compile(r":\d*$")
_PAGE_PATHS = ("/", "/docs")
_DEFAULT_CSP = "default-src 'self'; base-uri 'none'; form-action 'none'"
_PAGE_CSP = f"{_DEFAULT_CSP}; frame-ancestors 'none'"
_CSP_BY_PATH = {
    "/": _PAGE_CSP,
    "/reconcile/preview": f"{_DEFAULT_CSP}; style-src 'unsafe-inline'",
    # Swagger UI is started by an inline script.
    "/docs": f"{_PAGE_CSP}; script-src 'self' 'unsafe-inline'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:",
}


def normalise_origin(raw_origin: str) -> str:
    """Return `raw_origin` as browsers serialise it: lower case, without a default port."""
    origin = raw_origin.lower().rstrip("/")
    if origin != "*" and not _ORIGIN_PATTERN.fullmatch(origin):
        raise InputError(f"{raw_origin} is not an origin. Use the form https://example.org:8443.")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _parse_host_name(host: str) -> str:
    return _PORT_PATTERN.sub("", host.lower()).strip("[]").rstrip(".")


def _get_cross_site_origin(headers: Headers) -> str | None:
    """Return the requesting page's origin, or None for a same-origin or non-browser request."""
    fetch_site = headers.get("sec-fetch-site")
    if fetch_site in ("same-origin", "none"):
        return None
    # Images, scripts and frames send no Origin.
    referrer_match = _ORIGIN_PATTERN.match(headers.get("referer", ""))
    origin = headers.get("origin") or (referrer_match[0] if referrer_match else None)
    if fetch_site:
        return origin or "null"
    return None if not origin or origin.partition("://")[2] == headers.get("host") else origin


class AccessControlMiddleware:
    """ASGI middleware that accepts only same-origin, non-browser and allow-listed requests."""

    def __init__(self, app: ASGIApp, origins: Collection[str], hosts: Collection[str]) -> None:
        self.app = app
        self.allowed_origins = set(origins)
        self.allowed_hosts = {"localhost", *map(_parse_host_name, hosts)}
        # Any origin may match here, because only validated requests reach this middleware.
        self.cors_app = CORSMiddleware(
            app,
            allow_origin_regex=".*",
            allow_methods=("GET", "POST"),
            allow_headers=("*",),
            allow_private_network=True,
            expose_headers=("Retry-After", "Namelink-Warnings"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        host = _parse_host_name(headers.get("host", "localhost"))
        origin = _get_cross_site_origin(headers)
        app = self.cors_app if origin else self.app
        if not self._is_host_allowed(host):
            app = create_error_response(
                403, f"Host {host} is not allowed. Serve with --allow-host {host}."
            )
        elif origin and not self._is_origin_allowed(origin, scope):
            app = create_error_response(
                403, f"Origin {origin} is not allowed. Serve with --allow-origin {origin}."
            )

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                response_headers = MutableHeaders(scope=message)
                # Otherwise an upgrade could mix cached scripts with new ones.
                response_headers["Cache-Control"] = "no-cache"
                response_headers["X-Content-Type-Options"] = "nosniff"
                response_headers["Content-Security-Policy"] = _CSP_BY_PATH.get(
                    scope["path"], _DEFAULT_CSP
                )
            await send(message)

        await app(scope, receive, send_with_security_headers)

    def _is_host_allowed(self, host: str) -> bool:
        try:
            ip_address(host)  # an IP address is immune to DNS rebinding
        except ValueError:
            return bool(self.allowed_hosts & {host, "*"}) or host.endswith(".localhost")
        return True

    def _is_origin_allowed(self, origin: str, scope: Scope) -> bool:
        if self.allowed_origins & {origin, "*"}:
            return True
        if scope["path"].split("/")[1:2] == ["reconcile"]:
            return bool(_LOOPBACK_ORIGIN_PATTERN.fullmatch(origin))
        # Cross-site navigation to the pages is safe: they have no side effects on load.
        return scope["path"] in _PAGE_PATHS and "origin" not in Headers(scope=scope)
