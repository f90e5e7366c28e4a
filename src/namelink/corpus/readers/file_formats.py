"""The registry of input formats, and format detection by file name or content."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, Literal, NamedTuple
lazy from email.parser import HeaderParser

lazy import chardet

from namelink.errors import InputError, create_message
lazy from namelink.corpus.readers.encodings import UNICODE_ENCODINGS, is_utf8
lazy from namelink.corpus.readers.formats import (
    csv,
    docx,
    eml,
    html,
    json,
    jsonl,
    parquet,
    pdf,
    subtitles,
    text,
    xlsx,
)  # fmt: skip


class FileFormat(NamedTuple):
    """An input format."""

    import_module: Callable[[], Any]  # resolves the lazy import of its module
    reader_name: Literal["read_text", "read_tables", "read_values"]  # its reader function
    labels: str  # file suffixes and content types, separated by spaces
    is_extracted: bool = False  # the text is extracted, so offsets do not refer to the file


_OFFICE_MIME_PREFIX = "application/vnd.openxmlformats-officedocument"
FILE_FORMATS = {
    "text": FileFormat(lambda: text, "read_text", ".txt .text"),
    "markdown": FileFormat(lambda: text, "read_text", ".md .markdown text/markdown"),
    "html": FileFormat(
        lambda: html,
        "read_text",
        ".html .htm .xhtml text/html application/xhtml+xml",
        is_extracted=True,
    ),
    "pdf": FileFormat(lambda: pdf, "read_text", ".pdf application/pdf", is_extracted=True),
    "docx": FileFormat(
        lambda: docx,
        "read_text",
        f".docx .docm .dotx {_OFFICE_MIME_PREFIX}.wordprocessingml.document",
        is_extracted=True,
    ),
    "eml": FileFormat(
        lambda: eml, "read_text", ".eml .mht .mhtml message/rfc822", is_extracted=True
    ),
    "srt": FileFormat(
        lambda: subtitles, "read_text", ".srt application/x-subrip", is_extracted=True
    ),
    "vtt": FileFormat(lambda: subtitles, "read_text", ".vtt text/vtt", is_extracted=True),
    "jsonl": FileFormat(lambda: jsonl, "read_values", ".jsonl .ndjson application/x-ndjson"),
    "json": FileFormat(lambda: json, "read_values", ".json application/json"),
    "csv": FileFormat(lambda: csv, "read_tables", ".csv .tsv .tab"),
    "xlsx": FileFormat(
        lambda: xlsx, "read_tables", f".xlsx .xlsm {_OFFICE_MIME_PREFIX}.spreadsheetml.sheet"
    ),
    "parquet": FileFormat(
        lambda: parquet, "read_tables", ".parquet .pq application/vnd.apache.parquet"
    ),
}
DOCUMENT_FORMATS = tuple(
    name for name, file_format in FILE_FORMATS.items() if file_format.reader_name == "read_text"
)

_FORMAT_BY_LABEL = {
    label: name
    for name, file_format in FILE_FORMATS.items()
    for label in file_format.labels.split()
}
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_SAMPLE_BYTES = 1 << 18
_TEXT_SIGNATURES: dict[str | tuple[str, ...], str] = {
    "%pdf-": "application/pdf",
    "%!ps": "application/postscript",
    "{\\rtf": "text/rtf",
    ("<!doctype html", "<html"): "text/html",
    ("<?xml", "<svg", "<!doctype svg", "<rss"): "text/xml",
}
_CUE_TIMINGS = r"\d+:[\d:,.]+ *-->"
_MAIL_HEADERS = ("mime-version", "message-id", "received", "content-type")
# Error messages by content type prefix. These formats are rejected under any file name.
_UNSUPPORTED_FORMATS = {
    "text/rtf": "is RTF. Save it as .docx or as text.",
    "application/x-ole-storage": "has a password, or is in an old Office format such as .doc, "
    ".xls or .msg. Save it as .docx, .xlsx or .eml, with no password.",
    "application/vnd.oasis.opendocument": "is an OpenDocument file. Save it as .docx or .xlsx.",
}
# These formats are rejected unless the file name identifies a supported format.
_UNSUPPORTED_MARKUP = {
    "text/xml": ("is SVG or other XML", "Export its text"),
    "application/mbox": ("is a mailbox", "Save its messages as .eml"),
    "application/postscript": ("is PostScript", "Save it as PDF"),
}


def load_reader(file_format: str) -> Any:
    """Import the module for `file_format` and return its reader function."""
    return getattr(FILE_FORMATS[file_format].import_module(), FILE_FORMATS[file_format].reader_name)


def get_format_suffix(file_name: str) -> str:
    """Return the lower-case suffix of `file_name`, ignoring a compression suffix."""
    path = PurePath(file_name.lower())
    return PurePath(path.stem).suffix if path.suffix in _COMPRESSION_SUFFIXES else path.suffix


def find_format_by_name(name: str) -> str | None:
    """Return the format for `name`, a file name or content type, or None if it is unknown."""
    content_type = name.partition(";")[0].strip().lower()
    return _FORMAT_BY_LABEL.get(get_format_suffix(name)) or _FORMAT_BY_LABEL.get(content_type)


def detect_file_format(name: str, head: bytes) -> str:
    """Return the format of a file from its `name` (or content type) and first bytes, `head`."""
    content_type, sample = _detect_content_type(head[:_SAMPLE_BYTES])
    _reject_unsupported_format(name, content_type)
    format_from_name = find_format_by_name(name)
    if format_from_name and format_from_name not in (
        "json",
        "jsonl",
    ):  # these two suffixes are often confused
        return format_from_name
    if format_from_name == "jsonl" and not sample.startswith("["):
        return format_from_name  # even if its first line is invalid
    _reject_unsupported_markup(name, content_type)
    return _FORMAT_BY_LABEL.get(content_type) or format_from_name or "text"


def _detect_content_type(head: bytes) -> tuple[str, str]:
    """Return the content type of a file that starts with `head`, and its text in lower case."""
    encoding = "utf-8"
    if not is_utf8(head):
        detection = chardet.detect(
            head, include_encodings=UNICODE_ENCODINGS, no_match_encoding="utf-8"
        )
        if detection["encoding"] is None and detection["mime_type"] != "application/octet-stream":
            return detection["mime_type"] or "", ""
        encoding = detection["encoding"] or encoding
    sample = head.decode(encoding, "replace").removeprefix("\ufeff").lstrip().lower()
    return _detect_text_type(sample), sample


def _detect_text_type(sample: str) -> str:
    """Return the content type of `sample`. libmagic would classify "From Paris..." as a mailbox."""
    markup_start = sample.partition("?>")[2].lstrip() if sample.startswith("<?xml") else sample
    if markup_start.startswith("<!--"):
        after_comments = (chunk.lstrip() for chunk in markup_start.split("-->")[1:])
        markup_start = next((chunk for chunk in after_comments if not chunk.startswith("<!--")), "")
    for prefix, content_type in _TEXT_SIGNATURES.items():
        if (markup_start if content_type == "text/html" else sample).startswith(prefix):
            return content_type
    if sample.startswith("webvtt") and re.search(rf"[\r\n]{_CUE_TIMINGS}", sample):
        return "text/vtt"
    if re.match(rf"\d+\s+{_CUE_TIMINGS}", sample):
        return "application/x-subrip"
    compact_sample = "".join(sample[:4096].split())
    if compact_sample.startswith(('{"', '[{"')) and '":' in compact_sample:
        first_line, newline, _ = sample.partition("\n")
        is_one_line = first_line.rstrip().endswith("}") or not newline
        return (
            "application/x-ndjson"
            if compact_sample[0] == "{" and is_one_line
            else "application/json"
        )
    if "\nfrom:" in f"\n{sample}":
        is_mailbox = sample.startswith("from ")
        headers = HeaderParser().parsestr(sample.partition("\n")[2] if is_mailbox else sample)
        if "from" in headers and is_mailbox:
            return "application/mbox"
        if "from" in headers and any(header in headers for header in _MAIL_HEADERS):
            return "message/rfc822"
    return "text/plain"


def _reject_unsupported_format(file_name: str, content_type: str) -> None:
    for prefix, message in _UNSUPPORTED_FORMATS.items():
        if content_type.startswith(prefix):
            raise InputError(f"{file_name} {message}")


def _reject_unsupported_markup(file_name: str, content_type: str) -> None:
    for prefix, (cause, remedy) in _UNSUPPORTED_MARKUP.items():
        if content_type.startswith(prefix):
            raise InputError(
                create_message(
                    f"{file_name} {cause}",
                    f"{remedy}, or pass `--from text` to link its source.",
                    client_remedy=f"{remedy}.",
                )
            )
