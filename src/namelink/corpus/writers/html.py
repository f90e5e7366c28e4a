"""HTML output: a single page of all documents, with linked mentions as hyperlinks."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import BinaryIO

from namelink.corpus.document import DocumentWithLinks
from namelink.corpus.writers.document_fields import DocumentFields
from namelink.corpus.writers.rows import format_value
from namelink.linker.results.markup import to_html

_PAGE_HEADER = b"""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Linked names</title>
<style>
:root { color-scheme: light dark }
body { font: 1.1rem/1.6 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 1rem }
h2 { font-size: 1rem; opacity: .7 }
p { white-space: pre-wrap; overflow-wrap: anywhere }
</style>
</head>
<body>
"""


def write_links(
    documents: Iterable[DocumentWithLinks], stream: BinaryIO, keep_columns: Sequence[str]
) -> None:
    fields = DocumentFields(keep_columns)
    stream.write(_PAGE_HEADER)
    for document, links in documents:
        heading = f"<h2>{escape(str(document.id))}</h2>\n" if document.has_explicit_id else ""
        if values := fields.select_values(document):
            items = (
                f"<dt>{escape(name)}</dt><dd>{escape(format_value(value))}</dd>"
                for name, value in values.items()
            )
            heading += f"<dl>{''.join(items)}</dl>\n"
        body = to_html(document.text, links)
        stream.write(f'<article>\n{heading}<p dir="auto">{body}</p>\n</article>\n'.encode())
    stream.write(b"</body>\n</html>\n")
