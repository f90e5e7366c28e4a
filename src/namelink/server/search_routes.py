"""JSON API routes that query the search index of `namelink serve --index`."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from namelink.corpus.index import (
    EntityCount,
    IndexedDocument,
    Results,
    SearchIndex,
    format_source_name,
)
from namelink.corpus.index.dates import PeriodUnit
from namelink.corpus.index.schema import compute_unlinked_key
from namelink.server.kb_routes import LimitParameter, NameParameter
from namelink.server.responses import create_json_response
from namelink.server.schemas import EntityRecord, ErrorResponse, LinkRecord
from namelink.server.service import CurrentService, Service

router = APIRouter(prefix="/api/search", tags=["Search"], responses={404: {"model": ErrorResponse}})
OffsetParameter = Annotated[int, Query(ge=0)]
DateParameter = Annotated[
    str | None,
    Query(max_length=100, description="An inclusive bound: 2026-03-04, 2026-03 or 2026."),
]
PeriodUnitParameter = Annotated[
    PeriodUnit | None,
    Query(description="The unit of `periods`. By default it depends on the span of the dates."),
]


class IndexedEntities(BaseModel):
    entities: list[EntityCount]


class KeyedEntityRecord(EntityRecord):
    key: str = Field(description="The `key` of this entity in search results.")


@dataclass(frozen=True)
class DocumentWithLinks(IndexedDocument):
    links: list[LinkRecord]
    entities: list[KeyedEntityRecord]


def _get_index_or_404(service: Service) -> SearchIndex:
    if service.index is None:
        raise HTTPException(404, "The service has no search index. Ask its operator to load one.")
    return service.index


@router.get("", name="search")
async def search_documents(
    entity: Annotated[list[str], Query(min_length=1, max_length=20, examples=[["Texas"]])],
    request: Request,
    service: CurrentService,
    limit: LimitParameter = 20,
    offset: OffsetParameter = 0,
    since: DateParameter = None,
    until: DateParameter = None,
    by: PeriodUnitParameter = None,
) -> Results:
    """Find the documents that mention every `entity`, specified by title, name or `key`."""

    def run_search() -> Results:
        results = _get_index_or_404(service).search(
            entity, limit=limit, offset=offset, kb=service.kb, since=since, until=until, by=by
        )
        hits = (replace(hit, source=format_source_name(hit.source)) for hit in results.documents)
        return replace(results, documents=tuple(hits))

    return await service.run_in_pool(request, run_search, variable_cost=True)


@router.get("/suggest", name="suggest_indexed")
async def suggest_indexed_entities(
    prefix: NameParameter, request: Request, service: CurrentService, limit: LimitParameter = 10
) -> IndexedEntities:
    """List indexed entities with a title or name word starting with `prefix`, commonest first."""
    entities = await service.run_in_pool(
        request, lambda: _get_index_or_404(service).suggest(prefix, limit), variable_cost=True
    )
    return IndexedEntities(entities=entities)


@router.get("/entities", name="indexed_entities")
async def list_indexed_entities(
    request: Request,
    service: CurrentService,
    types: Annotated[list[str] | None, Query(max_length=100, examples=[["LOC"]])] = None,
    unlinked: Annotated[bool, Query(description="Only the names with no article.")] = False,
    limit: LimitParameter = 20,
    offset: OffsetParameter = 0,
    since: DateParameter = None,
    until: DateParameter = None,
) -> IndexedEntities:
    """List the indexed entities by descending document count."""

    def query_entities() -> list[EntityCount]:
        return _get_index_or_404(service).entities(
            types, unlinked=unlinked, limit=limit, offset=offset, since=since, until=until
        )

    return IndexedEntities(
        entities=await service.run_in_pool(request, query_entities, variable_cost=True)
    )


@router.get("/document", name="indexed_document", response_model=DocumentWithLinks)
async def get_indexed_document(
    number: Annotated[int, Query(examples=[1])], request: Request, service: CurrentService
) -> Response:
    """Return the document with this `number` from a search result, with its indexed links."""

    def build_response() -> Response:
        document, links = (
            _get_index_or_404(service).document(number),
            _get_index_or_404(service).links(number),
        )
        if document is None or links is None:
            raise HTTPException(404, f"The index has no document {number}. Search for it again.")
        response_fields = {
            "source": format_source_name(document.source),
            "links": links.to_dicts(),
            "entities": [
                entity.to_dict() | {"key": entity.title or compute_unlinked_key(entity.name)}
                for entity in links.entities()
            ],
        }
        return create_json_response(asdict(document) | response_fields)

    return await service.run_in_pool(request, build_response, variable_cost=True)
