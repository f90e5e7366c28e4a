"""Filters the entities of a knowledge base by the `types` option."""

from collections.abc import Iterable, Sequence

from namelink.entity_types import TYPES
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.options import TypeFilter


class EntityFilter:
    def __init__(self, types: Sequence[str], kb: KnowledgeBase) -> None:
        self._labels = kb.labels
        self._type_filter = TypeFilter(types, kb.labels.fine_types, kb.path)

    def compute_mask(self, entity_ids: Iterable[int], type_indices: Iterable[int]) -> list[bool]:
        """Return whether each entity passes, given the index in TYPES of its reported type."""
        labels, first_custom_id = self._labels.label_tuples, self._labels.first_custom_id
        return [
            self._type_filter.is_selected(
                TYPES[type_index], fine_type, entity_id >= first_custom_id
            )
            for entity_id, type_index in zip(entity_ids, type_indices, strict=True)
            for _, _, _, _, _, fine_type in [labels[entity_id]]
        ]
