"""Software prefetching in kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from namelink.jit.kernels import jit_no_refcount

_CACHE_LINE_BYTES = 64


@jit_no_refcount
def prefetch_bytes(array: NDArray[Any], index: int, byte_count: int) -> None:
    """Prefetch `byte_count` bytes from `array[index]`. They may lie outside the array."""
    _prefetch_range(np.int64(array.ctypes.data) + index * array.itemsize, byte_count)


@jit_no_refcount
def _prefetch_range(address: Any, byte_count: int) -> None:
    last_cache_line = (address + byte_count - 1) // _CACHE_LINE_BYTES
    for cache_line in range(address // _CACHE_LINE_BYTES, last_cache_line + 1):
        _prefetch_address(cache_line * _CACHE_LINE_BYTES)


@intrinsic
def _prefetch_address(typing_context: Any, address: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32, pointer = ir.IntType(32), builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        # For reading, with the highest locality, into the data cache.
        builder.call(function, [pointer, int32(0), int32(3), int32(1)])

    return types.void(address), emit_ir
