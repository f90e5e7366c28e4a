"""Rows of links or entities, shared by the TSV, CSV and Excel writers."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter

from namelink.corpus.document import Document, DocumentWithLinks
from namelink.corpus.readers.rows import encode_json, format_cell
from namelink.records import ENTITY_FIELDS, Link
lazy from namelink.linker.results.column_names import name_kept_columns

type Rows = Iterable[Sequence[object]]

_BASE_COLUMNS = Link._fields[: Link._fields.index("candidates")]
# Written after the optional columns, so that those keep their indexes.
_IDENTITY_COLUMNS = ("entity_id", "fine_type", "group")
_DETAIL_COLUMNS = ("candidates", "explanation")
_get_base_values, _get_identity_values = attrgetter(*_BASE_COLUMNS), attrgetter(*_IDENTITY_COLUMNS)


def iter_link_rows(documents: Iterable[DocumentWithLinks], keep_columns: Sequence[str]) -> Rows:
    """Yield a header, and then a row for each link."""
    linked_documents = ((document, links) for document, links in documents if links)
    first_document = next(linked_documents, None)
    # All links have the same optional fields, so the first determines the columns.
    detail_columns = [
        name
        for name in _DETAIL_COLUMNS
        if first_document and getattr(first_document[1][0], name) is not None
    ]
    yield _make_header([*_BASE_COLUMNS, *detail_columns, *_IDENTITY_COLUMNS], keep_columns)
    for document, links in chain(filter(None, [first_document]), linked_documents):
        kept_values = _select_kept_values(document, keep_columns)
        for link in links:
            yield (
                document.id,
                *_get_base_values(link),
                *[encode_json(link.to_dict().get(name)) for name in detail_columns],
                *_get_identity_values(link),
                *kept_values,
            )


def iter_entity_rows(documents: Iterable[DocumentWithLinks], keep_columns: Sequence[str]) -> Rows:
    """Yield a header, and then a row for each entity of each document."""
    yield _make_header(ENTITY_FIELDS, keep_columns)
    for document, links in documents:
        kept_values = _select_kept_values(document, keep_columns)
        for entity in links.entities():
            yield document.id, *entity.to_dict().values(), *kept_values


def format_value(value: object) -> str:
    """Return `value` as the text of a cell. Booleans are spelled as in JSON."""
    return str(value).lower() if isinstance(value, bool) else format_cell(value)


def _make_header(columns: Sequence[str], keep_columns: Sequence[str]) -> list[str]:
    return ["id", *columns, *name_kept_columns(["id", *columns], keep_columns)]


def _select_kept_values(document: Document, keep_columns: Sequence[str]) -> list[object]:
    return [document.extra_fields[column] for column in keep_columns]
