"""Training lattices: token and span features, with the types that the labels allow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Counts, Ids, Offsets
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.features import extract_span_features, extract_token_features
from namelink.mentions.model import RecogniserModel
from namelink.mentions.spans import (
    MAX_LATTICE_SPANS,
    SPAN_HYPOTHESIS,
    SpanHypotheses,
    build_next_lattice,
)
from namelink.mentions.templates import SPAN_FEATURE_COUNT, TOKEN_FEATURE_COUNT
from namelink.text.tokens import Tokens
from namelink.training.recogniser.documents import ANY_TYPE, LabelledTokens, TokenLabels

LATTICE_TOKEN = np.dtype(
    [("features", np.uint32, TOKEN_FEATURE_COUNT), ("is_in_name", np.bool_)], align=True
)
LATTICE_SPAN = np.dtype(
    [
        ("features", np.uint32, SPAN_FEATURE_COUNT),
        ("start", np.uint8),  # a token index, relative to its lattice
        ("end", np.uint8),
        ("type_mask", np.uint8),  # the mask of types that the labels allow
    ],
    align=True,
)
LatticeTokens = NDArray[np.void]
LatticeSpans = NDArray[np.void]


class Lattices(NamedTuple):
    tokens: LatticeTokens
    spans: LatticeSpans
    lattice_sizes: Counts  # each lattice's token count and span count


def build_lattices(model: RecogniserModel, documents: LabelledTokens) -> Lattices:
    tokens, spans, lattice_sizes = _build_lattice_arrays(model, *documents)
    return Lattices(tokens.copy(), spans.copy(), lattice_sizes.copy())  # frees unused capacity


@kernel
def _build_lattice_arrays(
    model: RecogniserModel,
    text: CodePoints,
    tokens: Tokens,
    bounds: Offsets,
    attributes: AttrsByToken,
    labels: TokenLabels,
) -> tuple[LatticeTokens, LatticeSpans, Counts]:
    all_tokens = np.empty(len(tokens), LATTICE_TOKEN)
    all_spans = np.empty(2 * len(tokens) + MAX_LATTICE_SPANS, LATTICE_SPAN)
    lattice_sizes, spans = (
        np.empty((len(tokens), 2), np.int64),
        np.empty(MAX_LATTICE_SPANS, SPAN_HYPOTHESIS),
    )
    token_buffer = np.empty(TOKEN_FEATURE_COUNT, np.int64)
    span_buffer = np.empty(SPAN_FEATURE_COUNT, np.int64)
    token_count = span_count = lattice_count = 0
    for document_index in range(len(bounds) - 1):
        end, document_end = bounds[document_index], bounds[document_index + 1]
        first_word = attributes[end]["norm"]
        while end < document_end and span_count + MAX_LATTICE_SPANS <= len(all_spans):
            lattice_span_count, end = build_next_lattice(
                model.lexicon, tokens, attributes, end, document_end, spans
            )
            if not lattice_span_count:
                break
            start = spans[0]["start_token"]
            lattice_tokens = all_tokens[token_count : token_count + end - start]
            if not _apply_label_constraints(
                labels, spans[:lattice_span_count], lattice_tokens, all_spans[span_count:]
            ):
                continue
            for token_index in range(start, end):
                extract_token_features(
                    model, text, tokens, attributes, token_index, first_word, token_buffer
                )
                _copy_features(token_buffer, lattice_tokens[token_index - start]["features"])
            for span_index in range(lattice_span_count):
                extract_span_features(model, tokens, attributes, spans[span_index], span_buffer)
                _copy_features(span_buffer, all_spans[span_count + span_index]["features"])
            lattice_sizes[lattice_count, 0] = end - start
            lattice_sizes[lattice_count, 1] = lattice_span_count
            token_count += end - start
            span_count += lattice_span_count
            lattice_count += 1
    return all_tokens[:token_count], all_spans[:span_count], lattice_sizes[:lattice_count]


@jit_no_refcount
def _copy_features(features: Ids, output: Ids) -> None:
    for template_index in range(len(features)):
        output[template_index] = features[template_index]


@jit_no_refcount
def _apply_label_constraints(
    labels: TokenLabels, spans: SpanHypotheses, tokens: LatticeTokens, output_spans: LatticeSpans
) -> bool:
    """Set each span's allowed types, and return whether the labels exclude any path."""
    lattice_start = spans[0]["start_token"]
    for token in tokens:
        token["is_in_name"] = False
    for span in spans:
        if labels[span["start_token"]]["end_token"] == span["end_token"]:
            for token_index in range(span["start_token"], span["end_token"]):
                tokens[token_index - lattice_start]["is_in_name"] = True
    is_informative = False
    for span_index, span in enumerate(spans):
        start, end, type_mask = span["start_token"], span["end_token"], ANY_TYPE
        for token_index in range(start, end):
            # A name that is missing from the lattice adds no constraint.
            if (
                tokens[token_index - lattice_start]["is_in_name"]
                or not labels[token_index]["is_in_name"]
            ):
                type_mask &= labels[token_index]["possible_types"] * (
                    not labels[token_index]["is_in_name"]
                )
        is_exact_match = labels[start]["end_token"] == end
        output_spans[span_index]["start"] = start - lattice_start
        output_spans[span_index]["end"] = end - lattice_start
        output_spans[span_index]["type_mask"] = (
            labels[start]["type_mask"] if is_exact_match else type_mask
        )
        is_informative |= is_exact_match or type_mask != ANY_TYPE
    return is_informative
