"""Mapping of entities and types to DBpedia, Schema.org and Wikidata IRIs."""

import re
from urllib.parse import quote

from namelink.records import Link
from namelink.site import Site

NAMESPACES = {
    "DBpedia": "http://dbpedia.org/ontology/",
    "Schema": "http://schema.org/",
    "Wikidata": "http://www.wikidata.org/entity/",
}
# The ontology classes of each type, and those that each fine type adds, primary class first.
CLASSES_BY_TYPE = {
    "PER": "DBpedia:Person DBpedia:Agent Schema:Person Wikidata:Q5",
    "politician": "DBpedia:Politician",
    "athlete": "DBpedia:Athlete",
    "musician": "DBpedia:MusicalArtist DBpedia:Artist",
    "actor": "DBpedia:Actor DBpedia:Artist",
    "writer": "DBpedia:Writer",
    "scientist": "DBpedia:Scientist",
    "businessperson": "DBpedia:BusinessPerson",
    "royal": "DBpedia:Royalty",
    "character": "DBpedia:FictionalCharacter",
    "LOC": "DBpedia:Place DBpedia:Location Schema:Place",
    "country": "DBpedia:Country DBpedia:PopulatedPlace Schema:Country Wikidata:Q6256",
    "region": "DBpedia:Region DBpedia:AdministrativeRegion DBpedia:PopulatedPlace",
    "settlement": "DBpedia:Settlement DBpedia:PopulatedPlace Wikidata:Q486972",
    "building": "DBpedia:ArchitecturalStructure DBpedia:Building",
    "natural_feature": "DBpedia:NaturalPlace Schema:Landform",
    "ORG": "DBpedia:Organisation DBpedia:Agent Schema:Organization Wikidata:Q43229",
    "company": "DBpedia:Company Schema:Corporation",
    "sports_team": "DBpedia:SportsTeam Schema:SportsTeam",
    "band": "DBpedia:Band Schema:MusicGroup",
    "school": "DBpedia:EducationalInstitution Schema:EducationalOrganization",
    "government_body": "DBpedia:GovernmentAgency Schema:GovernmentOrganization",
    "political_party": "DBpedia:PoliticalParty",
    "media_outlet": "Schema:NewsMediaOrganization",
    "film": "DBpedia:Film DBpedia:Work Schema:Movie Schema:CreativeWork Wikidata:Q11424",
    "tv_series": "DBpedia:TelevisionShow DBpedia:Work Schema:TVSeries Schema:CreativeWork",
    "music": "DBpedia:MusicalWork DBpedia:Work Schema:CreativeWork",
    "book": "DBpedia:WrittenWork DBpedia:Book DBpedia:Work Schema:Book Schema:CreativeWork",
    "software": "DBpedia:Software DBpedia:Work Schema:CreativeWork",
    "product": "Schema:Product",
    "event": "DBpedia:Event Schema:Event",
    "language": "DBpedia:Language Schema:Language",
    "species": "DBpedia:Species",
}
_INVALID_IRI_CHARACTERS = r'\x00-\x20\x7f"<>\\^`{|}'
_IRI_ESCAPE_PATTERN = re.compile(f"[{_INVALID_IRI_CHARACTERS}]")
_NAME_ESCAPE_PATTERN = re.compile(rf"[{_INVALID_IRI_CHARACTERS}#%?\[\]]")
_WIKIPEDIA_URL_PATTERN = re.compile(r"https?://[a-z-]+\.wikipedia\.org/")


def escape_iri(iri: str) -> str:
    return _IRI_ESCAPE_PATTERN.sub(lambda match: quote(match[0]), iri)


def to_resource_name(title: str) -> str:
    return _NAME_ESCAPE_PATTERN.sub(lambda match: quote(match[0]), title.replace(" ", "_"))


def get_ontology_classes(*types: str | None) -> list[str]:
    """Return the ontology classes of `types` (types and fine types), in order."""
    return [
        class_name
        for type_name in types
        for class_name in CLASSES_BY_TYPE.get(type_name or "", "").split()
    ]


def expand_class_name(class_name: str) -> str:
    """Return the full IRI of a prefixed `class_name`, such as "DBpedia:Person"."""
    prefix, _, local_name = class_name.partition(":")
    return NAMESPACES[prefix] + local_name


def build_entity_iri(link: Link, site: Site, *, slash: str = "/") -> str:
    """Return the DBpedia IRI of a Wikipedia article, or the URL or a URN of any other entity."""
    name = to_resource_name(link.title or "").replace("/", slash)
    url = link.url or ""
    if _WIKIPEDIA_URL_PATTERN.match(url):
        subdomain = "" if site.language == "en" else f"{site.language}."
        return f"http://{subdomain}dbpedia.org/resource/{name}"
    return escape_iri(url) if "://" in url else f"urn:namelink:{name}"
