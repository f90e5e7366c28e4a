"""The data model shared by all readers of labelled data."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from namelink.errors import InputError
from namelink.records import NON_ENTITY_LABELS, Span

_LABELS_BY_TYPE = {
    "PER": "PER PERS PERSON PEOPLE",
    "LOC": "LOC LOCATION GPE GEO FAC FACILITY PLACE",
    "ORG": "ORG ORGANIZATION ORGANISATION CORPORATION COMPANY GROUP",
    "MISC": "MISC MISCELLANEOUS",
}
TYPE_BY_LABEL = {
    label: entity_type
    for entity_type, labels in _LABELS_BY_TYPE.items()
    for label in labels.split()
}
_ARTICLE_URL = re.compile(
    r"https?://(?:(?P<language>[a-z-]+)\.)?(?:m\.)?"
    r"(?:dbpedia\.org/(?:resource|page)|wikipedia\.org/wiki)/(?P<title>[^#]+)"
    r"|https?://[^/]+/wiki/(?P<other>[^#]+)"
)
_WIKIDATA_ITEM_URL = re.compile(
    r"https?://(?:www\.)?wikidata\.(?:dbpedia\.)?org/\w+/(Q[1-9][0-9]{0,8})$"
)


class LabelledName(NamedTuple):
    """An annotated mention, `text[start:end]`, with its optional article and type."""

    start: int
    end: int
    title: str | None = None
    type: str | None = None  # one of TYPES
    language: str | None = None  # of the title's wiki, if the link is a URL
    wikidata: str | None = None  # if the link is an item id and not a title


class LabelledDocument(NamedTuple):
    """A text and its annotated mentions, sorted by offset."""

    id: str
    text: str
    names: tuple[LabelledName, ...]
    # False if the format annotates only spans, in which case a None title does not mean NIL.
    has_links: bool = True

    @property
    def spans(self) -> list[Span]:
        return [(name.start, name.end) for name in self.names]


def create_labelled_document(
    document_id: str, text: str, names: list[LabelledName], location: str, *, has_links: bool = True
) -> LabelledDocument:
    """Return a document with `names` validated against `text`, sorted and unique by span."""
    for name in names:
        if not 0 <= name.start < name.end <= len(text):
            raise InputError(
                f"{location}: the span {name.start} to {name.end} does not fit its text of "
                f"{len(text)} characters. Use zero-based code point offsets with start < end."
            )
    names_by_span = {name[:2]: name for name in names}
    return LabelledDocument(
        document_id, text, tuple(names_by_span[span] for span in sorted(names_by_span)), has_links
    )


def map_label_to_type(label: str) -> str | None:
    """Map a data set's `label` to one of TYPES, or to None for numbers and dates."""
    base_label = re.split(r"[-_./]|DERIV$|PART$", label.upper())[0]
    return None if label.upper() in NON_ENTITY_LABELS else TYPE_BY_LABEL.get(base_label, "MISC")


def create_name_from_url(start: int, end: int, url: str) -> LabelledName:
    """Return a mention linked to a wiki, DBpedia or Wikidata `url`. Other URLs mean NIL."""
    if item_match := _WIKIDATA_ITEM_URL.match(url):
        return LabelledName(start, end, wikidata=item_match[1])
    article_match = _ARTICLE_URL.match(url)
    if not article_match:
        return LabelledName(start, end)
    title = unquote(article_match["title"] or article_match["other"]).replace("_", " ")
    language = None if article_match["other"] else article_match["language"] or "en"
    return LabelledName(start, end, title, language=language)
