"""Selectional preferences: the fine types adjacent to each token, such as teams and "beat".

Also the words that follow a sentence-initial name, as "said" does and "fragments" does not.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from namelink.builder.runtime.job import Job
from namelink.builder.stages.types.stage import EntityTypes
from namelink.builder.token_cache import CachedShard, read_token_cache
from namelink.builder.wiki import Wiki
from namelink.entity_types import FINE_TYPES
from namelink.jit import kernel
from namelink.jit.types import Counts, Ids, Matrix
from namelink.kb.layout import WORDS, resolve_fine_types
from namelink.kb.signatures import (
    ADJACENT_ID_COUNT,
    PREFERENCE_STEPS_PER_NAT,
    encode_adjacent_tokens,
)
from namelink.kb.store import Store
from namelink.kb.tables import read_columns, write_table
from namelink.text.tokens import LOWER, Tokens

_MAX_SAMPLE_SHARDS = 64
_PRIOR_PSEUDOCOUNT = 20
_FINE_TYPE_COUNT = len(FINE_TYPES)
_PREDICATE_COUNT, _FUNCTION_WORD_COUNT = 20_000, 300  # the most frequent words
_NAME, _NOUN, _NEITHER = range(3)


def count_preferences(
    job: Job,
    wiki: Wiki,
    kb: Store,
    token_cache_directory: Path,
    entity_types: EntityTypes,
    output_directory: Path,
) -> None:
    """Write the tables `preferences` and `predicates`.

    `preferences` holds the pointwise mutual information of each adjacent token and fine type.
    `predicates` holds each common word's log odds that the preceding word is a name.
    """
    fine_types = resolve_fine_types(entity_types)
    case_counts = read_columns(kb.get_table_path("words"), "lower", "capitalised")
    lower_counts, capitalised_counts = (column.to_numpy() for column in case_counts.columns)
    subject_classes = np.select(
        [capitalised_counts > 20 * lower_counts, lower_counts > capitalised_counts],
        [_NAME, _NOUN],
        _NEITHER,
    )
    subject_classes[:_FUNCTION_WORD_COUNT] = _NEITHER

    def count_shard(shard_name: str) -> tuple[Counts, Counts]:
        shard = read_token_cache(token_cache_directory / shard_name, kb.load_index(WORDS))
        return _count_adjacent_types(shard, fine_types), _count_predicates(
            shard.tokens, subject_classes
        )

    type_counts = np.zeros((ADJACENT_ID_COUNT, _FINE_TYPE_COUNT))
    predicate_counts = np.zeros((_PREDICATE_COUNT, 2))
    sample_shards = wiki.shard_names[:: len(wiki.shard_names) // _MAX_SAMPLE_SHARDS + 1]
    for shard_type_counts, shard_predicate_counts in job.map_with_progress(
        "Counting words adjacent to names", count_shard, sample_shards
    ):
        type_counts += shard_type_counts
        predicate_counts += shard_predicate_counts
    priors = (type_counts.sum(axis=0) + 1) / (type_counts.sum() + _FINE_TYPE_COUNT)
    type_probabilities = (type_counts + _PRIOR_PSEUDOCOUNT * priors) / (
        type_counts.sum(axis=1, keepdims=True) + _PRIOR_PSEUDOCOUNT
    )
    odds = (predicate_counts[:, _NAME] + 1) / (predicate_counts[:, _NOUN] + 1)
    _write_log_ratios(
        output_directory / "preferences.parquet", FINE_TYPES, type_probabilities / priors
    )
    _write_log_ratios(
        output_directory / "predicates.parquet", ["log_odds"], odds[: len(lower_counts), None]
    )


def _write_log_ratios(path: Path, column_names: Sequence[str], ratios: Matrix) -> None:
    quantised_logs = np.rint(np.log(ratios).clip(-4, 4) * PREFERENCE_STEPS_PER_NAT).astype(np.int8)
    table = pa.table(list(quantised_logs.T), column_names)
    write_table(path, table.schema, [table])


@kernel
def _count_predicates(tokens: Tokens, subject_classes: Ids) -> Counts:
    counts = np.zeros((_PREDICATE_COUNT, 2), np.int32)
    for token_index in range(1, len(tokens)):
        previous_token, token = tokens[token_index - 1], tokens[token_index]
        if (
            previous_token["boundary_type"]
            and previous_token["word"] >= 0
            and token["shape"] == LOWER
        ):
            subject_class = subject_classes[previous_token["word"]]
            if subject_class != _NEITHER and 0 <= token["word"] < _PREDICATE_COUNT:
                counts[token["word"], subject_class] += 1
    return counts


@kernel
def _count_adjacent_types(shard: CachedShard, fine_types: Ids) -> Counts:
    """Count (adjacent token, fine type) pairs, excluding the ranker's held-out articles."""
    counts = np.zeros((ADJACENT_ID_COUNT, _FINE_TYPE_COUNT), np.int32)
    for article_index, article in enumerate(shard.articles):
        article_end = shard.token_bounds[article_index + 1]
        for link in shard.links[
            shard.link_bounds[article_index] : shard.link_bounds[article_index + 1]
        ]:
            start, end = link["start_token"], link["end_token"]
            if link["entity"] >= 0 and start < end and not article["held_out"]:
                for token_id in encode_adjacent_tokens(shard.tokens, start, end, article_end):
                    counts[token_id, fine_types[link["entity"]]] += 1
    return counts
