"""The signatures table: each entity's top terms, related entities and adjacent tokens.

A signature's size is bounded, regardless of the entity's inlink count.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.job import Job
from namelink.builder.runtime.scratch import (
    append_block,
    compress_array,
    decompress_arrays,
    read_blocks,
)
from namelink.builder.stages.signatures.link_contexts import (
    LINK_CONTEXT,
    MAX_ARTICLE_CONTEXTS,
    MAX_LINK_CONTEXTS,
    collect_link_contexts,
)
from namelink.builder.stages.signatures.summaries import LIST_COLUMNS, Summariser
from namelink.builder.token_cache import read_token_cache
from namelink.builder.wiki import Wiki
from namelink.jit.types import Counts, Mask, Matrix, Offsets, Weights
from namelink.kb.layout import WORDS
from namelink.kb.signatures import ADJACENT_ID_COUNT
from namelink.kb.store import Store
from namelink.kb.tables import TableWriter, read_columns

_SIGNATURES_SCHEMA = pa.schema(
    [("entity", pa.int32()), *((name, pa.list_(pa.int32())) for name in LIST_COLUMNS)]
)
_MIN_PARTITION_BYTES, _TARGET_PARTITION_COUNT = 48 << 20, 128
# The entities with the most inlinks keep full lists, and all others at least this fraction.
_FULL_LENGTH_ENTITY_COUNT, _MIN_LENGTH_FRACTION = 25_000, 0.2
# One co-occurrence with an item that has so few uses in the whole wiki may be noise.
_RARE_ITEM_FREQUENCY = 25


def build_signatures(
    job: Job, wiki: Wiki, kb: Store, token_cache_directory: Path, output_directory: Path
) -> None:
    """Write `final/signatures`, and `held_out/signatures` without the held-out articles.

    The link contexts are range-partitioned by entity on disk, and each partition is summarised in
    memory.
    """
    entity_attributes = read_columns(wiki.entities_path, "inlinks", "link_only")
    inlinks = entity_attributes["inlinks"].to_numpy().copy()
    partition_bounds = _compute_partition_bounds(
        job, inlinks, entity_attributes["link_only"].to_numpy()
    )
    files = [
        job.scratch_directory / f"link-contexts-{partition_index}"
        for partition_index in range(len(partition_bounds) - 1)
    ]
    partition_indexes = np.arange(len(files), dtype=np.min_scalar_type(len(files)))
    entity_partitions = np.repeat(partition_indexes, np.diff(partition_bounds))
    words = kb.load_index(WORDS)

    def partition_shard(shard: str) -> list[bytes]:
        cached_shard = read_token_cache(token_cache_directory / shard, words)
        contexts = collect_link_contexts(cached_shard, words.idf, inlinks)
        context_partitions = entity_partitions[contexts["entity"]]
        order = np.argsort(context_partitions, stable=True)
        block_bounds = np.searchsorted(context_partitions[order], np.arange(len(partition_bounds)))
        return [
            compress_array(contexts.take(order[start:end])) for start, end in pairwise(block_bounds)
        ]

    for blocks in job.map_with_progress(
        "Collecting link contexts", partition_shard, wiki.shard_names
    ):
        for file, block in zip(files, blocks, strict=True):
            append_block(file, block)
    document_frequencies = read_columns(kb.get_table_path("words"), "articles")[
        "articles"
    ].to_numpy()
    weights = {
        "words": _compute_item_weights(words.idf, document_frequencies),
        "neighbours": _compute_item_weights(
            np.log(8 * inlinks.max(initial=1) / (inlinks + 1)), inlinks
        ),
        "beside": _compute_item_weights(
            np.ones(ADJACENT_ID_COUNT), np.full(ADJACENT_ID_COUNT, 10**6)
        ),
    }
    summariser = Summariser(weights, compute_length_fractions(inlinks))

    def summarise_partition(partition_index: int) -> list[pa.Table]:
        contexts = decompress_arrays(read_blocks(files[partition_index]), LINK_CONTEXT)
        files[partition_index].unlink()
        entity_ids = np.arange(*partition_bounds[partition_index : partition_index + 2])
        versions = summariser.summarise_contexts(contexts, entity_ids)
        return [pa.table([entity_ids, *lists], _SIGNATURES_SCHEMA.names) for lists in versions]

    for kb_name in ("final", "held_out"):
        (output_directory / kb_name).mkdir()
    file_name = "signatures.parquet"
    with (
        TableWriter(
            output_directory / "final" / file_name, _SIGNATURES_SCHEMA, sorted_columns=["entity"]
        ) as final_writer,
        TableWriter(
            output_directory / "held_out" / file_name, _SIGNATURES_SCHEMA, sorted_columns=["entity"]
        ) as held_out_writer,
    ):
        for final_table, held_out_table in job.map_with_progress(
            "Building signatures", summarise_partition, range(len(files))
        ):
            final_writer.write(final_table)
            held_out_writer.write(held_out_table)


def compute_length_fractions(inlinks: Counts) -> Weights:
    """Return the fraction of the maximum list length that each entity keeps.

    It decreases with the square root of the entity's rank by inlinks. The tail of a rarely linked
    entity's list is mostly noise, and would take up most of the KB.
    """
    ranks = np.cumsum(np.bincount(inlinks)[::-1])[::-1][inlinks]
    fractions: Weights = np.sqrt(_FULL_LENGTH_ENTITY_COUNT / ranks).clip(_MIN_LENGTH_FRACTION, 1)
    return fractions


def _compute_partition_bounds(job: Job, inlinks: Counts, link_only: Mask) -> Offsets:
    """Return the bounds of entity ranges whose link contexts fit in one worker's memory.

    The ranges have about equal numbers of contexts.
    """
    expected_context_counts = (
        np.minimum(inlinks, MAX_LINK_CONTEXTS) + 1 + MAX_ARTICLE_CONTEXTS * ~link_only
    )
    cumulative_bytes = np.cumsum(expected_context_counts, dtype=np.int64) * LINK_CONTEXT.itemsize
    # Every shard writes a block for every partition, so extra partitions cost time.
    target_bytes = max(
        _MIN_PARTITION_BYTES, int(cumulative_bytes.max(initial=0)) // _TARGET_PARTITION_COUNT
    )
    partition_indexes = cumulative_bytes // min(
        target_bytes, job.available_memory // (12 * job.worker_count)
    )
    return np.append(np.unique([0, *np.flatnonzero(np.diff(partition_indexes)) + 1]), len(inlinks))


def _compute_item_weights(rarity: Weights, frequency: Counts) -> Matrix:
    """Return a row for each item: its weight, and the absolute discount on its count."""
    return np.column_stack((rarity, 0.9 / (1 + frequency / _RARE_ITEM_FREQUENCY))).astype(
        np.float32
    )
