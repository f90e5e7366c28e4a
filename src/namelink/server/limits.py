"""Request limits and admission control, which keep the service responsive under load."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from namelink.server.responses import create_error_response
from namelink.server.schemas import MAX_SPANS

_STALL_TIMEOUT_SECONDS = 1.0


@dataclass(frozen=True)
class Limits:
    request_bytes: int = 25_000_000
    # spaCy's Spotlight client sends 1,000 concurrent requests.
    queue_length: int = 2000
    queue_bytes: int = 100_000_000
    upload_seconds: float = 120.0
    fetches: int = 8
    # These two limits bound the response size.
    characters_times_candidates: int = 10_000_000
    spans_times_candidates: int = MAX_SPANS


def create_limit_error(unit: str, limit: int, remedy: str = "Split the request.") -> HTTPException:
    return HTTPException(413, f"The request exceeds the limit of {limit:,} {unit}. {remedy}")


def create_queue_full_error() -> HTTPException:
    return HTTPException(429, "The request queue is full. Retry later.")


@dataclass(eq=False)
class _Upload:
    """A request whose body is still being received."""

    body: bytearray
    deadline: asyncio.Timeout
    last_chunk_time: float = field(default_factory=time.monotonic)

    def is_evictable_for(self, request_size: int) -> bool:
        is_stalled = time.monotonic() - self.last_chunk_time > _STALL_TIMEOUT_SECONDS
        return len(self.body) > (0 if is_stalled else request_size)


class AdmissionMiddleware:
    """ASGI middleware that buffers each request body and counts it until the response is sent.

    When the buffer limit is reached, incomplete uploads are evicted in favour of smaller requests,
    and stalled uploads in favour of any request.
    """

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits
        self.request_count = self.buffered_bytes = 0
        self._uploads: set[_Upload] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health":
            await self.app(scope, receive, send)
            return
        body = bytearray()
        try:
            await self._read_body(scope, receive, body)
            # A request is counted only after its body arrives, so idle uploads use no queue slot.
            await self._dispatch_request(scope, receive, send, body)
        except HTTPException as error:
            await create_error_response(error.status_code, error.detail)(scope, receive, send)
        finally:
            self.buffered_bytes -= len(body)

    def _ensure_capacity(
        self, current_upload: _Upload, request_size: int, additional_bytes: int
    ) -> None:
        """Free `additional_bytes` for a request of `request_size` bytes, or raise 413 or 429."""
        if request_size > self.limits.request_bytes:
            raise create_limit_error("bytes", self.limits.request_bytes)
        if self.request_count >= self.limits.queue_length:
            raise create_queue_full_error()
        while self.buffered_bytes + additional_bytes > max(
            self.limits.queue_bytes, self.limits.request_bytes
        ):
            evictable_uploads = [
                upload
                for upload in self._uploads - {current_upload}
                if upload.is_evictable_for(request_size)
            ]
            if not evictable_uploads:
                raise create_queue_full_error()
            self._evict_upload(min(evictable_uploads, key=lambda upload: upload.last_chunk_time))

    def _evict_upload(self, upload: _Upload) -> None:
        self._uploads.remove(upload)
        self.buffered_bytes -= len(upload.body)
        upload.body.clear()
        if not upload.deadline.expired():
            upload.deadline.reschedule(0)

    async def _read_body(self, scope: Scope, receive: Receive, body: bytearray) -> None:
        content_length = int(Headers(scope=scope).get("content-length", 0))
        upload = _Upload(body, asyncio.timeout(self.limits.upload_seconds))
        self._ensure_capacity(upload, content_length, content_length)
        self._uploads.add(upload)
        try:
            with suppress(TimeoutError):
                async with upload.deadline:
                    while (message := await receive())["type"] == "http.request":
                        if upload not in self._uploads:
                            break
                        chunk = message.get("body", b"")
                        self._ensure_capacity(
                            upload, max(content_length, len(body) + len(chunk)), len(chunk)
                        )
                        body += chunk
                        self.buffered_bytes += len(chunk)
                        upload.last_chunk_time = time.monotonic()
                        if not message.get("more_body"):
                            return
            if upload not in self._uploads:
                raise create_queue_full_error()
            raise HTTPException(408, "Timed out reading the request body. Send it again.")
        finally:
            self._uploads.discard(upload)

    async def _dispatch_request(
        self, scope: Scope, receive: Receive, send: Send, body: bytearray
    ) -> None:
        pending_messages: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay_body() -> Message:
            return pending_messages.pop() if pending_messages else await receive()

        scope["namelink.size"] = len(body) + len(scope["query_string"])
        self.request_count += 1
        try:
            await self.app(scope, replay_body, send)
        finally:
            self.request_count -= 1
