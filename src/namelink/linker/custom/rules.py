"""Enforces the user's link rules, which override the method and the custom entities."""

import numpy as np

from namelink.candidates.custom.layout import Aliases, AliasIndex, RuleIndex
from namelink.candidates.custom.matching import MISMATCH, grade_alias_match
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.types import Ranges
from namelink.kb.layout import NO_ENTITY, find_range
from namelink.linker.custom.scoring import grow_candidate_buffer
from namelink.mentions.batch import Batch, MentionRecord
from namelink.ranking.method import CandidateScores
from namelink.text.keys import compute_form_key, compute_name_key
from namelink.text.tokens import Tokens

# A method that was confident of a forbidden entity says little about the other candidates.
_MIN_REMAINING_PROBABILITY = 0.05


@kernel
def match_rules(rules: RuleIndex, batch: Batch) -> Ranges:
    """Return each mention's range of rule aliases, or else the range of its antecedent."""
    mentions = batch.mentions
    rule_ranges = np.zeros((len(mentions), 2), np.int64)
    for row, mention in enumerate(mentions):
        start, end = _find_rule_range(rules.gazetteer, batch.tokens, mention)
        if start == end and mention["antecedent"] != mention["first_occurrence"]:
            start, end = _find_rule_range(
                rules.gazetteer, batch.tokens, mentions[mention["antecedent"]]
            )
        rule_ranges[row, 0], rule_ranges[row, 1] = start, end
    return rule_ranges


@kernel
def apply_rules(
    rules: RuleIndex, rule_ranges: Ranges, candidates: CandidateScores, ranges: Ranges
) -> tuple[CandidateScores, Ranges]:
    """Return the candidates that `rules` allow, with confidences conditioned on the rules."""
    rows = np.flatnonzero(rule_ranges[:, 1] > rule_ranges[:, 0])
    output_candidates = grow_candidate_buffer(candidates, ranges, rows, len(rows))
    new_ranges, candidate_count = ranges.copy(), len(candidates)
    for row in rows:
        aliases = rules.gazetteer.aliases[rule_ranges[row, 0] : rule_ranges[row, 1]]
        new_ranges[row, 0] = candidate_count
        candidate_count += _write_allowed_candidates(
            rules,
            aliases,
            candidates[ranges[row, 0] : ranges[row, 1]],
            output_candidates[candidate_count:],
        )
        new_ranges[row, 1] = candidate_count
    return output_candidates[:candidate_count], new_ranges


@jit_no_refcount
def _find_rule_range(
    gazetteer: AliasIndex, tokens: Tokens, mention: MentionRecord
) -> tuple[int, int]:
    """Return the alias range of the mention's exact form, or else of the first compatible one."""
    start, end = int(mention["start_token"]), int(mention["end_token"])
    range_start, range_end = find_range(gazetteer.table, compute_name_key(tokens, start, end))
    aliases = gazetteer.aliases
    mention_form_key = compute_form_key(tokens, start, end)
    match_start = range_end
    for row in range(range_start, range_end):
        if aliases[row]["form_key"] == mention_form_key:
            match_start = row
            break
        if (
            match_start == range_end
            and grade_alias_match(aliases[row], tokens, start, end) != MISMATCH
        ):
            match_start = row
    match_end = match_start
    while (
        match_end < range_end and aliases[match_end]["form_key"] == aliases[match_start]["form_key"]
    ):
        match_end += 1
    return match_start, match_end


@jit_no_refcount
def _write_allowed_candidates(
    rules: RuleIndex,
    aliases: Aliases,
    candidates: CandidateScores,
    output_candidates: CandidateScores,
) -> int:
    for alias in aliases:
        if rules.always[alias["owner_index"]]:
            output_candidates[0]["entity"] = rules.entities[alias["owner_index"]]
            output_candidates[0]["score"] = output_candidates[0]["confidence"] = 1
            return 1
    allowed_count, forbidden_probability, allowed_probability = 0, 0.0, 0.0
    for candidate in candidates:
        is_forbidden = False
        for alias in aliases:
            entity_id = rules.entities[alias["owner_index"]]
            is_forbidden |= (entity_id == NO_ENTITY) | (entity_id == candidate["entity"])
        if is_forbidden:
            forbidden_probability += candidate["confidence"]
        else:
            output_candidates[allowed_count] = candidate
            allowed_probability = allowed_probability + candidate["confidence"]
            allowed_count = allowed_count + 1
    for candidate in output_candidates[:allowed_count]:
        candidate["confidence"] /= max(
            1 - forbidden_probability, allowed_probability, _MIN_REMAINING_PROBABILITY
        )
    return allowed_count
