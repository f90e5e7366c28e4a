"""Resolves country codes and official names. tools/make_country_list.py writes their list."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import orjson

from namelink.candidates.variants import (
    NO_DROPPABLE_WORDS,
    REORDERED,
    VARIANT,
    VariantOptions,
    write_variants,
)
from namelink.candidates.words import hash_affixes, is_legal_form
from namelink.jit import kernel
from namelink.jit.types import CodePoints, HashKeys, Mask, Offsets
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ALPHABET
from namelink.languages import load_language
from namelink.text.buffers import join_texts
from namelink.text.tokens import Tokens, tokenize

COUNTRY_LIST_PATH = Path(__file__).with_name("countries.json")
_HEADING_WORD = re.compile(r"[A-Z]?[a-z]+\d?|[A-Z]+\d?")  # also splits camel case
# Limits on a country column's distinct cells. A heading such as "country" lowers them.
_MIN_COUNTRY_COUNT, _MIN_COUNTRY_FRACTION, _MIN_FRACTION_WITH_HEADING = 3, 0.75, 0.5


class CountryResolver:
    def __init__(self, kb: KnowledgeBase) -> None:
        language = kb.manifest.site.language
        self._words, self._alphabet = load_language(language).cells, kb.load_index(ALPHABET)
        self._options = VariantOptions(hash_affixes(language), NO_DROPPABLE_WORDS, 0, 0, 0.0)
        self._replacements = {
            word.upper(): replacement.upper()
            for word, replacement in self._words.country_words.items()
        }
        self._word_regex = re.compile(rf"['’]S\b|&|(?<![\w.])(?:{'|'.join(self._replacements)})\b")
        data = orjson.loads(COUNTRY_LIST_PATH.read_bytes())
        countries = data["countries"].items()
        self._subdivisions: dict[str, str] = data["subdivisions"]
        self._titles_by_code = {code: title for title, row in countries for code in row["codes"]}
        titles_by_name = {name: title for title, row in countries for name in row["names"]}
        name_keys = self._compute_keys(list(titles_by_name))
        self._titles_by_key = dict(zip(name_keys, titles_by_name.values(), strict=True))
        self._titles_by_key.pop(0, None)
        self.find_entity_id = cache(lambda title: kb.find_wiki_entity_id(title))

    def find_titles(
        self, names: Sequence[str], heading: str, is_known: Mask, is_placeholder: Mask
    ) -> dict[int, str]:
        """Map the index of each cell that unambiguously denotes a country to its English title.

        A code or a known name is ambiguous, unless most of the column's cells are countries. A
        known name of one word, such as "Congo", is always left to the ranking method.
        """
        titles = list(map(self._titles_by_key.get, self._compute_keys(names)))
        codes = self._select_country_codes(names, titles, heading, is_placeholder)
        if codes is None and not any(titles):
            return {}
        titles_by_cell = {}
        for index, (name, title) in enumerate(zip(names, titles, strict=True)):
            if codes and name in codes:
                titles_by_cell[index] = self._titles_by_code[name.upper()]
            elif title and not name.isalpha() and (codes is not None or not is_known[index]):
                titles_by_cell[index] = title
        return titles_by_cell

    def _select_country_codes(
        self, names: Sequence[str], titles: Sequence[str | None], heading: str, is_placeholder: Mask
    ) -> set[str] | None:
        """Return the cells that are country codes, or None if this is not a country column."""
        heading_words = set(map(str.lower, _HEADING_WORD.findall(heading)))
        has_heading = not heading_words.isdisjoint(self._words.country_headings)
        placeholders = {names[index] for index in np.flatnonzero(is_placeholder).tolist()}
        cells = set(names) - placeholders
        codes = cells & self._titles_by_code.keys()
        if has_heading:
            codes = {cell for cell in cells if cell.upper() in self._titles_by_code}
        if not ("iso" in heading_words or (has_heading and min(codes, default="")[:1] == "0")):
            # Numeric ISO codes overlap with row ids and dialling codes.
            codes = set(filter(str.isalpha, codes))
        country_count = len(codes.union(compress(names, titles)))
        if has_heading:
            min_count = max(_MIN_FRACTION_WITH_HEADING * len(cells), 1)
        else:
            min_count = max(_MIN_COUNTRY_FRACTION * len(cells), _MIN_COUNTRY_COUNT)
        if (
            country_count < min_count
            or not heading_words.isdisjoint(self._words.other_code_headings)
            or (codes and not has_heading and self._are_subdivisions(cells, country_count))
        ):
            return None
        if 2 * sum(len(code) == 2 for code in codes) > country_count:  # so "NA" is Namibia
            codes |= {cell for cell in placeholders if cell.upper() in self._titles_by_code}
        return codes

    def _are_subdivisions(self, cells: set[str], country_count: int) -> bool:
        """Return whether more `cells` are one country's subdivision codes. US states win a tie."""
        return any(
            len(cells.intersection(codes.split())) + (country_code == "US") > country_count
            for country_code, codes in self._subdivisions.items()
        )

    def _compute_keys(self, names: Sequence[str]) -> list[int]:
        """Return keys that ignore word order, function words and the usual abbreviations."""
        lines = self._word_regex.sub(
            lambda match: f" {self._replacements.get(match[0], '')} ", "\n".join(names).upper()
        )
        texts = join_texts(lines.split("\n"))
        keys = _compute_reordered_keys(
            self._options, texts.code_points, *tokenize(self._alphabet, texts)
        )
        return keys.tolist()  # type: ignore[no-any-return]


@kernel
def _compute_reordered_keys(
    options: VariantOptions, text: CodePoints, tokens: Tokens, bounds: Offsets
) -> HashKeys:
    """Return the key of each text's REORDERED variant, or 0 for a company such as "Jordan Inc"."""
    keys, variants = np.zeros(len(bounds) - 1, np.int64), np.empty(1, VARIANT)
    for row in range(len(keys)):
        name_tokens, is_company = tokens[bounds[row] : bounds[row + 1]], False
        for token in name_tokens:
            is_company |= is_legal_form(token)
        if not is_company and write_variants(text, name_tokens, REORDERED, options, variants):
            keys[row] = variants[0]["key"]
    return keys
