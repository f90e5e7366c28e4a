"""The public `Linker` class."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import Any

from namelink.errors import InputError
from namelink.kb.indexes import Index
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import COMMON_INDEXES
from namelink.kb.preloading import preload_indexes
from namelink.kb.store import STARTER
from namelink.linker.documents import TextWithSpans, batch_documents, check_document
from namelink.linker.pipeline import Pipeline
from namelink.linker.results.links import Links
from namelink.mentions.recogniser import RECOGNISER_INDEXES
from namelink.options import LinkerOptions
from namelink.parallel import map_ordered
from namelink.records import Entity, Span
lazy from namelink.linker.matching import Cells, Matches
lazy from namelink.linker.matching.frames import match_frame
lazy from namelink.linker.matching.matcher import Matcher
lazy from namelink.linker.results.arrow import build_entity_table, build_link_table
lazy from namelink.linker.results.frames import UserFrame


class Linker:
    """Detects the mentions in texts and links them to entities. It is thread-safe.

    `kb` is a directory created by `namelink build`; the default is NAMELINK_KB, or else the
    starter. A mention whose confidence is below `min_confidence` gets no title; the default is 0.5
    for `auto` and 0 for the other methods. `concepts` also detects common-noun topics. `types`,
    such as ["company", "LOC"], filters the results by type. If `kb` is an open KnowledgeBase, its
    index is not preloaded, which suits a linker for one short text.
    """

    def __init__(
        self,
        kb: str | os.PathLike[str] | KnowledgeBase | None = None,
        method: str = "auto",
        *,
        min_confidence: float | None = None,
        concepts: bool = False,
        types: Sequence[str] | None = None,
    ) -> None:
        self.options = LinkerOptions(method, min_confidence, concepts, types)
        self.kb = kb if isinstance(kb, KnowledgeBase) else KnowledgeBase(kb)
        self._pipeline = Pipeline(self.kb, self.options)
        if self.kb is not kb:
            indexes: list[Index[Any]] = [
                *COMMON_INDEXES,
                *RECOGNISER_INDEXES,
                *self._pipeline.method.indexes,
            ]
            preload_indexes(*map(self.kb.load_index, indexes))
        self.method, self.concepts = method, concepts
        self.min_confidence = self._pipeline.min_confidence

    def link(
        self,
        text: str,
        spans: Iterable[Span] | None = None,
        *,
        candidates: int = 0,
        explain: bool = False,
    ) -> Links:
        """Link the mentions detected in `text`, or exactly `spans` in their input order.

        `candidates` is the number of candidates to return per mention. `explain` adds an
        explanation to each link.
        """
        return self._pipeline.link_batch([check_document(text, spans)], candidates, explain)[0]

    def link_many(
        self,
        documents: Iterable[str | TextWithSpans],
        *,
        workers: int | None = None,
        candidates: int = 0,
        explain: bool = False,
    ) -> Iterator[Links]:
        """Link each text or (text, spans) pair in parallel, and stream the results in order."""
        if isinstance(documents, str):
            raise InputError(
                "documents must be an iterable of texts, got a str. Use link for one text."
            )
        if hasattr(documents, "columns"):  # iterating a frame yields its column names
            raise InputError(
                "documents must be an iterable of texts, got a data frame. "
                "Pass one column, or use link_frame."
            )
        link_batch = partial(self._pipeline.link_batch, candidates=candidates, explain=explain)
        return chain.from_iterable(map_ordered(link_batch, batch_documents(documents), workers))

    def link_frame[Frame](
        self,
        frame: Frame,
        column: str = "text",
        *,
        id_column: str | None = None,
        keep: str | Sequence[str] = (),
        entities: bool = False,
        workers: int | None = None,
    ) -> Frame:
        """Link the texts in `column` of a pandas, Polars or Arrow table.

        Return a table of the same library with one row per link, or with `entities` one per entity
        of each text. Each has its text's row number as `row`, its pandas index, its `id_column`,
        which defaults to `id` if that exists, and the columns in `keep`. A kept column with the
        name of an output column gets the prefix `input_`. A missing text has no links.
        """
        input_frame = UserFrame(frame)
        source_columns = input_frame.select_source_columns(column, id_column, keep)
        build_table = build_entity_table if entities else build_link_table
        link_frame: Frame = source_columns.join_results(
            build_table(self._pipeline, input_frame.read_texts(column), workers)
        )
        return link_frame

    def match[Frame](
        self,
        frame: Frame,
        column: str,
        context: str | Sequence[str] | None = None,
        *,
        runners_up: int = 0,
        workers: int | None = None,
    ) -> Frame:
        """Return a pandas, Polars or Arrow table with the entity of each cell of `column` added.

        Each whole cell is one mention. Its context is the `context` columns (by default all
        others), the heading and the column's other cells. `runners_up` is the number of further
        candidates to add.
        """
        match_batches = partial(self.match_batches, workers=workers)
        matched_frame: Frame = match_frame(match_batches, frame, column, context, runners_up)
        return matched_frame

    def match_batches(
        self, batches: Iterable[Cells], *, workers: int | None = None
    ) -> Iterator[Matches]:
        """Match the cells of one column as `match` does, and stream one result per batch."""
        return Matcher(self.kb, self._pipeline).match_batches(batches, workers)

    def entity(self, title: str) -> Entity | None:
        """Return the entity whose `entity_id`, title or redirect is `title`, or None."""
        entity_index = self.kb.labels.resolve_public_id(title)
        return (
            self.kb.find_entity(title) if entity_index is None else self.kb.get_entity(entity_index)
        )

    def with_options(self, **options: Any) -> Linker:
        """Return a linker on the same open knowledge base, with `options` overridden."""
        return Linker(self.kb, **(asdict(self.options) | options))

    def __reduce__(self) -> tuple[Any, ...]:
        # The starter's path may differ on the machine that unpickles this.
        path = None if self.kb.path == STARTER else str(self.kb.path)
        return partial(_unpickle_linker, path, **asdict(self.options)), ()

    def __repr__(self) -> str:
        return f"Linker({str(self.kb.path)!r}, method={self.method!r})"


def _unpickle_linker(path: str | None, **options: Any) -> Linker:
    return Linker(path or STARTER, **options)
