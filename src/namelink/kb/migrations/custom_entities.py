"""Migration steps for the `custom_entities` table."""

from pathlib import Path

import pyarrow as pa

from namelink.kb.store import Store
from namelink.kb.tables import read_columns, write_table


def add_ids_and_fine_types(_store: Store, source_path: Path, target_path: Path) -> None:
    """Add null columns for the ids, fine types and context words that format 1 lacked."""
    table = read_columns(source_path)
    for column in ("entity_id", "fine_type", "context_words"):
        table = table.append_column(column, pa.nulls(len(table), pa.string()))
    write_table(target_path, table.schema, [table])
