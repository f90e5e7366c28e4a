"""The recogniser's training data: partially labelled tokens, and case augmentation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import kernel
from namelink.jit.types import CodePoints, Mask, Offsets, Probabilities
from namelink.kb.layout import ALPHABET, NAMES, WORDS, Names, Words
from namelink.kb.store import Store
from namelink.mentions import casing
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.lexicon import LEXICON, Lexicon
from namelink.mentions.token_repair import prepare_tokens
from namelink.mentions.truecasing import compute_token_attributes
from namelink.text import tokens as shapes
from namelink.text.alphabet import Alphabet
from namelink.text.buffers import join_texts
from namelink.text.sentences import mark_sentences
from namelink.text.tokens import Tokens, tokenize

ANY_TYPE = 15  # a type mask with all four bits set
TOKEN_LABEL = np.dtype(
    [
        ("end_token", np.int32),  # on a name's first token, its end; else 0
        ("type_mask", np.uint8),  # on a name's first token, its type mask
        ("is_in_name", np.bool_),  # true on every token of a name
        ("possible_types", np.uint8),  # outside labelled names, the mask of still possible types
    ],
    align=True,
)
TokenLabels = NDArray[np.void]
_LOWER_CASE_DOCUMENT_RATE = 0.08
_UPPER_CASE_SENTENCE_RATE, _TITLE_CASE_SENTENCE_RATE, _LOWER_CASE_SENTENCE_RATE = 0.05, 0.04, 0.02
_UPPER_CASE_NAME_RATE = 0.015
_SPACE_BEFORE_PERIOD_RATE = 0.2

TypedSpan = tuple[int, int, int]  # start, end and type mask


class LabelledText(NamedTuple):
    text: str
    names: Sequence[TypedSpan]


class LabelledTokens(NamedTuple):
    text: CodePoints
    tokens: Tokens
    bounds: Offsets
    attributes: AttrsByToken
    labels: TokenLabels  # one for each token


def label_tokens(kb: Store, documents: Sequence[LabelledText]) -> LabelledTokens:
    """Tokenise and label `documents`. Of overlapping names, the first is kept."""
    texts = join_texts([document.text for document in documents])
    alphabet = kb.load_index(ALPHABET)
    tokens, bounds = tokenize(alphabet, texts)
    tokens = _run_word_lookup(
        alphabet, kb.load_index(WORDS), kb.load_index(NAMES), texts.code_points, tokens, bounds
    )
    attributes = _compute_attributes(kb.load_index(LEXICON), tokens, bounds)
    sorted_names = [name for _, document_names in documents for name in sorted(document_names)]
    names = np.array(sorted_names, np.int64).reshape(-1, 3)
    names[:, :2] += np.repeat(
        texts.bounds[:-1], [len(document_names) for _, document_names in documents]
    )[:, None]
    # Trim each name to word tokens, dropping any symbols at the ends of its span.
    word_indexes = np.flatnonzero(attributes["orthography"][:-1] <= casing.NUMBER)
    starts, ends = np.searchsorted(tokens["start"][word_indexes], names[:, :2].T)
    is_valid = (starts < ends) & (starts >= np.maximum.accumulate(np.append(0, ends))[:-1])
    starts, ends = word_indexes[starts[is_valid]], word_indexes[ends[is_valid] - 1] + 1
    labels = np.zeros(len(tokens), TOKEN_LABEL)
    labels["end_token"][starts], labels["type_mask"][starts] = ends, names[is_valid, 2]
    labels["is_in_name"] = np.maximum.accumulate(labels["end_token"]) > np.arange(len(tokens))
    return LabelledTokens(texts.code_points, tokens, bounds, attributes, labels)


def augment_case(kb: Store, documents: LabelledTokens, rng: np.random.Generator) -> LabelledTokens:
    """Return a copy of `documents` that is partly in upper, lower and title case."""
    tokens, labels = documents.tokens.copy(), documents.labels
    token_shapes = tokens["shape"]
    is_cased = token_shapes <= shapes.MIXED
    token_lengths = tokens["end"] - tokens["start"]
    is_sentence_start = tokens["boundary_type"] > 0

    def sample_per_segment(is_segment_start: Mask) -> Probabilities:
        return np.take(rng.random(is_segment_start.sum() + 1), np.cumsum(is_segment_start))

    style_values = sample_per_segment(is_sentence_start)
    style_rates = _UPPER_CASE_SENTENCE_RATE, _TITLE_CASE_SENTENCE_RATE, _LOWER_CASE_SENTENCE_RATE
    style_ids = np.searchsorted(np.cumsum(style_rates), style_values)
    is_upper_case = (style_ids == 0) | (
        labels["is_in_name"] & (sample_per_segment(labels["end_token"] > 0) < _UPPER_CASE_NAME_RATE)
    )
    is_lower_case = np.repeat(
        rng.random(len(documents.bounds) - 1) < _LOWER_CASE_DOCUMENT_RATE, np.diff(documents.bounds)
    )
    is_capitalised = (token_lengths > 3) | (sample_per_segment(is_sentence_start) < 0.5)
    token_shapes[(style_ids == 1) & (token_shapes == shapes.LOWER) & is_capitalised] = (
        shapes.CAPITALISED
    )
    token_shapes[is_cased & is_upper_case] = np.where(
        token_lengths > 1, shapes.UPPER, shapes.CAPITALISED
    )[is_cased & is_upper_case]
    token_shapes[is_cased & (is_lower_case | ((style_ids == 2) & ~is_sentence_start))] = (
        shapes.LOWER
    )
    is_final_period = (tokens["first_char"] == ord(".")) & np.roll(is_sentence_start, -1)
    has_space = sample_per_segment(is_sentence_start) < _SPACE_BEFORE_PERIOD_RATE
    tokens["gap"][is_final_period & has_space] = shapes.SPACE
    mark_sentences(tokens, documents.bounds, True)
    attributes = _compute_attributes(kb.load_index(LEXICON), tokens, documents.bounds)
    return documents._replace(tokens=tokens, attributes=attributes)


@kernel
def _run_word_lookup(
    alphabet: Alphabet,
    words: Words,
    names: Names,
    text: CodePoints,
    tokens: Tokens,
    bounds: Offsets,
) -> Tokens:
    return prepare_tokens(alphabet, words, names, text, tokens, bounds)


@kernel
def _compute_attributes(lexicon: Lexicon, tokens: Tokens, bounds: Offsets) -> AttrsByToken:
    return compute_token_attributes(lexicon, tokens, bounds)
