"""Entity salience: a logistic regression on the positions and counts of an entity's mentions.

`benchmarks/salience.py` fits the weights to predict the entities of a Wikipedia article's lead from
the text after it. Wikipedia has no datelines or credits, so rules exclude those. Entity type is not
a feature, because an encyclopedia's leads favour locations more than news does.
"""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from namelink.entity_types import ORG
from namelink.jit import Arrays, jit_internal, jit_no_refcount, kernel
from namelink.jit.types import CodePoints, Matrix, Probabilities, to_bool
from namelink.languages import load_language
from namelink.linker.predictions import Prediction, PredictionRows, round_confidence
from namelink.text.buffers import to_code_points

Dateline = tuple[int, int]  # start and end offsets

WEIGHTS = {
    "bias": -1.450,
    "log_mentions": 1.177,
    "relative_mention_count": 0.752,
    "log_rank": -0.137,
    "log_first_offset": -0.126,
    "spread": 0.577,
    "log_entities": -0.408,
}
_WEIGHT_VECTOR = np.array(list(WEIGHTS.values()))
_GROUP_STATISTICS = np.dtype(
    [(name, np.int64) for name in ("mention_count", "rank", "first_offset", "last_offset")]
)
_OFFSET_UNIT_CHARACTERS = 50  # about the length of a clause

_DATELINE = re.compile(
    r"""
    (?: (?<!\S) [A-Z][A-Z.'/ ]{2,60} (?:,[^\n()–—-]{1,30})? (?:\([^()\n]{1,40}\)[ ]?)?  # NEW YORK
      | (?:^[^\n()]{0,30})? \([^()\n]{1,40}\)[ ]?                             # Paris (Agency)
    )
    (?:[–—]|--|-[ ]) [ ]? (?![ a-z])
    """,
    re.VERBOSE | re.MULTILINE,
)
_DASH = re.compile("[–—-]")
# In characters. A headline may precede the dateline.
_MAX_DATELINE_OFFSET, _MAX_DATELINE_LENGTH = 400, 120


@dataclass(frozen=True, eq=False)
class CreditCueArrays(Arrays):
    """The lists of `languages.schema.Credits`, with each cue terminated by "|"."""

    before_name: CodePoints
    before_organisation: CodePoints
    after_organisation: CodePoints


@cache
def load_credit_cues() -> CreditCueArrays:
    return CreditCueArrays(
        *(to_code_points("|".join((*cues, ""))) for cues in load_language().credits)
    )


def find_dateline(text: str) -> Dateline:
    """Return the span of a news dateline (location and agency), or (0, 0) if there is none."""
    # Searching for dashes first avoids running the slower pattern on most of the text.
    for dash in _DASH.finditer(text, 0, _MAX_DATELINE_OFFSET):
        end = dash.end()
        if text[end - 2 : end + 1 : 2].isalnum() and dash[0] == "-":  # a hyphen
            continue
        if match := _DATELINE.search(text, max(end - _MAX_DATELINE_LENGTH, 0), end + 3):
            return match.span()
    return 0, 0


@jit_internal
def compute_saliences(
    text: CodePoints, predictions: PredictionRows, dateline: Dateline, cues: CreditCueArrays
) -> Probabilities:
    """Return each group's salience, from 0 to 1. It is 0 if the group occurs only in credits."""
    features = compute_salience_features(text, predictions, dateline, cues)
    probabilities = np.zeros(len(features))
    for group_index in range(len(features)):
        if features[group_index, 0]:
            logit = 0.0
            for feature_index, weight in enumerate(_WEIGHT_VECTOR):
                logit += weight * features[group_index, feature_index]
            probabilities[group_index] = round_confidence(1 / (1 + np.exp(-logit)))
    return probabilities


@kernel
def compute_salience_features(
    text: CodePoints, predictions: PredictionRows, dateline: Dateline, cues: CreditCueArrays
) -> Matrix:
    """Return the features in `WEIGHTS` for each group, or zeros if it occurs only in credits."""
    groups = np.zeros(len(predictions), _GROUP_STATISTICS)
    group_count = ranked_count = max_mention_count = body_offset = 0
    for prediction in predictions:
        group_count = max(group_count, prediction["group"] + 1)
        if not (
            dateline[0] <= prediction["start"] < dateline[1] or _is_credit(text, prediction, cues)
        ):
            group = groups[prediction["group"]]
            if not group["mention_count"]:
                body_offset = body_offset if ranked_count else prediction["start"]
                ranked_count += 1
                group["rank"], group["first_offset"] = ranked_count, prediction["start"]
            group["mention_count"] += 1
            group["last_offset"], max_mention_count = (
                prediction["start"],
                max(max_mention_count, group["mention_count"]),
            )
    features = np.zeros((group_count, len(_WEIGHT_VECTOR)))
    for group_index in range(group_count):
        group = groups[group_index]
        if group["mention_count"]:
            values = (
                1.0,
                np.log(group["mention_count"]),
                group["mention_count"] / max_mention_count,
                np.log(group["rank"]),
                np.log1p((group["first_offset"] - body_offset) / _OFFSET_UNIT_CHARACTERS),
                (group["last_offset"] - group["first_offset"]) / max(len(text), 1),
                np.log(ranked_count),
            )
            for feature_index, value in enumerate(values):
                features[group_index, feature_index] = value
    return features


@jit_no_refcount
def _is_credit(text: CodePoints, prediction: Prediction, cues: CreditCueArrays) -> bool:
    """Return whether the mention credits an author, photographer or reporting agency."""
    return _has_cue(text, prediction["start"], cues.before_name, to_bool(True)) or (
        prediction["type"] == ORG
        and (
            _has_cue(text, prediction["start"], cues.before_organisation, to_bool(True))
            or _has_cue(text, prediction["end"], cues.after_organisation, to_bool(False))
        )
    )


@jit_no_refcount
def _has_cue(text: CodePoints, offset: int, cues: CodePoints, is_before: bool) -> bool:
    """Return whether one of `cues` ends at `offset` (if `is_before`) or else starts at it."""
    cue_index = 0
    for cue_end in range(len(cues)):
        if cues[cue_end] == ord("|"):
            shift = offset - (cue_end if is_before else cue_index)
            while cue_index < cue_end and 0 <= cue_index + shift < len(text):
                if text[cue_index + shift] != cues[cue_index]:
                    break
                cue_index += 1
            if cue_index == cue_end:
                return True
            cue_index = cue_end + 1
    return False
