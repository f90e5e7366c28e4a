"""Kernel fusion: the sequence of `steps` in one call from Python.

Passing arrays from kernel to kernel through Python takes as long as linking a short text. The five
large steps are called by address, so each is compiled once and they can be compiled in parallel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from namelink.jit import Arrays, kernel
from namelink.jit.kernels import CompiledKernel, compile_kernel
from namelink.jit.types import CodePoints, Offsets, Positions
from namelink.linker.custom.overlay import CustomTables, RuleSet
from namelink.linker.predictions import PredictionRows, make_predictions
from namelink.linker.steps import StepTables, find_mentions, predict_links, score_mentions
from namelink.mentions.batch import MENTION, Batch
from namelink.mentions.casing import TOKEN_ATTRS
from namelink.mentions.foreign_text import find_foreign_text
from namelink.mentions.input_spans import InputSpans
from namelink.mentions.lexicon import Lexicon
from namelink.mentions.recogniser import detect_names, resolve_mentions
from namelink.ranking.method import SCORED_CANDIDATE
from namelink.text.buffers import join_texts
from namelink.text.tokens import NO_BREAKS, TOKEN


@dataclass(frozen=True, eq=False)
class StepAddresses(Arrays):
    """The compiled entry points of `StepFunctions`."""

    detect: CompiledKernel
    resolve: CompiledKernel
    identify: CompiledKernel
    score: CompiledKernel
    predict: CompiledKernel


def list_step_compilers(
    score_kernel: Callable[..., Any], tables: StepTables
) -> dict[str, Callable[[], CompiledKernel]]:
    """Return a function that compiles each step, by step name. Only the types of `tables` matter.

    The slowest to compile is first. `detect` is late because indexing compiles its tokenizer.
    """
    (text, bounds), mentions, mask = join_texts([""]), np.empty(0, MENTION), np.empty(0, bool)
    tokens, token_attributes = np.empty(0, TOKEN), np.empty(0, TOKEN_ATTRS)
    batch = Batch(text, bounds, tokens, bounds, mentions, bounds)
    detection_args = text, tokens, bounds, token_attributes, mentions, bounds
    scores = np.empty(0, SCORED_CANDIDATE), np.empty((0, 2), int)
    prediction_args = bounds, tokens, mentions, bounds, mask, *scores
    type_tables = tables.entities, np.empty(0, np.int8)
    language_tables = tables.language_model, tables.recogniser.model.lexicon
    return {
        "score": partial(compile_kernel, score_kernel, tables.method, *batch),
        "resolve": partial(
            compile_kernel, resolve_mentions, tables.recogniser, *detection_args, mask, True
        ),
        "detect": partial(compile_kernel, detect_names, tables.recogniser, text, bounds, NO_BREAKS),
        "identify": partial(compile_kernel, find_foreign_text, *language_tables, *batch[2:]),
        "predict": partial(compile_kernel, make_predictions, *type_tables, *prediction_args, 0.0),
    }


def compile_steps(score_kernel: Callable[..., Any], tables: StepTables) -> StepAddresses:
    compilers = list_step_compilers(score_kernel, tables)
    return StepAddresses(**{name: compile_step() for name, compile_step in compilers.items()})


@kernel
def run_fused(
    addresses: Any,
    tables: StepTables,
    concept_lexicon: Lexicon | None,
    custom: CustomTables | None,
    rules: RuleSet | None,
    min_confidence: float,
    text: CodePoints,
    text_bounds: Offsets,
    input_spans: InputSpans | None,
) -> tuple[PredictionRows, Offsets, Positions]:
    """Return the fields of `Predictions` for texts in NFC."""
    batch = find_mentions(
        addresses, tables, concept_lexicon, custom, rules, text, text_bounds, input_spans
    )
    scored_batch = score_mentions(addresses, tables, custom, rules, batch, input_spans)
    return predict_links(addresses, tables, scored_batch, min_confidence)
