"""A multilayer perceptron that scores candidates, and the softmax over them and NIL."""

from dataclasses import dataclass

import numpy as np

from namelink.jit import Arrays, declare_array, jit_no_refcount, kernel
from namelink.jit.simd import (
    LANE_COUNT,
    apply_relu,
    broadcast_scalar,
    load_lanes,
    multiply_add,
    store_lanes,
    sum_lanes,
)
from namelink.jit.types import Matrix, Scores, Vector
from namelink.jit.vectors import MATRIX_WIDTH, add_sparse_product

HIDDEN_SIZE = MATRIX_WIDTH


@dataclass(frozen=True, eq=False)
class Network(Arrays):
    """One hidden layer of rectified linear units."""

    weights: Matrix = declare_array(np.float32, 2)  # shape (feature count, HIDDEN_SIZE)
    biases: Vector = declare_array(np.float32)
    output: Vector = declare_array(np.float32)  # HIDDEN_SIZE weights, then a bias


@kernel
def score_rows(network: Network, features: Matrix, shared_width: int) -> Scores:
    """Run the forward pass on each row of `features`, which are mostly zero.

    Consecutive rows with equal first `shared_width` columns reuse that part of the product.
    """
    scores, width = np.empty(len(features), np.float32), features.shape[1]
    prefix_product, hidden = np.empty(HIDDEN_SIZE, np.float32), np.empty(HIDDEN_SIZE, np.float32)
    for row in range(len(features)):
        has_new_prefix = row == 0
        for column in range(shared_width):
            has_new_prefix |= features[row, column] != features[row - 1, column]
        if has_new_prefix:
            add_sparse_product(
                prefix_product, network.biases, features[row], network.weights, 0, shared_width
            )
        add_sparse_product(
            hidden, prefix_product, features[row], network.weights, shared_width, width
        )
        scores[row] = compute_output(network, hidden)
    return scores


@jit_no_refcount
def compute_output(network: Network, hidden: Vector) -> float:
    """Return the output score, replacing the pre-activations in `hidden` with activations."""
    sums = broadcast_scalar(0)
    for offset in range(0, HIDDEN_SIZE, LANE_COUNT):
        activations = apply_relu(load_lanes(hidden, offset))
        store_lanes(hidden, offset, activations)
        sums = multiply_add(activations, load_lanes(network.output, offset), sums)
    score: float = network.output[HIDDEN_SIZE] + sum_lanes(sums)
    return score


@jit_no_refcount
def apply_softmax(scores: Scores) -> None:
    """Apply softmax in place over one mention's candidates and NIL, whose score is 0."""
    max_score = np.float32(0)
    for score in scores:
        max_score = max(max_score, score)
    normaliser = np.exp(-max_score)
    for i in range(len(scores)):
        scores[i] = np.exp(scores[i] - max_score)
        normaliser += scores[i]
    for i in range(len(scores)):
        scores[i] /= normaliser
