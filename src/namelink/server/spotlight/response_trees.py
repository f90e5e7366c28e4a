"""Spotlight responses as trees that serialise to JSON or XML. Keys with @ are XML attributes."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from lxml import etree

from namelink.records import Candidate, Entity, Link
from namelink.server.dbpedia import build_entity_iri, get_ontology_classes, to_resource_name
from namelink.server.spotlight.parameters import SpotlightParameters
from namelink.site import Site

ResponseTree = dict[str, Any]
CandidateList = Sequence[tuple[Candidate, Entity]]

_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _format_second_rank_ratio(link: Link) -> str:
    top_confidence, second_confidence, *_ = [
        *(candidate.confidence for candidate in link.candidates or ()),
        0.0,
        0.0,
    ]
    return str(min(second_confidence / top_confidence, 1.0) if top_confidence else 0.0)


def _get_entity_classes(entity: Entity) -> list[str]:
    return get_ontology_classes(entity.fine_type, entity.type)


def _omit_if_empty(key: str, items: Any) -> ResponseTree:
    return {key: items} if items else {}


def _unwrap_singleton(items: list[ResponseTree]) -> ResponseTree | list[ResponseTree]:
    return items[0] if len(items) == 1 else items


def _build_surface_form(link: Link) -> ResponseTree:
    return {"@name": link.text, "@offset": str(link.start)}


def build_annotation_tree(
    parameters: SpotlightParameters,
    links: Sequence[Link],
    get_entity: Callable[[str], Entity],
    site: Site,
) -> ResponseTree:
    resources = [
        {
            "@URI": build_entity_iri(link, site),
            "@support": str(get_entity(link.title).inlinks),
            "@types": ",".join(_get_entity_classes(get_entity(link.title))),
            "@surfaceForm": link.text,
            "@offset": str(link.start),
            "@similarityScore": str(link.confidence),
            "@percentageOfSecondRank": _format_second_rank_ratio(link),
        }
        for link in links
        if link.title
    ]
    return {
        "@text": parameters.text,
        "@confidence": str(parameters.confidence),
        "@support": str(parameters.support),
        "@types": parameters.types,
        "@sparql": "",
        "@policy": parameters.policy,
        **_omit_if_empty("Resources", resources),
    }


def build_spot_tree(text: str, links: Sequence[Link]) -> ResponseTree:
    # Always a list: Spotlight writes a single name as an object, which spaCy's client rejects.
    surface_forms = list(map(_build_surface_form, links))
    return {"annotation": {"@text": text, **_omit_if_empty("surfaceForm", surface_forms)}}


def build_candidates_tree(
    text: str, link_candidates: Sequence[tuple[Link, CandidateList]]
) -> ResponseTree:
    surface_forms = [
        {
            **_build_surface_form(link),
            "resource": _unwrap_singleton(_build_resources(link, candidates)),
        }
        for link, candidates in link_candidates
    ]
    return {
        "annotation": {
            "@text": text,
            **_omit_if_empty("surfaceForm", _unwrap_singleton(surface_forms)),
        }
    }


def _build_resources(link: Link, candidates: CandidateList) -> list[ResponseTree]:
    total_inlinks = sum(entity.inlinks for _, entity in candidates) or 1
    return [
        {
            "@label": entity.title,
            "@uri": to_resource_name(entity.title),
            "@contextualScore": str(candidate.confidence),
            "@percentageOfSecondRank": _format_second_rank_ratio(link),
            "@support": str(entity.inlinks),
            "@priorScore": str(entity.inlinks / total_inlinks),
            "@finalScore": str(candidate.confidence),
            "@types": ", ".join(_get_entity_classes(entity)),
        }
        for candidate, entity in candidates
    ]


def to_xml(tree: ResponseTree) -> bytes:
    if "annotation" in tree:
        root = _build_element("annotation", tree["annotation"])
    else:
        resources = {"Resources": {"Resource": tree["Resources"]}} if "Resources" in tree else {}
        root = _build_element("Annotation", tree | resources)
    xml: bytes = etree.tostring(root, xml_declaration=True, encoding="utf-8")
    return xml


def _build_element(tag: str, tree: ResponseTree) -> etree._Element:
    element = etree.Element(tag)
    for key, value in tree.items():
        if key.startswith("@"):
            # Replace invalid characters one for one, to preserve the offsets.
            element.set(key[1:], _INVALID_XML_PATTERN.sub("\ufffd", value))
        else:
            element.extend(
                _build_element(key, child)
                for child in (value if isinstance(value, list) else [value])
            )
    return element
