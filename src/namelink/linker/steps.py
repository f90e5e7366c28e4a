"""The linking steps: detect, spot, detect again, score, apply the overlay, predict.

The functions are written once and run in two ways. `fusion` compiles them into one kernel, and
Python calls them directly when it needs the scores or the method is not a kernel. An optional step
is skipped when its argument is None, and Numba then compiles nothing for it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from namelink.jit import Arrays, declare_array, jit_internal, kernel
from namelink.jit.types import CodePoints, Ids, Mask, Offsets, Positions, Ranges
from namelink.kb.layout import Entities
from namelink.linker.custom.overlay import CustomTables, RuleSet, apply_overlay, spot_spans
from namelink.linker.predictions import PredictionRows, select_mentions
from namelink.mentions.batch import Batch
from namelink.mentions.foreign_text import LanguageModel
from namelink.mentions.input_spans import InputSpans
from namelink.mentions.lexicon import Lexicon
from namelink.mentions.recogniser import RecogniserTables, recognise_mentions
from namelink.ranking.method import ScoredCandidates


class StepFunctions(NamedTuple):
    """The steps that every text goes through. The fused kernel has their addresses instead."""

    detect: Callable[..., Any]
    resolve: Callable[..., Any]
    identify: Callable[..., Any]
    score: Callable[..., Any]
    predict: Callable[..., Any]


@dataclass(frozen=True, eq=False)
class StepTables(Arrays):
    """The indexes and weights that those steps read."""

    recogniser: RecogniserTables
    method: Arrays
    entities: Entities
    include_tentative: int = 0
    custom_types: Ids = declare_array("int8")
    language_model: LanguageModel = field(default_factory=LanguageModel)


class ScoredBatch(NamedTuple):
    batch: Batch
    selection_mask: Mask  # whether each mention gets a prediction
    method_scores: ScoredCandidates
    final_scores: ScoredCandidates  # after custom entities and rules
    foreign_documents: Positions


@jit_internal
def find_mentions(
    functions: StepFunctions,
    tables: StepTables,
    concept_lexicon: Lexicon | None,
    custom: CustomTables | None,
    rules: RuleSet | None,
    text: CodePoints,
    text_bounds: Offsets,
    input_spans: InputSpans | None,
) -> Batch:
    """Recognise the mentions, and again if a dictionary has names that the recogniser missed."""
    recogniser, include_tentative = tables.recogniser, tables.include_tentative != 0
    batch = recognise_mentions(
        functions, recogniser, concept_lexicon, text, text_bounds, input_spans, include_tentative
    )
    if custom is None and rules is None:
        return batch
    spans, spotted_count = spot_spans(custom, rules, batch, input_spans)
    if spotted_count == 0:
        return batch
    return recognise_mentions(
        functions, recogniser, concept_lexicon, text, text_bounds, spans, include_tentative
    )


@jit_internal
def score_mentions(
    functions: StepFunctions,
    tables: StepTables,
    custom: CustomTables | None,
    rules: RuleSet | None,
    batch: Batch,
    input_spans: InputSpans | None,
) -> ScoredBatch:
    """Score the candidates with the method, then apply the custom entities and rules.

    A mention in a sentence of another language loses the method's candidates. It is selected only
    if it is in `input_spans`, or if a custom entity or a rule gives it a candidate.
    """
    text, text_bounds, tokens, token_bounds, mentions, mention_bounds = batch
    candidates, ranges = functions.score(
        tables.method, text, text_bounds, tokens, token_bounds, mentions, mention_bounds
    )
    is_foreign, foreign_documents = functions.identify(
        tables.language_model, tables.recogniser.model.lexicon, tokens, token_bounds, mentions,
        mention_bounds,
    )  # fmt: skip
    if len(foreign_documents):
        ranges = _clear_ranges(ranges, is_foreign)
    scores = ScoredCandidates(candidates, ranges)
    final_scores = apply_overlay(custom, rules, batch, scores)
    selection_mask = select_mentions(mentions, ranges)
    for document_index in foreign_documents:
        if input_spans is not None:  # noqa: SIM102, so that Numba prunes the branch
            if input_spans.replaces_detected[document_index]:
                continue
        start, end = mention_bounds[document_index], mention_bounds[document_index + 1]
        _deselect_unlinked(
            selection_mask[start:end], is_foreign[start:end], final_scores.ranges[start:end]
        )
    return ScoredBatch(batch, selection_mask, scores, final_scores, foreign_documents)


@kernel
def _clear_ranges(ranges: Ranges, is_foreign: Mask) -> Ranges:
    cleared_ranges = ranges.copy()
    for row in range(len(cleared_ranges)):
        if is_foreign[row]:
            cleared_ranges[row, 1] = cleared_ranges[row, 0]
    return cleared_ranges


@kernel
def _deselect_unlinked(selection_mask: Mask, is_foreign: Mask, ranges: Ranges) -> None:
    for row in range(len(selection_mask)):
        if is_foreign[row] and ranges[row, 0] == ranges[row, 1]:
            selection_mask[row] = False


@jit_internal
def predict_links(
    functions: StepFunctions, tables: StepTables, scored_batch: ScoredBatch, min_confidence: float
) -> tuple[PredictionRows, Offsets, Positions]:
    """Return the fields of `Predictions`."""
    batch, scores = scored_batch.batch, scored_batch.final_scores
    rows, bounds = functions.predict(
        tables.entities, tables.custom_types, batch.text_bounds, batch.tokens,
        batch.mentions, batch.mention_bounds, scored_batch.selection_mask,
        scores.items, scores.ranges, min_confidence,
    )  # fmt: skip
    return rows, bounds, scored_batch.foreign_documents
