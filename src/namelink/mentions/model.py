"""The recogniser's model: a linear semi-Markov CRF over hashed features.

A weight row has a column for each pair of BILOU tag and entity type. A token feature uses a whole
row, and a span feature uses a quarter of one, with a weight for each type.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from namelink.entity_types import TYPES
from namelink.jit import Arrays, declare_array, jit_no_refcount
from namelink.jit.types import Ids, Matrix, QuantisedMatrix, Scores
from namelink.kb.indexes import Index
from namelink.mentions.lexicon import Lexicon
from namelink.mentions.templates import TEMPLATE_NAMES

TYPE_COUNT = len(TYPES)
TAGS = ("U", "B", "I", "L")  # unit, beginning, inside and last token of a name
UNIT, BEGIN, INSIDE, LAST = (tag * TYPE_COUNT for tag in range(len(TAGS)))  # first columns
COLUMN_COUNT = len(TAGS) * TYPE_COUNT
# The first rows hold the language-neutral features.
NEUTRAL_ROW_COUNT, ROW_COUNT = 1 << 15, 1 << 18
BLANK_ROW = ROW_COUNT  # zeros, for the templates that the weights were not trained with
UNTRAINED_SEED = -1  # the hash seed of such a template


@dataclass(frozen=True, eq=False)
class CrfWeights(Arrays):
    # Shape (ROW_COUNT + 1, COLUMN_COUNT), ending with BLANK_ROW; quantised to int8 after training.
    rows: Matrix | QuantisedMatrix = declare_array(np.int8, 2)
    scale: Scores = declare_array(np.float32)  # one element: the quantisation step
    token_seeds: Ids = declare_array(np.int64)  # the hash seed of each current template
    span_seeds: Ids = declare_array(np.int64)


@dataclass(frozen=True, eq=False)
class RecogniserModel(Arrays):
    lexicon: Lexicon
    weights: CrfWeights
    # Nonzero if it was tuned on a user's labels, whose conventions no rule may override.
    tuned_name_count: int


TUNED_NAMES_KEY = "tuned_names"  # key of a count in the manifest
WEIGHTS = Index(
    "recogniser",
    # the seeds depend on the current templates
    zlib.crc32(" ".join(TEMPLATE_NAMES).encode()) + 1,
    CrfWeights,
    ("recogniser",),
    "namelink.mentions.weights:derive_weights",
)


@jit_no_refcount
def get_tag_column(index: int, start: int, end: int) -> int:
    """Return the first column of the BILOU tag of token `index` in the span `start` to `end`."""
    if index == start:
        return UNIT if end - start == 1 else BEGIN
    return LAST if index == end - 1 else INSIDE


@jit_no_refcount
def locate_span_weights(feature: int) -> tuple[int, int]:
    """Return the row and the first column of a span feature's weights."""
    return feature >> 2, (feature & 3) * TYPE_COUNT


@jit_no_refcount
def score_span(
    weights: Matrix | QuantisedMatrix,
    features: Ids,
    token_scores: Matrix,
    start: int,
    end: int,
    type_scores: Scores,
) -> None:
    """Fill `type_scores` with the span's score for each type. Text outside names scores 0."""
    per_score = loc_score = org_score = misc_score = (
        weights[0, 0] * 0
    )  # quantised weights sum faster as integers
    for feature in features:
        row, column = locate_span_weights(feature)
        type_weights = weights[np.uint64(row), column:]
        per_score, loc_score, org_score, misc_score = (
            per_score + type_weights[0],
            loc_score + type_weights[1],
            org_score + type_weights[2],
            misc_score + type_weights[3],
        )
    type_scores[0], type_scores[1], type_scores[2], type_scores[3] = (
        per_score,
        loc_score,
        org_score,
        misc_score,
    )
    for row in range(start, end):
        for type_index in range(TYPE_COUNT):
            type_scores[type_index] += token_scores[
                row, get_tag_column(row, start, end) + type_index
            ]


@jit_no_refcount
def apply_softmax(scores: Scores) -> float:
    """Convert `scores` to probabilities in place, and return their log-sum-exp."""
    max_score = max(scores[0], scores[1], scores[2], scores[3])
    exp_sum = np.float32(0)
    for type_index in range(TYPE_COUNT):
        scores[type_index] = np.exp(scores[type_index] - max_score)
        exp_sum += scores[type_index]
    for type_index in range(TYPE_COUNT):
        scores[type_index] /= exp_sum
    return max_score + np.log(exp_sum)  # type: ignore[no-any-return]
