"""JSON API routes that extract the text of a file or a web page."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from namelink.corpus.readers.file_formats import detect_file_format
from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.corpus.readers.web import fetch_page
from namelink.server.client_warnings import collect_warnings
from namelink.server.schemas import MAX_NAME_LENGTH, FetchRequest, TextResponse
from namelink.server.service import CurrentService

router = APIRouter(prefix="/api", tags=["Files and pages"])
_FILE_BODY_CONTENT = {
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}}
}


def _extract_text(data: bytes, source_name: str, file_format: str) -> TextResponse:
    with collect_warnings() as warnings:
        text = extract_document_text(data, source_name, file_format)
    return TextResponse(text=text, markdown=file_format == "markdown", warnings=warnings)


@router.post("/text", name="text", openapi_extra={"requestBody": {"content": _FILE_BODY_CONTENT}})
async def extract_file_text(
    request: Request,
    service: CurrentService,
    name: Annotated[
        str, Query(max_length=MAX_NAME_LENGTH, description="The file's name.")
    ] = "The file",
) -> TextResponse:
    """Extract the text of the request body: a file such as HTML, PDF, Word or subtitles."""
    data = await request.body()
    return await service.run_in_pool(
        request,
        lambda: _extract_text(data, name, detect_file_format(name, data)),
        variable_cost=True,
    )


@router.post("/fetch", name="fetch")
async def fetch_page_text(body: FetchRequest, service: CurrentService) -> TextResponse:
    """Download a public web page and extract its main text."""

    def download_and_extract() -> TextResponse:
        data, content_type = fetch_page(body.url, public_only=True)
        return _extract_text(data, body.url, detect_file_format(content_type, data))

    return await service.run_fetch(download_and_extract)
