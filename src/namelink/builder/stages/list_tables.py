"""Tables that hold one list of integers for each entity."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.jit.types import Ids
from namelink.kb.tables import create_list_column, write_table


def write_list_table(
    path: Path, column_name: str, pairs: Iterable[pa.RecordBatch], entity_count: int
) -> None:
    """Write (entity, value) `pairs`, sorted by entity, as lists. Other entities get empty lists."""
    schema = pa.schema([("entity", pa.int32()), (column_name, pa.list_(pa.int32()))])
    chunks = (pa.table(columns, schema.names) for columns in _group_by_entity(pairs, entity_count))
    write_table(path, schema, chunks, sorted_columns=["entity"])


def _group_by_entity(
    pairs: Iterable[pa.RecordBatch], entity_count: int
) -> Iterator[list[pa.Array]]:
    pending_pairs = np.zeros((2, 0), np.int32)
    first_entity_id = 0
    for chunk in pairs:
        pending_pairs = np.hstack((pending_pairs, np.array(chunk.columns, np.int32)))
        if pending_pairs.size:
            # The last entity's list may continue in the next chunk.
            last_entity_id = int(pending_pairs[0, -1])
            yield _build_columns(pending_pairs, first_entity_id, last_entity_id)
            pending_pairs = pending_pairs[:, pending_pairs[0] == last_entity_id]
            first_entity_id = last_entity_id
    yield _build_columns(pending_pairs, first_entity_id, entity_count)


def _build_columns(pairs: Ids, start: int, end: int) -> list[pa.Array]:
    bounds = np.searchsorted(pairs[0], np.arange(start, end + 1))
    return [pa.array(np.arange(start, end)), create_list_column(pairs[1, : bounds[-1]], bounds)]
