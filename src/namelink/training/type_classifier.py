"""The entity type classifier: multinomial logistic regression over bags of hashed features.

An entity's score is a weighted sum over its bags. Training uses AdaGrad on partial labels.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from namelink.entity_types import FINE_TYPES
from namelink.jit import jit_no_refcount, kernel
from namelink.jit.memory import prefetch_bytes
from namelink.jit.simd import LANE_COUNT
from namelink.jit.types import HashKeys, Ids, Matrix, Offsets, Positions, Scores, Weights
from namelink.jit.vectors import add_scaled_vector

FeatureBags = NDArray[np.int32]  # each has up to BAG_SIZE weight row indexes, and ends at 0
BAG_SIZE, WEIGHT_ROW_COUNT = 32, 1 << 19
CLASS_COUNT = len(FINE_TYPES)
_COLUMN_COUNT = (CLASS_COUNT + LANE_COUNT) // LANE_COUNT * LANE_COUNT
_ACCUMULATOR_COLUMN = _COLUMN_COUNT - 1  # a spare column: each row's sum of squared gradients
_EPOCH_COUNT, _LEARNING_RATE, _INITIAL_ACCUMULATOR, _MIN_SQUARED_NORM = 6, 0.6, 1.0, 1e-3


class FeatureView(IntEnum):
    TITLE = 0
    CONTEXT = 1  # of one link
    PAGE = 2


# View dropout: a page reveals its label, but many entities to classify have no page and few links.
_VIEW_KEEP_PROBABILITIES = np.array([0.9, 0.9, 0.15])
_TITLE_ONLY_PROBABILITY = 0.2  # that an example keeps only its title view


class TypeEvidence(NamedTuple):
    """Feature bags, with the example, weight and view of each in parallel arrays."""

    example_indexes: Positions  # the example or entity that the bag describes
    bags: FeatureBags
    weights: Weights
    views: Ids


def fit_type_classifier(evidence: TypeEvidence, label_masks: HashKeys) -> Matrix:
    """Train the weights. `label_masks` has a bit mask of allowed classes for each example."""
    model = np.zeros((WEIGHT_ROW_COUNT, _COLUMN_COUNT), np.float32)
    rng = np.random.default_rng(0)
    bag_order = np.argsort(evidence.example_indexes, stable=True)
    example_indexes, views = evidence.example_indexes[bag_order], evidence.views[bag_order]
    for epoch in range(_EPOCH_COUNT):
        is_retained = rng.random(len(views)) < _VIEW_KEEP_PROBABILITIES[views]
        is_title_only = (rng.random(len(label_masks)) < _TITLE_ONLY_PROBABILITY)[example_indexes]
        is_retained[is_title_only] = views[is_title_only] == FeatureView.TITLE
        bounds = np.searchsorted(example_indexes[is_retained], np.arange(len(label_masks) + 1))
        example_order = rng.permutation(len(label_masks))
        learning_rate = _LEARNING_RATE * (1 - epoch / (_EPOCH_COUNT + 1))
        _run_epoch(
            model,
            evidence,
            bag_order[is_retained],
            bounds,
            label_masks,
            example_order,
            learning_rate,
        )
    return model


@kernel
def score_bags(model: Matrix, bags: FeatureBags, weights: Weights) -> Matrix:
    """Return each bag's contribution to its example's score for each class."""
    all_scores = np.empty((len(bags), CLASS_COUNT), np.float32)
    scores = np.empty(_COLUMN_COUNT, np.float32)
    for row in range(len(bags)):
        _prefetch_bag(model, bags, min(row + 1, len(bags) - 1))
        scores[:] = 0
        _add_bag(model, bags, row, weights[row], scores)
        all_scores[row] = scores[:CLASS_COUNT]
    return all_scores


@jit_no_refcount
def _prefetch_bag(model: Matrix, bags: FeatureBags, row: int) -> None:
    for feature in bags[row]:
        if feature:
            prefetch_bytes(model, feature * _COLUMN_COUNT, 4 * _COLUMN_COUNT)


@jit_no_refcount
def _add_bag(model: Matrix, bags: FeatureBags, row: int, weight: float, scores: Scores) -> None:
    for feature in bags[row]:
        if feature == 0:
            break
        add_scaled_vector(scores, model[feature], weight)


@kernel
def _run_epoch(
    model: Matrix,
    evidence: TypeEvidence,
    bag_order: Positions,
    bounds: Offsets,
    label_masks: HashKeys,
    example_order: Positions,
    learning_rate: float,
) -> None:
    gradient = np.empty(_COLUMN_COUNT, np.float32)
    for example in example_order:
        rows = bag_order[bounds[example] : bounds[example + 1]]
        gradient[:] = 0
        for row in rows:
            _prefetch_bag(model, evidence.bags, row)
        for row in rows:
            _add_bag(model, evidence.bags, row, evidence.weights[row], gradient)
        squared_norm = _convert_to_gradient(gradient, label_masks[example])
        for row in rows[: len(rows) * (squared_norm > _MIN_SQUARED_NORM)]:
            weight = evidence.weights[row]
            for feature in evidence.bags[row]:
                if feature == 0:
                    break
                model[feature, _ACCUMULATOR_COLUMN] += squared_norm * weight * weight
                step_size = (
                    learning_rate
                    * weight
                    / np.sqrt(_INITIAL_ACCUMULATOR + model[feature, _ACCUMULATOR_COLUMN])
                )
                add_scaled_vector(model[feature], gradient, np.float32(-step_size))  # type: ignore[arg-type]


@jit_no_refcount
def _convert_to_gradient(scores: Scores, label_mask: int) -> float:
    """Replace `scores` with the marginal log loss's gradient, and return its squared norm."""
    max_score = scores[0]
    for class_id in range(CLASS_COUNT):
        max_score = max(max_score, scores[class_id])
    total_mass = allowed_mass = squared_norm = 0.0
    for class_id in range(CLASS_COUNT):
        scores[class_id] = np.exp(max(scores[class_id] - max_score, np.float32(-30)))
        total_mass += scores[class_id]
        allowed_mass += scores[class_id] * (label_mask >> class_id & 1)
    for class_id in range(CLASS_COUNT):
        scores[class_id] *= 1 / total_mass - (label_mask >> class_id & 1) / allowed_mass
        squared_norm += scores[class_id] ** 2
    scores[CLASS_COUNT:] = 0
    return squared_norm
