"""SIMD byte search, 16 bytes at a time, and byte copying for kernels."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from namelink.jit.kernels import jit_no_refcount
from namelink.jit.numba_internals import emit_item_pointer
from namelink.jit.types import Bytes

PADDING_BYTES = 16  # required after the last searched byte of an array
_BYTE_VECTOR = ir.VectorType(ir.IntType(8), PADDING_BYTES)
_BYTE_POINTER = ir.IntType(8).as_pointer()


def _type_find_in_block(
    typing_context: Any, text: Any, start: Any, delimiters: Any, ignored_bytes: Any
) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index_type = arguments[1].type
        address = emit_item_pointer(
            context, builder, text, arguments[0], arguments[1], index_type(PADDING_BYTES)
        )
        block = builder.load(builder.bitcast(address, _BYTE_VECTOR.as_pointer()), align=1)
        matches = builder.icmp_unsigned("<", block, _BYTE_VECTOR([ord(" ")] * PADDING_BYTES))
        for delimiter in delimiters.literal_value:
            matches = builder.or_(
                matches, builder.icmp_unsigned("==", block, _BYTE_VECTOR([ord(delimiter)] * 16))
            )
        for byte in ignored_bytes.literal_value:
            matches = builder.and_(
                matches, builder.icmp_unsigned("!=", block, _BYTE_VECTOR([ord(byte)] * 16))
            )
        mask = builder.zext(builder.bitcast(matches, ir.IntType(PADDING_BYTES)), index_type)
        return builder.cttz(builder.or_(mask, index_type(1 << PADDING_BYTES)), ir.IntType(1)(1))

    if not (
        isinstance(delimiters, types.StringLiteral)
        and isinstance(ignored_bytes, types.StringLiteral)
    ):
        return None
    return types.int64(text, types.int64, delimiters, ignored_bytes), emit_ir


def _type_copy(
    typing_context: Any, target: Any, offset: Any, source: Any, start: Any, end: Any
) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        length = builder.sub(arguments[4], arguments[3])
        pointers = (
            emit_item_pointer(context, builder, target, arguments[0], arguments[1], length),
            emit_item_pointer(context, builder, source, arguments[2], arguments[3], length),
        )
        operands = [*(builder.bitcast(pointer, _BYTE_POINTER) for pointer in pointers), length]
        memmove = builder.module.declare_intrinsic(
            "llvm.memmove", [operand.type for operand in operands]
        )
        builder.call(memmove, [*operands, ir.IntType(1)(0)])  # not volatile
        return builder.add(arguments[1], length)

    return types.int64(target, types.int64, source, types.int64, types.int64), emit_ir


_find_in_block = cast(Any, intrinsic)(prefer_literal=True)(_type_find_in_block)

# copy_bytes(target, offset, source, start, end) writes source[start:end] to `target` at `offset`,
# and returns the end offset.
copy_bytes: Callable[[Bytes, int, Bytes, int, int], int] = cast(Any, intrinsic)(_type_copy)


def make_byte_finder(delimiters: str, ignored_bytes: str = "") -> Callable[[Bytes, int, int], int]:
    """Create a function `(text, start, end)` that returns the next delimiter's offset.

    It matches `delimiters` and all control bytes except `ignored_bytes`, and returns `end` if there
    is no match.
    """

    def find_delimiter(text: Bytes, start: int, end: int) -> int:
        while start < end:
            block_offset = _find_in_block(text, start, delimiters, ignored_bytes)
            start += block_offset
            if block_offset < PADDING_BYTES:
                break
        return min(start, end)

    # Compiled functions are linked by name, even from the cache, so it must be unique.
    find_delimiter.__qualname__ += f"_{delimiters.encode().hex()}_{ignored_bytes.encode().hex()}"
    return jit_no_refcount(find_delimiter)
