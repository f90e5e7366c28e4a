"""The text and kept columns of a document, for formats with one record per document."""

from collections.abc import Sequence
from typing import Any

from namelink.corpus.document import Document
from namelink.corpus.readers.rows import normalise_heading
from namelink.linker.results.column_names import name_kept_columns


class DocumentFields:
    """Selects a record's fields. "text" is always the text that the offsets refer to."""

    def __init__(self, keep_columns: Sequence[str]) -> None:
        names = name_kept_columns(("id", "links", "entities", "text"), keep_columns)
        self._columns_by_name = dict(zip(names, keep_columns, strict=True))
        self._text_names = {
            name
            for name, column in self._columns_by_name.items()
            if normalise_heading(column) == "text"
        }
        self.names = [name for name in names if name not in self._text_names]  # in every record

    def get_text(self, document: Document) -> str | None:
        """Return the text if it was requested, or if the offsets do not refer to the input."""
        return document.text if self._text_names or document.is_extracted else None

    def select_values(self, document: Document) -> dict[str, Any]:
        """Return the kept values by output name, without a text column that was linked."""
        values = {
            name: document.extra_fields[column] for name, column in self._columns_by_name.items()
        }
        for name in self._text_names:
            if values[name] in (document.text, None):
                del values[name]
        return values
