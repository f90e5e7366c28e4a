"""`namelink pack`: writing a KB as one archive."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

from namelink.builder.packing.archive import estimate_archive_bytes, is_archive, write_archive
from namelink.errors import BuildError
from namelink.filesystem import replace_file
from namelink.kb.custom import CUSTOM_TABLE
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.manifest import Manifest, format_table_path
from namelink.kb.staging import StagingKb
lazy from namelink.builder.custom.vocabulary import filter_context_words
lazy from namelink.builder.packing.size_search import prune_to_size
lazy from namelink.kb.tables import read_columns, write_table


def pack_kb(
    kb: KnowledgeBase,
    output_path: Path,
    max_bytes: int | None = None,
    best_compression: bool = False,
) -> Manifest:
    """Write an archive of at most `max_bytes` to `output_path`, and return its manifest."""
    output_path = Path(os.path.realpath(output_path))
    try:
        if output_path.exists() and not (
            output_path.is_file() and (not output_path.stat().st_size or is_archive(output_path))
        ):
            raise BuildError(
                f"{output_path} exists and is not a packed knowledge base, so it was not modified. "
                "Set --out to a new file name."
            )
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with replace_file(output_path) as staging_path, ExitStack() as exit_stack:
            scratch_directory = staging_path.parent
            if staging_kb := _remove_private_words(kb, scratch_directory):
                kb = exit_stack.enter_context(closing(staging_kb)).open()
            if max_bytes is not None and estimate_archive_bytes(kb.manifest) > max_bytes:
                kb = exit_stack.enter_context(
                    closing(prune_to_size(kb, max_bytes, scratch_directory, best_compression))
                ).open()
            write_archive(kb.manifest, kb.get_file_path, staging_path)
            with staging_path.open("rb+") as file:
                os.fsync(file.fileno())
    except OSError as error:
        raise BuildError(
            f"Cannot write {output_path}: {error.strerror or error}. "
            "Fix that error, or choose another --out."
        ) from error
    return kb.manifest


def _remove_private_words(kb: KnowledgeBase, scratch_directory: Path) -> StagingKb | None:
    """Return a copy of `kb` without its out-of-vocabulary context words, if it has any."""
    if not kb.has_table(CUSTOM_TABLE):
        return None
    stored_rows = read_columns(kb.get_table_path(CUSTOM_TABLE), "context_words")[0].to_pylist()
    if (filtered_rows := filter_context_words(kb, stored_rows)) == stored_rows:
        return None
    table = read_columns(kb.get_table_path(CUSTOM_TABLE))
    field = table.field("context_words")
    table = table.set_column(table.schema.get_field_index(field.name), field, [filtered_rows])
    write_table(scratch_directory / CUSTOM_TABLE, table.schema, [table], sorted_columns=["id"])
    staging_kb = StagingKb.from_base(kb, (), scratch_directory / "kb")
    staging_kb.put_file(format_table_path(CUSTOM_TABLE), scratch_directory / CUSTOM_TABLE)
    return staging_kb
