"""`namelink add`: copying a KB with custom entities and rules added or removed."""

from pathlib import Path

from namelink.builder.custom.changes import CustomChanges, apply_custom_changes
from namelink.builder.runtime.workspace import Workspace
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import Manifest
from namelink.kb.staging import StagingKb
from namelink.linker.custom.overlay import list_overlay_indexes
from namelink.linker.indexes import list_required_indexes


def write_customised_kb(
    base_kb: KnowledgeBase, changes: CustomChanges, output_directory: Path
) -> Manifest:
    with Workspace(output_directory, "add") as workspace:
        staging_kb = StagingKb.from_base(
            base_kb,
            list_required_indexes(base_kb),
            workspace.scratch_directory / "kb",
            workspace.output_directory,
        )
        apply_custom_changes(staging_kb, base_kb, changes, workspace.scratch_directory)
        # Indexes that the base lacks are derived on first use, which keeps `add` fast.
        new_kb = staging_kb.open()
        base_kb.close()
        staging_kb.finish(
            [
                *list_overlay_indexes(new_kb),
                *filter(new_kb.find_index_directory, list_required_indexes(new_kb)),
            ]
        )
        workspace.publish_kb(staging_kb.directory)
    return staging_kb.manifest
