"""The overlay: a knowledge base's custom entities and rules, applied on top of any method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from namelink.candidates.custom.layout import (
    CUSTOM_TERM,
    PROFILES,
    RULES,
    AliasIndex,
    CustomProfiles,
    RuleIndex,
)
from namelink.candidates.custom.lookups import match_mentions
from namelink.jit import Arrays, jit_internal, kernel
from namelink.jit.types import Mask, Positions, Weights
from namelink.kb.custom import CUSTOM, CUSTOM_TABLE
from namelink.kb.indexes import Index, RaggedArray
from namelink.kb.knowledge_base import KnowledgeBase
from namelink.kb.layout import ALPHABET, NAMES, Names
from namelink.kb.rules import RULES_TABLE
from namelink.linker.custom.explanations import explain_custom_entities, explain_rules
from namelink.linker.custom.features import CustomCandidates, extract_candidate_features
from namelink.linker.custom.model import CUSTOM_MODEL
from namelink.linker.custom.rules import apply_rules, match_rules
from namelink.linker.custom.scoring import merge_candidates
from namelink.linker.custom.spotting import spot_aliases
from namelink.linker.predictions import find_best_candidates
from namelink.mentions.batch import Batch
from namelink.mentions.input_spans import InputSpans
from namelink.ranking.method import ScoredCandidates
from namelink.records import Explanation
from namelink.text.alphabet import Alphabet


@dataclass(frozen=True, eq=False)
class _SpottingDictionary(Arrays):
    """The arguments of `spot_aliases` that do not depend on the text."""

    gazetteer: AliasIndex
    enabled_mask: Mask  # indexed by alias owner
    terms: RaggedArray
    names: Names


@dataclass(frozen=True, eq=False)
class CustomTables(Arrays):
    dictionary: _SpottingDictionary
    profiles: CustomProfiles
    weights: Weights
    alphabet: Alphabet


@dataclass(frozen=True, eq=False)
class RuleSet(Arrays):
    dictionary: _SpottingDictionary
    rules: RuleIndex


def list_overlay_indexes(kb: KnowledgeBase) -> list[Index[Any]]:
    indexes_by_table: dict[str, list[Index[Any]]] = {
        CUSTOM_TABLE: [CUSTOM, PROFILES, CUSTOM_MODEL],
        RULES_TABLE: [RULES],
    }
    return [
        index
        for table, indexes in indexes_by_table.items()
        if kb.has_table(table)
        for index in indexes
    ]


def open_custom_tables(kb: KnowledgeBase) -> CustomTables | None:
    """Return None if `kb` has no custom entities."""
    if not kb.has_table(CUSTOM_TABLE):
        return None
    profiles = kb.load_index(PROFILES)
    enabled_mask = np.ones(len(profiles.types), np.bool_)
    dictionary = _SpottingDictionary(
        profiles.gazetteer, enabled_mask, profiles.terms, kb.load_index(NAMES)
    )
    return CustomTables(
        dictionary, profiles, kb.load_index(CUSTOM_MODEL).weights, kb.load_index(ALPHABET)
    )


def open_rule_set(kb: KnowledgeBase) -> RuleSet | None:
    """Return None if `kb` has no rules."""
    if not kb.has_table(RULES_TABLE):
        return None
    rules = kb.load_index(RULES)
    empty_terms = RaggedArray(np.zeros(1, np.int32), np.zeros(0, CUSTOM_TERM))
    return RuleSet(
        _SpottingDictionary(rules.gazetteer, rules.always, empty_terms, kb.load_index(NAMES)), rules
    )


@kernel
def spot_spans(
    custom: CustomTables | None, rules: RuleSet | None, batch: Batch, input_spans: InputSpans | None
) -> tuple[InputSpans, int]:
    """Return `input_spans` plus the spans that the dictionaries add, and the added count.

    Nothing is added to a document whose input spans replace detection.
    """
    document_count = len(batch.text_bounds) - 1
    skip_mask = (
        np.zeros(document_count, np.bool_) if input_spans is None else input_spans.replaces_detected
    )
    starts: Positions = np.empty(0, np.int64)
    ends = starts
    if rules is not None:
        starts, ends = _append_spotted_spans(rules.dictionary, batch, skip_mask, starts, ends)
    if custom is not None:
        starts, ends = _append_spotted_spans(custom.dictionary, batch, skip_mask, starts, ends)
    spotted_count = len(starts)
    if input_spans is not None:
        starts = np.concatenate((starts, input_spans.starts))
        ends = np.concatenate((ends, input_spans.ends))
    bounds = np.zeros(document_count + 1, np.int64)
    if spotted_count == 0:
        return InputSpans(
            starts, ends, bounds if input_spans is None else input_spans.bounds, skip_mask
        ), 0
    # Among overlapping spotted spans, the leftmost longest one is kept.
    keys = starts << 32
    keys[:spotted_count] -= ends[:spotted_count] - starts[:spotted_count]
    sorted_starts, sorted_ends = np.empty_like(starts), np.empty_like(ends)
    span_count = max_end = 0
    for index in np.argsort(keys, kind="mergesort"):
        if index >= spotted_count or starts[index] >= max_end:
            sorted_starts[span_count], sorted_ends[span_count] = starts[index], ends[index]
            span_count += 1
        if index < spotted_count:
            max_end = max(max_end, ends[index])
    starts, ends = sorted_starts[:span_count], sorted_ends[:span_count]
    return InputSpans(
        starts, ends, np.searchsorted(starts, batch.text_bounds), skip_mask
    ), spotted_count


@jit_internal
def _append_spotted_spans(
    dictionary: _SpottingDictionary,
    batch: Batch,
    skip_mask: Mask,
    starts: Positions,
    ends: Positions,
) -> tuple[Positions, Positions]:
    new_starts, new_ends = spot_aliases(
        dictionary.gazetteer,
        dictionary.enabled_mask,
        dictionary.terms,
        dictionary.names,
        batch,
        skip_mask,
    )
    return np.concatenate((starts, new_starts)), np.concatenate((ends, new_ends))


@jit_internal
def find_custom_candidates(
    custom: CustomTables, batch: Batch, scores: ScoredCandidates
) -> CustomCandidates:
    """Return each mention's custom entities with their features, given the method's `scores`."""
    profiles = custom.profiles
    matches = match_mentions(profiles, custom.dictionary.names, custom.alphabet, batch)
    best_entities, confidences = find_best_candidates(scores.items, scores.ranges)
    entities, features, bounds = extract_candidate_features(
        profiles, batch, matches, best_entities, confidences, int(profiles.max_inlink_count[0])
    )
    return CustomCandidates(entities, features, bounds)


@jit_internal
def apply_overlay(
    custom: CustomTables | None, rules: RuleSet | None, batch: Batch, scores: ScoredCandidates
) -> ScoredCandidates:
    """Merge the custom candidates into the method's `scores`, then enforce the rules."""
    candidates, ranges = scores
    if custom is not None:
        entities, features, bounds = find_custom_candidates(custom, batch, scores)
        if len(entities):
            candidates, ranges = merge_candidates(
                candidates, ranges, entities, features, bounds, custom.weights
            )
    if rules is not None:
        candidates, ranges = apply_rules(
            rules.rules, match_rules(rules.rules, batch), candidates, ranges
        )
    return ScoredCandidates(candidates, ranges)


def explain_overlay(
    kb: KnowledgeBase, batch: Batch, scores: ScoredCandidates, explanations: Sequence[Explanation]
) -> Sequence[Explanation]:
    """Replace the method's `explanations` where a custom entity or a rule decided `scores`."""
    if kb.has_table(CUSTOM_TABLE):
        best_entities = find_best_candidates(*scores)[0]
        profiles = kb.load_index(PROFILES)
        explanations = explain_custom_entities(
            profiles, kb.labels, batch, best_entities, explanations
        )
    if kb.has_table(RULES_TABLE):
        rules = kb.load_index(RULES)
        explanations = explain_rules(rules, match_rules(rules, batch), explanations)
    return explanations
