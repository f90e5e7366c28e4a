"""Weighted bags of words, entities or tags by feature hashing, and their profile overlap.

A bag has one slot per hash and no probing: a rare collision drops an item, but lookups are fast.
"""

import numpy as np
from numpy.typing import NDArray

from namelink.candidates.wiki.indexes import (
    QUANTISATION_SCALE,
    WeightedTerms,
    get_term_id,
    get_term_weight,
)
from namelink.jit import jit_internal, jit_no_refcount
from namelink.jit.bits import MASK_BITS, count_trailing_zeros
from namelink.jit.types import Record, to_int64

_BAG_SLOT = np.dtype(
    [
        ("key", np.int32),  # the item's id plus one; 0 in an empty slot
        ("weight", np.float32),
        ("block_mask", np.int64),  # the blocks of the chunk in which it occurs
    ]
)
BagSlot = Record
Bag = NDArray[np.void]
_HASH_MULTIPLIER = 0x9E3779B1  # Fibonacci hashing


@jit_internal
def create_bag(item_count: int) -> Bag:
    slot_count = 256
    while slot_count < 6 * item_count:
        slot_count *= 2
    return np.zeros(slot_count, _BAG_SLOT)


@jit_no_refcount
def _get_slot(bag: Bag, item: int) -> BagSlot:
    return bag[np.uint64(to_int64(item) * _HASH_MULTIPLIER >> 20 & (len(bag) - 1))]


@jit_no_refcount
def has_item(bag: Bag, item: int) -> bool:
    return bool(_get_slot(bag, item)["key"] == item + 1)


@jit_no_refcount
def add_item(bag: Bag, item: int, weight: float, block_mask: int) -> None:
    slot = _get_slot(bag, item)
    if slot["key"] == 0 or slot["key"] == item + 1:
        slot["key"] = item + 1
        slot["weight"] += weight
        slot["block_mask"] |= block_mask


@jit_no_refcount
def add_terms(bag: Bag, terms: WeightedTerms, weight: float, block_mask: int) -> None:
    for term in terms:
        add_item(
            bag,
            get_term_id(term),
            weight * get_term_weight(term) * (1 / QUANTISATION_SCALE),
            block_mask,
        )


@jit_no_refcount
def mask_item(bag: Bag, item: int, is_masked: bool) -> None:
    """Mask or unmask `item`. Its weight is stored negated while masked, and reads as 0."""
    slot = _get_slot(bag, item)
    if slot["key"] == item + 1:
        slot["weight"] = -abs(slot["weight"]) if is_masked else abs(slot["weight"])


@jit_no_refcount
def get_weight(bag: Bag, item: int, block_mask: int) -> tuple[float, float]:
    """Return the weight of `item`, clipped to [0, 1]: overall, and within `block_mask`."""
    slot = _get_slot(bag, item)
    weight = min(max(slot["weight"], np.float32(0)), np.float32(1)) * (slot["key"] == item + 1)
    return weight, weight * (slot["block_mask"] & block_mask != 0)


@jit_no_refcount
def compute_overlap(bag: Bag, terms: WeightedTerms, block_mask: int) -> tuple[float, float]:
    """Return the dot product of `bag` and `terms`: overall, and within `block_mask`."""
    total_overlap = nearby_overlap = 0.0
    for offset in range(0, len(terms), MASK_BITS):
        # Collect the matches in a bit mask: few terms match, and a branch per term would often be
        # mispredicted.
        match_mask = 0
        for bit in range(min(MASK_BITS, len(terms) - offset)):
            match_mask |= (
                to_int64(has_item(bag, get_term_id(terms[np.uint64(offset + bit)]))) << bit
            )
        while match_mask:
            term, match_mask = (
                terms[offset + count_trailing_zeros(match_mask)],
                match_mask & match_mask - 1,
            )
            weight, nearby_weight = get_weight(bag, get_term_id(term), block_mask)
            total_overlap += weight * get_term_weight(term)
            nearby_overlap += nearby_weight * get_term_weight(term)
    return total_overlap * (1 / QUANTISATION_SCALE), nearby_overlap * (1 / QUANTISATION_SCALE)
