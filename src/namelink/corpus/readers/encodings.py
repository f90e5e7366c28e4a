"""Character encoding detection and decoding."""

import codecs
import logging
import re
from contextlib import suppress
from itertools import islice

lazy import chardet
lazy import webencodings

from namelink.errors import InputError, create_message

log = logging.getLogger("namelink")

UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS_CODE_PAGES = (
    "cp874",
    "cp932",
    "gb18030",
    "cp949",
    "big5",
    *(f"cp{n}" for n in range(1250, 1259)),
)
SUPPORTED_ENCODINGS = UNICODE_ENCODINGS + _WINDOWS_CODE_PAGES
END_OF_FILE = "\x1a"  # Ctrl-Z, the DOS end-of-file marker

# The WHATWG standard's decoders for these accept more than Python's codecs of the same name.
_SUPERSET_CODECS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}


def is_utf8(data: bytes) -> bool:
    """Return whether `data` is valid UTF-8 with no NUL. Its last character may be truncated."""
    with suppress(UnicodeDecodeError):
        codecs.utf_8_decode(data, "strict", False)
        return 0 not in data
    return False


def _is_damaged_utf8(data: bytes) -> bool:
    """Return whether `data` is UTF-8 with invalid bytes, which chardet reports as a code page.

    chardet's confidence does not identify this case: it can be higher than for a real code page.
    """
    # In a code page, hardly any run of non-ASCII bytes is also valid UTF-8.
    runs = islice(re.finditer(rb"[\x80-\xff]+", data), 1 << 20)
    validity_flags = [is_utf8(run[0] + b" ") for run in runs]
    return data.startswith(codecs.BOM_UTF8) or 5 * sum(validity_flags) >= len(validity_flags)


def resolve_charset(label: str) -> str | None:
    """Return the codec for a declared charset, which is a superset where the WHATWG says so.

    Return None if `label` is unknown or is ASCII, which programs declare for any text.
    """
    codec = None
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(label).name
    whatwg_encoding = webencodings.lookup(label)
    # The standard disables some encodings that mail uses, and makes "utf-16" little-endian.
    if (
        whatwg_encoding
        and whatwg_encoding.name != "replacement"
        and codec not in ("ascii", "utf-16")
    ):
        codec = whatwg_encoding.codec_info.name
    return None if codec in (None, "ascii") else _SUPERSET_CODECS.get(codec, codec)


def detect_encoding(
    data: bytes, file_name: str, encodings: tuple[str, ...] = SUPPORTED_ENCODINGS
) -> str:
    """Return the encoding of a file that starts with `data`. Log a warning for a code page."""
    if is_utf8(data):  # avoids importing chardet
        return "utf-8"
    detected_encoding = chardet.detect(
        data, include_encodings=encodings, no_match_encoding="utf-8", max_bytes=len(data) + 1
    )["encoding"]
    if detected_encoding is None:
        raise InputError(
            f"{file_name} is not a text file. Save it as text, Markdown, HTML, PDF, Word, Excel, "
            "CSV, JSON Lines or Parquet; unpack an archive first."
        )
    if detected_encoding.lower().startswith("utf"):
        return detected_encoding
    if _is_damaged_utf8(data):
        return "utf-8"
    log.warning(
        create_message(
            "%s is not in Unicode; reading it as %s",
            "Override with --encoding.",
            client_remedy="If some letters are wrong, save the file as UTF-8.",
        ),
        file_name,
        detected_encoding,
    )
    return detected_encoding


def decode_text(data: bytes, file_name: str, encoding: str | None = None) -> str:
    """Decode a whole file, removing its byte order mark and preserving its line endings."""
    encoding = encoding or detect_encoding(data, file_name)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        log.warning(
            "%s has bytes that are not %s, from byte %d on. "
            "They are read as U+FFFD; correct them and save the file as UTF-8.",
            *(file_name, encoding, error.start),
        )
        text = data.decode(encoding, "replace")
    return text.removeprefix("\ufeff").removesuffix(END_OF_FILE)


def has_undecodable_bytes(text: str) -> bool:
    """Return whether `text` has lone surrogates, which represent undecodable bytes."""
    if text.isascii():
        return False
    try:
        text.encode()  # much faster than searching for surrogates
    except UnicodeEncodeError:
        return True
    return False


def make_decoding_error(location: str) -> InputError:
    return InputError(
        create_message(
            f"{location} has bytes that are not in the file's encoding",
            "Save the file as UTF-8, or pass --encoding.",
            client_remedy="Save the file as UTF-8.",
        )
    )
