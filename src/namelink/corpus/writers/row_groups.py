"""Streaming of Parquet row groups of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq


def split_row_groups[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], max_size: int
) -> Iterator[list[Item]]:
    """Yield one or more lists of `items`. A list ends once its total size reaches `max_size`."""
    row_group: list[Item] = []
    size = 0
    for item in items:
        if size >= max_size:
            yield row_group
            row_group, size = [], 0
        row_group.append(item)
        size += get_size(item)
    yield row_group


def write_row_groups(row_groups: Iterator[pa.Table], stream: BinaryIO) -> None:
    """Write one or more `row_groups` with the same schema as a Parquet file."""
    row_group = next(row_groups)
    with pq.ParquetWriter(stream, row_group.schema, compression="zstd") as writer:
        writer.write_table(row_group)
        for row_group in row_groups:
            writer.write_table(row_group)
