"""Derivation of the words' language scores from wiki counts and word frequency lists."""

import unicodedata
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from namelink.jit.hashing import build_hash_table, find_values
from namelink.jit.types import Counts, HashKeys, Mask, Positions, Vector
from namelink.kb.derive import compute_column_keys
from namelink.kb.indexes import IndexWriter
from namelink.kb.layout import ALPHABET
from namelink.kb.store import Store
from namelink.kb.tables import read_columns
from namelink.mentions.foreign_text import (
    FIRST_WORD_ROW,
    FOREIGN_SCRIPT_ROW,
    SCRIPT_BLOCK_BITS,
    UNITS_PER_NAT,
    WORD_SCORES,
)
from namelink.text.alphabet import CHARACTER_TABLE_SIZE
from namelink.text.columns import decode_column
from namelink.text.tokens import CASELESS, LOWER, Tokens, tokenize

_MAX_SCORE = 4.0  # nats, so that no single word decides
_NATIVE_WEIGHT = 1.5  # of negative scores, since a false positive loses correct links
_LOANWORD_RATE = 0.02  # a word's frequency in other languages, relative to that in the KB's
_FOREIGN_PRIOR = 0.5  # compensates for taking each word's maximum over the languages
_MIN_RELATIVE_FREQUENCY = 0.02  # of that maximum, for a word to belong to a language
_UNACCENTED_SHARE = 0.05  # of a word's uses that omit its accents
_RARE_FREQUENCY = 3e-7
# A string's expected frequency in any language, by length: short words are often homographs.
_HOMOGRAPH_FREQUENCIES = (0, 2e-3, 3e-4, 3e-5, 8e-6, 1e-6, 0)
_MIN_OVERLAP = 0.35  # of two unigram distributions, for them to count as one language
_MIN_NAME_SHARE = 0.95  # of a word's uses in mid-sentence that are capitalised
_MIN_SCRIPT_SHARE = 0.005  # of the wiki's tokens
_LATIN_END = 0x370
# Scripts of styled letters, and of the code points without a name.
_NEUTRAL_SCRIPTS = ("LATIN", "FULLWIDTH", "MATHEMATICAL", "")


class _WordList(NamedTuple):
    language: str
    keys: HashKeys  # of distinct tokens; the exact hash for a spelling with accents
    frequencies: Vector


def derive_language_model(store: Store, writer: IndexWriter) -> None:
    words = read_columns(store.get_table_path("words"), "word", "uses", "lower", "capitalised")
    word_keys = compute_column_keys(store, words["word"])[0]
    word_lists, accented_tokens = _read_word_lists(store)
    extra_keys = np.setdiff1d(np.concatenate([keys for _, keys, _ in word_lists]), word_keys)
    keys = np.concatenate((np.zeros(FIRST_WORD_ROW, np.int64), word_keys, extra_keys))
    key_rows = build_hash_table(keys, np.arange(len(keys)))
    list_rows = [find_values(key_rows, word_list.keys) for word_list in word_lists]
    # The wiki counts a word with and without its accents as one.
    count_rows = np.arange(len(keys))
    accented_rows = find_values(key_rows, accented_tokens["exact_key"].copy())
    count_rows[accented_rows] = find_values(key_rows, accented_tokens["key"].copy())
    use_counts, lower_counts, capitalised_counts = (
        np.pad(words[name].to_numpy(), (FIRST_WORD_ROW, len(extra_keys)))[count_rows]
        for name in ("uses", "lower", "capitalised")
    )
    wiki_use_counts = words["uses"].to_numpy()
    total_uses = max(int(wiki_use_counts.sum()), 1)
    wiki_frequencies, wiki_language = use_counts / total_uses, store.manifest.site.language
    if any(word_list.language == wiki_language for word_list in word_lists):
        # its list distinguishes the spellings
        wiki_frequencies[accented_rows] *= _UNACCENTED_SHARE
    native_frequencies, foreign_frequencies, language_masks = _merge_word_lists(
        wiki_frequencies, word_lists, list_rows, wiki_language
    )
    is_name = capitalised_counts > _MIN_NAME_SHARE * (lower_counts + capitalised_counts + 1)
    lengths = np.pad(pc.utf8_length(words["word"]).to_numpy(), (FIRST_WORD_ROW, len(extra_keys)))
    unlisted_scores = _score_rarity(native_frequencies, lengths, wiki_use_counts, total_uses)
    scores = np.log(
        _LOANWORD_RATE
        + _FOREIGN_PRIOR * foreign_frequencies / (native_frequencies + 2 / total_uses)
    )
    scores = np.maximum(scores, unlisted_scores)
    scores[FOREIGN_SCRIPT_ROW], language_masks[FOREIGN_SCRIPT_ROW] = _MAX_SCORE, -1
    word_scores = np.zeros(len(keys), WORD_SCORES)
    for field, field_scores in {
        "lower": scores,
        "capitalised": np.where(language_masks != 0, scores, np.minimum(scores, 0)) / 2,
        "unlisted_lower": unlisted_scores,
        "unlisted_capitalised": np.minimum(unlisted_scores, 0) / 2,
    }.items():
        weighted_scores = np.where(field_scores < 0, _NATIVE_WEIGHT * field_scores, field_scores)
        max_score = _MAX_SCORE / 2 if "capitalised" in field else _MAX_SCORE
        word_scores[field] = (
            np.rint(UNITS_PER_NAT * np.minimum(weighted_scores, max_score)) * ~is_name
        )
    extra_rows = np.arange(len(keys) - len(extra_keys), len(keys))
    writer.append("word_scores", word_scores)
    writer.append("word_languages", language_masks)
    writer.append("extra_words", build_hash_table(extra_keys, extra_rows))
    writer.append("foreign_scripts", _find_foreign_scripts(words))


def _merge_word_lists(
    wiki_frequencies: Vector,
    word_lists: list[_WordList],
    list_rows: Sequence[Positions],
    wiki_language: str,
) -> tuple[Vector, Vector, Counts]:
    """Return each word's native frequency, maximum foreign frequency and language bit mask.

    The list for the KB's language supplies conversational words, which are rare in a wiki. It is
    identified by its language code or, as for Simple English, by its overlap with the wiki.
    """
    lists_with_rows = list(zip(word_lists, list_rows, strict=True))
    overlaps = [
        np.minimum(word_list.frequencies, wiki_frequencies[rows]).sum()
        for word_list, rows in lists_with_rows
    ]
    native_frequencies, foreign_frequencies = (
        wiki_frequencies.copy(),
        np.zeros(len(wiki_frequencies)),
    )
    foreign_lists = []
    for (word_list, rows), overlap in zip(lists_with_rows, overlaps, strict=True):
        if word_list.language == wiki_language or overlap >= max(*overlaps, _MIN_OVERLAP):
            np.maximum.at(native_frequencies, rows, word_list.frequencies)
        else:
            np.maximum.at(foreign_frequencies, rows, word_list.frequencies)
            foreign_lists.append((rows, word_list.frequencies))
    language_masks = np.zeros(len(native_frequencies), np.int64)
    for bit, (rows, frequencies) in enumerate(foreign_lists):
        language_masks[
            rows[frequencies >= _MIN_RELATIVE_FREQUENCY * foreign_frequencies[rows]]
        ] |= 1 << bit
    return native_frequencies, foreign_frequencies, language_masks


def _score_rarity(
    frequencies: Vector, lengths: Counts, use_counts: Counts, total_uses: int
) -> Vector:
    """Score the evidence for a language without a word list: words that are rare in the wiki.

    The evidence is weak if the wiki lacks many words of its own language. Their share is estimated
    by Good-Turing and, since a large wiki drops its rarest words, by Heaps' law.
    """
    unknown_share = max(np.count_nonzero(use_counts == 1) / total_uses, 20 * total_uses ** (-1 / 3))
    max_score = max(np.log(0.5 / unknown_share), 0)
    frequencies = frequencies + 0.1 / total_uses
    rare_scores = np.log(_LOANWORD_RATE + max(_RARE_FREQUENCY, 1 / total_uses) / frequencies)
    homograph_frequencies = np.take(_HOMOGRAPH_FREQUENCIES, lengths, mode="clip")
    homograph_scores = np.log(_LOANWORD_RATE + homograph_frequencies / frequencies)
    scores: Vector = np.clip(rare_scores, np.minimum(homograph_scores, 0), max_score)
    return scores


def _find_foreign_scripts(words: pa.Table) -> Mask:
    """Return, for each block of code points, whether its script is rare in the wiki.

    A script is the first word of a character's Unicode name. Latin is never foreign, since every
    wiki has names in it.
    """
    character_names = [
        unicodedata.name(chr(code_point), "") or unicodedata.name(chr(code_point + 5), "")
        for code_point in range(0, CHARACTER_TABLE_SIZE, 1 << SCRIPT_BLOCK_BITS)
    ]
    scripts, block_scripts = np.unique(
        [name.partition(" ")[0] for name in character_names], return_inverse=True
    )
    code_points, bounds = decode_column(words["word"])
    blocks = np.minimum(code_points[bounds[:-1]], CHARACTER_TABLE_SIZE - 1) >> SCRIPT_BLOCK_BITS
    use_counts = np.bincount(block_scripts[blocks], words["uses"].to_numpy(), len(scripts))
    is_foreign: Mask = (use_counts < _MIN_SCRIPT_SHARE * use_counts.sum())[block_scripts]
    is_foreign[: _LATIN_END >> SCRIPT_BLOCK_BITS] = False
    return is_foreign & ~np.isin(scripts, _NEUTRAL_SCRIPTS)[block_scripts]


def _read_word_lists(store: Store) -> tuple[list[_WordList], Tokens]:
    """Return the word lists and their accented tokens. A word counts for each of its tokens."""
    content = files(__package__).joinpath("word_frequencies.parquet").read_bytes()
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    languages = table["language"].combine_chunks().dictionary_encode()
    tokens, bounds = tokenize(store.load_index(ALPHABET), decode_column(table["word"]))
    rows = np.repeat(np.arange(len(table)), np.diff(bounds))
    frequencies = 10 ** (table["centibels"].to_numpy()[rows] / -100)
    is_accented = (tokens["shape"] == LOWER) & (tokens["exact_key"] != tokens["key"])
    word_lists = []
    for index, language in enumerate(languages.dictionary.to_pylist()):
        is_word = (languages.indices.to_numpy()[rows] == index) & (tokens["shape"] <= CASELESS)
        keys = np.append(tokens["key"][is_word], tokens["exact_key"][is_word & is_accented])
        weights = np.append(
            frequencies[is_word] * np.where(is_accented[is_word], _UNACCENTED_SHARE, 1),
            frequencies[is_word & is_accented],
        )
        keys, key_indices = np.unique(keys, return_inverse=True)
        word_lists.append(_WordList(language, keys, np.bincount(key_indices, weights)))
    return word_lists, tokens[is_accented]
