"""The application factory, which assembles the routes, the web page and the middleware."""

import mimetypes
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from namelink import __version__
from namelink.corpus.index import SearchIndex
from namelink.errors import NamelinkError
from namelink.linker import Linker
from namelink.server import (
    document_routes,
    kb_routes,
    link_routes,
    nif,
    reconcile,
    search_routes,
    spotlight,
    table_routes,
)
from namelink.server.access_control import AccessControlMiddleware, normalise_origin
from namelink.server.limits import AdmissionMiddleware, Limits
from namelink.server.responses import handle_exception
from namelink.server.schemas import ErrorResponse
from namelink.server.service import Service

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": ErrorResponse, "description": description}
    for status, description in {
        400: "The request cannot be parsed.",
        403: "The origin or the host name is not allowed.",
        413: "The request exceeds a limit; `/health` lists the limits.",
        422: "The request is invalid.",
        429: "The request queue is full. Retry later.",
    }.items()
}


def create_app(
    linker: Linker,
    *,
    index: SearchIndex | None = None,
    origins: Collection[str] = (),
    hosts: Collection[str] = (),
    limits: Limits | None = None,
) -> FastAPI:
    """Create the ASGI application.

    `origins` and `hosts` are allowed in addition to the service's own origin and localhost.
    """
    service = Service(linker, index, limits or Limits())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPIOffline(
        title="namelink",
        summary="Find the names in a text and link each to the Wikipedia article it means.",
        version=__version__,
        redoc_url=None,
        favicon_url="page/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
        responses=_ERROR_RESPONSES,
        lifespan=lifespan,
    )
    app.state.service = service
    for module in (
        link_routes,
        kb_routes,
        document_routes,
        table_routes,
        search_routes,
        spotlight,
        nif,
        reconcile,
    ):
        app.include_router(module.router)
    for error_class in (
        NamelinkError,
        OSError,
        HTTPException,
        RequestValidationError,
        ValidationError,
    ):
        app.add_exception_handler(error_class, handle_exception)

    # The Windows registry may map .js to text/plain, which browsers refuse to execute.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=_PAGE_DIRECTORY))
    app.add_route(
        "/", lambda request: FileResponse(_PAGE_DIRECTORY / "index.html"), include_in_schema=False
    )

    app.add_middleware(AdmissionMiddleware, limits=service.limits)
    app.add_middleware(
        AccessControlMiddleware, origins=list(map(normalise_origin, origins)), hosts=hosts
    )
    return app
