"""Conversion of one file or URL to documents."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from namelink.corpus.document import DEFAULT_DOCUMENT_ID, Document, ErrorHandler
from namelink.corpus.readers.encodings import has_undecodable_bytes, make_decoding_error
from namelink.corpus.readers.extra_columns import (
    check_columns,
    check_decodable,
    find_heading,
    read_ahead,
    require_columns,
    select_values,
)
from namelink.corpus.readers.file_formats import (
    DOCUMENT_FORMATS,
    detect_file_format,
    find_format_by_name,
    load_reader,
)
from namelink.corpus.readers.files import InputFile, format_path
from namelink.corpus.readers.rows import make_missing_column_error
from namelink.corpus.readers.tables import InputRecord, coerce_integer, read_file_records
from namelink.corpus.readers.text_extraction import extract_document_text
from namelink.errors import InputError
from namelink.linker import check_document
lazy from namelink.corpus.readers.web import fetch_page


class ReadOptions(NamedTuple):
    """Options for reading input files."""

    file_format: str | None = None  # None: detect it from each file's name or content
    columns: tuple[str, ...] = ("text",)  # the columns that are joined into a record's text
    id_column: str | None = None  # None: "id" if present. Empty: number the records
    encoding: str | None = None
    sheet: str | None = None
    # The columns to copy to `Document.extra_fields`. A file must have each of `keep_columns`.
    keep_columns: tuple[str, ...] = ()
    optional_columns: tuple[str, ...] = ()

    @property
    def extra_columns(self) -> tuple[str, ...]:
        return self.keep_columns + self.optional_columns

    @property
    def id_key(self) -> str:
        return "id" if self.id_column is None else self.id_column


def get_file_source(path: Path, options: ReadOptions) -> str:
    """Return the `Document.source` of `path`. Each selected sheet is a separate source."""
    is_sheet = (
        options.sheet
        and (options.file_format or find_format_by_name(path.name) or "xlsx") == "xlsx"
    )
    return format_path(path.resolve()) + (f"#{options.sheet}".casefold() if is_sheet else "")


def read_file_documents(
    file: InputFile, path: Path | None, options: ReadOptions, on_error: ErrorHandler
) -> Iterator[Document]:
    """Yield a document for each record of a table, or one document for any other file."""
    file_format = options.file_format or detect_file_format(file.name, file.head)
    source = get_file_source(path, options) if path and file.is_seekable else ""
    document_name = file.name if path else DEFAULT_DOCUMENT_ID
    if file_format in DOCUMENT_FORMATS:
        text = load_reader(file_format)(file)
        document = Document(document_name, text, None, file_format, source, source or None)
        yield complete_plain_document(document, options, file.name)
        return
    columns = [*options.columns, *filter(None, [options.id_key]), "spans", "headline", "title"]
    columns += [column for column in options.keep_columns if not find_heading(columns, column)]
    optional_columns = [
        column for column in options.optional_columns if not find_heading(columns, column)
    ]
    records = read_file_records(
        file, file_format, columns, on_error, options.sheet, optional_columns
    )
    if options.id_column:
        records = _require_id_column(records, options.id_column, file.name)
    if options.keep_columns:
        records = require_columns(records, options.keep_columns, file.name)
    for record in records:
        try:
            yield _convert_record(record, options, file_format, document_name, source)
        except InputError as error:
            on_error(error)


def fetch_document(url: str, options: ReadOptions) -> Document:
    """Fetch the page or PDF at `url`. The URL is the local user's, so it may be private."""
    data, content_type = fetch_page(url, public_only=False)
    file_format = options.file_format or detect_file_format(content_type, data)
    if file_format not in DOCUMENT_FORMATS:
        raise InputError(f"{url} is a table. Download it, or pipe it in.")
    text = extract_document_text(data, url, file_format, options.encoding)
    return complete_plain_document(Document(url, text, None, file_format, url), options, url)


def _require_id_column(
    records: Iterator[InputRecord], column: str, file_name: str
) -> Iterator[InputRecord]:
    """Return `records` unchanged. Raise InputError if no leading record has `column`."""
    leading_records, keys = read_ahead(records, [column])
    if leading_records and find_heading(keys, column) is None:
        raise InputError(
            f"{file_name} has no column {column!r}. Check --id-column, or pass --id-column '' to "
            "number the records."
        )
    return chain(leading_records, records)


def complete_plain_document(document: Document, options: ReadOptions, location: str) -> Document:
    """Validate a document that is a whole file, and add its extra fields."""
    fields = {"id": document.id, "text": document.text}
    check_columns(fields, options.keep_columns, location)
    try:
        check_document(document.text, document.spans)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    return document._replace(
        extra_fields=select_values(fields, options.extra_columns, document.text)
    )


def _convert_record(
    record: InputRecord, options: ReadOptions, file_format: str, file_name: str, source: str
) -> Document:
    fields = record.fields
    is_joined = len(options.columns) > 1
    if is_joined:
        text = "\n\n".join(
            _get_text_field(record, column, nullable=True) for column in options.columns
        )
    elif not isinstance(text := fields.get(options.columns[0], 0), str):
        text = _get_text_field(record, options.columns[0], nullable=file_format == "parquet")
    document_id = fields.get(options.id_key)
    key: str | None = ""
    if document_id is None or document_id == "":
        document_id = (
            f"{file_name}:{record.record_number}"
            if file_name != DEFAULT_DOCUMENT_ID
            else record.record_number
        )
        key = f"{source}:{record.record_number}" if source else None
    elif type(document_id) not in (str, int):
        document_id = str(document_id)
    headline = fields.get("headline") or fields.get("title") or ""
    if headline and (not isinstance(headline, str) or has_undecodable_bytes(headline)):
        headline = ""
    if file_format != "parquet" and has_undecodable_bytes(f"{document_id}{text}"):
        raise make_decoding_error(record.location)
    spans = fields.get("spans") if file_format not in ("csv", "xlsx") else None
    if isinstance(spans, list):
        spans = list(map(_parse_span, spans))
    document = Document(
        document_id,
        text,
        spans,
        file_format,
        source,
        key,
        headline,
        is_joined,
        record.sheet,
        record.workbook_sheets,
    )
    try:
        check_document(text, spans)
    except InputError as error:
        raise InputError(f"{record.location}: {error}") from None
    if extra_columns := options.extra_columns:
        values = select_values(record.get_typed_fields(), extra_columns, text)
        check_decodable([values[column] for column in options.keep_columns], record.location)
        return document._replace(extra_fields=values, location=record.location)
    return document


def _get_text_field(record: InputRecord, column: str, *, nullable: bool) -> str:
    value = record.fields.get(column)
    if isinstance(value, str):
        return value
    if column not in record.fields:
        raise make_missing_column_error(record.location, column, record.fields)
    if value is None and nullable:
        return ""  # an empty cell
    raise InputError(f"{record.location}: {column!r} is {value!r:.40}, not text. Make it a string.")


def _parse_span(span: Any) -> Any:
    if isinstance(span, dict):
        span = [span.get("start"), span.get("end")]
    return list(map(coerce_integer, span)) if isinstance(span, list) else span
