"""Open-addressing hash tables from 64-bit keys to integers, in memory-mappable arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from namelink.jit.kernels import jit_internal, jit_no_refcount, kernel
from namelink.jit.memory import prefetch_bytes
from namelink.jit.types import HashKeys

# A slot holds its value plus one, so that zeroed memory is an empty table.
SLOT = np.dtype([("key", np.int64), ("value_plus_one", np.int64)])
# A small slot stores only the low 32 bits of a key. With the slot index, they distinguish keys in
# all but one lookup in a billion. Values must be below 2**32 - 1.
SMALL_SLOT = np.dtype([("key", np.int32), ("value_plus_one", np.uint32)])
HashTable = NDArray[np.void]
NOT_FOUND = -1
PREFETCH_DISTANCE = 12  # lookups between `prefetch_slot` and `find_value`
HASH_BASE = 0x5851F42D4C957F2D  # odd, so that multiplication by it is invertible
INVERSE_HASH_BASE = (pow(HASH_BASE, -1, 2**64) + 2**63) % 2**64 - 2**63


@jit_no_refcount
def extend_hash(key: int, factor: int, addend: int) -> int:
    """Return `key * factor + addend`, wrapping around at 64 bits."""
    return np.int64(np.uint64(key) * np.uint64(factor) + np.uint64(addend))  # type: ignore[return-value]


@jit_no_refcount
def retract_hash(key: int, addend: int) -> int:
    """Invert `extend_hash(key, HASH_BASE, addend)`."""
    return extend_hash(key - addend, INVERSE_HASH_BASE, 0)


@jit_no_refcount
def mix_hash(key: int) -> int:
    """Return a uniformly distributed 32-bit hash of `key`."""
    return (extend_hash(key ^ (key >> 29), HASH_BASE, 0) >> 32) & 0xFFFFFFFF


@jit_internal
def create_hash_table(capacity: int) -> HashTable:
    """Create an empty table for up to `capacity` keys. It does not grow."""
    slot_count = 8
    while slot_count < capacity + capacity // 2 + 1:
        slot_count *= 2
    return np.zeros(slot_count, SLOT)


def create_small_hash_table(capacity: int) -> HashTable:
    """Create a table for storage on disk, a third the size of `create_hash_table`'s."""
    return np.zeros(capacity * 8 // 5 + 1, SMALL_SLOT)


@jit_no_refcount
def _get_initial_slot(table: HashTable, key: int) -> int:
    return mix_hash(key) * len(table) >> 32


@jit_no_refcount
def _find_slot(table: HashTable, key: int) -> int:
    """Return the index of the slot of `key`, or of an empty slot, by linear probing."""
    slot_index, discarded_bit_count = _get_initial_slot(table, key), 64 - 4 * table.itemsize
    while (
        table[slot_index]["value_plus_one"] != 0
        and (table[slot_index]["key"] ^ key) << discarded_bit_count != 0
    ):
        slot_index = slot_index + 1 if slot_index + 1 < len(table) else 0
    return slot_index


@jit_no_refcount
def find_value(table: HashTable, key: int) -> int:
    """Return the value of `key`, or NOT_FOUND."""
    value_plus_one: int = table[_find_slot(table, key)]["value_plus_one"]
    return value_plus_one - 1


@jit_no_refcount
def prefetch_slot(table: HashTable, key: int) -> None:
    """Prefetch the slot of `key`, so that the cache misses of several lookups overlap."""
    prefetch_bytes(table, _get_initial_slot(table, key), 1)


@jit_no_refcount
def store_value(table: HashTable, key: int, value: int) -> None:
    """Set `key` to `value`, which must not be negative."""
    slot = table[_find_slot(table, key)]
    slot["key"] = key
    slot["value_plus_one"] = value + 1


@jit_no_refcount
def intern_key(table: HashTable, key: int, value: int) -> int:
    """Return the value of `key`, first inserting `value` if the key is missing."""
    slot = table[_find_slot(table, key)]
    if slot["value_plus_one"] == 0:
        slot["key"] = key
        slot["value_plus_one"] = value + 1
    value_plus_one: int = slot["value_plus_one"]
    return value_plus_one - 1


@jit_no_refcount
def increment_count(table: HashTable, key: int) -> None:
    """Add one to the value of `key`, which defaults to zero."""
    store_value(table, key, max(find_value(table, key), 0) + 1)


def build_hash_table(
    keys: HashKeys, values: NDArray[np.integer[Any]], capacity: int = 0
) -> HashTable:
    """Build a table from `keys` and `values`, sized for at least `capacity` keys."""
    table = create_hash_table(max(capacity, len(keys)))
    insert_keys(table, keys, values)
    return table


@kernel
def insert_keys(table: HashTable, keys: HashKeys, values: NDArray[np.integer[Any]]) -> None:
    """Insert `keys` with their `values`. A duplicate key keeps its first value."""
    for row in range(len(keys)):
        prefetch_slot(table, keys[min(row + PREFETCH_DISTANCE, len(keys) - 1)])
        intern_key(table, keys[row], values[row])


@kernel
def find_values(table: HashTable, keys: HashKeys) -> NDArray[np.int64]:
    """Return the value of each of `keys`, or NOT_FOUND."""
    values = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        prefetch_slot(table, keys[min(row + PREFETCH_DISTANCE, len(keys) - 1)])
        values[row] = find_value(table, keys[row])
    return values
