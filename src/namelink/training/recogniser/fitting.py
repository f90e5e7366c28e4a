"""Training of the semi-Markov CRF on partial labels, by AdaGrad on the marginal likelihood.

The gradient is the span marginals over all segmentations, minus those over the segmentations that
are consistent with the labels. Both come from the forward-backward algorithm.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelink.jit import jit_no_refcount, kernel
from namelink.jit.hashing import HASH_BASE, extend_hash, mix_hash
from namelink.jit.types import Counts, Ids, Matrix, Offsets, Positions, Scores, to_bool, to_int64
from namelink.jit.vectors import sum_rows
from namelink.mentions.model import (
    BLANK_ROW,
    COLUMN_COUNT,
    TYPE_COUNT,
    get_tag_column,
    locate_span_weights,
    score_span,
)
from namelink.mentions.spans import MAX_LATTICE_SPANS, MAX_LATTICE_TOKENS
from namelink.mentions.templates import (
    NEUTRAL_SPAN_FEATURE_COUNT,
    NEUTRAL_TOKEN_FEATURE_COUNT,
    SPAN_FEATURE_COUNT,
    TOKEN_FEATURE_COUNT,
)
from namelink.training.recogniser.lattices import Lattices, LatticeSpans, LatticeTokens

# One in this many lattices loses its lexical features, as in another language.
_DELEXICALISATION_INTERVAL = 12
_DROPOUT_INTERVAL = 6  # one in this many features is dropped
_MIN_GRADIENT = 0.004  # a smaller gradient is skipped
_INITIAL_ACCUMULATOR = 0.5  # limits a rare feature's first updates
_FORWARD, _BACKWARD = range(2)
_NEUTRAL_FEATURES, _ALL_FEATURES = range(2)


class _AdaGrad(NamedTuple):
    weights: Matrix
    squared_gradients: Matrix  # each weight's sum of squared gradients
    learning_rate: float
    trainable_subset: int  # _NEUTRAL_FEATURES or _ALL_FEATURES


class _ActiveFeatures(NamedTuple):
    """The features of each token or span after dropout, language-neutral ones first."""

    features: Ids
    counts: Counts  # indexed by row, then by _NEUTRAL_FEATURES or _ALL_FEATURES


class _LatticeBuffers(NamedTuple):
    """Scratch buffers for one lattice."""

    tokens: _ActiveFeatures
    spans: _ActiveFeatures
    token_scores: Matrix  # by token and tag column; reused for their gradients
    type_scores: Scores
    potentials: Matrix  # the exponentials of the scores, by span and type
    gradients: Matrix  # by span and type
    path_sums: Matrix  # _FORWARD and _BACKWARD, by token


def fit_crf(
    weights: Matrix,
    batches: Sequence[Lattices],
    epoch_count: int,
    learning_rate: float,
    *,
    is_lexical: bool = True,
) -> None:
    """Train `weights` in place: only the language-neutral ones, unless `is_lexical`."""
    tokens, spans, lattice_sizes = (np.concatenate(column) for column in zip(*batches, strict=True))
    bounds = np.cumsum(np.vstack(([0, 0], lattice_sizes)), axis=0)
    squared_gradients = np.full_like(weights, _INITIAL_ACCUMULATOR)
    squared_gradients[BLANK_ROW] = np.inf  # so that this row is never updated
    buffers = _LatticeBuffers(
        _ActiveFeatures(
            np.empty((MAX_LATTICE_TOKENS, TOKEN_FEATURE_COUNT), np.uint32),
            np.empty((MAX_LATTICE_TOKENS, 2), int),
        ),
        _ActiveFeatures(
            np.empty((MAX_LATTICE_SPANS, SPAN_FEATURE_COUNT), np.uint32),
            np.empty((MAX_LATTICE_SPANS, 2), int),
        ),
        np.empty((MAX_LATTICE_TOKENS, COLUMN_COUNT), np.float32),
        np.empty(TYPE_COUNT, np.float32),
        np.empty((MAX_LATTICE_SPANS, TYPE_COUNT)),
        np.empty((MAX_LATTICE_SPANS, TYPE_COUNT)),
        np.empty((2, MAX_LATTICE_TOKENS + 1)),
    )
    rng = np.random.default_rng(0)
    for epoch in range(epoch_count):
        decayed_rate = learning_rate * min(1.0, 2 * (1 - epoch / epoch_count))
        optimiser = _AdaGrad(
            weights,
            squared_gradients,
            decayed_rate,
            _ALL_FEATURES if is_lexical else _NEUTRAL_FEATURES,
        )
        _run_epoch(optimiser, tokens, spans, bounds, rng.permutation(len(lattice_sizes)), buffers)


@kernel
def _run_epoch(
    optimiser: _AdaGrad,
    all_tokens: LatticeTokens,
    all_spans: LatticeSpans,
    bounds: Offsets,
    lattice_order: Positions,
    buffers: _LatticeBuffers,
) -> None:
    for step, lattice_index in enumerate(lattice_order):
        tokens = all_tokens[bounds[lattice_index, 0] : bounds[lattice_index + 1, 0]]
        spans = all_spans[bounds[lattice_index, 1] : bounds[lattice_index + 1, 1]]
        _score_lattice(
            optimiser.weights, tokens, spans, extend_hash(lattice_index, HASH_BASE, step), buffers
        )
        is_in_range = _add_marginals(tokens, spans, to_bool(False), buffers)
        if is_in_range and _add_marginals(tokens, spans, to_bool(True), buffers):
            _update_spans(optimiser, spans, buffers)
            _update_tokens(optimiser, len(tokens), spans, buffers)


@jit_no_refcount
def _score_lattice(
    weights: Matrix, tokens: LatticeTokens, spans: LatticeSpans, seed: int, buffers: _LatticeBuffers
) -> None:
    """Compute the potentials with feature dropout, and zero the gradients."""
    is_lexical = mix_hash(seed) % _DELEXICALISATION_INTERVAL != 0
    active_features = buffers.tokens
    for token_index, token in enumerate(tokens):
        seed = _apply_dropout(
            token["features"],
            NEUTRAL_TOKEN_FEATURE_COUNT,
            is_lexical,
            seed,
            active_features,
            token_index,
        )
        features = active_features.features[
            token_index, : active_features.counts[token_index, _ALL_FEATURES]
        ]
        sum_rows(buffers.token_scores[token_index], weights, features)
    active_features, scores = buffers.spans, buffers.type_scores
    for span_index, span in enumerate(spans):
        seed = _apply_dropout(
            span["features"],
            NEUTRAL_SPAN_FEATURE_COUNT,
            is_lexical,
            seed,
            active_features,
            span_index,
        )
        features = active_features.features[
            span_index, : active_features.counts[span_index, _ALL_FEATURES]
        ]
        start, end = to_int64(span["start"]), to_int64(span["end"])
        score_span(weights, features, buffers.token_scores, start, end, scores)
        for type_id in range(TYPE_COUNT):
            buffers.potentials[span_index, type_id] = np.exp(np.float64(scores[type_id]))
            buffers.gradients[span_index, type_id] = 0


@jit_no_refcount
def _apply_dropout(
    features: Ids,
    neutral_count: int,
    is_lexical: bool,
    seed: int,
    active_features: _ActiveFeatures,
    row: int,
) -> int:
    """Write the features that survive dropout to `row`, and return the next random seed."""
    feature_count = 0
    for template_index in range(len(features) if is_lexical else neutral_count):
        seed = extend_hash(seed, HASH_BASE, 1)
        active_features.features[row, feature_count] = features[template_index]
        feature_count += (seed >> 40 & 0xFFFF) * _DROPOUT_INTERVAL > 0xFFFF
        if template_index == neutral_count - 1:
            active_features.counts[row, _NEUTRAL_FEATURES] = feature_count
    active_features.counts[row, _ALL_FEATURES] = feature_count
    return seed


@jit_no_refcount
def _add_marginals(
    tokens: LatticeTokens, spans: LatticeSpans, is_constrained: bool, buffers: _LatticeBuffers
) -> bool:
    """Add the span marginals to the gradients, or subtract them if `is_constrained`.

    Return False if the partition function overflows or underflows.
    """
    partition_sum = _run_forward_pass(tokens, spans, is_constrained, buffers)
    if not 1e-200 < partition_sum < 1e200:
        return False
    forward, backward = buffers.path_sums[_FORWARD], buffers.path_sums[_BACKWARD]
    backward[len(tokens)], span_index, sign = 1, len(spans), 1 - 2 * is_constrained
    for token_index in range(len(tokens) - 1, -1, -1):
        backward[token_index] = backward[token_index + 1] * (
            not (is_constrained and tokens[token_index]["is_in_name"])
        )
        while span_index > 0 and spans[span_index - 1]["start"] == token_index:
            span_index -= 1
            for type_id in range(TYPE_COUNT):
                if not is_constrained or spans[span_index]["type_mask"] >> type_id & 1:
                    suffix_sum = (
                        buffers.potentials[span_index, type_id] * backward[spans[span_index]["end"]]
                    )
                    backward[token_index] += suffix_sum
                    buffers.gradients[span_index, type_id] += (
                        sign * forward[token_index] * suffix_sum / partition_sum
                    )
    return True


@jit_no_refcount
def _run_forward_pass(
    tokens: LatticeTokens, spans: LatticeSpans, is_constrained: bool, buffers: _LatticeBuffers
) -> float:
    """Compute the forward sums, and return the partition function."""
    forward, span_index = buffers.path_sums[_FORWARD], 0
    forward[: len(tokens) + 1] = 0
    forward[0] = 1
    for token_index in range(len(tokens)):
        forward[token_index + 1] += forward[token_index] * (
            not (is_constrained and tokens[token_index]["is_in_name"])
        )
        while span_index < len(spans) and spans[span_index]["start"] == token_index:
            span = spans[span_index]
            for type_id in range(TYPE_COUNT):
                if not is_constrained or span["type_mask"] >> type_id & 1:
                    forward[span["end"]] += (
                        forward[token_index] * buffers.potentials[span_index, type_id]
                    )
            span_index += 1
    partition_sum: float = forward[len(tokens)]
    return partition_sum


@jit_no_refcount
def _update_spans(optimiser: _AdaGrad, spans: LatticeSpans, buffers: _LatticeBuffers) -> None:
    active_features = buffers.spans
    for span_index in range(len(spans)):
        for type_id in range(TYPE_COUNT):
            gradient = buffers.gradients[span_index, type_id]
            if abs(gradient) > _MIN_GRADIENT:
                for feature in active_features.features[
                    span_index, : active_features.counts[span_index, optimiser.trainable_subset]
                ]:
                    row, column = locate_span_weights(feature)
                    _update_weight(optimiser, row, column + type_id, gradient)


@jit_no_refcount
def _update_tokens(
    optimiser: _AdaGrad, token_count: int, spans: LatticeSpans, buffers: _LatticeBuffers
) -> None:
    """Update the token weights. A tag's gradient sums over the spans that assign it."""
    gradients, active_features = buffers.token_scores, buffers.tokens
    gradients[:token_count] = 0
    for span_index, span in enumerate(spans):
        start, end = to_int64(span["start"]), to_int64(span["end"])
        for token_index in range(start, end):
            column = get_tag_column(token_index, start, end)
            for type_id in range(TYPE_COUNT):
                gradients[token_index, column + type_id] += buffers.gradients[span_index, type_id]
    for token_index in range(token_count):
        for column in range(COLUMN_COUNT):
            if abs(gradients[token_index, column]) > _MIN_GRADIENT:
                for row in active_features.features[
                    token_index, : active_features.counts[token_index, optimiser.trainable_subset]
                ]:
                    _update_weight(optimiser, to_int64(row), column, gradients[token_index, column])


@jit_no_refcount
def _update_weight(optimiser: _AdaGrad, row: int, column: int, gradient: float) -> None:
    weights, squared_gradients = optimiser.weights, optimiser.squared_gradients
    squared_gradients[row, column] += gradient * gradient
    weights[row, column] -= np.float32(optimiser.learning_rate * gradient) / np.sqrt(
        squared_gradients[row, column]
    )
