"""Values stored in fewer bytes, and decoded in registers.

A kernel takes `codes: Codes, table: Values`, and the dtype of the codes says how to read them:

- The table's own: the codes are the values.
- float32: they widen to the values.
- uint8: they index the table.
- bool: there are none, and every value is `table[0]`.
"""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import I64, cgutils, primitive
from tensorsmith.kernels.simd.gathers import emit_collect, emit_indices
from tensorsmith.kernels.simd.vector import (
    Vector,
    emit_first_lane,
    emit_shuffle,
    llvm_type,
    parts_of,
    vector_address,
)


def _emit_decode(
    context: Any,
    builder: Any,
    codes: Any,
    vector: Vector,
    arguments: Any,
    often_equal: bool = False,
) -> Any:
    source, table, at = arguments[:3]

    def everywhere(code: Any) -> Any:
        value = emit_collect(context, builder, vector.dtype, table, [code])
        return emit_shuffle(builder, value, list(range(parts_of(vector.dtype))) * vector.lanes)

    if codes.dtype == types.boolean != vector.dtype:
        return everywhere(I64(0))
    stored = Vector(codes.dtype, vector.lanes)
    loaded = builder.load(vector_address(context, builder, stored, source, at), align=1)
    if codes.dtype == vector.dtype:
        return loaded
    if codes.dtype == types.float32:
        return builder.fpext(loaded, llvm_type(vector))

    def one_by_one() -> Any:
        indices = emit_indices(context, builder, codes.dtype, source, at, vector.lanes)
        return emit_collect(context, builder, vector.dtype, table, indices)

    if not often_equal:
        return one_by_one()
    differ = builder.icmp_unsigned("!=", loaded, emit_shuffle(builder, loaded, [0] * vector.lanes))
    result = cgutils.alloca_once(builder, llvm_type(vector))
    is_mixed = cgutils.is_not_null(builder, builder.bitcast(differ, ir.IntType(vector.lanes)))
    with builder.if_else(is_mixed) as (mixed, uniform):
        with mixed:
            builder.store(one_by_one(), result)
        with uniform:
            builder.store(
                everywhere(builder.zext(builder.extract_element(loaded, I64(0)), I64)), result
            )
    return builder.load(result)


def _decode_vector(codes: Any, table: Any, lanes: Any, often_equal: bool) -> Any:
    vector = Vector(table.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_decode(context, builder, codes, vector, arguments, often_equal)

    return vector(codes, table, types.int64, lanes), emit


@primitive
def decode(_: Any, codes: Any, table: Any, at: Any, lanes: Any) -> Any:
    """The vector of the values from `at`."""
    return _decode_vector(codes, table, lanes, often_equal=False)


@primitive
def decode_diagonal(_: Any, codes: Any, table: Any, at: Any, lanes: Any) -> Any:
    """The same along a diagonal, where a stencil's codes are equal and one lookup serves all."""
    return _decode_vector(codes, table, lanes, often_equal=True)


@primitive
def decode_one(_: Any, codes: Any, table: Any, at: Any) -> Any:
    """The value at `at`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = _emit_decode(context, builder, codes, Vector(table.dtype, 1), arguments)
        return emit_first_lane(builder, table.dtype, value)

    return table.dtype(codes, table, types.int64), emit
