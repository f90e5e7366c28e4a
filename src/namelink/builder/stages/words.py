"""The words table: each word's document frequency and its mid-sentence letter case counts.

The same pass over the text stores each article's first sentence and writes the token cache.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from namelink.builder.article_batches import ArticleBatch
from namelink.builder.runtime.grouping import create_grouped_table
from namelink.builder.runtime.job import Job, create_parquet_view, stream_query
from namelink.builder.runtime.scratch import write_scratch_table
from namelink.builder.token_cache import TokenCacheWriter
from namelink.builder.wiki import Wiki, count_rows, list_shard_files
from namelink.jit import kernel
from namelink.jit.hashing import (
    PREFETCH_DISTANCE,
    SLOT,
    HashTable,
    build_hash_table,
    intern_key,
    prefetch_slot,
)
from namelink.jit.types import Positions
from namelink.kb.tables import write_table
from namelink.text.alphabet import make_alphabet
from namelink.text.columns import slice_to_column
from namelink.text.tokens import CAPITALISED, LOWER, MIXED, UPPER

_MAX_VOCABULARY_WORDS = 1_000_000
_SMALL_WIKI_ARTICLES = 10_000  # a smaller wiki also keeps words that occur in only one article
_MAX_WORD_LENGTH = 40
_MAX_DESCRIPTION_LENGTH = 400
_COUNT_COLUMNS = ("articles", "uses", "lower", "capitalised", "upper")
_WORDS_SCHEMA = pa.schema(
    [("word", pa.string()), ("idf", pa.float32()), *((name, pa.int64()) for name in _COUNT_COLUMNS)]
)
_WORD_COUNTER = np.dtype(
    [("key", np.int64), ("last_article", np.int32), *((name, np.int32) for name in _COUNT_COLUMNS)]
)
WordCounters = NDArray[np.void]


def tokenize_shards(job: Job, wiki: Wiki, text_directory: Path, output_directory: Path) -> None:
    """Write one file per shard into `word_counts`, `sentences` and `token_cache`."""
    for directory_name in ("word_counts", "sentences", "token_cache"):
        (output_directory / directory_name).mkdir()
    make_alphabet()  # fill the cache once, instead of in each thread
    job.run_with_progress(
        "Counting words",
        lambda shard: _tokenize_shard(wiki, text_directory / shard, output_directory),
        wiki.shard_names,
    )


def rank_words(
    job: Job, word_counts_directory: Path, sentences_directory: Path, output_directory: Path
) -> None:
    """Write the table `words`."""
    article_count = count_rows(list_shard_files(sentences_directory))
    count_files = list_shard_files(word_counts_directory)
    with job.open_database("Ranking words") as database:
        create_parquet_view(database, "word_counts", *count_files)
        sums_sql = ", ".join(f'sum("{name}")::BIGINT AS "{name}"' for name in _COUNT_COLUMNS)
        create_grouped_table(
            job,
            database,
            "words",
            f"""SELECT * REPLACE (lower(word) AS word)
            FROM (SELECT min(word) AS word, key, {sums_sql} FROM part GROUP BY key)
            WHERE articles > 1 OR {article_count} < {_SMALL_WIKI_ARTICLES}""",
            source_query="FROM word_counts",
            row_count=count_rows(count_files),
            partition_key="key",
        )
        chunks = stream_query(
            database,
            f"""SELECT *, round(ln({article_count + 1} / articles), 1) AS idf FROM words
            ORDER BY articles DESC, uses DESC, word, key LIMIT {_MAX_VOCABULARY_WORDS}""",
        )
        write_table(output_directory / "words.parquet", _WORDS_SCHEMA, chunks)


def _tokenize_shard(wiki: Wiki, text_path: Path, output_directory: Path) -> None:
    table, counters = np.zeros(8, SLOT), np.zeros(0, _WORD_COUNTER)
    spellings, sentences = [pa.array([], pa.string())], [pa.array([], pa.string())]
    entity_ids = [np.zeros(0, np.int32)]
    cache_writer = TokenCacheWriter()
    word_count = article_count = 0
    for batch in wiki.read_batches(text_path):
        if (capacity := word_count + len(batch.tokens)) > len(counters):
            previous_counters = counters[:word_count]
            counters = np.zeros(2 * capacity, _WORD_COUNTER)
            counters[:word_count] = previous_counters
            table = build_hash_table(
                counters["key"][:word_count].copy(), np.arange(word_count), len(counters)
            )
        new_word_tokens = batch.tokens.take(
            _count_batch_words(batch, article_count, table, counters, word_count)
        )
        spellings.append(
            slice_to_column(batch.text, new_word_tokens["start"], new_word_tokens["end"])
        )
        word_count += len(new_word_tokens)
        article_count += len(batch.articles)
        sentences.append(slice_to_column(batch.text, *_find_first_sentences(batch)))
        entity_ids.append(batch.articles["entity"])
        cache_writer.add_batch(batch)
    cache_writer.write(
        output_directory / "token_cache" / text_path.name, counters["key"][:word_count]
    )
    columns = {name: counters[name][:word_count] for name in ("key", *_COUNT_COLUMNS)}
    counts_table = pa.table(columns | {"word": pa.chunked_array(spellings)})
    write_scratch_table(output_directory / "word_counts" / text_path.name, counts_table)
    sentence_columns = {
        "entity": np.concatenate(entity_ids),
        "sentence": pa.chunked_array(sentences),
    }
    write_scratch_table(output_directory / "sentences" / text_path.name, pa.table(sentence_columns))


@kernel
def _count_batch_words(
    batch: ArticleBatch,
    previous_article_count: int,
    table: HashTable,
    counters: WordCounters,
    word_count: int,
) -> Positions:
    """Add the words of `batch` to `counters`, and set each token's `word` to its row there.

    Return the token index of each new word's first occurrence.
    """
    first_token_indexes = np.empty(len(batch.tokens), np.int64)
    initial_word_count = word_count
    for article_index in range(len(batch.articles)):
        for token_index in range(
            batch.token_bounds[article_index], batch.token_bounds[article_index + 1]
        ):
            token = batch.tokens[token_index]
            prefetch_slot(
                table,
                batch.tokens[min(token_index + PREFETCH_DISTANCE, len(first_token_indexes) - 1)][
                    "key"
                ],
            )
            if token["key"] == 0 or token["end"] - token["start"] > _MAX_WORD_LENGTH:
                continue
            token["word"] = row = intern_key(table, token["key"], word_count)
            counter = counters[row]
            if row == word_count:
                counter["key"] = token["key"]
                first_token_indexes[word_count - initial_word_count] = token_index
                word_count += 1
            counter["articles"] += (
                counter["last_article"] != previous_article_count + article_index + 1
            )
            counter["last_article"] = previous_article_count + article_index + 1
            counter["uses"] += 1
            if not token["boundary_type"] and not batch.articles[article_index]["held_out"]:
                counter["lower"] += token["shape"] == LOWER
                counter["capitalised"] += token["shape"] == CAPITALISED or token["shape"] == MIXED
                counter["upper"] += token["shape"] == UPPER
    return first_token_indexes[: word_count - initial_word_count]


@kernel
def _find_first_sentences(batch: ArticleBatch) -> tuple[Positions, Positions]:
    """Return the character range of each article's first sentence.

    A period inside brackets, as in "(pron. AY-ul)", does not end it.
    """
    starts = np.zeros(len(batch.articles), np.int32)
    ends = np.zeros(len(batch.articles), np.int32)
    for article_index, article in enumerate(batch.articles):
        bracket_depth = 0
        for token_index in range(article["lead_start"], article["lead_end"]):
            token, length = batch.tokens[token_index], ends[article_index] - starts[article_index]
            if token_index == article["lead_start"]:
                starts[article_index] = token["start"]
            elif (
                token["boundary_type"] and bracket_depth <= 0
            ) or length > _MAX_DESCRIPTION_LENGTH:
                break
            bracket_depth += (token["first_char"] == ord("(")) - (token["first_char"] == ord(")"))
            ends[article_index] = min(
                token["end"], starts[article_index] + 2 * _MAX_DESCRIPTION_LENGTH
            )
    return starts, ends
