"""Network training with AdamW, on the softmax cross-entropy over candidates and NIL."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from namelink.jit import Arrays, jit_no_refcount, kernel
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import Counts, Mask, Matrix, Offsets, Positions, Probabilities, Vector
from namelink.jit.vectors import add_product, add_scaled_vector
from namelink.ranking.auto.network import HIDDEN_SIZE, Network, apply_softmax, compute_output

_MINIBATCH_SIZE = 256
_EPOCH_COUNT = 10
_MIN_STEP_COUNT = 1500
_LEARNING_RATE, _TUNING_LEARNING_RATE = 0.006, 0.0007
# Less decay increases the variance between training runs on out-of-domain text.
_WEIGHT_DECAY = 0.25
_TUNING_EPOCH_COUNT, _TUNING_MINIBATCH_SIZE = 6, 32
_BETA_1, _BETA_2 = np.float32(0.9), np.float32(0.99)
_FIXED_POINT_SCALE = 1024  # gives int16 features a range of -32 to 32
_MIN_ERROR = 0.001  # a smaller error is not backpropagated
_GRADIENT_BLOCK_ROWS = 48  # so that a block fits in the L1 cache

QuantisedFeatures = NDArray[np.int16]


@dataclass(frozen=True, eq=False)
class TrainingSet(Arrays):
    """Examples as runs of feature rows: example `i` has the next `candidate_counts[i]`.

    At most one row of an example is gold. If none is, its label is NIL.
    """

    features: QuantisedFeatures
    is_gold: Mask
    candidate_counts: Counts
    weights: Counts  # the sample weight of each example


@dataclass(frozen=True, eq=False)
class _AdamOptimiser(Arrays):
    row_offsets: Offsets  # one for each example, and the end
    scaling: Matrix  # a factor and an addend for each feature
    state: Matrix  # as rows: the parameters, their gradient, and its first and second moments
    network: Network
    gradient: Network
    features: Matrix  # this and the next two: the rows of the current example
    activations: Matrix
    probabilities: Probabilities
    buffered_inputs: Matrix  # this and the next: rows buffered for the weight gradient
    hidden_gradients: Matrix

    @classmethod
    def allocate(cls, training_set: TrainingSet, mean: Vector, scale: Vector) -> _AdamOptimiser:
        feature_count, max_candidate_count = len(mean), int(training_set.candidate_counts.max())
        buffer_capacity = _GRADIENT_BLOCK_ROWS + max_candidate_count
        state = np.zeros((4, (feature_count + 2) * HIDDEN_SIZE + 1), np.float32)
        shapes = (
            (max_candidate_count, feature_count),
            (max_candidate_count, HIDDEN_SIZE),
            (max_candidate_count,),
            (feature_count, buffer_capacity),
            (buffer_capacity, HIDDEN_SIZE),
        )
        return cls(
            np.append(0, np.cumsum(training_set.candidate_counts)),
            np.array([1 / (scale * _FIXED_POINT_SCALE), -mean / scale]),
            state,
            _view_as_network(state[0]),
            _view_as_network(state[1]),
            *(np.empty(shape, np.float32) for shape in shapes),
        )


def quantise_features(features: Matrix) -> QuantisedFeatures:
    """Convert `features` to int16 fixed point, which halves their memory."""
    scaled_features: Matrix = np.rint(features * np.float32(_FIXED_POINT_SCALE))
    return scaled_features.clip(-(2**15), 2**15 - 1).astype(np.int16)


def fit_network(training_set: TrainingSet, initial_network: Network | None = None) -> Network:
    """Train a network from scratch, or fine-tune `initial_network` at a low learning rate.

    The learning rate decays linearly to zero.
    """
    rng = np.random.default_rng(0)
    example_count = len(training_set.candidate_counts)
    stride = len(training_set.features) // 50_000 + 1
    feature_sample = training_set.features[::stride] / np.float32(_FIXED_POINT_SCALE)
    mean, scale = feature_sample.mean(axis=0), feature_sample.std(axis=0) + np.float32(0.1)
    optimiser = _AdamOptimiser.allocate(training_set, mean, scale)
    network = optimiser.network
    if initial_network:
        initial_weights = initial_network.weights
        network.weights[:] = initial_weights * scale[:, None]
        network.biases[:] = initial_network.biases + _sum_weighted_rows(mean, initial_weights)
        network.output[:] = initial_network.output
        minibatch_size = _TUNING_MINIBATCH_SIZE
        learning_rate, weight_decay = _TUNING_LEARNING_RATE, 0.0
        step_count = _TUNING_EPOCH_COUNT * example_count // minibatch_size + 1
        step_count = min(step_count, 10 * _MIN_STEP_COUNT)
    else:
        for layer, input_count in ((network.weights, len(mean)), (network.output, HIDDEN_SIZE)):
            layer[:] = rng.standard_normal(layer.shape, np.float32) / input_count**0.5
        minibatch_size, learning_rate, weight_decay = _MINIBATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY
        step_count = max(_EPOCH_COUNT * example_count // minibatch_size, _MIN_STEP_COUNT)
    minibatches = rng.integers(example_count, size=(step_count, minibatch_size))
    _run_gradient_descent(training_set, optimiser, minibatches, learning_rate, weight_decay)
    weights = network.weights / scale[:, None]
    return Network(weights, network.biases - _sum_weighted_rows(mean, weights), network.output)


def add_linear_term(network: Network, coefficients: Mapping[int, float]) -> Network:
    """Return a copy of `network` that adds a weighted sum of features to its score.

    The term replaces the least significant hidden unit, so it must not be negative.
    """
    weights, biases, output = astuple(network)  # a deep copy
    unit = np.argmin(np.abs(output[:HIDDEN_SIZE]) * np.linalg.norm(weights, axis=0))
    weights[:, unit], biases[unit], output[unit] = 0, 0, 1
    weights[list(coefficients), unit] = list(coefficients.values())
    return Network(weights, biases, output)


def _sum_weighted_rows(factors: Vector, matrix: Matrix) -> Vector:
    """Return `factors @ matrix`, with rounding that is independent of the thread count."""
    sums: Vector = (factors[:, None] * matrix).sum(axis=0)
    return sums


def _view_as_network(parameters: Vector) -> Network:
    weights, biases, output = np.split(parameters, [-2 * HIDDEN_SIZE - 1, -HIDDEN_SIZE - 1])
    return Network(weights.reshape(-1, HIDDEN_SIZE), biases, output)


@kernel
def _run_gradient_descent(
    training_set: TrainingSet,
    optimiser: _AdamOptimiser,
    minibatches: Positions,
    learning_rate: float,
    weight_decay: float,
) -> None:
    for step in range(len(minibatches)):
        _compute_gradient(training_set, optimiser, minibatches[step])
        bias_correction = np.sqrt(1 - _BETA_2 ** (step + 1.0)) / (1 - _BETA_1 ** (step + 1.0))
        decayed_rate = learning_rate * (1 - step / len(minibatches))
        _apply_adam_step(
            optimiser.state,
            np.float32(decayed_rate * bias_correction),
            np.float32(1 - decayed_rate * weight_decay),
        )


@jit_no_refcount
def _apply_adam_step(state: Matrix, learning_rate: np.float32, decay_factor: np.float32) -> None:
    parameters, gradient, first_moment, second_moment = state[0], state[1], state[2], state[3]
    one, epsilon = np.float32(1), np.float32(1e-6)
    for i in range(len(parameters)):
        # The small addend keeps an inactive unit's moments from decaying to slow subnormal floats.
        derivative = gradient[i] + np.float32(1e-15)
        first_moment[i] += (one - _BETA_1) * (derivative - first_moment[i])
        second_moment[i] += (one - _BETA_2) * (derivative * derivative - second_moment[i])
        update = learning_rate * first_moment[i] / (np.sqrt(second_moment[i]) + epsilon)
        parameters[i] = decay_factor * parameters[i] - update
        gradient[i] = 0


@jit_no_refcount
def _compute_gradient(
    training_set: TrainingSet, optimiser: _AdamOptimiser, examples: Positions
) -> None:
    """Accumulate the gradient of the weighted mean cross-entropy of `examples`."""
    row_offsets, features = optimiser.row_offsets, optimiser.features
    activations, probabilities = optimiser.activations, optimiser.probabilities
    network, feature_count = optimiser.network, features.shape[1]
    total_weight = 0.0
    for example in examples:
        total_weight += training_set.weights[example]
        prefetch_bytes(row_offsets, example, 16)
    buffered_row_count = 0
    for index, example in enumerate(examples):
        next_example = examples[min(index + 1, len(examples) - 1)]
        prefetch_bytes(training_set.is_gold, row_offsets[next_example], 1)
        prefetch_bytes(
            training_set.features,
            row_offsets[next_example] * feature_count,
            2 * feature_count * training_set.candidate_counts[next_example],
        )
        first_row, candidate_count = row_offsets[example], training_set.candidate_counts[example]
        for row in range(candidate_count):
            _standardise_features(
                training_set.features[first_row + row], optimiser.scaling, features[row]
            )
            add_product(activations[row], network.biases, features[row], network.weights)
            probabilities[row] = compute_output(network, activations[row])
        apply_softmax(probabilities[:candidate_count])
        for row in range(candidate_count):
            error = probabilities[row] - training_set.is_gold[first_row + row]
            if abs(error) > _MIN_ERROR:
                error *= training_set.weights[example] / total_weight
                _backpropagate_error(
                    optimiser,
                    activations[row],
                    np.float32(error),
                    optimiser.hidden_gradients[buffered_row_count],
                )
                for column in range(feature_count):
                    optimiser.buffered_inputs[column, buffered_row_count] = features[row, column]
                buffered_row_count += 1
        if buffered_row_count >= _GRADIENT_BLOCK_ROWS or index == len(examples) - 1:
            _add_weight_gradients(optimiser, buffered_row_count)
            buffered_row_count = 0


@jit_no_refcount
def _add_weight_gradients(optimiser: _AdamOptimiser, row_count: int) -> None:
    for column in range(len(optimiser.buffered_inputs)):
        gradient_row = optimiser.gradient.weights[column]
        add_product(
            gradient_row,
            gradient_row,
            optimiser.buffered_inputs[column, :row_count],
            optimiser.hidden_gradients,
        )


@jit_no_refcount
def _standardise_features(
    quantised_features: QuantisedFeatures, scaling: Matrix, output: Vector
) -> None:
    for column in range(len(quantised_features)):
        output[column] = (
            np.float32(quantised_features[column]) * scaling[0, column] + scaling[1, column]
        )


@jit_no_refcount
def _backpropagate_error(
    optimiser: _AdamOptimiser, activations: Vector, error: np.float32, deltas: Vector
) -> None:
    """Add one row's `error` to the gradients of the biases and the output layer.

    The hidden units' gradients are written to `deltas`, for `_add_weight_gradients`.
    """
    network, gradient = optimiser.network, optimiser.gradient
    for unit in range(HIDDEN_SIZE):
        deltas[unit] = error * network.output[unit] * np.float32(activations[unit] > 0)
    add_scaled_vector(gradient.biases, deltas, 1.0)
    add_scaled_vector(gradient.output, activations, float(error))
    gradient.output[HIDDEN_SIZE] += error
