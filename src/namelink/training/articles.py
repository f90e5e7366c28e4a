"""Held-out articles, the training data of the ranker and the recogniser."""

from collections.abc import Sequence
from typing import NamedTuple


class LabelledArticle(NamedTuple):
    """An article with the links in its prose."""

    entity_id: int
    title: str
    text: str
    # start, end and entity id, which is negative if unresolved
    links: list[tuple[int, int, int]]
    table_entity_ids: Sequence[int] = ()  # the first link targets in its tables and infoboxes
