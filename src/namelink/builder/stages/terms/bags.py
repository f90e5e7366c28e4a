"""Bags of words for each article, and for each link to an entity that has no text."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from namelink.builder.pages import PageKind
from namelink.builder.runtime.job import Job
from namelink.builder.stages.terms.matrices import CHUNK_ROWS, to_sparse_vectors
from namelink.builder.token_cache import CachedShard, read_token_cache
from namelink.builder.wiki import Wiki
from namelink.jit import jit_internal, kernel
from namelink.jit.types import EntityIds, Ids, Mask, Offsets, Ranges, Weights
from namelink.kb.layout import Words
from namelink.kb.tables import TableWriter, create_list_column, read_table_chunks
from namelink.ranking.papers.sparse_vectors import (
    Accumulator,
    SparseVectors,
    clear_accumulator,
    create_accumulator,
    get_nonzeros,
    increment_column,
)

LINK_WINDOW_TOKENS = 15  # on each side
_SCHEMA = pa.schema(
    [
        ("owner", pa.int32()),
        ("is_article", pa.bool_()),
        ("columns", pa.list_(pa.int32())),
        ("weights", pa.list_(pa.int32())),
    ]
)


class WordBags(NamedTuple):
    """Word counts in Parquet files: one row per article, and per link to an entity without text."""

    files: list[Path]

    def read_article_vectors(self) -> Iterator[tuple[EntityIds, SparseVectors]]:
        """Yield chunks of the articles' entity ids and word count vectors."""
        for file in self.files:
            for table in read_table_chunks(file):
                articles = table.filter(table["is_article"])
                yield articles["owner"].to_numpy(), to_sparse_vectors(articles)


def build_word_bags(job: Job, wiki: Wiki, words: Words, token_cache_directory: Path) -> WordBags:
    files = {shard: job.scratch_directory / f"bags-{shard}" for shard in wiki.shard_names}
    has_text = np.zeros(wiki.entity_count, np.bool_)
    with job.open_database("Finding entities without text") as database:
        wiki.create_views(database)
        query = f"""SELECT entity FROM pages
            WHERE entity >= 0 AND kind = {PageKind.ENTITY} AND lead_end > lead_start"""
        has_text[database.execute(query).fetchnumpy()["entity"]] = True

    def count_shard(shard: str) -> None:
        cached_shard = read_token_cache(token_cache_directory / shard, words)
        owners, is_article, bounds, *values = _count_window_words(
            cached_shard, has_text, create_accumulator(len(words.idf))
        )
        lists = [create_list_column(column, bounds) for column in values]
        with TableWriter(files[shard], _SCHEMA, group_rows=CHUNK_ROWS) as writer:
            writer.write(pa.table([owners, is_article, *lists], _SCHEMA.names))

    job.run_with_progress("Counting terms", count_shard, wiki.shard_names)
    return WordBags(list(files.values()))


@kernel
def _count_window_words(
    cached_shard: CachedShard, has_text: Mask, accumulator: Accumulator
) -> tuple[EntityIds, Mask, Offsets, Ids, Weights]:
    windows = _find_windows(cached_shard, has_text)
    capacity = 0
    for window in windows:
        capacity += window[3] - window[2]
    bounds = np.zeros(len(windows) + 1, np.int64)
    columns, weights = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    owners, is_article = np.empty(len(windows), np.int32), np.empty(len(windows), np.bool_)
    for row, window in enumerate(windows):
        owners[row], is_article[row] = window[0], window[1]
        for index in range(window[2], window[3]):
            if cached_shard.tokens[index]["word"] >= 0 and not window[4] <= index < window[5]:
                increment_column(accumulator, cached_shard.tokens[index]["word"])
        word_ids, word_counts = get_nonzeros(accumulator)
        for index in range(len(word_ids)):
            columns[bounds[row] + index] = word_ids[index]
            weights[bounds[row] + index] = word_counts[index]
        bounds[row + 1] = bounds[row] + len(word_ids)
        clear_accumulator(accumulator)
    return owners, is_article, bounds, columns[: bounds[-1]], weights[: bounds[-1]]


@jit_internal
def _find_windows(cached_shard: CachedShard, has_text: Mask) -> Ranges:
    """Return rows of (entity id, is article, start, end, anchor start, anchor end).

    The ranges are in tokens, and the anchor's tokens are not counted.
    """
    windows = np.zeros((len(cached_shard.articles) + len(cached_shard.links), 6), np.int64)
    window_count = 0
    for article_index, article in enumerate(cached_shard.articles):
        start = cached_shard.token_bounds[article_index]
        end = cached_shard.token_bounds[article_index + 1]
        if article["entity"] >= 0:
            window, window_count = windows[window_count], window_count + 1
            window[0], window[1], window[2], window[3] = article["entity"], True, start, end
        for link in cached_shard.links[
            cached_shard.link_bounds[article_index] : cached_shard.link_bounds[article_index + 1]
        ]:
            if (
                link["entity"] >= 0
                and not has_text[link["entity"]]
                and link["start_token"] < link["end_token"]
            ):
                window, window_count = windows[window_count], window_count + 1
                window[0] = link["entity"]
                window[4] = link["start_token"]
                window[5] = link["end_token"]
                window[2] = max(link["start_token"] - LINK_WINDOW_TOKENS, start)
                window[3] = min(link["end_token"] + LINK_WINDOW_TOKENS, end)
    return windows[:window_count]
