"""Parser for the layout of CoNLL and AIDA: one token per line, blank lines between sentences."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from namelink.labelled.documents import LabelledDocument, LabelledName

_DOCUMENT_START = re.compile(r"(?:-DOCSTART-(?:\s+\((.*)\))?|# newdoc\b(?: id\s*=\s*(.*))?)", re.I)


class TaggedToken(NamedTuple):
    text: str
    label: LabelledName | None = None  # of the enclosing mention, with offsets unset
    is_name_start: bool = False  # even after a token with the same label
    is_name_end: bool = False


def is_document_start(line: str) -> bool:
    return bool(_DOCUMENT_START.match(line))


def read_token_documents(
    lines: list[str], parse_token: Callable[[str, int], TaggedToken | None], *, has_links: bool
) -> Iterator[LabelledDocument]:
    """Yield documents whose tokens are joined by spaces and sentences by newlines.

    Without document markers, each sentence is a document, because such files are often shuffled.
    """
    for document_number, (document_id, sentences) in enumerate(
        _split_documents(lines, parse_token), 1
    ):
        text = "\n".join(" ".join(token.text for token in tokens) for tokens in sentences)
        yield LabelledDocument(
            document_id or str(document_number), text, tuple(_decode_names(sentences)), has_links
        )


def _split_documents(
    lines: list[str], parse_token: Callable[[str, int], TaggedToken | None]
) -> Iterator[tuple[str | None, list[list[TaggedToken]]]]:
    has_document_markers = any(map(is_document_start, lines))
    document_id: str | None = None
    sentences: list[list[TaggedToken]] = []
    tokens: list[TaggedToken] = []
    for line_number, line in enumerate([*lines, "-DOCSTART-"], 1):
        start_match = _DOCUMENT_START.match(line)
        if not start_match and line.strip():
            if token := parse_token(line, line_number):
                tokens.append(token)
            continue
        if tokens:
            sentences.append(tokens)
            tokens = []
        if sentences and (start_match or not has_document_markers):
            yield document_id, sentences
            sentences = []
        if start_match:
            document_id = start_match[1] or start_match[2]


def _decode_names(sentences: Iterable[list[TaggedToken]]) -> list[LabelledName]:
    names: list[LabelledName] = []
    start = 0
    for tokens in sentences:
        current_label = None
        for token in tokens:
            end = start + len(token.text)
            if token.label and token.label == current_label and not token.is_name_start:
                names[-1] = names[-1]._replace(end=end)
            elif token.label:
                names.append(token.label._replace(start=start, end=end))
            current_label = None if token.is_name_end else token.label
            start = end + 1
    return names
