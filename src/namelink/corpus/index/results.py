"""Result types of a search, all directly serialisable by orjson."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from namelink.corpus.document import is_http_url
from namelink.corpus.index.dates import PeriodUnit


@dataclass(frozen=True, slots=True)
class EntityCount:
    """An entity or unlinked name, with its document and mention counts."""

    name: str  # the fullest form in the most documents
    title: str | None
    url: str | None
    entity_id: str | None
    type: str
    fine_type: str | None
    description: str | None
    documents: int
    mentions: int
    key: str  # a search term that resolves to exactly this entity
    latitude: float | None = None
    longitude: float | None = None

    @property
    def label(self) -> str:
        return self.title or self.name


@dataclass(frozen=True, slots=True)
class EntityPeriodCount(EntityCount):
    """An entity with its document and mention counts in one period."""

    period: str | None = None  # None for the documents with no date, or a less precise one


@dataclass(frozen=True, slots=True)
class PeriodCount:
    """The number of documents in a `period` such as 2026, 2026-03 or 2026-03-04."""

    period: str
    documents: int


@dataclass(frozen=True, slots=True, order=True)
class Mention:
    """A mention of a queried entity, at `text[start:end]` of the document."""

    start: int
    end: int
    title: str  # an element of `Results.titles`


@dataclass(frozen=True, slots=True)
class Snippet:
    """An excerpt, `text[start:end]` of the document, that contains `mentions`."""

    start: int
    end: int
    text: str
    mentions: tuple[Mention, ...]


@dataclass(frozen=True, slots=True)
class Hit:
    """A document that mentions every queried entity."""

    id: str | int
    score: float  # the sum of its mentions' confidences
    mentions: int
    snippets: tuple[Snippet, ...]  # sorted and non-overlapping
    # the argument for `SearchIndex.document`; `id` is not unique across sources
    number: int
    headline: str
    source: str  # an absolute path or a URL; empty for standard input
    length: int  # of the document text, in characters
    date: str | None = None  # such as 2026-03-04, or 2026-03 or 2026 if the source has no more
    kept: dict[str, Any] = field(default_factory=dict, hash=False)  # the columns of --keep


@dataclass(frozen=True, slots=True)
class Results:
    """One page of matching documents, in descending order of score.

    `periods` counts all `total` documents by the unit `by`, in chronological order. It omits empty
    periods and documents with no date.
    """

    titles: tuple[str, ...]  # in the index's spelling
    # query names that occur in no document or have no primary sense
    unknown: tuple[str, ...]
    total: int = 0
    documents: tuple[Hit, ...] = ()
    related: tuple[EntityCount, ...] = ()  # counted over all `total` documents
    entities: tuple[EntityCount, ...] = ()  # the queried entities
    alternatives: tuple[EntityCount, ...] = ()  # other senses of the query names
    by: PeriodUnit = "day"
    periods: tuple[PeriodCount, ...] = ()


@dataclass(frozen=True, slots=True)
class IndexedDocument:
    """A stored document. `number` is stable across re-indexing."""

    number: int
    id: str | int
    headline: str
    source: str
    kind: str  # the source file's format
    text: str
    date: str | None
    kept: dict[str, Any] = field(hash=False)


def format_source_name(source: str) -> str:
    """Return the display form of `source`: a URL unchanged, or a path's base name."""
    return source if is_http_url(source) else PurePath(source).name
