"""Query string and urlencoded form parameters, as Spotlight and OpenRefine clients send them."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel

from namelink.errors import InputError

_MAX_FIELDS = 100


def parse_form_fields(request: Request, body: bytes) -> dict[str, str]:
    """Return the non-empty fields. Fields in `body` override those in the query string."""
    # ISO-8859-1 is the default charset of Java clients.
    is_latin1 = "iso-8859-1" in request.headers.get("content-type", "").lower()
    encoding = "latin-1" if is_latin1 else "utf-8"
    try:
        form_text = (request.scope["query_string"] + b"&" + body).decode(encoding)
        return dict(
            parse_qsl(form_text, encoding=encoding, errors="strict", max_num_fields=_MAX_FIELDS)
        )
    except ValueError:
        raise InputError(
            "The parameters are not a valid form. Send them URL-encoded in UTF-8."
        ) from None


def build_form_openapi(model: type[BaseModel], method: str) -> dict[str, Any]:
    """Return the OpenAPI description of a route that validates its form fields with `model`."""
    schema = model.model_json_schema()
    if method == "POST":
        content = {"application/x-www-form-urlencoded": {"schema": schema}}
        return {"requestBody": {"content": content}}
    required_names = schema.get("required", ())
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "required": name in required_names,
                "schema": field_schema,
            }
            for name, field_schema in schema["properties"].items()
        ]
    }
