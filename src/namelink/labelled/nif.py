"""Reader for NIF, the RDF vocabulary of GERBIL's data sets and requests."""

from collections import defaultdict

from namelink.errors import InputError
from namelink.extras import import_extra
from namelink.labelled.documents import (
    LabelledDocument,
    LabelledName,
    create_labelled_document,
    create_name_from_url,
)

NIF = "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#"
ITSRDF = "http://www.w3.org/2005/11/its/rdf#"

type _Properties = dict[str, list[str]]


def parse_nif(turtle: str, source_name: str) -> list[LabelledDocument]:
    """Return one document per nif:Context that has a text, with the context's IRI as id."""
    subjects = _parse_subjects(turtle, source_name)
    texts = {
        iri: properties[NIF + "isString"][0]
        for iri, properties in subjects.items()
        if properties[NIF + "isString"]
    }
    if not texts:
        raise InputError(f"{source_name} has no text. Add a nif:isString to each nif:Context.")
    names = defaultdict(list)
    for iri, properties in subjects.items():
        for context in properties[NIF + "referenceContext"]:
            if context in texts and _is_name(properties):
                names[context].append(
                    _parse_name(properties, texts[context], f"{source_name}, <{iri}>")
                )
    has_links = any(properties[ITSRDF + "taIdentRef"] for properties in subjects.values())
    return [
        create_labelled_document(
            iri, text, names[iri], f"{source_name}, <{iri}>", has_links=has_links
        )
        for iri, text in texts.items()
    ]


def _parse_subjects(turtle: str, source_name: str) -> dict[str, _Properties]:
    pyoxigraph = import_extra("pyoxigraph", "files", f"Reading {source_name}, which is NIF,")
    subjects: dict[str, _Properties] = defaultdict(lambda: defaultdict(list))
    try:
        # Published data sets contain IRIs with characters that a strict parser rejects.
        for triple in pyoxigraph.parse(turtle, pyoxigraph.RdfFormat.TURTLE, lenient=True):
            if not isinstance(triple.subject, pyoxigraph.Triple) and not isinstance(
                triple.object, pyoxigraph.Triple
            ):
                subjects[triple.subject.value][triple.predicate.value].append(triple.object.value)
    except (SyntaxError, MemoryError, UnicodeError) as error:
        raise InputError(
            f"{source_name} is not valid Turtle: {error}. Fix the syntax error."
        ) from error
    return subjects


def _is_name(properties: _Properties) -> bool:
    """Return whether a subject is a mention, not a context, paragraph, sentence or word.

    Those have a nif:referenceContext too.
    """
    rdf_types = properties["http://www.w3.org/1999/02/22-rdf-syntax-ns#type"]
    is_structural = any(
        NIF + rdf_type in rdf_types for rdf_type in ("Context", "Sentence", "Paragraph", "Word")
    )
    return bool(properties[ITSRDF + "taIdentRef"]) or not is_structural


def _parse_name(properties: _Properties, text: str, location: str) -> LabelledName:
    try:
        start, end = int(properties[NIF + "beginIndex"][0]), int(properties[NIF + "endIndex"][0])
    except IndexError, ValueError:
        raise InputError(
            f"{location} has no offsets. Add an integer nif:beginIndex and nif:endIndex."
        ) from None
    for anchor in properties[NIF + "anchorOf"]:
        if anchor.casefold().split() != text[start:end].casefold().split():
            raise InputError(
                f"{location} is {anchor[:60]!r}, but its offsets select {text[start:end][:60]!r}. "
                "Use zero-based code point offsets, and preserve the text's original line endings."
            )
    linked_names = [
        create_name_from_url(start, end, url) for url in properties[ITSRDF + "taIdentRef"]
    ]
    return max(
        linked_names,
        key=lambda name: (name.language == "en", bool(name.title), bool(name.wikidata)),
        default=LabelledName(start, end),
    )
