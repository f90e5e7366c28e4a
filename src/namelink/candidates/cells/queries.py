"""Generates each cell's queries. A variant or correction counts only if it is a known name."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np

from namelink.candidates.cells.legal_forms import LegalFormStripper
from namelink.candidates.cells.rewriting import Edit, Query, generate_rewrites, restore_letters
from namelink.candidates.similar_words import MISSPELLING, build_vocabulary
from namelink.candidates.spelling import (
    CELL_CORRECTION_KINDS,
    CORRECTION,
    Corrections,
    Speller,
    find_corrections,
)
from namelink.candidates.variants import (
    ARTICLE,
    CELL_KINDS,
    MAX_VARIANT_COUNT,
    NO_DROPPABLE_WORDS,
    SHORTENED,
    VARIANT,
    VariantOptions,
    Variants,
    write_variants,
)
from namelink.candidates.words import hash_affixes, list_affixes
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.top_k import insert_top_k
from namelink.jit.types import CodePoints, Mask, Offsets, Positions
from namelink.kb.layout import ALPHABET, NAMES, NO_ENTITY, WORDS, Names, find_range, look_up_words
from namelink.kb.store import Store
from namelink.text.buffers import Texts, join_texts
from namelink.text.keys import compute_name_key
from namelink.text.tokens import TokenizedTexts, Tokens, tokenize

type CellQuery = tuple[int, Query]  # with the index of its cell

_VOCABULARY_SIZE, _TRUSTED_WORD_COUNT = 40_000, 30_000
_MAX_CORRECTIONS_PER_NAME = 2
_MAX_DROPPED_TOKEN_COUNT = 4
# After a SHORTENED variant: any punctuation, and then the one or two words that it drops.
_DROPPED_WORDS = re.compile(r"(\W*?) (\S+(?: \S+)?)")
_VARIANT_EDITS = {ARTICLE: Edit.ARTICLE.value, SHORTENED: Edit.LAST_WORDS_DROPPED.value}


class QueryGenerator:
    def __init__(self, kb: Store) -> None:
        self._alphabet = kb.load_index(ALPHABET)
        self._words = kb.load_index(WORDS)
        self._names = kb.load_index(NAMES)
        language = kb.manifest.site.language
        self._stripper = LegalFormStripper(language)
        self._affixes = [*list_affixes(language), ""]  # the last is for NO_AFFIX
        self._options = VariantOptions(
            hash_affixes(language), NO_DROPPABLE_WORDS, 0, _MAX_DROPPED_TOKEN_COUNT, 0.0
        )
        bounds = self._words.spellings.bounds[: _VOCABULARY_SIZE + 1]
        letters = self._words.spellings.values
        lines = np.insert(letters[: bounds[-1]], bounds[1:], ord("\n")).tobytes().decode()
        vocabulary = build_vocabulary(self._alphabet, join_texts(lines.split("\n")))
        self._speller = Speller(
            self._alphabet,
            vocabulary,
            self._names.table,
            CELL_CORRECTION_KINDS,
            _TRUSTED_WORD_COUNT,
        )

    def generate_queries(self, names: Sequence[str], needs_rewrites: Mask) -> Iterator[CellQuery]:
        """Yield each cell unchanged, then further queries for those in `needs_rewrites`."""
        queries = list(enumerate(map(Query, names)))
        unknown_queries = list(compress(queries, needs_rewrites))
        rewritten_queries = [
            (cell_index, new_query)
            for cell_index, query in unknown_queries
            for new_query in chain(
                generate_rewrites(query.name), self._stripper.generate_rewrites(query.name)
            )
        ]
        unknown_queries += compress(rewritten_queries, ~self._mask_known(rewritten_queries))
        restored_queries = [
            (cell_index, new_query)
            for cell_index, query in unknown_queries
            if "?" in query.name or "\ufffd" in query.name  # cheaper than the generator
            for new_query in restore_letters(query)
        ]
        texts, tokens = self.tokenize([query.name for _, query in unknown_queries])
        yield from queries + rewritten_queries
        rewritten_names = {(cell_index, query.name) for cell_index, query in rewritten_queries}
        for cell_index, query in self._generate_variants(unknown_queries, texts, tokens):
            if (cell_index, query.name) not in rewritten_names:
                yield cell_index, query
        yield from compress(restored_queries, self._mask_known(restored_queries))
        yield from self._generate_corrections(unknown_queries, texts, tokens)

    def tokenize(self, names: Sequence[str]) -> tuple[Texts, TokenizedTexts]:
        texts = join_texts(names)
        tokens = tokenize(self._alphabet, texts)
        look_up_words(self._words, tokens.tokens)
        return texts, tokens

    def mask_known_names(self, names: Sequence[str]) -> Mask:
        return _mask_known_names(self._names, *tokenize(self._alphabet, join_texts(names)))

    def _mask_known(self, queries: Sequence[CellQuery]) -> Mask:
        return self.mask_known_names([query.name for _, query in queries])

    def _generate_variants(
        self, queries: Sequence[CellQuery], texts: Texts, tokens: TokenizedTexts
    ) -> Iterator[CellQuery]:
        rows, variants = _find_known_variants(
            self._names, self._options, texts.code_points, *tokens
        )
        for row, variant in zip(rows.tolist(), variants.tolist(), strict=True):
            cell_index, (name, remainder, edits) = queries[row]
            _, _, variant_kind, prefix, start, end, infix, tail_start, tail_end = variant
            name_tokens = tokens.tokens[tokens.bounds[row] : tokens.bounds[row + 1]]
            offsets = [0, *(name_tokens["start"][1:] - texts.bounds[row]).tolist(), len(name)]
            head = name[offsets[start] : offsets[end]].strip()
            tail = name[offsets[tail_start] : offsets[tail_end]]
            if variant_kind == SHORTENED:
                head = name[: offsets[end]].rstrip()
                if edits or not (dropped_match := _DROPPED_WORDS.fullmatch(name, len(head))):
                    continue
                head, remainder = head + dropped_match[1], dropped_match[2]
            name = " ".join(filter(None, (self._affixes[prefix], head, self._affixes[infix], tail)))
            yield cell_index, Query(name, remainder, edits | _VARIANT_EDITS.get(variant_kind, 0))

    def _generate_corrections(
        self, queries: Sequence[CellQuery], texts: Texts, tokens: TokenizedTexts
    ) -> Iterator[CellQuery]:
        rows, corrections = _find_best_corrections(
            self._names, self._speller, texts.code_points, *tokens
        )
        for row, correction in zip(rows.tolist(), corrections.tolist(), strict=True):
            cell_index, (name, remainder, edits) = queries[row]
            _, replacement_count, starts, ends, words, match_kinds = correction
            for index in reversed(range(replacement_count)):
                start, end = starts[index] - texts.bounds[row], ends[index] - texts.bounds[row]
                rank = self._speller.vocabulary.words[words[index]]["word"]
                word = self._words.spellings.get_string(rank)
                word = word if name[start].islower() else word.capitalize()
                name = f"{name[:start]}{word}{' ' * name[end : end + 1].isalnum()}{name[end:]}"
                edits |= Edit.CORRECTED if match_kinds[index] == MISSPELLING else Edit.EXPANDED
            yield cell_index, Query(name, remainder, edits)


@jit_no_refcount
def _get_popularity(names: Names, key: int) -> int:
    """Return the link count of the name's first sense plus 1, or 0 if it has no entity."""
    start, end = find_range(names.table, key)
    for sense in names.senses[start:end]:
        if sense["entity"] != NO_ENTITY:
            return int(1 + sense["links"])
    return 0


@kernel
def _mask_known_names(names: Names, tokens: Tokens, bounds: Offsets) -> Mask:
    is_known = np.empty(len(bounds) - 1, np.bool_)
    for row in range(len(is_known)):
        is_known[row] = (
            _get_popularity(names, compute_name_key(tokens, bounds[row], bounds[row + 1])) > 0
        )
    return is_known


@kernel
def _find_known_variants(
    names: Names, options: VariantOptions, text: CodePoints, tokens: Tokens, bounds: Offsets
) -> tuple[Positions, Variants]:
    """Return the variants that are known names, and the row of each one's source text."""
    output = np.empty((len(bounds) - 1) * MAX_VARIANT_COUNT, VARIANT)
    rows = np.empty(len(output), np.int64)
    variant_buffer = np.empty(MAX_VARIANT_COUNT, VARIANT)
    variant_count = 0
    for row in range(len(bounds) - 1):
        name_tokens = tokens[bounds[row] : bounds[row + 1]]
        for variant in variant_buffer[
            : write_variants(text, name_tokens, CELL_KINDS, options, variant_buffer)
        ]:
            if variant["end"] > 0 and _get_popularity(names, variant["key"]) > 0:
                rows[variant_count] = row
                output[variant_count] = variant
                variant_count = variant_count + 1
    return rows[:variant_count], output[:variant_count]


@kernel
def _find_best_corrections(
    names: Names, speller: Speller, text: CodePoints, tokens: Tokens, bounds: Offsets
) -> tuple[Positions, Corrections]:
    """Return each text's most linked corrections, and the row of each one's source text."""
    output = np.empty((len(bounds) - 1) * _MAX_CORRECTIONS_PER_NAME, CORRECTION)
    rows, correction_count = np.empty(len(output), np.int64), 0
    top_indexes = np.empty(_MAX_CORRECTIONS_PER_NAME, np.int64)
    top_weights = np.empty(_MAX_CORRECTIONS_PER_NAME, np.float32)
    for row in range(len(bounds) - 1):
        corrections = find_corrections(speller, text, tokens[bounds[row] : bounds[row + 1]])
        top_count = 0
        for index, correction in enumerate(corrections):
            popularity = _get_popularity(names, correction["key"])
            if popularity > 0:
                top_count = insert_top_k(top_indexes, top_weights, top_count, index, popularity)
        for index in top_indexes[:top_count]:
            rows[correction_count] = row
            output[correction_count] = corrections[index]
            correction_count = correction_count + 1
    return rows[:correction_count], output[:correction_count]
