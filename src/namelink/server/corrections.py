"""Applies a user's corrections to the links of a text."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.linker import Links, check_document
from namelink.records import DocumentEntity, Link
from namelink.server.schemas import Correction

_get_span = attrgetter("start", "end")


def apply_corrections(
    kb: KnowledgeBase, text: str, links: Links, corrections: Sequence[Correction]
) -> Links:
    """Return `links` in text order, with each correction replacing the links that it overlaps."""
    corrections = sorted(corrections, key=_get_span)
    check_document(text, map(_get_span, corrections))
    for first, second in pairwise(corrections):
        if first.end > second.start:
            raise InputError(
                f"The corrections at {list(_get_span(first))} and {list(_get_span(second))} "
                "overlap. Remove one."
            )

    def is_replaced(link: Link) -> bool:
        index = bisect_right(corrections, link.start, key=attrgetter("end"))
        return index < len(corrections) and corrections[index].start < link.end

    types_by_span = {_get_span(link): link.type for link in links}
    merged_links = [link for link in links if not is_replaced(link)] + [
        _create_link(kb, text, correction, types_by_span.get(_get_span(correction), "MISC"))
        for correction in corrections
    ]
    corrected_links = Links(_assign_groups(sorted(merged_links, key=_get_span)), text)
    entities = [_add_attributes(kb, entity) for entity in corrected_links.entities()]
    return Links(corrected_links, text, entities)


def _create_link(kb: KnowledgeBase, text: str, correction: Correction, default_type: str) -> Link:
    start, end = _get_span(correction)
    link = Link(start, end, text[start:end], default_type, None, None, None, 0.0)
    if correction.title is None:
        return link
    entity = kb.find_entity(correction.title)
    if entity is None:
        raise InputError(
            f"“{link.text}” is corrected to “{correction.title}”, but the knowledge base has no "
            "such title. Choose another entity, or remove the correction."
        )
    fields = ("type", "title", "url", "wikidata", "link_only", "entity_id", "fine_type")
    return link._replace(confidence=1.0, **{name: getattr(entity, name) for name in fields})


def _assign_groups(links: Sequence[Link]) -> list[Link]:
    """Renumber the groups. A corrected link joins those with its title, or else with its text."""
    titles_by_group = {link.group: link.title for link in links if link.title}
    group_indexes: dict[object, int] = {}

    def get_group_key(link: Link) -> object:
        if link.group is None:
            return link.title or (None, link.text)
        return link.title or titles_by_group.get(link.group, link.group)

    return [
        link._replace(group=group_indexes.setdefault(get_group_key(link), len(group_indexes)))
        for link in links
    ]


def _add_attributes(kb: KnowledgeBase, record: DocumentEntity) -> DocumentEntity:
    entity = kb.find_entity(record.title) if record.title else None
    fields = ("description", "latitude", "longitude", "custom") if entity else ()
    return record._replace(**{name: getattr(entity, name) for name in fields})
