"""Migration of the `entities` table, which had no fine types or coordinates in format 1."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from namelink.kb.store import Store
from namelink.kb.tables import TableWriter, read_table_chunks

_ADDED_FIELDS = (
    pa.field("fine_type", pa.dictionary(pa.int8(), pa.string())),
    pa.field("latitude", pa.float32()),
    pa.field("longitude", pa.float32()),
)


def add_empty_columns(store: Store, source_path: Path, target_path: Path) -> None:
    with TableWriter(
        target_path, pa.schema([*pq.read_schema(source_path), *_ADDED_FIELDS])
    ) as writer:
        for chunk in read_table_chunks(source_path):
            for field in _ADDED_FIELDS:
                chunk = chunk.append_column(field, pa.nulls(len(chunk), field.type))
            writer.write(chunk)
