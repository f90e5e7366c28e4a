"""Parser for the XML in which a Spotlight client marks the names to disambiguate."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote_plus

from lxml import etree

from namelink.errors import InputError
from namelink.records import Span

EXAMPLE_XML = '<annotation text="See Oslo"><surfaceForm name="Oslo" offset="4"/></annotation>'
# The output of Java's URLEncoder. A single word such as "C++" is treated as literal text.
_URL_ENCODED_PATTERN = re.compile(r"(?!\w+\++\Z)(?:[A-Za-z0-9.*_+-]|%[0-9A-Fa-f]{2})*+")
_ASTRAL_PATTERN = re.compile("[\U00010000-\U0010ffff]")


class SpottedText(NamedTuple):
    text: str
    spans: list[Span] | None
    client_offsets: Mapping[int, int]  # span start -> offset in the client's units


def parse_spot_xml(xml: str) -> SpottedText:
    """Parse `<annotation text=…><surfaceForm name=… offset=…/>…`, plain or URL-encoded."""
    text, surface_forms = _parse_annotation(xml)
    if _URL_ENCODED_PATTERN.fullmatch(text):
        # GERBIL URL-encodes the text, and its later releases also encode the names.
        decoded_forms = [(offset, unquote_plus(name)) for offset, name in surface_forms]
        for forms in (decoded_forms, surface_forms):
            if spotted_text := _resolve_spans(unquote_plus(text), forms):
                return spotted_text
    if spotted_text := _resolve_spans(text, surface_forms):
        return spotted_text
    offset, name = next(form for form in surface_forms if not _is_name_at_offset(text, *form))
    raise InputError(f"“{name}” is not at offset {offset}. Offsets count code points from 0.")


def _parse_annotation(xml: str) -> tuple[str, list[tuple[int, str]]]:
    try:
        parser = etree.XMLParser(resolve_entities=False, encoding="utf-8")
        root = etree.fromstring(xml.strip().encode(), parser)
        if root.getroottree().docinfo.doctype:
            raise ValueError("it has a DOCTYPE")
        form_attributes = [form.attrib for form in root.iter("surfaceForm")]
        return str(root.attrib["text"]), [
            (int(attributes["offset"]), str(attributes["name"])) for attributes in form_attributes
        ]
    except (etree.XMLSyntaxError, KeyError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot parse text: {cause}. Send XML like {EXAMPLE_XML}") from None


def _is_name_at_offset(text: str, start: int, name: str) -> bool:
    return start >= 0 and text.startswith(name, start)


def _resolve_spans(text: str, surface_forms: list[tuple[int, str]]) -> SpottedText | None:
    """Resolve the offsets as code points, else as UTF-16 units. Return None if neither matches."""
    surrogate_offsets = [
        match.start() + match_index
        for match_index, match in enumerate(_ASTRAL_PATTERN.finditer(text))
    ]
    for pair_offsets in ([], surrogate_offsets):
        resolved_forms = [
            (offset - bisect_left(pair_offsets, offset), offset, name)
            for offset, name in surface_forms
        ]
        if all(_is_name_at_offset(text, start, name) for start, _, name in resolved_forms):
            spans = sorted({(start, start + len(name)) for start, _, name in resolved_forms})
            return SpottedText(text, spans, {start: offset for start, offset, _ in resolved_forms})
    return None
