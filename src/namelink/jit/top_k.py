"""Top-k selection. Results are in descending order of weight, and ties keep input order."""

import numpy as np

from namelink.jit.kernels import jit_no_refcount
from namelink.jit.types import Ids, Weights

_BISECTION_STEPS = 8


@jit_no_refcount
def insert_top_k(ids: Ids, weights: Weights, item_count: int, item_id: int, weight: float) -> int:
    """Insert an item into a top-k list of `item_count` items, and return the new length."""
    index = item_count
    if item_count == len(ids):
        if item_count == 0 or weight <= weights[item_count - 1]:
            return item_count
        index -= 1
    new_length = index + 1
    while index > 0 and weights[index - 1] < weight:
        ids[index], weights[index] = ids[index - 1], weights[index - 1]
        index -= 1
    ids[index], weights[index] = item_id, weight
    return new_length


@jit_no_refcount
def select_top_k(ids: Ids, weights: Weights, top_ids: Ids, top_weights: Weights) -> int:
    """Write the top items to `top_ids` and `top_weights`, and return their count.

    The weights must not be negative. `ids` and `weights` are overwritten.
    """
    k, item_count = len(top_ids), len(ids)
    if item_count > 2 * k:
        threshold, item_count = _find_threshold(weights, k), 0
        for index in range(len(ids)):
            ids[item_count], weights[item_count] = ids[index], weights[index]
            item_count += weights[index] >= threshold
    # Ranking by counting is branchless, and faster than sorting up to a few hundred items.
    for index in range(item_count):
        rank, weight = 0, weights[index]
        for other_index in range(item_count):
            rank += (weights[other_index] > weight) | (weights[other_index] == weight) & (
                other_index < index
            )
        if rank < k:
            top_ids[rank], top_weights[rank] = ids[index], weight
    return min(item_count, k)


@jit_no_refcount
def _find_threshold(weights: Weights, k: int) -> float:
    """Return a threshold that at least `k` weights reach, and few more, by bisection."""
    threshold, step = 0.0, 0.0
    for weight in weights:
        step = max(step, weight)
    for _ in range(_BISECTION_STEPS):
        step /= 2
        midpoint, selected_count = np.float32(threshold + step), 0
        for index in range(len(weights)):
            selected_count += weights[index] >= midpoint
        threshold = float(midpoint) if selected_count >= k else threshold
    return threshold
