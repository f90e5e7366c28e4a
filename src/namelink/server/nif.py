"""The NIF (NLP Interchange Format) web service that GERBIL and ELEVANT call."""

from collections.abc import Sequence
from typing import Annotated

import orjson
import pyoxigraph
from fastapi import APIRouter, Query, Request, Response

from namelink.errors import InputError
from namelink.labelled import parse_nif
from namelink.labelled.nif import ITSRDF, NIF
from namelink.records import Link
from namelink.server.dbpedia import (
    build_entity_iri,
    escape_iri,
    expand_class_name,
    get_ontology_classes,
    to_resource_name,
)
from namelink.server.schemas import Method, Probability, RequestOptions
from namelink.server.service import CurrentService
from namelink.site import Site

TURTLE_MEDIA_TYPE = "text/turtle"
RDF_MEDIA_TYPES = (TURTLE_MEDIA_TYPE, "application/n-triples", "application/ld+json")
TURTLE_PREFIXES = f"""@prefix nif: <{NIF}> .
@prefix itsrdf: <{ITSRDF}> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
_NIL_NAMESPACE = "http://aksw.org/notInWiki/"
_MAX_IRI_LENGTH = 1000  # the context IRI is repeated in every phrase
_EXAMPLE_REQUEST = (
    TURTLE_PREFIXES + '<http://example.org/0> a nif:Context; nif:isString "Houston, Texas" .'
)
_OPENAPI_REQUEST_BODY = {
    "content": {TURTLE_MEDIA_TYPE: {"schema": {"type": "string"}, "example": _EXAMPLE_REQUEST}}
}

router = APIRouter(tags=["NIF"])


@router.post(
    "/nif",
    name="nif",
    response_class=Response,
    responses={200: {"content": {TURTLE_MEDIA_TYPE: {}}}},
    openapi_extra={"requestBody": _OPENAPI_REQUEST_BODY},
)
async def annotate_nif(
    request: Request,
    service: CurrentService,
    method: Method | None = None,
    min_confidence: Annotated[Probability | None, Query()] = None,
) -> Response:
    """Annotate NIF in Turtle. If a context has phrases, exactly those phrases are linked."""
    body = await request.body()

    def build_response_body() -> str:
        try:
            documents = parse_nif(body.decode("utf-8-sig"), "The request")
        except UnicodeDecodeError:
            raise InputError("The request body is not valid UTF-8. Encode it as UTF-8.") from None
        sources = [(document.text, document.spans or None) for document in documents]
        options = RequestOptions.model_validate(
            {"method": method, "min_confidence": min_confidence}
        )
        links_per_document = service.link_texts(sources, options)
        return TURTLE_PREFIXES + "".join(
            serialise_context(document.id, document.text, links, service.kb.manifest.site)
            for document, links in zip(documents, links_per_document, strict=True)
        )

    return Response(
        await service.run_in_pool(request, build_response_body), media_type=TURTLE_MEDIA_TYPE
    )


def serialise_context(iri: str, text: str, links: Sequence[Link], site: Site) -> str:
    """Return `text` and its `links` as Turtle statements that require TURTLE_PREFIXES."""
    iri = escape_iri(iri)
    if len(iri) > _MAX_IRI_LENGTH:
        raise InputError(
            f"A context IRI must have at most {_MAX_IRI_LENGTH} characters, got {len(iri)}."
        )
    context_statements = (
        f"\n<{iri}> a nif:Context, nif:String, nif:RFC5147String ;\n"
        f"  nif:isString {_serialise_literal(text)} ;\n  {_serialise_offsets(0, len(text))} .\n"
    )
    return context_statements + "".join(_serialise_phrase(iri, link, site) for link in links)


def convert_turtle(turtle: str, media_type: str) -> bytes | None:
    """Convert `turtle` to `media_type`, which is one of RDF_MEDIA_TYPES."""
    if media_type == TURTLE_MEDIA_TYPE:
        return turtle.encode()
    triples = pyoxigraph.parse(turtle, pyoxigraph.RdfFormat.TURTLE, lenient=True)
    return pyoxigraph.serialize(triples, format=pyoxigraph.RdfFormat.from_media_type(media_type))


def _serialise_phrase(context_iri: str, link: Link, site: Site) -> str:
    if link.title is None:
        annotations = f"itsrdf:taIdentRef <{_NIL_NAMESPACE}{to_resource_name(link.text)}>"
    else:
        # ELEVANT parses the text after the last slash as the title.
        annotations = (
            f"itsrdf:taIdentRef <{build_entity_iri(link, site, slash='%2F')}> ;\n"
            f'  itsrdf:taConfidence "{link.confidence}"^^xsd:double'
        )
    for class_name in get_ontology_classes(link.type)[:1]:
        annotations += f" ;\n  itsrdf:taClassRef <{expand_class_name(class_name)}>"
    phrase_iri = f"{context_iri.partition('#')[0]}#char={link.start},{link.end}"
    # A phrase that spans the whole text needs an IRI distinct from its context's.
    if phrase_iri == context_iri:
        phrase_iri += ";phrase"
    return (
        f"\n<{phrase_iri}> a nif:Phrase, nif:String, nif:RFC5147String ;\n"
        f"  nif:referenceContext <{context_iri}> ;\n"
        f"  nif:anchorOf {_serialise_literal(link.text)} ;\n"
        f"  {_serialise_offsets(link.start, link.end)} ;\n  {annotations} .\n"
    )


def _serialise_offsets(start: int, end: int) -> str:
    datatype = "xsd:nonNegativeInteger"
    return f'nif:beginIndex "{start}"^^{datatype} ; nif:endIndex "{end}"^^{datatype}'


def _serialise_literal(text: str) -> str:
    return orjson.dumps(text).decode()  # orjson's escape sequences are all valid in Turtle
