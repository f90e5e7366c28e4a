"""SIMD intrinsics on vectors of 16 float32 lanes.

Arrays must be C-ordered, and take flat indexes.
"""

from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from namelink.jit.numba_internals import emit_item_pointer

LANE_COUNT = 16
_INT64 = ir.IntType(64)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_LANE_INDEXES = ir.VectorType(ir.IntType(32), LANE_COUNT)
_ELEMENT_TYPES = {types.float32: ir.FloatType(), types.int8: ir.IntType(8)}
_make_intrinsic = cast(Any, intrinsic)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _FLOAT_VECTOR)


_LANES_TYPE = _LanesType("Lanes")


def _type_load(typing_context: Any, array: Any, index: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = emit_item_pointer(
            context, builder, array, arguments[0], arguments[1], _INT64(LANE_COUNT)
        )
        vector_type = ir.VectorType(_ELEMENT_TYPES[array.dtype], LANE_COUNT)
        items = builder.load(builder.bitcast(address, vector_type.as_pointer()), align=1)
        return items if array.dtype == types.float32 else builder.sitofp(items, _FLOAT_VECTOR)

    if array.layout == "C" and array.dtype in _ELEMENT_TYPES:
        return _LANES_TYPE(array, types.int64), emit_ir
    return None


def _type_store(typing_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = emit_item_pointer(
            context, builder, array, arguments[0], arguments[1], _INT64(LANE_COUNT)
        )
        builder.store(arguments[2], builder.bitcast(address, _FLOAT_VECTOR.as_pointer()), align=1)

    if array.layout == "C" and array.dtype == types.float32:
        return types.void(array, types.int64, _LANES_TYPE), emit_ir
    return None


def _type_broadcast(typing_context: Any, scalar: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.insert_element(_FLOAT_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(vector, vector, _LANE_INDEXES(None))

    return _LANES_TYPE(types.float32), emit_ir


def _type_multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_FLOAT_VECTOR, [_FLOAT_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANE_COUNT}f32"
        return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), arguments)

    return _LANES_TYPE(_LANES_TYPE, _LANES_TYPE, _LANES_TYPE), emit_ir


def _type_sum(typing_context: Any, lanes: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for stride in (8, 4, 2, 1):
            shuffle_mask = _LANE_INDEXES([lane ^ stride for lane in range(LANE_COUNT)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, shuffle_mask))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_LANES_TYPE), emit_ir


def _type_not_equal(typing_context: Any, left: Any, right: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_unordered("!=", *arguments), ir.IntType(LANE_COUNT))
        return builder.zext(mask, _INT64)

    return types.int64(_LANES_TYPE, _LANES_TYPE), emit_ir


def _type_relu(typing_context: Any, lanes: Any) -> Any:
    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], _FLOAT_VECTOR(None))
        return builder.select(is_positive, arguments[0], _FLOAT_VECTOR(None))

    return _LANES_TYPE(_LANES_TYPE), emit_ir


load_lanes = _make_intrinsic(_type_load)  # (array, index), from float32 or int8
store_lanes = _make_intrinsic(_type_store)  # (array, index, lanes)
broadcast_scalar = _make_intrinsic(_type_broadcast)  # (scalar)
multiply_add = _make_intrinsic(_type_multiply_add)  # (left, right, addend)
sum_lanes = _make_intrinsic(_type_sum)  # (lanes)
compare_not_equal = _make_intrinsic(_type_not_equal)  # (left, right) to a bit mask
apply_relu = _make_intrinsic(_type_relu)  # (lanes)
