"""Loading of a user's labelled files: title resolution and the holdout split."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from namelink.corpus.readers.files import format_path
from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.labelled import LabelledDocument, read_labelled
from namelink.labelled.titles import LabelResolver

log = logging.getLogger("namelink")

_MIN_RESOLVED_FRACTION = 0.5  # of the titles
_MIN_LINKED_FRACTION = 0.1  # of the names; the others are NIL
_DOCUMENTS_PER_HOLDOUT = 5


def read_labels(kb: KnowledgeBase, files: Sequence[Path]) -> list[LabelledDocument]:
    """Read `files`, and replace each title that resolves in `kb` with its canonical form."""
    resolver = _TitleResolver(kb)
    return [document for path in files for document in resolver.read_file(path)]


def split_holdout(
    documents: Sequence[LabelledDocument],
) -> tuple[list[LabelledDocument], list[LabelledDocument]]:
    """Split `documents` into training and holdout sets. Duplicate texts stay together."""
    texts = list(dict.fromkeys(document.text for document in documents if document.names))
    holdout_texts = set(random.Random(0).sample(texts, len(texts) // _DOCUMENTS_PER_HOLDOUT))
    return (
        [document for document in documents if document.text not in holdout_texts],
        [document for document in documents if document.text in holdout_texts],
    )


class _TitleResolver:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb, self._resolve_title = kb, cache(self._find_canonical_title)

    def read_file(self, path: Path) -> list[LabelledDocument]:
        source, documents = format_path(path), list(read_labelled(path))
        if not any(document.names for document in documents):
            raise InputError(
                f"{source} has no labelled names. "
                "Pass CoNLL files, or JSON Lines with a list of links for each text."
            )
        links = [name for document in documents if document.has_links for name in document.names]
        label_titles = LabelResolver(source, links, self._kb)
        if links:
            self._validate_titles(source, [label_titles.resolve_title(name) for name in links])
        resolved_documents = []
        for document in documents:
            input_titles = map(label_titles.resolve_title, document.names)
            names = tuple(
                name._replace(
                    title=title and (self._resolve_title(title) or title),
                    wikidata=None,
                    language=None,
                )
                for name, title in zip(document.names, input_titles, strict=True)
            )
            resolved_documents.append(document._replace(names=names))
        return resolved_documents

    def _validate_titles(self, source: str, link_titles: list[str | None]) -> None:
        """Raise InputError if too few titles resolve, since each would be learned as NIL."""
        titles = list(filter(None, link_titles))
        unresolved_counts = Counter(title for title in titles if not self._resolve_title(title))
        resolved_count = len(titles) - unresolved_counts.total()
        summary = f"{source}: {resolved_count:,} of {len(titles):,} titles resolved"
        if unresolved_counts:
            examples = ", ".join(repr(title) for title, _ in unresolved_counts.most_common(3))
            summary += f". {self._kb.path} lacks the others, such as {examples}"
        if resolved_count < _MIN_RESOLVED_FRACTION * len(titles):
            raise InputError(
                f"{summary}. Training requires at least {_MIN_RESOLVED_FRACTION:.0%}. Use the "
                "knowledge base's titles or Wikidata ids, add custom entities first with "
                "`namelink add`, or select another knowledge base with --kb."
            )
        if resolved_count < _MIN_LINKED_FRACTION * len(link_titles):
            raise InputError(
                f"{source}: only {resolved_count:,} of {len(link_titles):,} names link to an "
                f"article, but training requires at least {_MIN_LINKED_FRACTION:.0%}. Use titles, "
                "or URLs of Wikipedia, DBpedia or Wikidata. "
                'To train only the recogniser, omit "title".'
            )
        log.info("%s%s.", summary, ", which count as no article" * bool(unresolved_counts))

    def _find_canonical_title(self, title: str) -> str | None:
        """Resolve `title` as a title, a redirect or a custom entity id, else ignoring case."""
        if entity := self._kb.find_entity(title):
            return entity.title
        if title in self._custom_titles_by_id:
            return self._custom_titles_by_id[title]
        senses = self._kb.lookup(title)
        for sense in senses:
            if sense.entity.title.casefold() == title.casefold():
                return sense.entity.title
        redirect_targets = [sense.entity.title for sense in senses if "redirect" in sense.sources]
        return redirect_targets[0] if len(redirect_targets) == 1 else None

    @cached_property
    def _custom_titles_by_id(self) -> dict[str | None, str | None]:
        labels = self._kb.labels
        entity_indexes = range(
            labels.first_custom_id, labels.first_custom_id + len(labels.custom_types)
        )
        return {label.entity_id: label.title for label in labels.get_labels(entity_indexes)}
