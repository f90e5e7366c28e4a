"""Link resolution: each shard's pages and links, with titles mapped to entity ids."""

from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from namelink.builder.pages import OTHER_PAGE, RED_LINK, PageRole
from namelink.builder.runtime.job import Job
from namelink.builder.runtime.scratch import write_scratch_table
from namelink.builder.stages.shards import TEXT_ROW_GROUP_SIZE
from namelink.builder.wiki import count_rows, list_shard_files
from namelink.jit import kernel
from namelink.jit.hashing import (
    HASH_BASE,
    NOT_FOUND,
    HashTable,
    create_hash_table,
    extend_hash,
    find_values,
    insert_keys,
    intern_key,
)
from namelink.jit.types import Bytes, EntityIds, HashKeys, Mask, Offsets, Positions
from namelink.kb.tables import read_columns, read_table_chunks
from namelink.text.columns import get_column_bytes

_LABELLED_ROLES = (PageRole.HELD_OUT, PageRole.LEFT_OUT)
_MAX_NON_TEXT_LINKS = 200


def resolve_links(
    job: Job,
    pages_directory: Path,
    links_directory: Path,
    text_directory: Path,
    titles_directory: Path,
    output_directory: Path,
) -> None:
    """Write the directories `pages`, `links` and `labelled_articles`.

    Pages gain the columns `entity`, `kind` and `role`. The labelled articles are the held-out and
    left-out ones, whose text is needed after all other text has been deleted.
    """
    for directory_name in ("pages", "links", "labelled_articles"):
        (output_directory / directory_name).mkdir()
    shard_names = [file.name for file in list_shard_files(pages_directory)]
    title_table = _build_title_table(titles_directory / "titles.parquet")
    page_attributes = read_columns(
        titles_directory / "pages.parquet", "shard", "entity", "kind", "role"
    )
    shard_bounds = np.searchsorted(page_attributes["shard"], np.arange(len(shard_names) + 1))

    def resolve_shard(shard_index: int) -> list[bytes]:
        shard = shard_names[shard_index]
        pages = read_columns(pages_directory / shard)
        for column_name in ("entity", "kind", "role"):
            pages = pages.append_column(
                column_name,
                page_attributes[column_name][
                    shard_bounds[shard_index] : shard_bounds[shard_index + 1]
                ],
            )
        links = _resolve_shard_links(read_columns(links_directory / shard), pages, title_table)
        write_scratch_table(output_directory / "pages" / shard, pages)
        write_scratch_table(output_directory / "links" / shard, links)
        return [
            _serialise_labelled_articles(role, pages, links, text_directory / shard)
            for role in _LABELLED_ROLES
        ]

    for lines in job.map_with_progress("Resolving links", resolve_shard, range(len(shard_names))):
        for role, role_lines in zip(_LABELLED_ROLES, lines, strict=True):
            with (output_directory / "labelled_articles" / f"{role.name}.jsonl").open("ab") as file:
                file.write(role_lines)


def _resolve_shard_links(links: pa.Table, pages: pa.Table, title_table: HashTable) -> pa.Table:
    """Return `links` with each one's target `entity` and its page's `source`, `kind` and `role`.

    `first_use` marks the first link on a page with that anchor and entity. `in_prose` marks links
    in running text, except the second part of "Salem, Oregon", where the sense distribution is
    skewed.
    """
    table_values = find_values(title_table, _hash_strings(*get_column_bytes(links["target"])))
    entity_ids = np.where(table_values == NOT_FOUND, RED_LINK, table_values + OTHER_PAGE).astype(
        np.int32
    )
    page_rows, starts, ends = (links[name].to_numpy() for name in ("row", "start", "end"))
    source_ids, page_kinds, page_roles, lead_starts, lead_ends = (
        pages[name].to_numpy()[page_rows]
        for name in ("entity", "kind", "role", "lead_start", "lead_end")
    )
    anchor_keys = _hash_strings(*get_column_bytes(links["anchor"]))
    columns = {name: links[name] for name in ("row", "anchor", "start", "end", "region")} | {
        "source": source_ids,
        "kind": page_kinds,
        "role": page_roles,
        "entity": entity_ids,
        "in_lead": (starts >= lead_starts) & (starts < lead_ends),
        "in_prose": (starts >= 0) & (starts - np.roll(ends, 1) != len(", ")),
        "first_use": _mark_first_uses(page_rows, anchor_keys, entity_ids),
    }
    return pa.table(columns)


def _serialise_labelled_articles(
    role: PageRole, pages: pa.Table, links: pa.Table, text_path: Path
) -> bytes:
    """Return the LabelledArticle fields of each page with `role`, as JSON Lines."""
    rows = np.flatnonzero(pages["role"].to_numpy() == role).tolist()
    if not rows:
        return b""
    with pq.ParquetFile(text_path) as file:
        row_groups = {
            group_index: file.read_row_group(group_index)["text"]
            for group_index in {row // TEXT_ROW_GROUP_SIZE for row in rows}
        }
    lines = []
    for row, start, end in zip(
        rows, *np.searchsorted(links["row"], np.add.outer([0, 1], rows)), strict=True
    ):
        spans = np.column_stack([links[name][start:end] for name in ("start", "end", "entity")])
        text_links = [span for span in spans.tolist() if 0 <= span[0] < span[1]]
        non_text_targets = spans[(spans[:, 0] < 0) & (spans[:, 2] >= 0), 2][
            :_MAX_NON_TEXT_LINKS
        ].tolist()
        row_group_index, row_in_group = divmod(row, TEXT_ROW_GROUP_SIZE)
        fields = (
            pages["entity"][row],
            pages["title"][row],
            row_groups[row_group_index][row_in_group],
        )
        lines.append(
            orjson.dumps(
                [*(field.as_py() for field in fields), text_links, non_text_targets],
                option=orjson.OPT_APPEND_NEWLINE,
            )
        )
    return b"".join(lines)


def _build_title_table(path: Path) -> HashTable:
    """Return a hash table from each title's hash to its target entity id minus OTHER_PAGE."""
    table = create_hash_table(count_rows([path]))
    for chunk in read_table_chunks(path, "title", "entity"):
        entity_ids = chunk["entity"].to_numpy().astype(np.int64)
        insert_keys(
            table, _hash_strings(*get_column_bytes(chunk["title"])), entity_ids - OTHER_PAGE
        )
    return table


@kernel
def _hash_strings(data: Bytes, bounds: Offsets) -> HashKeys:
    keys = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(keys)):
        key = 0
        for byte_index in range(bounds[row], bounds[row + 1]):
            key = extend_hash(key, HASH_BASE, data[np.uint64(byte_index)])
        keys[row] = key
    return keys


@kernel
def _mark_first_uses(page_rows: Positions, anchor_keys: HashKeys, entity_ids: EntityIds) -> Mask:
    first_link_indexes = create_hash_table(len(page_rows))
    is_first = np.empty(len(page_rows), np.bool_)
    for link_index in range(len(page_rows)):
        key = extend_hash(
            anchor_keys[link_index],
            HASH_BASE,
            (np.int64(page_rows[link_index]) << 32) + entity_ids[link_index],
        )
        is_first[link_index] = intern_key(first_link_indexes, key, link_index) == link_index
    return is_first
