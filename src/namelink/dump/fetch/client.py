"""HTTP client for the download site or a mirror, with backoff and a connection limit."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from namelink.dump.fetch import DownloadError
from namelink.errors import InputError

log = logging.getLogger("namelink")

DEFAULT_SITE_URL = "https://dumps.wikimedia.org"
MAX_CONNECTIONS = 3  # the site's limit per IP address
# Seconds between consecutive attempts that make no progress.
RETRY_DELAYS = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 60.0, 120.0)
MAX_TEXT_BYTES = 50_000_000  # for a listing; enwiki's status file is 0.7 MB

_MAX_RETRIES_IF_UNREACHABLE = 2
_MAX_RETRY_AFTER_SECONDS = 900.0


class RetryableError(Exception):
    """A transient failure. `retry_after` is the server's requested delay in seconds."""

    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class DownloadClient:
    """HTTP client for paths under one base URL, which retries with increasing delays."""

    failure_remedy = (
        "Run the same command again to resume the download, or select another site with --mirror."
    )
    access_denied_remedy = (
        "Wikimedia requires contact information: pass --contact with your e-mail address, "
        "or use --mirror."
    )

    def __init__(self, mirror: str | None, contact: str | None, version: str) -> None:
        self.base_url = (mirror or DEFAULT_SITE_URL).rstrip("/")
        if "://" not in self.base_url:
            self.base_url = f"https://{self.base_url}"
        user_agent = f"namelink/{version} ({contact or 'entity linker; no contact given'})"
        if not (user_agent.isascii() and user_agent.isprintable()):
            raise InputError(f"--contact must be an ASCII e-mail address or URL, got {contact!r}.")
        try:
            url = httpx.URL(self.base_url)
        except httpx.InvalidURL:
            url = httpx.URL()
        # An unescaped /, ? or # in a password makes the user name parse as the host.
        has_unescaped_password = re.match(
            r"[^/?#]*:[^/?#]*[/?#].*@", self.base_url.partition("://")[2]
        )
        if url.scheme not in ("http", "https") or not url.host or has_unescaped_password:
            remedy = " Percent-encode any /, ? or # in a password." if "@" in self.base_url else ""
            raise InputError(
                f"--mirror must be an HTTP(S) URL such as {DEFAULT_SITE_URL}, "
                f"got {_redact_credentials(mirror or '')!r}.{remedy}"
            )
        self._http = httpx.Client(
            base_url=url,
            headers={"User-Agent": user_agent, "Accept-Encoding": "identity"},
            limits=httpx.Limits(max_connections=MAX_CONNECTIONS),
            timeout=httpx.Timeout(60.0, connect=15.0),
            follow_redirects=True,
        )
        # Strip credentials, because this URL appears in messages.
        self.base_url = str(url.copy_with(userinfo=b""))
        self._has_connected = False
        self.closed_event = threading.Event()

    def close(self) -> None:
        self.closed_event.set()
        self._http.close()

    def fetch_text(self, path: str) -> str | None:
        """Return the text of a listing or status file, or None on an HTTP error status."""

        def read_body() -> str | None:
            with self.send_request("GET", path) as response:
                if response.is_error:
                    return None
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_TEXT_BYTES:
                        raise self.create_error(
                            path, f"the listing exceeds {MAX_TEXT_BYTES:,} bytes"
                        )
                return body.decode(errors="replace")

        return self.run_with_retries(path, read_body)

    def fetch_size(self, path: str) -> int | None:
        """Return the Content-Length of `path`, or None if the server does not report it."""

        def read_content_length() -> int | None:
            with self.send_request("HEAD", path) as response:
                content_length = response.headers.get("content-length", "")
                return (
                    int(content_length)
                    if response.is_success and content_length.isdecimal()
                    else None
                )

        return self.run_with_retries(path, read_content_length)

    def is_missing(self, path: str) -> bool:
        """Return whether the server responds to `path` with 404 or 410."""

        def is_not_found() -> bool:
            with self.send_request("HEAD", path) as response:
                return response.status_code in (404, 410)

        return self.run_with_retries(path, is_not_found)

    def download_file(self, path: str, partial_path: Path, expected_size: int | None) -> None:
        """Download `path` to `partial_path`, resuming after the bytes already there."""
        self.run_with_retries(
            path,
            lambda: self._resume_download(path, partial_path, expected_size),
            lambda: get_file_size(partial_path),
        )

    def _resume_download(self, path: str, partial_path: Path, expected_size: int | None) -> None:
        offset = get_file_size(partial_path)
        if expected_size and offset >= expected_size:
            return
        with self.send_request("GET", path, offset) as response:
            is_resumed = response.status_code == 206
            content_range = response.headers.get("content-range", "")
            if response.status_code == 416 or (
                is_resumed and not content_range.startswith(f"bytes {offset}-")
            ):
                partial_path.unlink(missing_ok=True)
                raise RetryableError("the server did not honour the Range header")
            if not response.is_success:
                raise self.create_error(path, f"the server returned HTTP {response.status_code}")
            with partial_path.open("ab" if is_resumed else "wb") as output_file:
                for chunk in response.iter_raw():
                    output_file.write(chunk)
                    if expected_size and output_file.tell() > expected_size:
                        return
                output_file.flush()
                os.fsync(output_file.fileno())
        if expected_size and get_file_size(partial_path) < expected_size:
            raise RetryableError("the response was truncated")

    @contextmanager
    def send_request(self, method: str, path: str, offset: int = 0) -> Iterator[httpx.Response]:
        """Yield the response for the bytes of `path` from `offset`.

        Raises RetryableError on a transient HTTP status, and DownloadError on 401 or 403.
        """
        headers = {"Range": f"bytes={offset}-"} if offset else {}
        with self._http.stream(method, path, headers=headers) as response:
            self._has_connected = True
            cause = f"the server returned HTTP {response.status_code} {response.reason_phrase}"
            if response.status_code in (408, 429, 500, 502, 503, 504):
                retry_after = response.headers.get("retry-after", "")
                raise RetryableError(cause, float(retry_after) if retry_after.isdecimal() else 0.0)
            if response.status_code in (401, 403):
                raise self.create_error(path, cause, self.access_denied_remedy)
            yield response

    def run_with_retries[Result](
        self, path: str, operation: Callable[[], Result], get_progress: Callable[[], int] = int
    ) -> Result:
        """Retry `operation` until it succeeds or the retries are exhausted.

        The failure count is reset whenever `get_progress` reaches a new maximum.
        """
        failure_count, max_progress = 0, get_progress()
        while True:
            try:
                return operation()
            except (RetryableError, httpx.RequestError) as error:
                cause = str(error).rstrip(".") or "the connection failed"
                retry_after = error.retry_after if isinstance(error, RetryableError) else 0.0
            if get_progress() > max_progress:
                failure_count, max_progress = 0, get_progress()
            max_retries = len(RETRY_DELAYS) if self._has_connected else _MAX_RETRIES_IF_UNREACHABLE
            is_exhausted = failure_count >= max_retries
            if is_exhausted or retry_after > _MAX_RETRY_AFTER_SECONDS or self.closed_event.is_set():
                raise self.create_error(path, cause)
            delay = max(retry_after, RETRY_DELAYS[failure_count])
            log.info("%s: %s. Retrying in %g s.", self._format_url(path), cause, delay)
            self.closed_event.wait(delay)
            failure_count += 1

    def create_error(self, path: str, cause: str, remedy: str = "") -> DownloadError:
        return DownloadError(
            f"Cannot fetch {self._format_url(path)}: {cause}. {remedy or self.failure_remedy}"
        )

    def _format_url(self, path: str) -> str:
        """Return the URL of `path` without its query string, which may contain a signature."""
        return f"{self.base_url}/{path.partition('?')[0]}"


def _redact_credentials(url: str) -> str:
    """Mask everything between the scheme and the last @, since `url` may be unparsable."""
    return re.sub(r"(?s)\A(\w+://)?.*@", r"\1***@", url)


def get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or 0 if it does not exist."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
