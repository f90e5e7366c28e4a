"""Chunked sparse matrices: Parquet storage, out-of-core row sums and pruning."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from namelink.jit import kernel
from namelink.jit.types import Ids, Offsets, Weights
from namelink.kb.tables import TableWriter, create_list_column, flatten_list_column
from namelink.parallel import map_ordered
from namelink.ranking.papers.sparse_vectors import (
    Accumulator,
    SparseVectors,
    add_row,
    create_accumulator,
    normalise_vector,
    pop_top_k,
)

CHUNK_ROWS = 1 << 13
_SCHEMA = pa.schema(
    [("id", pa.int32()), ("columns", pa.list_(pa.int32())), ("weights", pa.list_(pa.float16()))]
)


def to_sparse_vectors(table: pa.Table) -> SparseVectors:
    columns, bounds = flatten_list_column(table["columns"])
    return SparseVectors(
        bounds, columns.copy(), flatten_list_column(table["weights"])[0].astype(np.float32)
    )


def write_matrix(path: Path, chunks: Iterable[SparseVectors], *, is_dense: bool = False) -> None:
    """Write one row per vector. If `is_dense`, each vector has either all columns or none."""
    schema, row_count = _SCHEMA.remove(1) if is_dense else _SCHEMA, 0
    with TableWriter(path, schema, sorted_columns=["id"], group_rows=CHUNK_ROWS) as writer:
        for chunk in chunks:
            columns = {
                "id": np.arange(row_count, row_count := row_count + len(chunk)),
                "weights": create_list_column(chunk.weights.astype(np.float16), chunk.bounds),
            }
            if not is_dense:
                columns["columns"] = create_list_column(chunk.columns, chunk.bounds)
            writer.write(pa.table(columns))


def split_rows(matrix: SparseVectors) -> Iterator[SparseVectors]:
    for start in range(0, len(matrix), CHUNK_ROWS):
        bounds = matrix.bounds[start : start + CHUNK_ROWS + 1]
        entries = slice(bounds[0], bounds[-1])
        yield SparseVectors(bounds - bounds[0], matrix.columns[entries], matrix.weights[entries])


def sum_by_owner(
    database: DuckDBPyConnection,
    query: str,
    shape: tuple[int, int],
    postprocess: Callable[[SparseVectors], SparseVectors],
    worker_count: int,
) -> Iterator[SparseVectors]:
    """Yield chunks of a matrix whose row `i` is the sum of the vectors with owner `i`.

    `query` must return `owner`, `columns` and `weights`, sorted by `owner`.
    """

    def sum_chunk(owner_chunk: tuple[pa.Table, range]) -> SparseVectors:
        table, owners = owner_chunk
        group_bounds = np.searchsorted(table["owner"], np.arange(owners.start, owners.stop + 1))
        return postprocess(
            SparseVectors(
                *_sum_groups(to_sparse_vectors(table), group_bounds, create_accumulator(shape[1]))
            )
        )

    reader = database.sql(query).to_arrow_reader(CHUNK_ROWS)
    return map_ordered(sum_chunk, _chunk_by_owner(reader, shape[0]), worker_count)


def _chunk_by_owner(
    reader: pa.RecordBatchReader, owner_count: int
) -> Iterator[tuple[pa.Table, range]]:
    pending_rows, first_owner = reader.schema.empty_table(), 0
    for batch in reader:
        pending_rows = pa.concat_tables([pending_rows, pa.table(batch)])
        # The last owner's vectors may continue in the next batch.
        if len(batch) and (last_owner := batch["owner"][-1].as_py()) > first_owner:
            split_index = int(np.searchsorted(pending_rows["owner"], last_owner))
            yield pending_rows[:split_index], range(first_owner, last_owner)
            pending_rows, first_owner = pending_rows[split_index:], last_owner
    yield pending_rows, range(first_owner, owner_count)


@kernel
def _sum_groups(
    vectors: SparseVectors, group_bounds: Offsets, accumulator: Accumulator
) -> tuple[Offsets, Ids, Weights]:
    bounds = np.zeros(len(group_bounds), np.int64)
    columns = np.empty(len(vectors.weights), np.int32)
    weights = np.empty(len(vectors.weights), np.float32)
    for group_index in range(len(group_bounds) - 1):
        for row in range(group_bounds[group_index], group_bounds[group_index + 1]):
            add_row(accumulator, vectors, row, 1.0)
        summed_columns, sums = pop_top_k(accumulator, len(columns))
        output_index = bounds[group_index]
        for entry_index in range(len(sums)):
            columns[output_index + entry_index] = summed_columns[entry_index]
            weights[output_index + entry_index] = sums[entry_index]
        bounds[group_index + 1] = output_index + len(sums)
    return bounds, columns[: bounds[-1]], weights[: bounds[-1]]


def prune_rows(vectors: SparseVectors, max_entries: int) -> SparseVectors:
    """Return each row's `max_entries` largest positive weights, descending and normalised."""
    return SparseVectors(*_select_top_weights(vectors, max_entries))


@kernel
def _select_top_weights(vectors: SparseVectors, max_entries: int) -> tuple[Offsets, Ids, Weights]:
    # Positive floats sort like their bit patterns. The column in the low bits breaks ties.
    keys = np.empty(len(vectors.weights), np.int64)
    for entry_index, bits in enumerate(vectors.weights.view(np.int32)):
        keys[entry_index] = -(np.int64(bits) << 32) + vectors.columns[entry_index]
    bounds = np.zeros(len(vectors.bounds), np.int64)
    columns, weights = np.empty(len(keys), np.int32), np.empty(len(keys), np.float32)
    weight_bits = weights.view(np.int32)
    for row in range(len(bounds) - 1):
        entries, output_index = keys[vectors.bounds[row] : vectors.bounds[row + 1]], bounds[row]
        entries.sort()
        for key in entries[:max_entries]:
            if key < 0:
                columns[output_index], weight_bits[output_index] = key & 0xFFFFFFFF, -(key >> 32)
                output_index += 1
        bounds[row + 1] = output_index
        normalise_vector(weights[bounds[row] : output_index])
    return bounds, columns[: bounds[-1]], weights[: bounds[-1]]
