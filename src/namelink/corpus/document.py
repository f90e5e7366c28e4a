"""The document record that readers produce and writers consume."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from namelink.corpus.readers.file_formats import FILE_FORMATS
from namelink.errors import InputError
from namelink.records import Span
lazy from namelink.linker import Links

DEFAULT_DOCUMENT_ID = "-"  # the id of a text from the command line or standard input


class Document(NamedTuple):
    """A text to link, with its identifier and provenance."""

    id: str | int
    text: str
    spans: Sequence[Span] | None = None
    file_format: str = "text"  # of the source file
    source: str = ""  # the source file's absolute path
    # The identity across indexing runs: "" selects `id`, and None a hash of `text`.
    key: str | None = ""
    headline: str = ""  # from a table column
    is_joined: bool = False  # `text` concatenates several columns
    sheet: str | None = None  # the worksheet title, for a workbook row
    workbook_sheets: Sequence[str] = ()  # the titles of all sheets, including skipped ones
    # The values of `ReadOptions.extra_columns`, keyed by the requested spelling. Excel, Parquet and
    # JSON values keep their types. A value that the record lacks is None.
    extra_fields: Mapping[str, Any] = frozendict()
    location: str = ""  # such as "news.csv, line 7", for a record with `extra_fields`

    @property
    def has_explicit_id(self) -> bool:
        """Whether `id` differs from the default, so that writers print it as a heading."""
        return self.id != DEFAULT_DOCUMENT_ID

    @property
    def is_extracted(self) -> bool:
        """Whether `text` was derived from the source, so offsets do not index the source."""
        return (
            self.is_joined
            or FILE_FORMATS[self.file_format].is_extracted
            or is_http_url(self.source)
        )


type DocumentWithLinks = tuple[Document, Links]
# Receives an invalid record's error. Reading continues if it returns.
ErrorHandler = Callable[[InputError], None]


def raise_error(error: InputError) -> None:
    """Raise `error`. As an error handler, this aborts reading at the first invalid record."""
    raise error


def is_http_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))
