"""Lists the indexes that linking needs from a knowledge base."""

from typing import Any

from namelink.kb.indexes import Index
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import COMMON_INDEXES
from namelink.linker.custom.overlay import list_overlay_indexes
from namelink.mentions.foreign_text import LANGUAGE_MODEL
from namelink.mentions.recogniser import RECOGNISER_INDEXES
from namelink.ranking.registry import list_available_methods, load_method_class


def list_required_indexes(kb: KnowledgeBase) -> list[Index[Any]]:
    """Return every index that any method of `kb` needs, without duplicates."""
    method_indexes = (
        index
        for method in list_available_methods(kb)
        for index in load_method_class(method).indexes
    )
    indexes = (
        *COMMON_INDEXES,
        *RECOGNISER_INDEXES,
        LANGUAGE_MODEL,
        *method_indexes,
        *list_overlay_indexes(kb),
    )
    return list(dict.fromkeys(indexes))
