"""The stored links of an indexed document, as an alternative to linking its text again."""

from fastapi import HTTPException

from namelink.linker import Links
from namelink.records import Link
from namelink.server.schemas import LinkRequest
from namelink.server.service import Service


def compute_request_links(service: Service, body: LinkRequest) -> Links:
    """Return the links of `body.text`: those of `body.indexed_number` if set, else new ones."""
    if body.indexed_number is None:
        (links,) = service.link_texts([body.text_with_spans], body)
        return links
    if body.spans is not None or body.linker_options.keys() - {"method", "min_confidence"}:
        raise HTTPException(
            422, "Indexed links cannot be filtered. Omit indexed_number, or spans and the filters."
        )
    stored_links = service.index.links(body.indexed_number) if service.index else None
    if stored_links is None or stored_links.text != body.text:
        raise HTTPException(
            404, f"The index has no document {body.indexed_number} with this text. Search again."
        )
    min_confidence = body.linker_options.get("min_confidence", 0)
    links = Links((_apply_threshold(link, min_confidence) for link in stored_links), body.text)
    if links == stored_links:
        links = stored_links  # its entities have descriptions and coordinates
    if links and (body.candidates or body.explain):
        _add_details(service, links, body)
    return links


def _apply_threshold(link: Link, min_confidence: float) -> Link:
    if link.confidence >= min_confidence:
        return link
    return link._replace(
        title=None, url=None, wikidata=None, entity_id=None, fine_type=None, link_only=False
    )


def _add_details(service: Service, links: Links, body: LinkRequest) -> None:
    """Add the candidates and explanations, which the index does not store, to `links`."""
    spans = [(link.start, link.end) for link in links]
    (new_links,) = service.link_texts([(body.text, spans)], body)
    new_links_by_span = {(link.start, link.end): link for link in new_links}
    for index, link in enumerate(links):
        if new_link := new_links_by_span.get((link.start, link.end)):
            explanation = new_link.explanation if new_link.title == link.title else None
            links[index] = link._replace(candidates=new_link.candidates, explanation=explanation)
