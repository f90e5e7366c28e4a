"""Derivation of hash tables that map keys to row ranges, by hash partitioning."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from namelink.errors import KnowledgeBaseError
from namelink.jit.hashing import create_small_hash_table, insert_keys
from namelink.jit.types import HashKeys, Ids, Positions, Records
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import MAX_RANGE_ROWS, pack_ranges
from namelink.ragged import argsort_stable, find_run_starts

_BUCKET_COUNT = 64


def write_ranges(
    writer: IndexWriter,
    fields: tuple[str, str],
    chunks: Iterable[tuple[HashKeys, Records]],
    select_rows: Callable[[HashKeys, Records], Positions],
) -> None:
    """Write the hash table and the rows to `fields`. `chunks` must not be empty.

    `select_rows` receives all rows of a subset of the keys, in input order. It returns the indices
    of the rows to write, in output order, with the rows of each key contiguous.
    """
    entries, row_count = [], 0
    for keys, rows in partition_by_key(chunks):
        selected_rows = select_rows(keys, rows) if len(keys) else np.zeros(0, np.int64)
        writer.append(fields[1], rows.take(selected_rows))
        starts = find_run_starts(keys[selected_rows])
        range_lengths = np.diff(starts, append=len(selected_rows))
        entries.append(pack_ranges(keys[selected_rows[starts]], starts + row_count, range_lengths))
        row_count += len(selected_rows)
    if row_count >= MAX_RANGE_ROWS:
        raise KnowledgeBaseError(
            f"The index would have {row_count:,} {fields[1]}, and its limit is "
            f"{MAX_RANGE_ROWS:,}. Build a smaller knowledge base, with --min-links."
        )
    write_small_table(writer, fields[0], entries)


def select_first_per_key(max_rows: int, keys: HashKeys, _rows: Records | None = None) -> Positions:
    """Select the first `max_rows` rows of each key, as `select_rows` for `write_ranges`."""
    order = argsort_stable(keys)
    is_selected = np.ones(len(keys), np.bool_)
    is_selected[max_rows:] = keys[order[max_rows:]] != keys[order[:-max_rows]]
    return order[is_selected]


def write_small_table(writer: IndexWriter, field: str, entries: list[tuple[HashKeys, Ids]]) -> None:
    """Write a hash table to `field`, consuming `entries`, chunks of keys and values."""
    table = create_small_hash_table(sum(len(keys) for keys, _ in entries))
    while entries:
        insert_keys(table, *entries.pop())
    writer.append(field, table)


def partition_by_key(
    chunks: Iterable[tuple[HashKeys, Records]],
) -> Iterator[tuple[HashKeys, Records]]:
    """Yield all rows of one hash bucket at a time, preserving their input order."""
    buckets: list[list[tuple[HashKeys, Records]]] = [[] for _ in range(_BUCKET_COUNT)]
    for keys, rows in chunks:
        bucket_ids = ((keys >> 32) % _BUCKET_COUNT).astype(np.uint8)
        order = np.argsort(bucket_ids, stable=True)
        bounds = np.searchsorted(bucket_ids[order], np.arange(_BUCKET_COUNT + 1))
        for bucket, (start, end) in zip(buckets, pairwise(bounds), strict=True):
            bucket.append((keys[order[start:end]], rows.take(order[start:end])))
    while buckets:
        key_chunks, row_chunks = zip(*buckets.pop(), strict=True)
        yield np.concatenate(key_chunks), np.concatenate(row_chunks, dtype=row_chunks[0].dtype)
