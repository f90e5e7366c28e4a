"""Gold sets: labelled documents resolved against one knowledge base."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from namelink.corpus.readers.files import format_path, read_lines
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.labelled import LabelledDocument, read_labelled
from namelink.labelled.titles import LabelResolver
from namelink.linker import check_document

type SpanKey = tuple[int, int, int]  # document index, start offset, end offset


class GoldLabel(NamedTuple):
    """The gold annotation of one mention."""

    article: str | None  # canonical title, from `TitleResolver.resolve_title`
    type: str | None
    is_reachable: bool  # the knowledge base contains the article
    is_ambiguous: bool  # reachable, and the alias has several senses


class TitleResolver:
    """Maps titles to canonical titles, by an equivalence table or else by KB redirects."""

    def __init__(self, kb: KnowledgeBase, table_path: Path | None = None) -> None:
        self.kb = kb
        self._canonical_titles = None if table_path is None else dict(_read_title_pairs(table_path))
        self._synonyms = defaultdict(list)
        for title, article in (self._canonical_titles or {}).items():
            self._synonyms[article].append(title)
        self._get_entity = cache(kb.find_entity)

    def resolve_title(self, title: str | None) -> str | None:
        """Return the canonical title of the article that `title` refers to."""
        if title is None:
            return None
        if self._canonical_titles is not None:
            title = unicodedata.normalize("NFC", title)
            return self._canonical_titles.get(title, title)
        entity = self._get_entity(title)
        return entity.title if entity else title

    def is_in_kb(self, article: str) -> bool:
        entities = map(self._get_entity, (article, *self._synonyms.get(article, ())))
        return any(entity and self.resolve_title(entity.title) == article for entity in entities)


def _read_title_pairs(table_path: Path) -> Iterable[tuple[str, str]]:
    for line_number, line in enumerate(read_lines(table_path), 1):
        match unicodedata.normalize("NFC", line).strip().split("\t"):
            case [title, article]:
                yield title.strip(), article.strip()
            case [""]:
                pass
            case _:
                raise InputError(
                    f"{format_path(table_path)}, line {line_number} is not a pair of titles. "
                    "Expected a title, a tab and its canonical title."
                )


class GoldSet(NamedTuple):
    """Documents, and the gold label of each scored span."""

    name: str
    documents: list[LabelledDocument]
    gold_labels: dict[SpanKey, GoldLabel]
    # Every mention is annotated, so mention detection can be scored too.
    is_exhaustive: bool = True
    notes: tuple[str, ...] = ()

    @property
    def has_links(self) -> bool:
        return any(document.has_links and document.names for document in self.documents)


def read_gold_set(path: Path, title_resolver: TitleResolver) -> GoldSet:
    return build_gold_set(format_path(path), list(read_labelled(path)), title_resolver)


def build_gold_set(
    set_name: str, documents: list[LabelledDocument], title_resolver: TitleResolver
) -> GoldSet:
    kb = title_resolver.kb
    labelled_names = [labelled_name for document in documents for labelled_name in document.names]
    if not labelled_names:
        raise InputError(
            f"{set_name} has no labelled names to score. Check that it is the gold file."
        )
    label_resolver = LabelResolver(set_name, labelled_names, kb)
    count_senses = cache(lambda text: len(kb.lookup(text)))
    gold_labels = {}
    for document_index, document in enumerate(documents):
        try:
            check_document(document.text, document.spans)
        except InputError as error:
            raise InputError(f"{set_name}, document {document.id}: {error}") from None
        for labelled_name in document.names:
            start, end = labelled_name[:2]
            article = title_resolver.resolve_title(label_resolver.resolve_title(labelled_name))
            is_reachable = article is not None and title_resolver.is_in_kb(article)
            is_ambiguous = is_reachable and count_senses(document.text[start:end]) > 1
            gold_labels[document_index, start, end] = GoldLabel(
                article, labelled_name.type, is_reachable, is_ambiguous
            )
    return GoldSet(set_name, documents, gold_labels)
