"""Cucerzan's enumeration tags, for runs of four or more linked entities in a paragraph."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from namelink.builder.article_batches import ArticleBatch
from namelink.builder.runtime.job import Job, create_parquet_view
from namelink.builder.runtime.scratch import write_scratch_table
from namelink.builder.wiki import Wiki
from namelink.jit import jit_internal, kernel
from namelink.jit.types import Ids
from namelink.text.sentences import PARAGRAPH
from namelink.text.tokens import Tokens

_MIN_RUN_LINKS = 4
_MAX_GAP_TOKENS = 3  # as in ", and the"
_COMMAS = tuple(map(ord, ",;、，،"))
_COLUMNS = ("source", "paragraph", "entity")


def tag_enumerations(
    job: Job, wiki: Wiki, text_directory: Path, database: DuckDBPyConnection
) -> None:
    """Insert (entity, tag) rows into the table `entity_tags` of `database`."""
    files = {shard: job.scratch_directory / f"enumerations-{shard}" for shard in wiki.shard_names}

    def process_shard(shard: str) -> None:
        rows = np.vstack(
            [
                np.zeros((0, 3), np.int32),
                *map(_find_enumerated_links, wiki.read_batches(text_directory / shard)),
            ]
        )
        write_scratch_table(files[shard], pa.table(list(rows.T), _COLUMNS))

    job.run_with_progress("Finding enumerations", process_shard, wiki.shard_names)
    create_parquet_view(database, "enumerated_links", *files.values())
    database.execute(
        """INSERT INTO entity_tags
        SELECT DISTINCT entity, 'Enumeration:' || title || ', paragraph ' || paragraph
        FROM enumerated_links JOIN entities ON id = source WHERE entity >= 0"""
    )


@kernel
def _find_enumerated_links(batch: ArticleBatch) -> Ids:
    """Return a row of _COLUMNS for each link in an enumeration."""
    rows = np.empty((len(batch.links), 3), np.int32)
    row_count = 0
    for article_index, article in enumerate(batch.articles):
        token_index, paragraph_number, run_length = batch.token_bounds[article_index], 0, 0
        previous_end, is_run_complete = token_index, True
        for link in batch.links[
            batch.link_bounds[article_index] : batch.link_bounds[article_index + 1]
        ]:
            if link["start_token"] == link["end_token"] or link["start_token"] < previous_end:
                continue
            has_comma, is_separator = _classify_gap(batch.tokens, previous_end, link["start_token"])
            if is_run_complete or not is_separator:
                row_count -= run_length if run_length < _MIN_RUN_LINKS else 0
                run_length = 0
            # A separator without a comma is taken as a conjunction, which precedes the last item.
            is_run_complete = run_length > 0 and not has_comma
            if run_length == 1 and is_run_complete:
                row_count, run_length, is_run_complete = row_count - 1, 0, False
            while token_index <= link["start_token"]:
                paragraph_number += batch.tokens[token_index]["boundary_type"] == PARAGRAPH
                token_index += 1
            rows[row_count, 0], rows[row_count, 1] = article["entity"], paragraph_number
            rows[row_count, 2] = link["entity"]
            row_count, run_length, previous_end = row_count + 1, run_length + 1, link["end_token"]
        row_count -= run_length if run_length < _MIN_RUN_LINKS else 0
    return rows[:row_count]


@jit_internal
def _classify_gap(tokens: Tokens, start: int, end: int) -> tuple[bool, bool]:
    """Return whether `tokens[start:end]` has a comma, and whether it separates list items."""
    if end - start > _MAX_GAP_TOKENS:
        return False, False
    has_comma = False
    for token_index in range(start, end + 1):
        if tokens[token_index]["boundary_type"]:
            return False, False
        has_comma |= token_index < end and tokens[token_index]["first_char"] in _COMMAS
    return has_comma, has_comma or end - start == 1
