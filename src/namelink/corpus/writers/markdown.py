"""Markdown output, with linked mentions as hyperlinks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO

lazy from markdown_it import MarkdownIt

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.readers.markdown_masking import mask_markdown
from namelink.corpus.writers.document_fields import DocumentFields
from namelink.corpus.writers.rows import format_value
from namelink.linker.results.markup import insert_markdown_links, to_markdown
from namelink.records import Link

_PROTECTED_MARKUP_PATTERN = re.compile(
    r"""
      # front matter
      \A(?P<rule>---|\+\+\+)\s*?\n (?=[\w"'-]+\s*[:=]) (?s:.*?) \n(?:(?P=rule)|\.\.\.)
    | \[ (?: [^][] | \[[^][]*+\] )*+ \]       # the text of a link or an image
    | <a\s[^<>]*+> (?:[^<]|<(?!/?a\b))*+
    | <[^\s<>]++>                             # an autolink
    | (?<!`) (?P<ticks>`{1,3}+) (?:[^`\n]|\n(?!\s*\n)|(?!(?P=ticks))`)++ (?P=ticks)
    | (?<=[!\\\]]) \w                         # a bracket here would be parsed differently
    """,
    re.VERBOSE,
)
_MARKUP_IN_NAME_PATTERN = re.compile(r"[][*_`~<>|\\]|\n\s*(\n|[-+#=]|\d+[.)])")


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    fields = DocumentFields(keep_columns)
    document_iterator = iter(documents)
    first_documents = list(islice(document_iterator, 1))
    # A single Markdown input is written without an added heading.
    is_markdown = any(document.file_format == "markdown" for document, _ in first_documents)
    lookahead_documents = list(islice(document_iterator, is_markdown))
    separator = ""
    for document, links in chain(first_documents, lookahead_documents, document_iterator):
        if document.file_format == "markdown":
            body = insert_markdown_links(
                document.text, _filter_insertable_links(document.text, links)
            )
        else:
            body = to_markdown(document.text, links)
        values = fields.select_values(document)
        if is_markdown and not lookahead_documents and not values:
            stream.write(body.encode())
            return
        heading = f"## {_escape_line(document.id)}\n\n" if document.has_explicit_id else ""
        for name, value in values.items():
            heading += _escape_line(f"{name}: {format_value(value)}") + "\n\n"
        stream.write((separator + heading + body.rstrip("\r\n") + "\n").encode())
        separator = "\n"


def _escape_line(value: object) -> str:
    return to_markdown(" ".join(str(value).split()), ())


def _filter_insertable_links(source: str, links: Sequence[Link]) -> Iterator[Link]:
    """Yield the `links` that can be inserted into `source` without altering its markup."""
    line_offsets = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", source)), len(source)]
    insertable_mask = bytearray(len(source))
    for block in MarkdownIt().enable("table").disable("inline").parse(source):
        if block.type == "inline" and block.map:  # excludes code blocks and raw HTML
            start, end = (line_offsets[line] for line in block.map)
            insertable_mask[start:end] = b"\1" * (end - start)
    for match in _PROTECTED_MARKUP_PATTERN.finditer(source):
        insertable_mask[match.start() : match.end()] = bytes(len(match[0]))
    masked_text = mask_markdown(source)
    for link in links:
        name = source[link.start : link.end]
        is_in_prose = (
            all(insertable_mask[link.start : link.end])
            and masked_text[link.start : link.end] == name
        )
        if is_in_prose and not _MARKUP_IN_NAME_PATTERN.search(name):
            yield link
