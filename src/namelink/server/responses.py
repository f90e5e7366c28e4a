"""JSON responses, and the conversion of exceptions to the common error format."""

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from namelink.errors import DiskFullError, get_client_text
from namelink.filesystem import diagnose_full_disk
from namelink.server.schemas import replace_surrogates

_MAX_MESSAGE_LENGTH = 1000  # a message may quote request data
_MAX_REPORTED_ERRORS = 3


def create_json_response(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")


def format_client_message(message: str) -> str:
    """Return `message` as valid Unicode of bounded length."""
    if len(message) > _MAX_MESSAGE_LENGTH:
        message = f"{message[: _MAX_MESSAGE_LENGTH // 2]} … {message[-_MAX_MESSAGE_LENGTH // 2 :]}"
    return replace_surrogates(message)


def create_error_response(status: int, message: str) -> Response:
    response = create_json_response({"detail": format_client_message(message)}, status)
    if status == 429:
        response.headers["Retry-After"] = "1"
    return response


def format_validation_errors(error: RequestValidationError | ValidationError) -> str:
    """Return one sentence per invalid field, with its location and the cause."""
    sentences = []
    for detail in error.errors()[:_MAX_REPORTED_ERRORS]:
        location = ".".join(map(str, detail["loc"])) or "request"
        if detail["type"] == "json_invalid":
            sentences.append(
                f"The request is not valid JSON: {detail['ctx']['error']} ({location})."
            )
        elif isinstance(detail.get("input"), bytes):
            sentences.append("Send a JSON object, with the header Content-Type: application/json.")
        else:
            sentences.append(f"{location}: {detail['msg']}.")
    return " ".join(sentences)


def _get_allowed_methods(request: Request) -> str:
    return ", ".join(request.app.openapi()["paths"].get(request.scope["path"], ())).upper()


async def handle_exception(request: Request, error: Exception) -> Response:
    # FastAPI wraps a failure to spool an upload in an HTTPException.
    cause = error.__cause__ if isinstance(error, HTTPException) else error
    if isinstance(cause, OSError | DiskFullError) and (disk_error := diagnose_full_disk(cause)):
        return create_error_response(507, str(disk_error))
    if isinstance(error, OSError):
        raise error
    if isinstance(error, HTTPException):
        response = create_error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        # Starlette lists only the methods of the first route that matches the path.
        if error.status_code == 405 and (allowed_methods := _get_allowed_methods(request)):
            response.headers["Allow"] = allowed_methods
        return response
    if isinstance(error, RequestValidationError | ValidationError):
        first_error = error.errors()[0]
        exceeds_limit = first_error["type"] == "too_long" and first_error["loc"][-1] in (
            "documents",
            "spans",
        )
        return create_error_response(413 if exceeds_limit else 422, format_validation_errors(error))
    return create_error_response(422, get_client_text(error))
