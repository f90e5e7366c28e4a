"""Input spans from the caller: merging them with the detected mentions, and typing them."""

from typing import NamedTuple

import numpy as np

from namelink.entity_types import MISC
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import Mask, Offsets, Positions, to_int64
from namelink.mentions import casing
from namelink.mentions.batch import MENTION, Batch, MentionRecord, Mentions
from namelink.mentions.casing import AttrsByToken
from namelink.mentions.decoding import (
    ScoringBuffers,
    make_scoring_buffers,
    score_tokens,
    score_types,
)
from namelink.mentions.lexicon import MAX_NAME_TOKENS
from namelink.mentions.model import TYPE_COUNT, RecogniserModel, apply_softmax
from namelink.mentions.phrases import look_up_phrase, skip_titles, trim_symbols
from namelink.mentions.rules import RULE_SCORE
from namelink.mentions.spans import SPAN_HYPOTHESIS, SpanHypothesis
from namelink.text.tokens import find_token_from_offset


class InputSpans(NamedTuple):
    """Spans in ascending order of batch offset. They may overlap and repeat."""

    starts: Positions
    ends: Positions
    bounds: Offsets  # per document
    replaces_detected: Mask  # per document: whether only its input spans are reported


@kernel
def merge_input_spans(batch: Batch, input_spans: InputSpans) -> tuple[Mentions, Offsets]:
    """Return `input_spans` merged with the batch's mentions that overlap none of them."""
    detected_mentions = batch.mentions
    merged_mentions = np.zeros(len(detected_mentions) + len(input_spans.starts), MENTION)
    mention_bounds = np.zeros(len(batch.mention_bounds), np.int64)
    mention_count = 0
    for document in range(len(mention_bounds) - 1):
        span_row, span_end = input_spans.bounds[document], input_spans.bounds[document + 1]
        detected_row, detected_end = (
            batch.mention_bounds[document],
            batch.mention_bounds[document + 1],
        )
        start, end = batch.token_bounds[document], batch.token_bounds[document + 1]
        covered_end = 0
        while span_row < span_end or detected_row < detected_end:
            if detected_row == detected_end or (
                span_row < span_end
                and input_spans.starts[span_row] < detected_mentions[detected_row]["end"]
            ):
                mention = merged_mentions[mention_count]
                mention["start"], mention["end"] = (
                    input_spans.starts[span_row],
                    input_spans.ends[span_row],
                )
                mention["start_token"] = find_token_from_offset(
                    batch.tokens, start, end, input_spans.starts[span_row]
                )
                mention["end_token"] = find_token_from_offset(
                    batch.tokens, start, end, input_spans.ends[span_row]
                )
                mention["is_reported"] = True
                covered_end = max(covered_end, input_spans.ends[span_row])
                span_row, mention_count = span_row + 1, mention_count + 1
                continue
            if detected_mentions[detected_row]["start"] >= covered_end:
                merged_mentions[mention_count] = detected_mentions[detected_row]
                merged_mentions[mention_count]["is_reported"] = not input_spans.replaces_detected[
                    document
                ]
                mention_count += 1
            detected_row += 1
        mention_bounds[document + 1] = mention_count
    return merged_mentions[:mention_count], mention_bounds


@kernel
def classify_input_spans(model: RecogniserModel, batch: Batch, attrs: AttrsByToken) -> None:
    """Compute the type probabilities of the mentions that have none yet."""
    span_buffer, buffers = np.empty(1, SPAN_HYPOTHESIS), make_scoring_buffers()
    for document in range(len(batch.token_bounds) - 1):
        first_token_norm = attrs[batch.token_bounds[document]]["norm"]
        for row in range(batch.mention_bounds[document], batch.mention_bounds[document + 1]):
            type_probabilities = batch.mentions[row]["types"]
            if (
                type_probabilities[0]
                + type_probabilities[1]
                + type_probabilities[2]
                + type_probabilities[3]
                == 0
            ):
                _classify_mention(
                    model,
                    batch,
                    attrs,
                    batch.mentions[row],
                    first_token_norm,
                    span_buffer[0],
                    buffers,
                )


@jit_no_refcount
def _classify_mention(
    model: RecogniserModel,
    batch: Batch,
    attrs: AttrsByToken,
    mention: MentionRecord,
    first_token_norm: int,
    span: SpanHypothesis,
    buffers: ScoringBuffers,
) -> None:
    lexicon, tokens, scores = model.lexicon, batch.tokens, buffers.type_scores
    start, end = trim_symbols(
        attrs, to_int64(mention["start_token"]), to_int64(mention["end_token"])
    )
    end = min(end, start + MAX_NAME_TOKENS)
    if start == end:
        mention["types"][MISC] = 1
        return
    if not look_up_phrase(lexicon, tokens, attrs, start, end)[1]:
        start = skip_titles(attrs, start, end)
    span["start_token"], span["end_token"] = start, end
    span["key"], span["phrase_flags"] = look_up_phrase(lexicon, tokens, attrs, start, end)
    score_tokens(model, batch.text, tokens, attrs, start, end, first_token_norm, buffers)
    score_types(model, tokens, attrs, span, start, buffers)
    is_common_noun = True
    for token_attrs in attrs[start:end]:
        is_common_noun &= (
            token_attrs["orthography"] == casing.LOWER and not token_attrs["can_be_name"]
        )
    scores[MISC] += RULE_SCORE * is_common_noun
    apply_softmax(scores)
    for type_index in range(TYPE_COUNT):
        mention["types"][type_index] = scores[type_index]
