"""The listening socket and the uvicorn server that runs the application."""

import gc
import logging
import os
import socket
import sys
from ipaddress import ip_address
lazy import resource  # not available on Windows

import uvicorn
from fastapi import FastAPI

from namelink.errors import InputError

_SOCKET_BACKLOG = 4096
_KEEP_ALIVE_SECONDS = 75  # longer than the idle timeouts of clients and proxies
_SHUTDOWN_TIMEOUT_SECONDS = 3

logger = logging.getLogger("namelink")


def create_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. Connections made during start-up wait in its backlog."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_SOCKET_BACKLOG)
    except (OSError, UnicodeError, TypeError) as error:
        error_code = getattr(error, "errno", None) or 0
        cause = os.strerror(error_code) if error_code > 0 else "no such address"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None


def create_uvicorn_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="warning",
        access_log=False,  # a query string may contain user text
        backlog=_SOCKET_BACKLOG,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)


def run_server(app: FastAPI, listener: socket.socket) -> None:
    """Serve requests on `listener` until interrupted."""
    _raise_open_file_limit()
    # Exclude library objects from garbage collection, whose pauses delay every request.
    gc.freeze()
    host, port = listener.getsockname()[:2]
    if not ip_address(host).is_loopback:
        logger.warning(
            "The service has no authentication: anyone who can reach this port can use it."
        )
    url_host = f"[{host}]" if ":" in host else host
    logger.info("Serving on http://%s:%d/ (Ctrl-C stops it)", url_host, port)
    for handler in logger.handlers:
        handler.setLevel(logging.ERROR)  # a warning is for the client that caused it
    server = create_uvicorn_server(app)
    # Do not log requests cancelled by Ctrl-C as errors.
    logging.getLogger("uvicorn.error").addFilter(lambda record: not server.should_exit)
    server.run([listener])


def _raise_open_file_limit() -> None:
    """Raise RLIMIT_NOFILE, whose usual soft limit allows fewer sockets than the queue length."""
    if sys.platform != "win32":
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        target_limit = (
            2 * _SOCKET_BACKLOG
            if hard_limit == resource.RLIM_INFINITY
            else min(2 * _SOCKET_BACKLOG, hard_limit)
        )
        if 0 < soft_limit < target_limit:
            resource.setrlimit(resource.RLIMIT_NOFILE, (target_limit, hard_limit))
