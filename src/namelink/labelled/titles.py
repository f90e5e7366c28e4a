"""Resolution of label targets, such as Wikidata items, to the titles of one knowledge base."""

import re
from collections.abc import Sequence

import numpy as np

from namelink.errors import InputError
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ENTITIES
from namelink.labelled.documents import LabelledName

_WIKIDATA_ID = re.compile(r"Q[1-9][0-9]{0,8}")


class LabelResolver:
    """Resolves Wikidata and cross-language links to titles of the knowledge base's wiki."""

    def __init__(self, source_name: str, names: Sequence[LabelledName], kb: KnowledgeBase) -> None:
        language = kb.manifest.site.language
        self._language = language if any(name.language == language for name in names) else None
        titles = {name.title for name in names if name.title}
        bare_item_ids = {
            title for title in titles if _WIKIDATA_ID.fullmatch(title) and not kb.find_entity(title)
        }
        item_ids = bare_item_ids | {name.wikidata for name in names if name.wikidata}
        self._titles_by_item = _find_item_titles(kb, item_ids) if item_ids else {}
        self._custom_spellings = _find_underscored_spellings(kb, titles)
        if item_ids and not self._titles_by_item and titles == bare_item_ids:
            raise InputError(
                f"{source_name} links to Wikidata items, and {kb.path} contains none of them. "
                "Build it with the dump's page_props file, or label with titles."
            )

    def resolve_title(self, name: LabelledName) -> str | None:
        # Data sets link to another language's wiki when their own language has no article.
        is_foreign = self._language and name.language not in (None, self._language)
        target = name.wikidata or (None if is_foreign else name.title)
        return self._titles_by_item.get(target) or self._custom_spellings.get(target, target)


def _find_underscored_spellings(kb: KnowledgeBase, titles: set[str]) -> dict[str | None, str]:
    """Restore the underscores, which readers replace with spaces, of custom titles and ids."""
    return {
        title: spelling
        for label in kb.labels.get_labels(_list_custom_entity_ids(kb))
        for spelling in (label.entity_id, label.title)
        if spelling
        and "_" in spelling
        and (title := spelling.replace("_", " ").strip()) in titles
        and not kb.find_entity(title)
    }


def _list_custom_entity_ids(kb: KnowledgeBase) -> range:
    return range(kb.labels.first_custom_id, kb.labels.first_custom_id + len(kb.labels.custom_types))


def _find_item_titles(kb: KnowledgeBase, item_ids: set[str]) -> dict[str | None, str | None]:
    numeric_ids = [int(item_id[1:]) for item_id in item_ids]
    article_entity_ids = np.flatnonzero(
        np.isin(kb.load_index(ENTITIES).attributes["wikidata"], numeric_ids)
    ).tolist()
    labels = kb.labels.get_labels([*article_entity_ids, *_list_custom_entity_ids(kb)])
    return {label.wikidata: label.title for label in labels if label.wikidata in item_ids}
