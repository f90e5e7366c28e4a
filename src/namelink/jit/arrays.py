"""Many arrays passed to a kernel as one pointer.

A tuple of arrays is unpacked on every call and counts references on every use, which costs more
than linking a short text and makes threads wait for each other.
"""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np
from numba import from_dtype, typeof, types
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from namelink.jit.kernels import CompiledKernel
from namelink.jit.numba_internals import SLOT_WORDS, ArraysType, set_numba_type


def declare_array(dtype: DTypeLike, dimensions: int = 1) -> Any:
    """Declare an array field of `dtype`. Its default is empty, which suffices to compile."""
    npy_dtype = npy.descr_to_dtype(npy.dtype_to_descr(np.dtype(dtype)))  # .npy drops `align`
    return field(default_factory=partial(np.empty, (0,) * dimensions, npy_dtype))


@dataclass(frozen=True, eq=False)
class Arrays:
    """Base of frozen dataclasses of arrays, integers, compiled kernels and other `Arrays`.

    Kernels read the fields by name. The arrays, C-ordered with one or two dimensions, are only
    borrowed: a kernel must not return one, or a slice of one.
    """

    def __post_init__(self) -> None:
        field_values = _get_field_values(self)
        slots, field_types = np.zeros((len(field_values), SLOT_WORDS), np.int64), {}
        for slot, (name, value) in zip(slots, field_values.items(), strict=True):
            if isinstance(value, Arrays):
                slot[0], field_types[name] = vars(value)["_address"], typeof(value)
            elif isinstance(value, CompiledKernel):
                slot[0], field_types[name] = value.address, types.FunctionType(value.signature)
            elif isinstance(value, int):
                slot[0], field_types[name] = value, types.int64
            elif value.flags.c_contiguous and value.ndim in (1, 2):
                slot[: 1 + value.ndim] = value.ctypes.data, *value.shape
                field_types[name] = types.Array(from_dtype(value.dtype), value.ndim, "C")
            else:
                raise TypeError(f"{name} must be C-ordered, with one or two dimensions.")
        vars(self).update(_slots=slots, _address=slots.ctypes.data)
        set_numba_type(self, ArraysType(type(self).__name__, field_types))

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must compute its own addresses.
        return type(self), tuple(_get_field_values(self).values())


def _get_field_values(arrays: Arrays) -> dict[str, Any]:
    return {field.name: getattr(arrays, field.name) for field in fields(arrays)}
