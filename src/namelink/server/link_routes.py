"""JSON API routes that link texts."""

from io import BytesIO

import orjson
from fastapi import APIRouter, Request, Response

from namelink.corpus.document import DEFAULT_DOCUMENT_ID, Document
from namelink.corpus.writers import OUTPUT_FORMATS, write_documents
from namelink.errors import InputError, get_client_text
from namelink.linker import Links, check_document
from namelink.server.corrections import apply_corrections
from namelink.server.indexed_links import compute_request_links
from namelink.server.schemas import (
    BatchRequest,
    BatchResponse,
    ExportRequest,
    LinkedDocument,
    LinkRequest,
    RequestOptions,
)
from namelink.server.service import CurrentService

router = APIRouter(prefix="/api", tags=["Linking"])


def _serialise_document(
    document_id: str | int | None, links: Links, options: RequestOptions
) -> bytes:
    record: dict[str, object] = {} if document_id is None else {"id": document_id}
    record["links"] = links.to_dicts()
    if options.entities:
        record["entities"] = [entity.to_dict() for entity in links.entities()]
    if links.warning:
        record["warning"] = get_client_text(links.warning)
    return orjson.dumps(record)


@router.post("/link", name="link", response_model=LinkedDocument)
async def link_text(body: LinkRequest, request: Request, service: CurrentService) -> Response:
    """Find and link the names in one text, or link only its `spans`."""

    def build_response_body() -> bytes:
        links = compute_request_links(service, body)
        return _serialise_document(body.id, links, body)

    return Response(
        await service.run_in_pool(request, build_response_body), media_type="application/json"
    )


@router.post("/batch", name="batch", response_model=BatchResponse)
async def link_batch(body: BatchRequest, request: Request, service: CurrentService) -> Response:
    """Link many documents, each a string or an object. The response preserves their order."""

    def build_response_body() -> bytes:
        sources = [document.text_with_spans for document in body.documents]
        for document_index, source in enumerate(sources):
            try:
                check_document(*source)
            except InputError as error:
                raise InputError(f"body.documents.{document_index}: {error}") from None
        linked_documents = zip(body.documents, service.link_texts(sources, body), strict=True)
        # Serialise one document at a time, so that only its records are in memory.
        json_documents = [
            _serialise_document(document.id, links, body) for document, links in linked_documents
        ]
        return b'{"documents":[%b]}' % b",".join(json_documents)

    return Response(
        await service.run_in_pool(request, build_response_body), media_type="application/json"
    )


@router.post(
    "/export",
    name="export",
    response_class=Response,
    responses={200: {"content": {format.media_type: {} for format in OUTPUT_FORMATS.values()}}},
)
async def export_links(body: ExportRequest, request: Request, service: CurrentService) -> Response:
    """Link one text and return the file that `namelink link --format` writes."""

    def build_response_body() -> bytes:
        links = compute_request_links(service, body)
        if body.corrections:
            links = apply_corrections(service.kb, body.text, links, body.corrections)
        input_format = "markdown" if body.markdown else "text"
        document = Document(
            DEFAULT_DOCUMENT_ID if body.id is None else body.id, body.text, file_format=input_format
        )
        output_buffer = BytesIO()
        write_documents([(document, links)], output_buffer, body.format, entities=body.entities)
        return output_buffer.getvalue()

    output_format = OUTPUT_FORMATS[body.format]
    return Response(
        await service.run_in_pool(request, build_response_body),
        media_type=output_format.media_type,
        headers={"Content-Disposition": f'attachment; filename="links{output_format.suffix}"'},
    )
