"""The result records of the public API."""

from dataclasses import dataclass
from typing import NamedTuple

# Numeric and temporal labels of spaCy and some data sets, which are not named entities.
NON_ENTITY_LABELS = frozenset(
    ("CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME")
)

Span = tuple[int, int]


class Candidate(NamedTuple):
    """A candidate article for a mention."""

    title: str
    url: str
    score: float  # on a method-specific scale
    confidence: float  # 0 to 1


class Explanation(NamedTuple):
    """The evidence in the document for the best candidate, strongest first."""

    contexts: tuple[str, ...] = ()  # related names that occur in the document
    tags: tuple[str, ...] = ()  # categories and lists shared with the other mentions
    words: tuple[str, ...] = ()
    long_form: str | None = None  # the longer name that this mention abbreviates
    rule: str | None = None  # the user's rules that decided the link


class Link(NamedTuple):
    """A mention, `text[start:end]` in code points, and the article that it is linked to."""

    start: int
    end: int
    text: str
    type: str  # one of TYPES
    title: str | None  # None if there is no article, or confidence is below the threshold
    url: str | None
    wikidata: str | None
    confidence: float  # 0 to 1
    link_only: bool = False  # a partial dump links to this article but lacks its page
    candidates: tuple[Candidate, ...] | None = None  # on request, best first
    explanation: Explanation | None = None  # on request
    entity_id: str | None = None  # the custom id, else the Wikidata id, else the title
    fine_type: str | None = None
    group: int | None = None  # shared by coreferent mentions in the document, linked or not

    def to_dict(self) -> dict[str, object]:
        """Return the JSON object that every interface outputs."""
        record: dict[str, object] = {
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "type": self.type,
            "title": self.title,
            "url": self.url,
            "wikidata": self.wikidata,
            "confidence": self.confidence,
            "entity_id": self.entity_id,
            "fine_type": self.fine_type,
            "group": self.group,
        }
        if self.link_only:
            record["link_only"] = True
        if self.candidates is not None:
            record["candidates"] = [candidate._asdict() for candidate in self.candidates]
        if self.explanation is not None:
            record["explanation"] = self.explanation._asdict()
        return record


class DocumentEntity(NamedTuple):
    """An entity that a document mentions, whether or not it has an article."""

    name: str  # its most complete surface form in the text
    title: str | None
    url: str | None
    entity_id: str | None
    type: str
    fine_type: str | None
    description: str | None
    latitude: float | None
    longitude: float | None
    mentions: tuple[Span, ...]
    salience: float  # 0 to 1: how central the entity is to the document
    group: int | None  # the `group` of its links
    custom: bool  # whether it is a custom entity

    def to_dict(self) -> dict[str, object]:
        """Return the JSON object that every interface outputs."""
        record: dict[str, object] = dict(zip(ENTITY_FIELDS, self, strict=False))
        record["mentions"] = list(map(list, self.mentions))
        return record


ENTITY_FIELDS = DocumentEntity._fields[: DocumentEntity._fields.index("group")]


@dataclass(frozen=True, slots=True)
class Entity:
    """An article or custom entity, with the attributes that a knowledge base stores."""

    title: str
    url: str
    wikidata: str | None
    type: str
    description: str | None
    inlinks: int
    link_only: bool
    tags: tuple[str, ...]
    entity_id: str  # the custom id, else the Wikidata id, else the title
    fine_type: str | None  # one of FINE_TYPES, or a custom type name
    latitude: float | None  # degrees north
    longitude: float | None  # degrees east
    custom: bool  # whether it is a custom entity


@dataclass(frozen=True, slots=True)
class Sense:
    """One entity that an alias can refer to, with its link statistics."""

    entity: Entity
    links: int  # the number of links from the alias to the entity
    share: float  # the fraction of the alias's links, 0 to 1
    sources: tuple[str, ...]  # title, short title, redirect, disambiguation, anchor
