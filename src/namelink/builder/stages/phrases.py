"""Phrase statistics: how often the wiki's text uses a phrase without linking it.

The phrases are the wiki's multi-word names, and any two runs of capitalised words joined by a
particle. Only ratios are used, so a large wiki is sampled.
"""

import gc
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from namelink.builder.article_batches import ArticleBatch
from namelink.builder.runtime.job import Job
from namelink.builder.wiki import Wiki, list_shard_files
from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.hashing import (
    PREFETCH_DISTANCE,
    HashTable,
    build_hash_table,
    create_hash_table,
    find_value,
    intern_key,
)
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import Bytes, Counts, Ids, Positions
from namelink.kb.layout import WORDS
from namelink.kb.store import Store
from namelink.kb.tables import read_columns, write_table
from namelink.languages import is_same_language
from namelink.mentions.lexicon import (
    LEXICON,
    LOW_CAPITAL_RATE,
    MAX_NAME_TOKENS,
    POSSESSIVE,
    PREFIX,
    Lexicon,
    can_extend_phrase,
    extend_lexicon_key,
    is_in_bloom_filter,
    locate_bloom_bit,
)
from namelink.text.columns import slice_to_column
from namelink.text.tokens import CAPITALISED, LOWER, MIXED, SYMBOL, Token, Tokens

_MIN_SAMPLE_SHARDS, _MAX_SAMPLE_SHARDS, _SHARD_SAMPLING_INTERVAL = 10, 80, 40
_MIN_UNLINKED_ARTICLES = 2  # for a phrase to be stored
_LARGE_VOCABULARY_WORDS, _MAX_STARTER_WORDS = 50_000, 30_000
_COUNT_COLUMNS = ("articles", "linked", "split", "capitalised")
_PHRASES_SCHEMA = pa.schema(
    [("phrase", pa.string()), *((name, pa.int32()) for name in _COUNT_COLUMNS)]
)
_STARTER_WORDS_SCHEMA = pa.schema(
    [("word", pa.string()), *((name, pa.int64()) for name in ("lower", "capitalised", "upper"))]
)
# `last_articles` holds the last article in which the phrase was used, linked and split by a link.
_PHRASE_COUNTER = np.dtype(
    [("last_articles", np.int32, 3), *((name, np.int32) for name in _COUNT_COLUMNS)]
)
PhraseCounters = NDArray[np.void]
_LAST_USED, _LAST_LINKED, _LAST_SPLIT = range(3)


@dataclass(frozen=True, eq=False)
class _PhraseCounts(Arrays):
    table: HashTable  # maps a phrase's key to its row in `counters`
    counters: PhraseCounters
    row_count: Counts  # one element: the number of rows in use
    bloom_filter: Bytes  # of the lexicon's phrases; avoids most hash table lookups

    def reserve_rows(self, extra_row_count: int) -> _PhraseCounts:
        """Return these counts, or a copy with capacity for `extra_row_count` more rows."""
        capacity = int(self.row_count[0]) + extra_row_count
        if capacity <= len(self.counters):
            return self
        counters = np.zeros(2 * capacity, _PHRASE_COUNTER)
        counters[: self.row_count[0]] = self.counters[: self.row_count[0]]
        occupied_slots = self.table[self.table["value_plus_one"] > 0]
        table = build_hash_table(
            occupied_slots["key"].copy(), occupied_slots["value_plus_one"] - 1, len(counters)
        )
        return replace(self, table=table, counters=counters)


def sample_text(job: Job, text_directory: Path, output_directory: Path) -> None:
    """Copy the text of evenly spaced shards to the directory `text_sample`."""
    files = list_shard_files(text_directory)
    sample_count = min(
        len(files),
        max(_MIN_SAMPLE_SHARDS, min(len(files) // _SHARD_SAMPLING_INTERVAL, _MAX_SAMPLE_SHARDS)),
    )
    (output_directory / "text_sample").mkdir()
    for sample_index in range(sample_count):
        shutil.copy(
            files[sample_index * len(files) // sample_count], output_directory / "text_sample"
        )


def count_phrases(
    job: Job,
    wiki: Wiki,
    sample_directory: Path,
    held_out_kb: Store,
    starter: Store,
    output_directory: Path,
) -> None:
    """Write the tables `phrases` and `borrowed_words`, excluding the held-out articles."""
    _write_tables(job, wiki, sample_directory, held_out_kb, starter, output_directory)
    # Delete the lexicon, so that it is derived again with the new tables.
    held_out_kb.close()
    gc.collect()  # Numba's compiler leaves a kernel's arguments in reference cycles
    shutil.rmtree(
        held_out_kb.path / "index" / held_out_kb.compute_index_name(LEXICON), ignore_errors=True
    )


def _write_tables(
    job: Job,
    wiki: Wiki,
    sample_directory: Path,
    held_out_kb: Store,
    starter: Store,
    output_directory: Path,
) -> None:
    files = list_shard_files(sample_directory)
    with job.track_step("Counting phrases", len(files)) as advance_progress:
        lexicon, words = held_out_kb.load_index(LEXICON), held_out_kb.load_index(WORDS)
        bloom_filter = np.zeros(1 << len(lexicon.phrases).bit_length(), np.uint8)
        _fill_bloom_filter(bloom_filter, lexicon.phrases)
        counts = _PhraseCounts(
            create_hash_table(0), np.zeros(0, _PHRASE_COUNTER), np.zeros(1, np.int64), bloom_filter
        )
        spellings = [pa.array([], pa.string())]
        rows: list[Positions] = [np.zeros(0, np.int64)]
        article_count = 0
        for file in files:
            for batch in wiki.read_batches(file, words):
                counts = counts.reserve_rows(len(batch.tokens) * (MAX_NAME_TOKENS - 1))
                selected_phrases = _count_batch_phrases(lexicon, batch, counts, article_count)
                article_count += len(batch.articles)
                spellings.append(
                    slice_to_column(batch.text, selected_phrases[:, 1], selected_phrases[:, 2])
                )
                rows.append(selected_phrases[:, 0].copy())
            advance_progress(1)
        unique_rows, first_indexes = np.unique(np.concatenate(rows), return_index=True)
        columns = {name: counts.counters[name][unique_rows] for name in _COUNT_COLUMNS}
        phrases = pa.table(columns | {"phrase": pa.concat_arrays(spellings).take(first_indexes)})
        write_table(
            output_directory / "phrases.parquet", _PHRASES_SCHEMA, [phrases.sort_by("phrase")]
        )
        is_starter_language = is_same_language(job.site.language, starter.manifest.site.language)
        needs_starter_words = is_starter_language and len(words.idf) < _LARGE_VOCABULARY_WORDS
        starter_words = (
            [read_columns(starter.get_table_path("words"))[:_MAX_STARTER_WORDS]]
            if needs_starter_words
            else []
        )
        write_table(
            output_directory / "borrowed_words.parquet", _STARTER_WORDS_SCHEMA, starter_words
        )


@kernel
def _count_batch_phrases(
    lexicon: Lexicon, batch: ArticleBatch, counts: _PhraseCounts, previous_article_count: int
) -> Positions:
    """Add the phrases of `batch` to `counts`.

    Return the row, start and end of each phrase that reaches _MIN_UNLINKED_ARTICLES.
    """
    # The 1-based index of the link that covers each token, or 0.
    link_numbers = np.zeros(len(batch.tokens) + 1, np.int32)
    for index, link in enumerate(batch.links):
        for token_index in range(link["start_token"], link["end_token"]):
            link_numbers[token_index] = index + 1
    selected_phrases, selected_count = np.empty((len(batch.tokens), 3), np.int64), 0
    for index, article in enumerate(batch.articles):
        if not article["held_out"]:
            token_slice = slice(batch.token_bounds[index], batch.token_bounds[index + 1])
            selected_count += _count_article_phrases(
                lexicon,
                batch.tokens[token_slice],
                link_numbers[token_slice.start :],
                counts,
                previous_article_count + index + 1,
                selected_phrases[selected_count:],
            )
    return selected_phrases[:selected_count]


@jit_no_refcount
def _count_article_phrases(
    lexicon: Lexicon,
    tokens: Tokens,
    link_numbers: Ids,
    counts: _PhraseCounts,
    article_number: int,
    selected_phrases: Positions,
) -> int:
    selected_count, end = 0, len(tokens)
    for start in range(end):
        if start + PREFETCH_DISTANCE + 1 < end:
            _prefetch_bigram(
                lexicon,
                counts,
                tokens[start + PREFETCH_DISTANCE],
                tokens[start + PREFETCH_DISTANCE + 1],
            )
        if tokens[start]["shape"] >= SYMBOL:
            continue
        key, compound_end = tokens[start]["key"], _find_compound_end(lexicon, tokens, start, end)
        can_extend, overlaps_link = can_extend_phrase(lexicon, key), link_numbers[start]
        for token_index in range(start + 1, min(end, start + MAX_NAME_TOKENS)):
            if tokens[token_index]["boundary_type"] or not (
                can_extend or token_index < compound_end
            ):
                break
            key = extend_lexicon_key(key, tokens[token_index])
            overlaps_link = overlaps_link | link_numbers[token_index]
            if tokens[token_index]["shape"] >= SYMBOL:
                continue
            is_phrase = token_index + 1 == compound_end or (
                can_extend and _is_name(lexicon, counts, key)
            )
            can_extend = can_extend and can_extend_phrase(lexicon, key)
            if not is_phrase:
                continue
            is_inside_link = (
                link_numbers[start] != 0 and link_numbers[start] == link_numbers[token_index]
            )
            is_link_start = start == 0 or link_numbers[start - 1] != link_numbers[start]
            is_whole_link = (
                is_inside_link
                and is_link_start
                and link_numbers[start] != link_numbers[token_index + 1]
            )
            if is_whole_link or not is_inside_link:
                row = _count_use(
                    counts,
                    key,
                    article_number,
                    overlaps_link != 0,
                    is_whole_link,
                    tokens[token_index]["shape"],
                )
                if row >= 0 and selected_count < len(selected_phrases):
                    selected_phrases[selected_count, 0] = row
                    selected_phrases[selected_count, 1] = tokens[start]["start"]
                    selected_phrases[selected_count, 2] = tokens[token_index]["end"]
                    selected_count += 1
    return selected_count


@jit_no_refcount
def _count_use(
    counts: _PhraseCounts,
    key: int,
    article_number: int,
    overlaps_link: bool,
    is_whole_link: bool,
    last_token_shape: int,
) -> int:
    """Count a phrase once per article. Return its row if it is now to be stored, else -1."""
    row_count = counts.row_count[0]
    row = intern_key(counts.table, key, row_count)
    counts.row_count[0] += row == row_count
    counter = counts.counters[row]
    last_articles = counter["last_articles"]
    if (
        overlaps_link
        and last_articles[_LAST_LINKED if is_whole_link else _LAST_SPLIT] != article_number
    ):
        last_articles[_LAST_LINKED if is_whole_link else _LAST_SPLIT] = article_number
        counter["linked"] += is_whole_link
        counter["split"] += not is_whole_link
    if last_articles[_LAST_USED] == article_number:
        return -1
    last_articles[_LAST_USED] = article_number
    counter["articles"] += 1
    counter["capitalised"] += last_token_shape != LOWER
    return row if counter["articles"] - counter["linked"] == _MIN_UNLINKED_ARTICLES else -1


@jit_no_refcount
def _prefetch_bigram(
    lexicon: Lexicon, counts: _PhraseCounts, first_token: Token, second_token: Token
) -> None:
    key = extend_lexicon_key(first_token["key"], second_token)
    prefetch_bytes(lexicon.prefixes, locate_bloom_bit(lexicon.prefixes, key)[0], 1)
    prefetch_bytes(
        counts.bloom_filter, locate_bloom_bit(counts.bloom_filter, _truncate_key(key))[0], 1
    )


@jit_no_refcount
def _is_name(lexicon: Lexicon, counts: _PhraseCounts, key: int) -> bool:
    return (
        is_in_bloom_filter(counts.bloom_filter, _truncate_key(key))
        and find_value(lexicon.phrases, key) > 0
    )


@jit_no_refcount
def _truncate_key(key: int) -> int:
    """Return the low 32 bits of `key`, which are all that the lexicon's table stores."""
    return key & 0xFFFFFFFF


@kernel
def _fill_bloom_filter(bloom_filter: Bytes, table: HashTable) -> None:
    for slot in table:
        byte_index, bit_mask = locate_bloom_bit(bloom_filter, _truncate_key(slot["key"]))
        bloom_filter[byte_index] |= bit_mask


@jit_no_refcount
def _find_compound_end(lexicon: Lexicon, tokens: Tokens, start: int, end: int) -> int:
    """Return the end of the "Name particle Name" compound at `start`, or 0 if there is none."""
    if not _is_capitalised_name(lexicon, tokens, start) or (
        not tokens[start]["boundary_type"] and _is_capitalised_name(lexicon, tokens, start - 1)
    ):
        return 0
    particle_count = compound_end = 0
    for token_index in range(start + 1, min(end, start + MAX_NAME_TOKENS)):
        token = tokens[token_index]
        word_class = lexicon.words[token["word"] + 1]["word_class"]
        if token["boundary_type"]:
            break
        if _is_capitalised_name(lexicon, tokens, token_index):
            compound_end = token_index + 1 if particle_count else 0
        elif compound_end or particle_count == 2:
            break
        elif PREFIX <= word_class <= POSSESSIVE or token["first_char"] in (ord("&"), ord("'")):
            particle_count += 1
        else:
            break
    return compound_end


@jit_no_refcount
def _is_capitalised_name(lexicon: Lexicon, tokens: Tokens, token_index: int) -> bool:
    token = tokens[token_index]
    if not CAPITALISED <= token["shape"] <= MIXED:
        return False
    return not (
        token["boundary_type"]
        and 0 < lexicon.words[token["word"] + 1]["capital_rate"] <= LOW_CAPITAL_RATE
    )
