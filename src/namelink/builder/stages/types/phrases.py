"""Tokenised phrases that describe entities: definitions, categories, infoboxes and titles."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from namelink.builder.pages import PageKind, PageRole
from namelink.builder.stages.types.head_nouns import find_predicate_starts
from namelink.builder.stages.types.type_words import TypeWords
from namelink.jit.types import CodePoints, EntityIds, Mask, Offsets, Positions
from namelink.kb.tables import read_columns
from namelink.languages import load_common_language
from namelink.text.alphabet import make_alphabet
from namelink.text.columns import decode_column
from namelink.text.tokens import Tokens, tokenize

# A qualifier that ends in a name, as "(United Kingdom)" does, has no head noun.
_QUALIFIED_TITLE_PATTERN = r"\((\pL+|[^()]*[ -](\p{Ll}+|\p{Lu}+))\)$"
_DESCRIPTIVE_TITLE_PATTERN = r"^\p{Lu}\S* \S+ (.+ )?\p{Ll}+$"
_INFOBOX_PATTERN = "|".join(load_common_language().pages.infobox_templates)


class PhraseSource(IntEnum):
    DEFINITION = 0  # the first sentence, after its copula
    SHORT_DESCRIPTION = 1
    QUALIFIER = 2  # as in "Mercury (planet)"
    INFOBOX = 3
    CATEGORY = 4
    TITLE = 5  # a descriptive title, such as "Jordan national football team"


class Phrases(NamedTuple):
    """Phrase `i` is `tokens[starts[i] : ends[i]]`, and describes `entities[i]`."""

    source: PhraseSource
    entity_ids: EntityIds
    text: CodePoints
    tokens: Tokens
    starts: Positions
    ends: Positions

    @property
    def bounds(self) -> Offsets:
        """The token bounds of the whole texts. A definition's phrase starts after its text does."""
        return np.append(0, self.ends)


def tokenize_phrases(
    source: PhraseSource, entity_ids: EntityIds, texts: pa.ChunkedArray
) -> Phrases:
    joined_texts = decode_column(texts)
    tokens, bounds = tokenize(make_alphabet(), joined_texts)
    return Phrases(source, entity_ids, joined_texts.code_points, tokens, bounds[:-1], bounds[1:])


def read_page_phrases(
    type_words: TypeWords, pages_path: Path, sentences_path: Path, entity_mask: Mask
) -> Iterator[Phrases]:
    """Yield one shard's definitions, categories and infobox names for `entity_mask`."""
    table = _filter_by_entity(read_columns(sentences_path), entity_mask)
    phrases = tokenize_phrases(
        PhraseSource.DEFINITION, table["entity"].to_numpy(), table["sentence"]
    )
    yield phrases._replace(starts=find_predicate_starts(type_words, phrases.tokens, phrases.bounds))
    table = read_columns(pages_path, "entity", "kind", "role", "categories", "templates")
    page_mask = (table["kind"].to_numpy() == PageKind.ENTITY) & (
        table["role"].to_numpy() <= PageRole.HELD_OUT
    )
    table = _filter_by_entity(table.filter(page_mask), entity_mask)
    for source, column in (
        (PhraseSource.CATEGORY, "categories"),
        (PhraseSource.INFOBOX, "templates"),
    ):
        entity_ids = table["entity"].to_numpy()[pc.list_parent_indices(table[column]).to_numpy()]
        names = pc.list_flatten(table[column])
        if source == PhraseSource.INFOBOX:
            is_infobox = pc.match_substring_regex(names, _INFOBOX_PATTERN).to_numpy()
            entity_ids, names = entity_ids[is_infobox], names.filter(is_infobox)
        yield tokenize_phrases(source, entity_ids, names)


def extract_title_phrases(table: pa.Table) -> Iterator[Phrases]:
    """Yield the descriptions, qualifiers and descriptive titles in a chunk of entities."""
    described_rows = table.filter(table["description"].is_valid())
    yield tokenize_phrases(
        PhraseSource.SHORT_DESCRIPTION,
        described_rows["id"].to_numpy(),
        described_rows["description"],
    )
    qualified_rows = table.filter(
        pc.match_substring_regex(table["title"], _QUALIFIED_TITLE_PATTERN)
    )
    qualifiers = pc.replace_substring_regex(qualified_rows["title"], r"^.*\(|\)$", "")
    yield tokenize_phrases(PhraseSource.QUALIFIER, qualified_rows["id"].to_numpy(), qualifiers)
    descriptive_rows = table.filter(
        pc.match_substring_regex(table["title"], _DESCRIPTIVE_TITLE_PATTERN)
    )
    yield tokenize_phrases(
        PhraseSource.TITLE, descriptive_rows["id"].to_numpy(), descriptive_rows["title"]
    )


def _filter_by_entity(table: pa.Table, entity_mask: Mask) -> pa.Table:
    entity_ids = table["entity"].to_numpy()
    return table.filter((entity_ids >= 0) & entity_mask[np.maximum(entity_ids, 0)])
