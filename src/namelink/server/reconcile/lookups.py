"""The suggest and preview services that OpenRefine's dialogs call."""

from collections.abc import Sequence
from html import escape
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from namelink.entity_types import TYPES
from namelink.records import Entity
from namelink.server.kb_routes import NameParameter, get_entity_or_404
from namelink.server.reconcile.identifiers import (
    build_entity_record,
    build_type_record,
    decode_title_candidates,
)
from namelink.server.responses import create_json_response
from namelink.server.schemas import ErrorResponse
from namelink.server.service import CurrentService

_PAGE_SIZE = 10
_PREVIEW_CSS = "body { margin: 10px 12px; font: 15px/1.45 sans-serif } h3, p { margin: 0 }"

router = APIRouter(prefix="/reconcile", tags=["Reconciliation"])
CursorParameter = Annotated[
    int, Query(ge=0, le=1000, description="The number of suggestions to skip.")
]


def _create_page_response(suggestions: Sequence[object], cursor: int) -> Response:
    return create_json_response({"result": suggestions[cursor : cursor + _PAGE_SIZE]})


@router.get("/suggest")
async def suggest_entities(
    prefix: NameParameter, request: Request, service: CurrentService, cursor: CursorParameter = 0
) -> Response:
    """List the entities whose titles start with `prefix`."""
    entities = await service.run_in_pool(
        request, lambda: service.kb.suggest_entities(prefix, cursor + _PAGE_SIZE)
    )
    return _create_page_response(list(map(build_entity_record, entities)), cursor)


@router.get("/suggest/type")
async def suggest_types(
    prefix: NameParameter, request: Request, service: CurrentService, cursor: CursorParameter = 0
) -> Response:
    """List the types and fine types whose id or name contains `prefix`."""
    fine_types = await service.run_in_pool(request, lambda: sorted(service.kb.labels.fine_types))
    type_records = map(build_type_record, (*TYPES, *fine_types))
    search_text = prefix.strip().casefold()
    return _create_page_response(
        [
            record
            for record in type_records
            if search_text in "{id} {name}".format(**record).casefold()
        ],
        cursor,
    )


@router.get("/suggest/property")
async def suggest_properties(prefix: NameParameter, cursor: CursorParameter = 0) -> Response:
    """Return `prefix` as a property, because a column is context under any property name."""
    name = prefix.strip() or "context"
    return _create_page_response(
        [{"id": name, "name": name, "description": "Use this column as context"}], cursor
    )


@router.get(
    "/preview",
    name="preview",
    responses={200: {"content": {"text/html": {}}}, 404: {"model": ErrorResponse}},
)
async def preview_entity(id: NameParameter, request: Request, service: CurrentService) -> Response:
    """Return a small HTML page about an entity, for a client to show in a frame."""

    def resolve_entity() -> Entity:
        encoded_id = request.scope["query_string"].decode(errors="replace").removeprefix("id=")
        entities = filter(None, map(service.kb.find_entity, decode_title_candidates(encoded_id)))
        return next(entities, None) or get_entity_or_404(service, id)

    entity = await service.run_in_pool(request, resolve_entity)
    title = heading = escape(entity.title)
    if entity.url.startswith(("http://", "https://")):
        heading = f'<a href="{escape(entity.url)}" target="_blank" rel="noreferrer">{title}</a>'
    # The style is inline because a sandboxed frame's request for a stylesheet is cross-origin.
    return HTMLResponse(
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_PREVIEW_CSS}</style>'
        f"<h3>{heading}</h3><p>{escape(entity.description or '')}</p>"
    )
