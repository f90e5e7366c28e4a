"""Output of indexed entities as CSV, GeoJSON and GraphML."""

import re
from collections.abc import Iterable
from dataclasses import fields
from itertools import chain
from operator import attrgetter
from typing import Any, BinaryIO

import orjson
lazy from lxml import etree

from namelink.corpus.index.graph import EntityGraph
from namelink.corpus.index.results import EntityCount
from namelink.corpus.writers import csv

_GRAPHML_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
# Gephi shows the attribute "label", and its geographic layouts read the coordinates.
_NODE_ATTRIBUTE_TYPES = {
    **dict.fromkeys(("label", "url", "entity_id", "type", "fine_type", "description"), "string"),
    **dict.fromkeys(("documents", "mentions"), "int"),
    **dict.fromkeys(("latitude", "longitude"), "double"),
}
_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(entities: Iterable[EntityCount], stream: BinaryIO, *, has_period: bool) -> None:
    columns = [field.name for field in fields(EntityCount)] + ["period"] * has_period
    csv.write_csv(chain([columns], map(attrgetter(*columns), entities)), stream)


def write_geojson(entities: Iterable[EntityCount], stream: BinaryIO) -> None:
    """Write an RFC 7946 FeatureCollection of `entities`, which must all have coordinates."""
    stream.write(b'{"type":"FeatureCollection","features":[')
    for index, entity in enumerate(entities):
        feature = {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [entity.longitude, entity.latitude]},
            "properties": entity,
        }
        stream.write((b",\n" if index else b"\n") + orjson.dumps(feature))
    stream.write(b"\n]}\n")


def write_graphml(graph: EntityGraph, stream: BinaryIO) -> None:
    """Write `graph` incrementally. A node's id is its entity's `key`."""
    with etree.xmlfile(stream, encoding="utf-8") as output:
        output.write_declaration()
        # The children have no namespace of their own, so they take this default when parsed.
        with output.element(f"{{{_GRAPHML_NAMESPACE}}}graphml", nsmap={None: _GRAPHML_NAMESPACE}):
            declarations = [("node", *item) for item in _NODE_ATTRIBUTE_TYPES.items()]
            for domain, name, value_type in [*declarations, ("edge", "weight", "double")]:
                attributes = {"id": name, "for": domain, "attr.name": name, "attr.type": value_type}
                output.write("\n", etree.Element("key", attributes))
            with output.element("graph", edgedefault="undirected"):
                for node in graph.nodes:
                    data = {name: getattr(node, name) for name in _NODE_ATTRIBUTE_TYPES}
                    output.write("\n", _create_element("node", data, id=node.key))
                for source, target, weight in graph.iter_edges():
                    endpoints = {"source": source.key, "target": target.key}
                    output.write("\n", _create_element("edge", {"weight": weight}, **endpoints))
    stream.write(b"\n")


def _create_element(tag: str, data: dict[str, object], **attributes: str) -> Any:
    element = etree.Element(tag, {name: _sanitise_xml(text) for name, text in attributes.items()})
    for name, value in data.items():
        if value is not None:
            etree.SubElement(element, "data", key=name).text = _sanitise_xml(str(value))
    return element


def _sanitise_xml(text: str) -> str:
    """Replace each character that XML 1.0 forbids with its Python escape sequence."""
    return _INVALID_XML_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)
