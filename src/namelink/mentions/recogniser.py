"""The mention detector: tokenisation, truecasing, semi-Markov CRF decoding and coreference."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from namelink.entity_types import LOC, MISC, ORG
from namelink.jit import Arrays, jit_internal, kernel
from namelink.jit.types import CodePoints, Mask, Offsets, Positions
from namelink.kb.layout import ALPHABET, NAMES, WORDS, Names, Words
from namelink.kb.store import Store
from namelink.mentions.batch import Batch, MentionRecord, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.concepts import add_concepts
from namelink.mentions.coreference import resolve_coreference
from namelink.mentions.decoding import decode_mentions
from namelink.mentions.input_spans import InputSpans, classify_input_spans, merge_input_spans
from namelink.mentions.lexicon import LEXICON, Lexicon
from namelink.mentions.model import TUNED_NAMES_KEY, TYPE_COUNT, WEIGHTS, RecogniserModel
from namelink.mentions.patterns import apply_patterns
from namelink.mentions.token_repair import prepare_tokens
from namelink.mentions.truecasing import compute_token_attributes
from namelink.text.alphabet import Alphabet
from namelink.text.buffers import Texts
from namelink.text.tokens import Tokens, split_tokens

RECOGNISER_INDEXES = (LEXICON, WEIGHTS)
# The bonus that a candidate with confidence 1 adds to the probability of its entity's type.
_ENTITY_WEIGHT, _WEAK_ENTITY_WEIGHT = 2.0, 0.3
_MIN_LINK_CONFIDENCE = 0.5
_MISC_PROBABILITY_THRESHOLD = 0.95


@dataclass(frozen=True, eq=False)
class RecogniserTables(Arrays):
    alphabet: Alphabet
    words: Words
    names: Names
    model: RecogniserModel


class Recogniser:
    def __init__(self, kb: Store) -> None:
        model = RecogniserModel(
            kb.load_index(LEXICON),
            kb.load_index(WEIGHTS),
            kb.manifest.counts.get(TUNED_NAMES_KEY, 0),
        )
        self.tables = RecogniserTables(
            kb.load_index(ALPHABET), kb.load_index(WORDS), kb.load_index(NAMES), model
        )

    def detect_mentions(
        self, texts: Texts, input_spans: InputSpans | None = None, include_tentative: bool = False
    ) -> Batch:
        kernels = SimpleNamespace(detect=detect_names, resolve=resolve_mentions)
        return recognise_mentions(
            kernels, self.tables, None, *texts, input_spans, include_tentative
        )


@jit_internal
def recognise_mentions(
    kernels: Any,
    tables: RecogniserTables,
    concept_lexicon: Lexicon | None,
    text: CodePoints,
    text_bounds: Offsets,
    input_spans: InputSpans | None,
    include_tentative: bool,
) -> Batch:
    """Detect the mentions, add the concepts and `input_spans`, and resolve coreference.

    `kernels` holds the detection and resolution kernels, or their addresses. `include_tentative`
    adds TENTATIVE mentions to documents without input spans, unless the recogniser was tuned.
    """
    forced_breaks, replaces_detected = np.empty(0, np.int64), np.empty(0, np.bool_)
    if input_spans is not None:
        forced_breaks, replaces_detected = (
            np.sort(np.concatenate((input_spans.starts, input_spans.ends))),
            input_spans.replaces_detected,
        )
    tokens, token_bounds, attrs, mentions, mention_bounds = kernels.detect(
        tables, text, text_bounds, forced_breaks
    )
    if concept_lexicon is not None:
        batch = Batch(text, text_bounds, tokens, token_bounds, mentions, mention_bounds)
        mentions, mention_bounds = add_concepts(concept_lexicon, batch, attrs)
    if input_spans is not None:
        batch = Batch(text, text_bounds, tokens, token_bounds, mentions, mention_bounds)
        mentions, mention_bounds = merge_input_spans(batch, input_spans)
        classify_input_spans(
            tables.model,
            Batch(text, text_bounds, tokens, token_bounds, mentions, mention_bounds),
            attrs,
        )
    mentions = kernels.resolve(
        tables,
        text,
        tokens,
        token_bounds,
        attrs,
        mentions,
        mention_bounds,
        replaces_detected,
        include_tentative,
    )
    return Batch(text, text_bounds, tokens, token_bounds, mentions, mention_bounds)


@kernel
def detect_names(
    tables: RecogniserTables, text: CodePoints, text_bounds: Offsets, forced_breaks: Positions
) -> tuple[Tokens, Offsets, AttrsByToken, Mentions, Offsets]:
    """Tokenise, truecase and decode the text. Return the tokens, attributes and mentions."""
    tokens, token_bounds = split_tokens(tables.alphabet, text, text_bounds, forced_breaks)
    tokens = prepare_tokens(tables.alphabet, tables.words, tables.names, text, tokens, token_bounds)
    attrs = compute_token_attributes(tables.model.lexicon, tokens, token_bounds)
    mentions, mention_bounds = decode_mentions(tables.model, text, tokens, token_bounds, attrs)
    return tokens, token_bounds, attrs, mentions, mention_bounds


@kernel
def resolve_mentions(
    tables: RecogniserTables,
    text: CodePoints,
    tokens: Tokens,
    token_bounds: Offsets,
    attrs: AttrsByToken,
    detected_mentions: Mentions,
    mention_bounds: Offsets,
    replaces_detected: Mask,
    include_tentative: bool,
) -> Mentions:
    """Apply the patterns and resolve coreference. `mention_bounds` is updated in place."""
    model = tables.model
    mentions = apply_patterns(
        model.lexicon, tables.names, text, tokens, token_bounds, attrs, detected_mentions,
        mention_bounds, replaces_detected, include_tentative and model.tuned_name_count == 0,
    )  # fmt: skip
    resolve_coreference(model, tokens, attrs, mentions, mention_bounds)
    return mentions


@jit_internal
def choose_type(mention: MentionRecord, entity_type: int, confidence: float) -> int:
    """Return the reported type, from the top candidate's `entity_type` (or -1) and confidence."""
    if entity_type >= 0 and confidence >= _MIN_LINK_CONFIDENCE and not mention["is_tuned"]:
        return entity_type  # so that all of an entity's mentions pass the same type filter
    probabilities, best_type = mention["types"], 0
    for type_index in range(TYPE_COUNT):
        if probabilities[type_index] > probabilities[best_type]:
            best_type = type_index
    # By CoNLL's conventions "German" is MISC, although it links to a country.
    if entity_type < 0 or (
        best_type == MISC
        and (entity_type == LOC or probabilities[MISC] > _MISC_PROBABILITY_THRESHOLD)
    ):
        return best_type
    # a team named after its town
    is_weak_evidence = mention["is_tuned"] or (best_type == ORG and entity_type == LOC)
    bonus = (_WEAK_ENTITY_WEIGHT if is_weak_evidence else _ENTITY_WEIGHT) * confidence * confidence
    return (
        entity_type if probabilities[entity_type] + bonus > probabilities[best_type] else best_type
    )
