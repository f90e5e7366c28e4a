"""An SQLite index of a collection by entity."""

from namelink.corpus.index.results import (
    EntityCount,
    EntityPeriodCount,
    Hit,
    IndexedDocument,
    Mention,
    PeriodCount,
    Results,
    Snippet,
    format_source_name,
)
from namelink.corpus.index.search import SearchIndex
from namelink.corpus.index.writer import SearchIndexWriter

__all__ = [
    "EntityCount",
    "EntityPeriodCount",
    "Hit",
    "IndexedDocument",
    "Mention",
    "PeriodCount",
    "Results",
    "SearchIndex",
    "SearchIndexWriter",
    "Snippet",
    "format_source_name",
]
