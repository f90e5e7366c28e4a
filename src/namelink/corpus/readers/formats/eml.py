"""Reader for an e-mail's subject, display names and body, based on the email package."""

import codecs
import email
import logging
import re
from collections.abc import Iterator
from email.headerregistry import Address, UnstructuredHeader
from email.message import EmailMessage
from email.policy import EmailPolicy
from typing import Any

from namelink.corpus.readers.encodings import decode_text, resolve_charset
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.formats.html import extract_visible_text
from namelink.errors import InputError, create_message

log = logging.getLogger("namelink")

type Message = Any  # an EmailMessage, or a part of one

_MAX_PARTS = 10_000
_MAX_HEADER_CHARACTERS = 100_000  # parsing time is quadratic in this length
_ENCODED_WORD_CHARSET_PATTERN = re.compile(r"(?<==\?)[\w.:-]+(?=(\*[\w-]*)?\?[BbQq]\?)")  # RFC 2047
_COMMENT_OR_STRING_PATTERN = re.compile(r'\s\([^()]*\)|(?P<string>"[^"]*")')


class _LenientPolicy(EmailPolicy):
    """Parses headers as leniently as mail clients do."""

    def __init__(self) -> None:
        super().__init__(message_factory=EmailMessage)
        # The structured parser would cut an unquoted boundary at its first "=".
        self.header_factory.map_to_type("content-type", UnstructuredHeader)  # type: ignore[attr-defined]

    def header_fetch_parse(self, name: str, value: str) -> Any:
        if name.lower() == "content-type":
            value = _COMMENT_OR_STRING_PATTERN.sub(lambda match: match["string"] or "", value)
        value = _ENCODED_WORD_CHARSET_PATTERN.sub(
            lambda label: resolve_charset(label[0]) or "utf-8", value
        )
        return super().header_fetch_parse(name, value)


def read_text(file: InputFile) -> str:
    data = file.read_bytes()
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode_text(data, file.name).encode()  # a text editor added the byte order mark
    if data.lower().count(b"\ncontent-type:") > _MAX_PARTS:
        raise InputError(f"{file.name} has over {_MAX_PARTS:,} parts. Save its text instead.")
    try:
        message = email.message_from_bytes(data.lstrip(), policy=_LenientPolicy())
        text = "\n\n".join(filter(None, map(str.strip, _iter_message_texts(message, file))))
    except InputError:
        raise
    except Exception as error:  # the header parser has no specific exception type
        raise InputError(
            create_message(
                f"{file.name} cannot be read as e-mail",
                "Save its text instead.",
                library_error=error,
            )
        ) from None
    # Raw UTF-8 in headers is parsed to surrogate escapes.
    return text.encode(errors="surrogateescape").decode(errors="replace").replace("\r\n", "\n")


def _iter_message_texts(message: Message, file: InputFile) -> Iterator[str]:
    if any(len(value) > _MAX_HEADER_CHARACTERS for _, value in message.raw_items()):
        raise ValueError(f"a header has over {_MAX_HEADER_CHARACTERS:,} characters")
    yield str(message["subject"] or "")
    for header in ("from", "to", "cc"):
        addresses: tuple[Address, ...] = getattr(message[header], "addresses", ())
        yield "; ".join(address.display_name for address in addresses if address.display_name)
    yield from _iter_body_texts(message, file)


def _iter_body_texts(part: Message, file: InputFile) -> Iterator[str]:
    content_type = part.get_content_type()
    if content_type == "message/rfc822":
        yield from _iter_message_texts(part.get_payload(0), file)
    elif content_type == "multipart/alternative" and part.is_multipart():
        alternatives = [
            "\n\n".join(_iter_body_texts(alternative, file)) for alternative in part.iter_parts()
        ]
        # The richest alternative is last, but any may be a stub that refers to another.
        min_length = max(map(len, alternatives), default=0) / 2
        yield next((text for text in reversed(alternatives) if len(text) >= min_length), "")
    elif part.is_multipart():
        for subpart in part.get_payload():
            yield from _iter_body_texts(subpart, file)
    elif content_type in ("text/plain", "text/html") or content_type.startswith("multipart/"):
        encoding = file.encoding or resolve_charset(part.get_content_charset(""))
        text = decode_text(part.get_payload(decode=True), file.name, encoding)
        if content_type.startswith("multipart/") and "\ncontent-" in text.lower():
            raise ValueError("its parts are not separated by the boundary in its Content-Type")
        if content_type == "text/html":
            yield extract_visible_text(text, file.name)
        elif str(part.get_param("format")).lower() == "flowed":
            yield _unwrap_flowed_text(
                text, delete_space=str(part.get_param("delsp")).lower() == "yes"
            )
        else:
            yield text
    # An inline image is part of the layout, such as a logo.
    elif part.is_attachment() or (part.get_content_maintype() != "image" and part.get_filename()):
        attachment_name = part.get_filename(content_type)
        log.warning(
            "%s: skipped the attachment %r. Save it to link it.", file.name, attachment_name
        )


def _unwrap_flowed_text(text: str, *, delete_space: bool) -> str:
    """Remove the soft line breaks and the space-stuffing of format=flowed text (RFC 3676)."""
    chunks: list[str] = []
    flowed_depth = None  # the quote depth of the previous line, if it ends in a soft break
    for line in re.split(r"\r\n?|\n", text):
        content = line.lstrip(">")
        quote_depth = len(line) - len(content)
        content = content.removeprefix(" ")
        is_signature_separator = content == "-- "
        if quote_depth != flowed_depth or is_signature_separator:
            chunks.append(f"\n{'>' * quote_depth} " if quote_depth else "\n")
        is_flowed = content.endswith(" ") and not is_signature_separator
        chunks.append(content[:-1] if is_flowed and delete_space else content)
        flowed_depth = quote_depth if is_flowed else None
    return "".join(chunks).removeprefix("\n")
