"""Schema migrations: reading tables from earlier releases without rewriting the KB.

The manifest records each table's version. `Store.get_table_path` applies the missing steps to a
temporary file, so all other code sees only the current schema.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy from namelink.kb.migrations.custom_entities import add_ids_and_fine_types
lazy from namelink.kb.migrations.entities import add_empty_columns
lazy from namelink.kb.migrations.ranker import name_features
lazy from namelink.kb.migrations.recogniser import name_templates
lazy from namelink.kb.store import Store

# A step takes the Store, the source path and the target path.
type MigrationStep = Callable[[Store, Path, Path], None]

# For each table, the steps from version 1 to 2, from 2 to 3, and so on. The lambdas defer the
# imports, since the steps need PyArrow and linking does not.
TABLE_STEPS: dict[str, tuple[MigrationStep, ...]] = {
    "entities": (lambda *arguments: add_empty_columns(*arguments),),
    "custom_entities": (lambda *arguments: add_ids_and_fine_types(*arguments),),
    "ranker": (lambda *arguments: name_features(*arguments),),
    "recogniser": (lambda *arguments: name_templates(*arguments),),
}

# The names that format 1 used for tables and for their counts in the manifest.
LEGACY_TABLE_NAMES = {"custom_entities": "own_entities"}


def get_table_version(table: str) -> int:
    """Return the version of `table` that this release writes."""
    return 1 + len(TABLE_STEPS.get(table, ()))


def migrate_manifest(stored_fields: dict[str, Any], format_version: int) -> dict[str, Any]:
    """Convert a manifest's fields from `format_version` to the current format."""
    if format_version == 1:
        current_names = {legacy_name: name for name, legacy_name in LEGACY_TABLE_NAMES.items()}
        return stored_fields | {
            "counts": {
                current_names.get(key, key): value for key, value in stored_fields["counts"].items()
            }
        }
    return stored_fields
