import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelink.ranking.auto.network import HIDDEN_SIZE, Network, score_rows
from namelink.training.network import (
    TrainingSet,
    _AdamOptimiser,
    _run_gradient_descent,
    quantise_features,
)


@given(st.integers(1, 200), st.floats(0, 1), st.floats(0, 1), st.integers(0, 1000))
def test_network_kernel_matches_numpy(width, zero_fraction, shared_fraction, seed):
    rng, shared_column_count = np.random.default_rng(seed), int(shared_fraction * width)
    weights, biases, output, rows = (
        rng.standard_normal(shape, np.float32)
        for shape in ((width, HIDDEN_SIZE), HIDDEN_SIZE, HIDDEN_SIZE + 1, (4, width))
    )
    rows[rng.random(rows.shape) < zero_fraction] = 0
    rows[1:3, :shared_column_count] = rows[0, :shared_column_count]
    expected = np.maximum(rows @ weights + biases, 0) @ output[:-1] + output[-1]
    scores = score_rows(Network(weights, biases, output), rows, shared_column_count)
    assert scores == pytest.approx(expected, abs=2e-3)


def test_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    candidate_counts, weights = rng.integers(1, 5, 40), rng.integers(1, 4, 40)
    first_rows = np.cumsum(candidate_counts) - candidate_counts
    rows = np.rint(rng.standard_normal((candidate_counts.sum(), 3)) * 64) / 64
    is_gold = np.isin(np.arange(len(rows)), first_rows[::2])
    training_set = TrainingSet(quantise_features(rows), is_gold, candidate_counts, weights)
    optimiser = _AdamOptimiser.allocate(
        training_set, np.zeros(3, np.float32), np.ones(3, np.float32)
    )
    optimiser.state[0] = rng.standard_normal(optimiser.state.shape[1]) / 8

    def compute_loss(parameters):
        layer, biases, output = np.split(parameters, [3 * HIDDEN_SIZE, 4 * HIDDEN_SIZE])
        scores = np.maximum(rows @ layer.reshape(3, -1) + biases, 0) @ output[:-1] + output[-1]
        log_partitions = np.log1p(np.add.reduceat(np.exp(scores), first_rows))
        return np.average(
            log_partitions - np.add.reduceat(scores * is_gold, first_rows), weights=weights
        )

    parameters = optimiser.state[0].astype(float)
    expected_gradient = [
        (compute_loss(parameters + step) - compute_loss(parameters)) / 1e-7
        for step in np.eye(len(parameters)) * 1e-7
    ]
    _run_gradient_descent(training_set, optimiser, np.arange(40)[None], 0.0, 0.0)
    # After one step, the first moment is a tenth of the gradient.
    assert 10 * optimiser.state[2] == pytest.approx(expected_gradient, abs=1e-4)
