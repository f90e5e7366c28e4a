"""The spaCy component: `nlp.add_pipe("namelink")`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from functools import cached_property
from inspect import Parameter, signature
from itertools import islice
from pathlib import Path
from typing import Any, Self

import orjson
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from namelink.options import LinkerOptions
from namelink.records import NON_ENTITY_LABELS, DocumentEntity, Link
lazy from namelink.linker import Linker, Links

NIL_KB_ID = "NIL"  # the same value as in spaCy's own entity linker
_KB_PATH_FILE = "kb.json"
# Keys in Doc.user_data. The values must be serialisable with msgpack.
_LINKS_KEY, _ENTITIES_KEY = "namelink", "namelink_entities"


class EntityLinker:
    """Pipeline component that sets `kb_id_` on entities, detecting them first if necessary."""

    def __init__(self, kb: str | None, **options: Any) -> None:
        self.kb = kb and str(Path(kb).resolve())
        self._configured_kb = kb
        self.options = options
        _add_extensions()

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.kb, **self.options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        _add_extensions()

    def __call__(self, doc: Doc) -> Doc:
        return _annotate_doc(doc, self.linker.link(*self._get_linker_input(doc)))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        doc_iterator = iter(docs)
        while batch := list(islice(doc_iterator, batch_size)):
            # spaCy's n_process controls the parallelism.
            batch_links = self.linker.link_many(map(self._get_linker_input, batch), workers=1)
            yield from map(_annotate_doc, batch, batch_links, strict=False)

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        """Save the absolute KB path, so that a relative `kb` loads from any working directory."""
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _KB_PATH_FILE).write_bytes(
            orjson.dumps({"given": self._configured_kb, "kb": self.kb})
        )

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> Self:
        saved_paths = orjson.loads(Path(path, _KB_PATH_FILE).read_bytes())
        # Keep the configured `kb` if spacy.load overrides it or the saved path does not exist.
        if (
            saved_paths["kb"]
            and saved_paths["given"] == self._configured_kb
            and Path(saved_paths["kb"]).exists()
        ):
            self.kb = saved_paths["kb"]
        return self

    def _get_linker_input(self, doc: Doc) -> tuple[str, list[tuple[int, int]] | None]:
        if not doc.has_annotation("ENT_IOB"):
            return doc.text, None
        return doc.text, [self._trim_entity_span(entity) for entity in _get_name_spans(doc)]

    def _trim_entity_span(self, entity: Span) -> tuple[int, int]:
        """Return the offsets of `entity` without a leading "the" or trailing possessive."""
        if len(entity) > 1 and entity[0].text == "the":
            entity = entity[1:]
        has_possessive = len(entity) > 1 and entity[-1].text in ("'s", "’s")
        if has_possessive and not self.linker.kb.lookup(entity.text):
            entity = entity[:-1]
        return entity.start_char, entity.end_char


def make_component(nlp: Language, name: str, kb: str | None, **options: Any) -> EntityLinker:
    LinkerOptions(**options)  # validate now rather than on the first document
    return EntityLinker(kb, **options)


def _register_factory() -> None:
    # spaCy validates a config against the factory's signature, which must list every option.
    factory_signature = signature(make_component)
    *named_parameters, _ = factory_signature.parameters.values()
    option_parameters = [
        Parameter(option.name, Parameter.KEYWORD_ONLY, annotation=option.type)
        for option in fields(LinkerOptions)
    ]
    make_component.__signature__ = factory_signature.replace(  # type: ignore[attr-defined]
        parameters=[*named_parameters, *option_parameters]
    )
    Language.factory(
        "namelink",
        default_config={"kb": None, **asdict(LinkerOptions())},
        assigns=["doc.ents", "token.ent_kb_id"],
        func=make_component,
    )


_register_factory()


def _get_name_spans(doc: Doc) -> list[Span]:
    return [entity for entity in doc.ents if entity.label_ not in NON_ENTITY_LABELS]


def _annotate_doc(doc: Doc, links: Links) -> Doc:
    doc.user_data[_LINKS_KEY] = {str(link.start): tuple(link) for link in links}
    doc.user_data[_ENTITIES_KEY] = list(map(tuple, links.entities()))
    if doc.has_annotation("ENT_IOB"):
        for entity in _get_name_spans(doc):
            link = _get_span_link(entity)  # None if the `types` option excludes it
            for token in entity if link else ():
                token.ent_kb_id_ = (link and link.title) or NIL_KB_ID
    else:
        doc.set_ents(filter_spans(filter(None, (_create_span(doc, link) for link in links))))
    return doc


def _create_span(doc: Doc, link: Link) -> Span | None:
    kb_id = link.title or NIL_KB_ID
    return doc.char_span(link.start, link.end, link.type, kb_id, alignment_mode="expand")


def _get_doc_links(doc: Doc) -> Links:
    # A Doc saved by release 0.1 has fewer link fields and no entities.
    links = (Link(*record) for record in doc.user_data.get(_LINKS_KEY, {}).values())
    entity_records = doc.user_data.get(_ENTITIES_KEY)
    return Links(
        links,
        doc.text,
        None if entity_records is None else list(map(_deserialise_entity, entity_records)),
    )


def _deserialise_entity(record: Iterable[Any]) -> DocumentEntity:
    entity = DocumentEntity._make(record)
    return entity._replace(mentions=tuple((start, end) for start, end in entity.mentions))


def _get_span_link(span: Span) -> Link | None:
    records = span.doc.user_data.get(_LINKS_KEY, {})
    start_keys = (str(start) for start in range(span.start_char, span.end_char))
    return next((Link(*records[start]) for start in start_keys if start in records), None)


def _add_extensions() -> None:
    Doc.set_extension("links", getter=_get_doc_links, force=True)
    Span.set_extension("link", getter=_get_span_link, force=True)
