"""Converts a window of cells to a batch with one document per query: its name, then its row."""

from operator import itemgetter
from weakref import WeakKeyDictionary, proxy

import numpy as np

from namelink.candidates.cells.countries import CountryResolver
from namelink.candidates.cells.identifiers import IdentifierResolver
from namelink.candidates.cells.placeholders import PlaceholderDetector
from namelink.candidates.cells.queries import CellQuery, QueryGenerator
from namelink.candidates.cells.rewriting import Query
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import NO_ENTITY
from namelink.linker.matching.cells import CELL_SEPARATOR, Window
from namelink.linker.matching.resolution import ResolvedCells
from namelink.mentions.batch import Batch
from namelink.mentions.input_spans import InputSpans
from namelink.mentions.recogniser import Recogniser
from namelink.ranking.method import CellQueries
from namelink.text.buffers import join_texts

_component_cache: WeakKeyDictionary[
    KnowledgeBase, tuple[QueryGenerator, PlaceholderDetector, CountryResolver, IdentifierResolver]
] = WeakKeyDictionary()


class QueryBatchBuilder:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._recogniser = Recogniser(kb)
        self._kb = kb
        if kb not in _component_cache:
            _component_cache[kb] = (
                QueryGenerator(kb),
                PlaceholderDetector(kb),
                CountryResolver(proxy(kb)),  # a strong reference would prevent eviction
                IdentifierResolver(proxy(kb)),
            )
        self._generator, self._placeholders, self._countries, self.identifiers = _component_cache[
            kb
        ]

    def build_batch(self, window: Window) -> tuple[Batch, CellQueries, ResolvedCells]:
        """Return the batch and queries of a non-empty result of `select_matchable_rows`."""
        cell_queries, resolved_cells = self._generate_queries(window)
        heading = f"{CELL_SEPARATOR}{window.heading.lower()}" if window.heading else ""
        texts = join_texts(
            [
                f"{name}{', ' if remainder else ''}{remainder}"
                f"{window.contexts[cell_index]}{heading}"
                for cell_index, (name, remainder, _) in cell_queries
            ]
        )
        starts = texts.bounds[:-1].copy()
        ends = starts + np.array([len(query.name) for _, query in cell_queries])
        batch = self._recogniser.detect_mentions(
            texts,
            InputSpans(starts, ends, np.arange(len(starts) + 1), np.ones(len(starts), np.bool_)),
        )
        # A cell is never a short form of a name in its row, as "Chicago" is of "Chicago Bulls" in
        # prose.
        mention_rows = np.flatnonzero(batch.mentions["is_reported"])
        batch.mentions["antecedent"][mention_rows] = mention_rows
        heading_words = self._generator.tokenize([window.heading])[1].tokens["word"]
        cell_indexes = np.array([cell_index for cell_index, _ in cell_queries])
        edits = np.array([query.edits for _, query in cell_queries], np.int64)
        queries = CellQueries(mention_rows, cell_indexes, edits, heading_words[heading_words >= 0])
        return batch, queries, resolved_cells

    def _generate_queries(self, window: Window) -> tuple[list[CellQuery], ResolvedCells]:
        """Return the queries in cell order. A resolved cell keeps its first, for the overlay."""
        names, is_known = window.names, self._generator.mask_known_names(window.names)
        is_placeholder, ambiguous_indexes = self._placeholders.detect_placeholders(names, is_known)
        entity_ids = dict.fromkeys(np.flatnonzero(is_placeholder).tolist(), NO_ENTITY)
        titles = self._countries.find_titles(names, window.heading, is_known, is_placeholder)
        title_queries = []
        for cell_index, title in titles.items():
            if (entity_id := self._countries.find_entity_id(title)) is not None:
                entity_ids[cell_index] = entity_id
                title_queries.append((cell_index, Query(title)))
        needs_rewrites = ~is_known
        needs_rewrites[list(entity_ids)] = False
        cell_queries = [*self._generator.generate_queries(names, needs_rewrites), *title_queries]
        return sorted(cell_queries, key=itemgetter(0)), ResolvedCells(entity_ids, ambiguous_indexes)
