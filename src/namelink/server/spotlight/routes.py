"""The routes /rest/annotate, /rest/candidates, /rest/spot and /rest/disambiguate."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import ValidationError

from namelink.errors import InputError, get_client_text
from namelink.linker.results.markup import to_html
from namelink.records import Link
from namelink.server.forms import build_form_openapi, parse_form_fields
from namelink.server.kb_routes import get_entity_or_404
from namelink.server.nif import (
    RDF_MEDIA_TYPES,
    TURTLE_MEDIA_TYPE,
    TURTLE_PREFIXES,
    convert_turtle,
    serialise_context,
)
from namelink.server.responses import create_json_response, format_validation_errors
from namelink.server.schemas import RequestOptions
from namelink.server.service import CurrentService, Service
from namelink.server.spotlight import response_trees
from namelink.server.spotlight.parameters import (
    DisambiguateParameters,
    SpotlightParameters,
    parse_parameters,
)
from namelink.server.spotlight.spot_xml import SpottedText, parse_spot_xml

_JSON, _XML, _HTML = "application/json", "text/xml", "text/html"
_MEDIA_TYPE_ALIASES = {"application/xml": _XML, "application/x-turtle": TURTLE_MEDIA_TYPE}
_ACTIONS = {
    "annotate": ("Find and link the names in a text.", (_JSON, _XML, _HTML, *RDF_MEDIA_TYPES)),
    "candidates": ("Find the names, and list the candidates of each.", (_JSON, _XML)),
    "spot": ("Only find the names.", (_JSON, _XML, *RDF_MEDIA_TYPES)),
    "disambiguate": (
        "Link the names that are marked in an XML text.",
        (_JSON, _XML, _HTML, *RDF_MEDIA_TYPES),
    ),
}
_QUALITY_PATTERN = re.compile(r";\s*q=(\d*\.?\d+)")
_MAX_CANDIDATES = 10
_CONTEXT_IRI = "urn:namelink:text"

router = APIRouter(prefix="/rest", tags=["DBpedia Spotlight"])


def _matches_media_range(media_range: str, media_type: str) -> bool:
    return media_range in (media_type, f"{media_type.partition('/')[0]}/*", "*/*")


def _negotiate_media_type(accept: str, supported_types: Sequence[str]) -> str | None:
    """Return the type in `supported_types` that the `accept` header ranks highest, or None."""

    def parse_quality(item: str) -> float:
        match = _QUALITY_PATTERN.search(item)
        return float(match[1]) if match else 1.0

    items = sorted(accept.lower().split(","), key=lambda item: (-parse_quality(item), "*" in item))
    media_ranges = (item.partition(";")[0].strip() for item in items if parse_quality(item))
    accepted_ranges = (
        _MEDIA_TYPE_ALIASES.get(media_range, media_range) for media_range in media_ranges
    )
    return next(
        (
            media_type
            for media_range in accepted_ranges
            for media_type in supported_types
            if _matches_media_range(media_range, media_type)
        ),
        None,
    )


def _build_response(
    service: Service, action: str, parameters: SpotlightParameters, media_type: str
) -> Response:
    is_accepted = parameters.create_entity_filter(service.kb)
    has_spot_xml = action == "disambiguate" or parameters.spotter == "SpotXmlParser"
    text, spans, client_offsets = (
        parse_spot_xml(parameters.text) if has_spot_xml else SpottedText(parameters.text, None, {})
    )
    # spaCy's client, which never sets `spotter`, fails on more than one candidate.
    candidate_limit = (
        _MAX_CANDIDATES
        if action == "candidates" and "spotter" in parameters.model_fields_set
        else 1
    )
    options = RequestOptions.model_validate(
        {"min_confidence": parameters.confidence, "candidates": max(candidate_limit, 2)}
    )
    (predicted_links,) = service.link_texts([(text, spans)], options)
    get_entity = cache(lambda title: get_entity_or_404(service, title))
    site = service.kb.manifest.site

    def select_candidates(link: Link) -> response_trees.CandidateList:
        senses = ((candidate, get_entity(candidate.title)) for candidate in link.candidates or ())
        return [sense for sense in senses if is_accepted(sense[1])][:candidate_limit]

    links = [
        link
        for link in predicted_links
        if action == "spot" or (link.title and is_accepted(get_entity(link.title)))
    ]
    if media_type == _HTML:
        page = f'<!doctype html><meta charset="utf-8"><title>namelink</title>{to_html(text, links)}'
        return HTMLResponse(page)
    if media_type in RDF_MEDIA_TYPES:
        turtle = TURTLE_PREFIXES + serialise_context(_CONTEXT_IRI, text, links, site)
        return Response(convert_turtle(turtle, media_type), media_type=media_type)
    if client_offsets:
        links = [link._replace(start=client_offsets[link.start]) for link in links]
    if action == "spot":
        tree = response_trees.build_spot_tree(text, links)
    elif action == "candidates":
        tree = response_trees.build_candidates_tree(
            text, [(link, select_candidates(link)) for link in links]
        )
    else:
        tree = response_trees.build_annotation_tree(parameters, links, get_entity, site)
    return (
        Response(response_trees.to_xml(tree), media_type=_XML)
        if media_type == _XML
        else create_json_response(tree)
    )


def _create_endpoint(
    action: str, supported_types: Sequence[str]
) -> Callable[..., Awaitable[Response]]:
    async def handle_request(request: Request, service: CurrentService) -> Response:
        body = await request.body()
        media_type = _negotiate_media_type(request.headers.get("accept") or "*/*", supported_types)
        if media_type is None:
            return PlainTextResponse(
                f"The Accept header must allow one of {', '.join(supported_types)}.", 406
            )

        def parse_and_respond() -> Response:
            return _build_response(
                service, action, parse_parameters(parse_form_fields(request, body)), media_type
            )

        try:
            return await service.run_in_pool(request, parse_and_respond)
        except ValidationError as error:
            return PlainTextResponse(format_validation_errors(error), 400)
        except InputError as error:
            return PlainTextResponse(get_client_text(error), 400)

    return handle_request


def _add_routes() -> None:
    for action, (description, supported_types) in _ACTIONS.items():
        model = DisambiguateParameters if action == "disambiguate" else SpotlightParameters
        for method in ("GET", "POST"):
            router.add_api_route(
                f"/{action}",
                _create_endpoint(action, supported_types),
                methods=[method],
                name=action,
                description=description,
                responses={
                    200: {"content": {media_type: {} for media_type in supported_types}},
                    400: {"content": {"text/plain": {}}},
                    406: {"content": {"text/plain": {}}},
                },
                openapi_extra=build_form_openapi(model, method),
            )


_add_routes()
