"""The service manifest and the batch query endpoint of the Reconciliation API."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, TypeAdapter

from namelink.entity_types import TYPES
from namelink.linker.matching import Cells, Match
from namelink.linker.matching.matches import MAX_RANKED_CANDIDATES
from namelink.options import TypeFilter, parse_type_names
from namelink.server.forms import build_form_openapi, parse_form_fields
from namelink.server.kb_routes import get_entity_or_404
from namelink.server.limits import create_limit_error
from namelink.server.reconcile.identifiers import build_entity_record, build_type_record
from namelink.server.responses import create_json_response
from namelink.server.schemas import MAX_NAME_LENGTH, Text
from namelink.server.service import CurrentService, Service

_RECOMMENDED_BATCH_SIZE = 100
_MAX_BATCH_SIZE = 1000
_MAX_PROPERTIES = 100
_DEFAULT_RESULT_LIMIT = 10
_AUTO_MATCH_THRESHOLD = 0.8  # minimum confidence for a match without user review
_EXACT_TITLE_THRESHOLD = 0.5  # the same minimum if the query is an exact title or redirect

router = APIRouter(prefix="/reconcile", tags=["Reconciliation"])


class QueryForm(BaseModel):
    queries: str = Field("", examples=['{"q0": {"query": "Georgia"}}'])


class QueryProperty(BaseModel):
    pid: Any = None
    v: Any = None

    @property
    def texts(self) -> list[str]:
        values = self.v if isinstance(self.v, list) else [self.v]
        labels = (
            value.get("name", value.get("id")) if isinstance(value, dict) else value
            for value in values
        )
        return [
            str(text)[:MAX_NAME_LENGTH] for text in labels if isinstance(text, str | int | float)
        ]


class NameQuery(BaseModel):
    query: Text = Field("", coerce_numbers_to_str=True)
    limit: int | None = Field(None, ge=0)
    type: str | list[str] | None = None
    properties: list[QueryProperty] | None = None


_OBJECT_ADAPTER = TypeAdapter(dict[str, Any])
_QUERIES_ADAPTER = TypeAdapter(dict[str, NameQuery])


def _convert_to_cells(queries: Collection[NameQuery]) -> Cells:
    """Convert `queries` to one name column, with a context column per property value."""
    context_columns: dict[tuple[str, int], list[str | None]] = defaultdict(
        lambda: [None] * len(queries)
    )
    for row_index, query in enumerate(queries):
        value_counts: Counter[str] = Counter()
        for query_property in query.properties or ():
            for text in query_property.texts:
                value_counts[property_id := str(query_property.pid)] += 1
                context_columns[property_id, value_counts[property_id]][row_index] = text
                if len(context_columns) > _MAX_PROPERTIES:
                    raise create_limit_error("properties", _MAX_PROPERTIES)
    return Cells(
        [query.query[:MAX_NAME_LENGTH] for query in queries], list(context_columns.values())
    )


def _build_candidates(
    service: Service, query: NameQuery, matches: Sequence[Match]
) -> list[dict[str, object]]:
    types = parse_type_names(query.type) or ()
    type_filter = TypeFilter(types, service.kb.labels.fine_types, "The knowledge base")
    exact_entity = service.kb.find_entity(query.query[:MAX_NAME_LENGTH].strip())
    confidences = {match.title: match.confidence for match in matches}
    if exact_entity:
        confidences.setdefault(exact_entity.title, 0.0)
    candidates: list[dict[str, object]] = []
    for rank, (title, confidence) in enumerate(confidences.items()):
        entity = get_entity_or_404(service, title)
        if types and not type_filter.is_selected(entity.type, entity.fine_type, entity.custom):
            continue
        candidate = {
            # OpenRefine proposes the first type as a filter, so the coarse type is first.
            "type": [build_type_record(name) for name in (entity.type, entity.fine_type) if name],
            "score": round(100 * confidence, 1),
            "match": rank == 0
            and confidence
            >= (_EXACT_TITLE_THRESHOLD if entity == exact_entity else _AUTO_MATCH_THRESHOLD),
        }
        candidates.append(build_entity_record(entity) | candidate)
        if len(candidates) == (query.limit or _DEFAULT_RESULT_LIMIT):
            break
    return candidates


def _build_manifest(request: Request, service: Service) -> dict[str, object]:
    service_url = f"{request.base_url}reconcile"
    site = service.kb.manifest.site
    preview_url = service_url + "/preview?id={{id}}"
    # Custom entities have no wiki article.
    has_article_urls = site.article_url and service.kb.custom is None
    suggest_paths = {"entity": "/suggest", "type": "/suggest/type", "property": "/suggest/property"}
    return {
        "versions": ["0.2"],
        "name": f"namelink ({site.name})",
        "identifierSpace": site.article_url or "urn:namelink:",
        "schemaSpace": "urn:namelink:type:",
        "defaultTypes": list(map(build_type_record, TYPES)),
        "batchSize": _RECOMMENDED_BATCH_SIZE,
        "view": {"url": site.article_url + "{{id}}" if has_article_urls else preview_url},
        "preview": {"url": preview_url, "width": 400, "height": 130},
        "suggest": {
            suggest_type: {"service_url": service_url, "service_path": path}
            for suggest_type, path in suggest_paths.items()
        },
    }


# OpenRefine posts to the URL exactly as entered, and a redirect would drop the form body.
@router.api_route("/", methods=["GET", "POST"], include_in_schema=False)
@router.get("", name="reconcile", openapi_extra=build_form_openapi(QueryForm, "GET"))
@router.post("", name="reconcile", openapi_extra=build_form_openapi(QueryForm, "POST"))
async def reconcile_queries(request: Request, service: CurrentService) -> Response:
    """Return candidates for a batch of names, or the service manifest if `queries` is empty."""
    body = await request.body()

    def build_response() -> Response:
        form = QueryForm.model_validate(parse_form_fields(request, body))
        if not form.queries:
            return create_json_response(_build_manifest(request, service))
        raw_queries = _OBJECT_ADAPTER.validate_json(form.queries)
        if len(raw_queries) > _MAX_BATCH_SIZE:
            raise create_limit_error("queries", _MAX_BATCH_SIZE)
        queries = _QUERIES_ADAPTER.validate_python(raw_queries)
        (matches,) = service.linker.match_batches([_convert_to_cells(queries.values())], workers=1)
        rows = zip(queries.items(), matches.ranked(MAX_RANKED_CANDIDATES), strict=True)
        return create_json_response(
            {
                key: {"result": _build_candidates(service, query, ranked_matches)}
                for (key, query), ranked_matches in rows
            }
        )

    return await service.run_in_pool(request, build_response)
