"""Reader for PDF, based on PDFium, with paragraph detection and dehyphenation."""

import re
import threading
from itertools import pairwise
from typing import Any

from namelink.corpus.readers.files import InputFile
from namelink.errors import InputError, create_message
from namelink.extras import import_extra
from namelink.languages import load_language
from namelink.linker.documents import MAX_CHARACTERS

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_LINE_END_HYPHEN = "\ufffe"  # PDFium's replacement for a hyphen and the line break after it
_PARAGRAPH_GAP_RATIO = 1.25  # relative to the typical line spacing
_MAX_LEADING_RATIO = 2.4  # relative to the line height: double spacing


def read_text(file: InputFile) -> str:
    pdfium = import_extra("pypdfium2", "files", f"Reading {file.name}")
    data = file.read_bytes()
    page_texts: list[str] = []
    character_count = 0
    with _PDFIUM_LOCK:
        try:
            with pdfium.PdfDocument(data) as pdf:
                for page in pdf:
                    page_texts.append(
                        _extract_page_text(page.get_textpage(), page.get_rotation(), pdfium.raw)
                    )
                    page.close()
                    if (character_count := character_count + len(page_texts[-1])) > MAX_CHARACTERS:
                        raise InputError(
                            f"{file.name} has over {MAX_CHARACTERS:,} characters. Split it."
                        )
        except pdfium.PdfiumError as error:
            raise InputError(
                create_message(
                    f"{file.name} cannot be read as a PDF",
                    "Use a complete copy with no password.",
                    library_error=error,
                )
            ) from None
    text = dehyphenate("\n\n".join(page_texts))
    if not text.strip():
        raise InputError(f"{file.name} contains no text. If it is a scan, run OCR on it first.")
    return text


def _extract_page_text(page: Any, rotation: int, pdfium_api: Any) -> str:
    """Return the page's text, with a blank line where the spacing or font size changes."""
    lines: list[str] = re.split(f"(?<=[\n{_LINE_END_HYPHEN}])", page.get_text_range())
    line_extents, offset = [], 0
    for line in lines:
        character_index = (
            pdfium_api.FPDFText_GetCharIndexFromTextIndex(page, offset) if line.strip() else -1
        )
        left, bottom, right, top = (
            page.get_charbox(character_index, loose=True) if character_index >= 0 else [0] * 4
        )
        line_extents.append((left, right - left) if rotation % 180 else (bottom, top - bottom))
        offset += len(line.encode("utf-16-le")) // 2
    # The distance from each line to the next, relative to the smaller line height.
    line_gaps = [
        abs(upper_position - lower_position) / height
        if (height := min(upper_height, lower_height)) > 0
        else 0
        for (upper_position, upper_height), (lower_position, lower_height) in pairwise(line_extents)
    ]
    leadings = sorted(gap for gap in line_gaps if 0.7 < gap < _MAX_LEADING_RATIO) or [1]
    max_line_gap = _PARAGRAPH_GAP_RATIO * leadings[len(leadings) // 5]
    for line_index, gap in enumerate(line_gaps):
        min_height, max_height = sorted(
            height for _, height in line_extents[line_index : line_index + 2]
        )
        # A sentence that continues in the next column starts in lower case.
        is_continued = lines[line_index + 1][:1].islower() or not lines[line_index].endswith("\n")
        if (
            gap
            and (gap > max_line_gap or max_height > _PARAGRAPH_GAP_RATIO * min_height)
            and not is_continued
        ):
            lines[line_index] += "\n"
    return "".join(lines).replace("\r\n", "\n")


def dehyphenate(text: str) -> str:
    """Remove soft line-end hyphens from `text`, and keep those that are part of a compound."""
    if _LINE_END_HYPHEN not in text:
        return text
    whole_words = set(re.findall(f"[\\w{_LINE_END_HYPHEN}]+", text.lower()))
    compounds = set(re.findall(r"\b(?=(\w+-\w+))", text.lower()))
    compound_hints = load_language().compounds

    def is_hard_hyphen(left_fragment: str, right_fragment: str) -> bool:
        head, tail = left_fragment.rpartition("-")[2], right_fragment.partition("-")[0]
        if (head + tail).lower() in whole_words:
            return False
        if f"{head}-{tail}".lower() in compounds:
            return True
        if not tail[:1].islower():
            return not (head.isupper() and tail.isupper())  # Rolls-Royce, but WASHINGTON
        return (
            not head[-1:].islower()  # EU-wide, 19-year
            or ("-" in right_fragment and tail in compound_hints.particles)  # Stratford-upon-Avon
            or ("-" in left_fragment and head in compound_hints.particles)
            or head.lower() in compound_hints.heads
            or tail in compound_hints.tails
        )

    def join_fragments(match: re.Match[str]) -> str:
        fragments = match[0].split(_LINE_END_HYPHEN)
        suffixes = (
            ("-" if is_hard_hyphen(*pair) else "") + pair[1] for pair in pairwise(fragments)
        )
        return fragments[0] + "".join(suffixes)

    return re.sub(
        f"(?<![\\w-])[\\w-]*+{_LINE_END_HYPHEN}[\\w{_LINE_END_HYPHEN}-]*", join_fragments, text
    )
