"""JSON API routes that query the knowledge base, and the health check."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from namelink import __version__
from namelink.records import Entity, Sense
from namelink.server.limits import Limits
from namelink.server.schemas import MAX_NAME_LENGTH, ErrorResponse, SuggestionsResponse
from namelink.server.service import CurrentService, Service

router = APIRouter(tags=["Knowledge base"])
NameParameter = Annotated[str, Query(max_length=MAX_NAME_LENGTH, examples=["Georgia"])]
LimitParameter = Annotated[int, Query(ge=1, le=1000)]


class CandidatesResponse(BaseModel):
    candidates: list[Sense]


class MethodDefaults(BaseModel):
    min_confidence: float


class KbSummary(BaseModel):
    name: str
    language: str
    entities: int
    partial: bool
    identity: str


class HealthResponse(BaseModel):
    status: str
    version: str
    kb: KbSummary
    method: str = Field(description="The default method for requests.")
    methods: dict[str, MethodDefaults]
    searchable: bool
    limits: Limits


def get_entity_or_404(service: Service, title: str) -> Entity:
    kb_entity = service.kb.find_entity(title)
    if kb_entity is None:
        raise HTTPException(
            404, f"No entity has the title “{title}”. Find it with /api/candidates."
        )
    return kb_entity


@router.get("/api/candidates", name="candidates")
async def list_candidates(
    name: NameParameter, request: Request, service: CurrentService, limit: LimitParameter = 20
) -> CandidatesResponse:
    """List the candidate entities of `name`, most common first."""
    return CandidatesResponse(
        candidates=(await service.run_in_pool(request, lambda: service.kb.lookup(name)))[:limit]
    )


@router.get("/api/entity", name="entity", responses={404: {"model": ErrorResponse}})
async def get_entity(title: NameParameter, request: Request, service: CurrentService) -> Entity:
    """Return the entity with this `title`, following redirects."""
    return await service.run_in_pool(request, lambda: get_entity_or_404(service, title))


@router.get("/api/suggest", name="suggest")
async def suggest_entities(
    prefix: NameParameter, request: Request, service: CurrentService, limit: LimitParameter = 10
) -> SuggestionsResponse:
    """List the most linked entities whose titles start with `prefix`."""
    return SuggestionsResponse(
        entities=await service.run_in_pool(
            request, lambda: service.kb.suggest_entities(prefix, limit)
        )
    )


@router.get("/health", name="health")
async def get_health(service: CurrentService) -> HealthResponse:
    """Return the service's status, knowledge base and limits, even if the queue is full."""
    linker, manifest = service.linker, service.kb.manifest
    return HealthResponse(
        status="ok",
        version=__version__,
        kb=KbSummary(
            name=manifest.site.name,
            language=manifest.site.language,
            entities=manifest.counts["entities"],
            partial=manifest.partial,
            identity=manifest.identity,
        ),
        method=linker.method,
        methods={
            name: MethodDefaults(min_confidence=min_confidence)
            for name, min_confidence in service.min_confidences.items()
        },
        searchable=service.index is not None,
        limits=service.limits,
    )
