"""Reader for labelled JSON, JSON Lines and Parquet records, in namelink's schema or ZELDA's."""

from collections.abc import Iterator
from typing import Any

from namelink.corpus.document import raise_error
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.tables import coerce_integer, read_file_records
from namelink.errors import InputError
from namelink.labelled.documents import (
    LabelledDocument,
    LabelledName,
    create_labelled_document,
    create_name_from_url,
    map_label_to_type,
)

_SCHEMA_HINT = (
    'Write each line as {"id", "text", "links": [{"start", "end", "title"}]}, '
    'or as ZELDA does, with "index" and "wikipedia_titles".'
)
LINK_OUTPUT_HINT = (
    "To use the output of `namelink link`, run it with --keep text and without --entities, and "
    "write .jsonl, .json or .parquet."
)


def read_jsonl(file: InputFile, file_format: str) -> Iterator[LabelledDocument]:
    columns = ("text", "id", "links", "entities")
    for record in read_file_records(file, file_format, columns, raise_error):
        fields = record.fields
        try:
            text = _get_field(fields, "text", str)
            links = (
                _convert_zelda_links(fields)
                if "index" in fields and "links" not in fields
                else _get_field(fields, "links", list)
            )
            names = [name for link in links if (name := _parse_link(link))]
        except ValueError as error:
            may_be_link_output = "entities" in fields or (
                "links" in fields and fields.get("text") is None
            )
            hint = f"{LINK_OUTPUT_HINT} {_SCHEMA_HINT}" if may_be_link_output else _SCHEMA_HINT
            raise InputError(f"{record.location}: {error}. {hint}") from error
        has_links = not links or any("title" in link for link in links)
        document_id = str(fields.get("id", record.record_number))
        yield create_labelled_document(
            document_id, text, names, record.location, has_links=has_links
        )


def _get_field(record: Any, key: str, expected_type: type, *, optional: bool = False) -> Any:
    if not isinstance(record, dict):
        raise ValueError(f"expected an object, got {record!r:.40}")
    value = coerce_integer(record.get(key)) if expected_type is int else record.get(key)
    if type(value) is expected_type or (optional and value is None):
        return value
    type_description = {str: "a string", int: "an integer", list: "a list"}[expected_type]
    raise ValueError(
        f'"{key}" is ' + (f"not {type_description}" if record.get(key) is not None else "missing")
    )


def _convert_zelda_links(record: dict[str, Any]) -> list[dict[str, Any]]:
    spans, titles = _get_field(record, "index", list), _get_field(record, "wikipedia_titles", list)
    if len(spans) != len(titles) or not all(
        isinstance(span, list) and len(span) == 2 for span in spans
    ):
        raise ValueError('"index" must contain one [start, end] for each title')
    return [
        {"start": start, "end": end, "title": title}
        for (start, end), title in zip(spans, titles, strict=True)
    ]


def _parse_link(link: Any) -> LabelledName | None:
    start, end = _get_field(link, "start", int), _get_field(link, "end", int)
    title = _get_field(link, "title", str, optional=True) or ""
    label = _get_field(link, "type", str, optional=True)
    entity_type = map_label_to_type(label) if label else None
    if label and not entity_type and not title:
        return None
    if title.startswith(("http://", "https://")):
        return create_name_from_url(start, end, title)._replace(type=entity_type)
    return LabelledName(start, end, title.replace("_", " ").strip() or None, entity_type)
