"""Viterbi decoding: the best segmentation of each lattice into names and other tokens."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.types import CodePoints, HashKeys, Matrix, Offsets, Scores, to_int64
from namelink.jit.vectors import sum_rows
from namelink.mentions import casing
from namelink.mentions.batch import MENTION, MentionRecord, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.features import extract_span_features, extract_token_features
from namelink.mentions.model import (
    COLUMN_COUNT,
    TYPE_COUNT,
    RecogniserModel,
    apply_softmax,
    score_span,
)
from namelink.mentions.rules import apply_span_rules, score_outside_token
from namelink.mentions.spans import (
    MAX_LATTICE_SPANS,
    MAX_LATTICE_TOKENS,
    SPAN_HYPOTHESIS,
    SpanHypotheses,
    SpanHypothesis,
    build_next_lattice,
)
from namelink.mentions.templates import SPAN_FEATURE_COUNT, TOKEN_FEATURE_COUNT
from namelink.text.sentences import is_abbreviation
from namelink.text.tokens import Tokens

# The best segmentation up to a token: its score, and its last span's index or _OUTSIDE.
_STATE = np.dtype(
    [("score", np.float32), ("span", np.int32), ("types", np.float32, TYPE_COUNT)], align=True
)
_Trellis = NDArray[np.void]
_OUTSIDE = -1


class ScoringBuffers(NamedTuple):
    """Scratch arrays for scoring one lattice."""

    token_features: HashKeys
    span_features: HashKeys
    token_scores: Matrix  # a row for each token of the lattice
    type_scores: Scores  # of the most recently scored span


@jit_internal
def make_scoring_buffers() -> ScoringBuffers:
    return ScoringBuffers(
        np.empty(TOKEN_FEATURE_COUNT, np.int64),
        np.empty(SPAN_FEATURE_COUNT, np.int64),
        np.empty((MAX_LATTICE_TOKENS, COLUMN_COUNT), np.float32),
        np.empty(TYPE_COUNT, np.float32),
    )


@jit_internal
def decode_mentions(
    model: RecogniserModel, text: CodePoints, tokens: Tokens, bounds: Offsets, attrs: AttrsByToken
) -> tuple[Mentions, Offsets]:
    """Return the mentions of all documents, and each document's mention bounds."""
    mentions = np.empty(len(tokens), MENTION)
    mention_bounds = np.zeros(len(bounds), np.int64)
    spans, trellis = (
        np.empty(MAX_LATTICE_SPANS, SPAN_HYPOTHESIS),
        np.empty(MAX_LATTICE_TOKENS + 1, _STATE),
    )
    buffers, mention_count = make_scoring_buffers(), 0
    for document in range(len(bounds) - 1):
        end, limit = bounds[document], bounds[document + 1]
        first_token_norm = attrs[end]["norm"]
        while end < limit:
            span_count, end = build_next_lattice(model.lexicon, tokens, attrs, end, limit, spans)
            if not span_count:
                break
            start = to_int64(spans[0]["start_token"])
            lattice, states = spans[:span_count], trellis[: end - start + 1]
            score_tokens(model, text, tokens, attrs, start, end, first_token_norm, buffers)
            _run_viterbi(model, tokens, attrs, lattice, buffers, states)
            mention_count += _backtrack_mentions(
                tokens, attrs, limit, lattice, states, mentions[mention_count:]
            )
        mention_bounds[document + 1] = mention_count
    return mentions[:mention_count], mention_bounds


@jit_no_refcount
def score_tokens(
    model: RecogniserModel,
    text: CodePoints,
    tokens: Tokens,
    attrs: AttrsByToken,
    start: int,
    end: int,
    first_token_norm: int,
    buffers: ScoringBuffers,
) -> None:
    """Fill `buffers.token_scores`, with token `start` in the first row."""
    for index in range(start, end):
        extract_token_features(
            model, text, tokens, attrs, index, first_token_norm, buffers.token_features
        )
        sum_rows(buffers.token_scores[index - start], model.weights.rows, buffers.token_features)


@jit_no_refcount
def score_types(
    model: RecogniserModel,
    tokens: Tokens,
    attrs: AttrsByToken,
    span: SpanHypothesis,
    lattice_start: int,
    buffers: ScoringBuffers,
) -> None:
    """Fill `buffers.type_scores`. `score_tokens` must have run from token `lattice_start`."""
    features, start, end = buffers.span_features, span["start_token"], span["end_token"]
    extract_span_features(model, tokens, attrs, span, features)
    score_span(
        model.weights.rows,
        features,
        buffers.token_scores,
        start - lattice_start,
        end - lattice_start,
        buffers.type_scores,
    )
    for type_index in range(TYPE_COUNT):
        buffers.type_scores[type_index] *= model.weights.scale[0]


@jit_no_refcount
def _run_viterbi(
    model: RecogniserModel,
    tokens: Tokens,
    attrs: AttrsByToken,
    lattice: SpanHypotheses,
    buffers: ScoringBuffers,
    states: _Trellis,
) -> None:
    """Run the forward pass. A span's score sums over its types, whose probabilities are stored."""
    lattice_start, span_index = to_int64(lattice[0]["start_token"]), 0
    for state in states:
        state["score"] = -np.inf
    states[0]["score"] = 0
    for index in range(len(states) - 1):
        prefix_score = states[index]["score"]
        skip_score = prefix_score + score_outside_token(model, tokens, attrs, lattice_start + index)
        if skip_score > states[index + 1]["score"]:
            states[index + 1]["score"], states[index + 1]["span"] = skip_score, _OUTSIDE
        while (
            span_index < len(lattice)
            and lattice[span_index]["start_token"] == lattice_start + index
        ):
            span = lattice[span_index]
            score_types(model, tokens, attrs, span, lattice_start, buffers)
            state = states[span["end_token"] - lattice_start]
            score = prefix_score + apply_span_rules(
                model, tokens, attrs, span, apply_softmax(buffers.type_scores)
            )
            if score > state["score"]:
                state["score"], state["span"] = score, span_index
                for type_index in range(TYPE_COUNT):
                    state["types"][type_index] = buffers.type_scores[type_index]
            span_index += 1


@jit_no_refcount
def _backtrack_mentions(
    tokens: Tokens,
    attrs: AttrsByToken,
    limit: int,
    lattice: SpanHypotheses,
    states: _Trellis,
    output_mentions: Mentions,
) -> int:
    """Write the mentions of the best segmentation in text order, and return their count."""
    lattice_start, mention_count = lattice[0]["start_token"], 0
    for is_write_pass in range(2):  # the first pass only counts the mentions
        index, row = len(states) - 1, mention_count
        while index > 0:
            state = states[index]
            if state["span"] == _OUTSIDE:
                index -= 1
                continue
            start, end = lattice[state["span"]]["start_token"], lattice[state["span"]]["end_token"]
            index = start - lattice_start
            if not is_write_pass:
                mention_count += 1
                continue
            row -= 1
            fill_mention(
                output_mentions[row],
                tokens,
                start,
                end + _has_trailing_period(tokens, attrs, start, end, limit),
            )
            for type_index in range(TYPE_COUNT):
                output_mentions[row]["types"][type_index] = state["types"][type_index]
    return mention_count


@jit_no_refcount
def fill_mention(mention: MentionRecord, tokens: Tokens, start: int, end: int) -> None:
    mention["start_token"], mention["end_token"], mention["is_reported"] = start, end, True
    mention["start"], mention["end"] = tokens[start]["start"], tokens[end - 1]["end"]


@jit_no_refcount
def _has_trailing_period(
    tokens: Tokens, attrs: AttrsByToken, start: int, end: int, limit: int
) -> bool:
    """Return whether the name ends in an abbreviation's period, as "U.S." and "Acme Corp." do."""
    if end == limit or attrs[end]["orthography"] != casing.PERIOD:
        return False
    if tokens[end - 1]["end"] - tokens[end - 1]["start"] == 1:
        return bool(end - start > 2 and tokens[end - 2]["first_char"] == ord("."))
    return is_abbreviation(tokens[end - 1])
