"""Bit masks: a kernel marks items without branching, and then visits only the set bits."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

MASK_BITS = 64


def _type_trailing_zeros(typing_context: Any, mask: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return (mask(mask), emit_ir) if isinstance(mask, types.Integer) else None


count_trailing_zeros: Callable[[int], int] = cast(Any, intrinsic)(_type_trailing_zeros)
