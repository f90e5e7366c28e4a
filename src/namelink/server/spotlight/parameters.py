"""Validation of Spotlight request parameters."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.options import TypeFilter, parse_type_names
from namelink.records import Entity
from namelink.server.dbpedia import CLASSES_BY_TYPE, expand_class_name, get_ontology_classes
from namelink.server.schemas import Probability
from namelink.server.spotlight.spot_xml import EXAMPLE_XML

_SUPPORTED_CLASSES = sorted(set(get_ontology_classes(*CLASSES_BY_TYPE)))
# A class may be specified as a prefixed name, a full IRI or a local name.
_TYPES_BY_CLASS = {
    spelling.lower(): [
        type_name for type_name in CLASSES_BY_TYPE if name in get_ontology_classes(type_name)
    ]
    for name in reversed(_SUPPORTED_CLASSES)
    for spelling in (name, expand_class_name(name), name.partition(":")[2])
}


class SpotlightParameters(BaseModel):
    text: str = Field(min_length=1, examples=["Columbia and Discovery flew for NASA."])
    confidence: Probability = 0.5
    support: int = Field(0, ge=0, description="Keep entities with more in-links than this.")
    types: str = Field(
        "", description=f"Comma-separated namelink types, or {', '.join(_SUPPORTED_CLASSES)}."
    )
    policy: Literal["whitelist", "blacklist"] = "whitelist"
    spotter: Literal["Default", "SpotXmlParser"] = "Default"
    disambiguator: Literal["Default"] = "Default"

    def create_entity_filter(self, kb: KnowledgeBase) -> Callable[[Entity], bool]:
        """Return a predicate that applies `support`, and `types` according to `policy`."""
        types = [
            type_name
            for name in parse_type_names(self.types) or ()
            for type_name in _resolve_class_types(name)
        ]
        type_filter = TypeFilter(types, kb.labels.fine_types, "The knowledge base")

        def is_accepted(entity: Entity) -> bool:
            # Unlike in Spotlight, an entity may have no in-links, so support=0 disables this
            # filter.
            if self.support and entity.inlinks <= self.support:
                return False
            is_listed = type_filter.is_selected(entity.type, entity.fine_type, entity.custom)
            return not types or is_listed == (self.policy == "whitelist")

        return is_accepted


def _resolve_class_types(name: str) -> list[str]:
    """Return the namelink types of the ontology class `name`, or `[name]` if it is not a class."""
    if ":" in name and name.lower() not in _TYPES_BY_CLASS:
        raise InputError(f"Unknown class {name} in types. Use {', '.join(_SUPPORTED_CLASSES)}.")
    return _TYPES_BY_CLASS.get(name.lower(), [name])


class DisambiguateParameters(SpotlightParameters):
    """The parameters of /rest/disambiguate, for the OpenAPI document."""

    text: str = Field(min_length=1, examples=[EXAMPLE_XML])


def parse_parameters(fields: dict[str, str]) -> SpotlightParameters:
    if "sparql" in fields:
        raise InputError("SPARQL filters are not supported. Use the types parameter instead.")
    if "url" in fields and "text" not in fields:
        raise InputError(
            "The url parameter is not fetched. Send text, for example from /api/fetch."
        )
    return SpotlightParameters.model_validate(fields)
