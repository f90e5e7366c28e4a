"""Top-k selection by weighted count, which reduces an entity's link contexts to its signature."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from namelink.builder.stages.signatures.link_contexts import LINK_CONTEXT, LinkContexts
from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.memory import prefetch_bytes
from namelink.jit.top_k import select_top_k
from namelink.jit.types import Counts, EntityIds, Ids, Matrix, Offsets, Scores, Weights
from namelink.kb.tables import create_list_column
from namelink.ragged import argsort_stable

LIST_COLUMNS = ("words", "neighbours", "beside")
_MAX_LIST_LENGTHS = {"words": 56, "neighbours": 36, "beside": 12}
_WEIGHT, _DISCOUNT, _COUNT = range(3)
_PREFETCH_DISTANCE = 4  # contexts


@dataclass(frozen=True, eq=False)
class _GroupedContexts(Arrays):
    """Link contexts sorted by entity. Entity `i` has the rows `bounds[i]:bounds[i + 1]`."""

    bounds: Offsets
    rows: LinkContexts
    cells: Ids  # an int32 view of `rows`; the current list is in the columns `start:end`
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class _ItemCounters(Arrays):
    items: Matrix  # one row per item: _WEIGHT, _DISCOUNT and _COUNT
    distinct_items: Ids
    scores: Scores
    top_scores: Scores


class Summariser(threading.local):
    """Holds thread-local count tables, which are too large to allocate for each partition."""

    def __init__(self, weights: dict[str, Matrix], length_fractions: Weights) -> None:
        self._weights, self._length_fractions = weights, length_fractions

    @cached_property
    def _item_tables(self) -> dict[str, Matrix]:
        return {
            list_name: np.pad(weights, ((0, 0), (0, 1)))
            for list_name, weights in self._weights.items()
        }

    def summarise_contexts(
        self, contexts: LinkContexts, entity_ids: EntityIds
    ) -> list[list[pa.Array]]:
        """Return two versions of LIST_COLUMNS: with and without the held-out contexts."""
        rows = contexts.take(argsort_stable(np.ascontiguousarray(contexts["entity"])))
        bounds = np.append(np.searchsorted(rows["entity"], entity_ids), len(rows))
        cells = rows.view(np.int32).reshape(-1, rows.itemsize // 4)
        versions: list[list[pa.Array]] = [[], []]
        for list_name in LIST_COLUMNS:
            start, width = LINK_CONTEXT.fields[list_name][1] // 4, LINK_CONTEXT[list_name].shape[0]  # type: ignore[index]
            grouped_contexts = _GroupedContexts(bounds, rows, cells, start, start + width)
            capacity = int(np.diff(bounds).max(initial=0)) * width
            counters = _ItemCounters(
                self._item_tables[list_name],
                np.empty(capacity, np.int32),
                *np.empty((2, capacity), np.float32),
            )
            excluded_ids = entity_ids if list_name == "neighbours" else np.full(len(entity_ids), -1)
            item_ids, list_bounds = _select_top_items(
                grouped_contexts,
                counters,
                self._compute_list_lengths(list_name, entity_ids),
                excluded_ids,
            )
            for version, ids, offsets in zip(versions, item_ids, list_bounds, strict=True):
                version.append(create_list_column(ids[: offsets[-1]], offsets))
        return versions

    def _compute_list_lengths(self, list_name: str, entity_ids: EntityIds) -> Counts:
        return np.ceil(_MAX_LIST_LENGTHS[list_name] * self._length_fractions[entity_ids]).astype(
            np.int64
        )


@kernel
def _select_top_items(
    contexts: _GroupedContexts, counters: _ItemCounters, lengths: Counts, excluded_ids: Ids
) -> tuple[Ids, Offsets]:
    """Return the item ids of both versions, and the bounds of each entity's list in them."""
    capacity = 0
    for entity_index, length in enumerate(lengths):
        row_count = contexts.bounds[entity_index + 1] - contexts.bounds[entity_index]
        capacity += min(length, row_count * (contexts.end - contexts.start))
    item_ids = np.empty((2, capacity), np.int32)
    list_bounds = np.zeros((2, len(lengths) + 1), np.int64)
    _fill_versions(contexts, counters, lengths, excluded_ids, item_ids, list_bounds)
    return item_ids, list_bounds


@jit_no_refcount
def _fill_versions(
    contexts: _GroupedContexts,
    counters: _ItemCounters,
    lengths: Counts,
    excluded_ids: Ids,
    item_ids: Ids,
    list_bounds: Offsets,
) -> None:
    for entity_index, length in enumerate(lengths):
        start, end = contexts.bounds[entity_index], contexts.bounds[entity_index + 1]
        held_out_count = selected_count = 0
        for row in range(start, end):
            held_out_count += contexts.rows[row]["held_out"]
        for version in range(2):
            output_buffer = item_ids[version, list_bounds[version, entity_index] :]
            if version == 0 or held_out_count:
                context_count = end - start - version * held_out_count
                distinct_count = _score_items(
                    contexts, counters, start, end, context_count, excluded_ids[entity_index]
                )
                selected_count = select_top_k(
                    counters.distinct_items[:distinct_count],
                    counters.scores[:distinct_count],
                    output_buffer[:length],
                    counters.top_scores,
                )
            else:
                for i in range(selected_count):
                    output_buffer[i] = item_ids[0, list_bounds[0, entity_index] + i]
            list_bounds[version, entity_index + 1] = (
                list_bounds[version, entity_index] + selected_count
            )


@jit_no_refcount
def _score_items(
    contexts: _GroupedContexts,
    counters: _ItemCounters,
    start: int,
    end: int,
    context_count: int,
    excluded_id: int,
) -> int:
    """Fill `distinct_items` and `scores` in `counters`, and return the number of items.

    Held-out rows are skipped if `context_count` is less than `end - start`.
    """
    items, lists, distinct_count = counters.items, contexts.cells, 0
    columns = slice(contexts.start, contexts.end)
    # The weight of the entity's own page grows with the number of contexts that compete with it.
    article_weight = np.float32(1 + 0.5 * np.sqrt(context_count))
    for row in range(start, end):
        for stored_id in lists[min(row + _PREFETCH_DISTANCE, len(lists) - 1)][columns]:
            prefetch_bytes(items, (stored_id - 1) * items.shape[1], 1)
        if contexts.rows[row]["held_out"] and context_count < end - start:
            continue
        weight = article_weight if contexts.rows[row]["is_own_article"] else np.float32(1)
        for stored_id in lists[row][columns]:
            if stored_id == 0:
                break
            item = np.uint32(stored_id - 1)
            if item != excluded_id:
                counters.distinct_items[distinct_count] = item
                distinct_count += items[item, _COUNT] == 0
                items[item, _COUNT] += weight
    for item_index in range(distinct_count):
        item_row = items[np.uint32(counters.distinct_items[item_index])]
        counters.scores[item_index] = (
            np.sqrt(item_row[_COUNT] - item_row[_DISCOUNT]) * item_row[_WEIGHT]
        )
        item_row[_COUNT] = 0
    return distinct_count
