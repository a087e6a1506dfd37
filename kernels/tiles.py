"""Vectors that hold more than one stretch of memory: the two ends of a pass, and small blocks."""

from typing import Any

from numba import types
from numba.core import cgutils

from tensorsmith.kernels.compiler import primitive
from tensorsmith.kernels.span import I64, address
from tensorsmith.kernels.vector import (
    Vector,
    constant_zero,
    emit_add,
    emit_first_lane,
    emit_lanes,
    emit_multiply_add,
    emit_shuffle,
    emit_widen,
    vector_address,
)


@primitive
def zero_ends(_: Any, span: Any, lanes: Any) -> Any:
    """Zeros, of the type that `load_ends` gives."""
    return constant_zero(Vector(span.dtype, 2 * lanes.literal_value), span, lanes)


@primitive
def load_ends(_: Any, span: Any, left: Any, right: Any, lanes: Any) -> Any:
    """`lanes` values from `left`, then `lanes` from `right`, as one vector."""
    half = Vector(span.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        low, high = (
            builder.load(vector_address(context, builder, half, arguments[0], at), align=1)
            for at in arguments[1:3]
        )
        return emit_shuffle(builder, low, list(range(2 * low.type.count)), high)

    return Vector(span.dtype, 2 * half.lanes)(span, types.int64, types.int64, lanes), emit


@primitive
def store_ends(_: Any, span: Any, left: Any, right: Any, vector: Any) -> Any:
    """The inverse of `load_ends`."""
    half = Vector(vector.dtype, vector.lanes // 2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for at, first in zip(arguments[1:3], (0, half.lanes), strict=True):
            value = emit_lanes(builder, half.dtype, arguments[3], first, half.lanes)
            builder.store(value, vector_address(context, builder, half, arguments[0], at), align=1)
        return context.get_dummy_value()

    return types.none(span, types.int64, types.int64, vector), emit


@primitive
def zero_rows(_: Any, vector: Any, rows: Any) -> Any:
    """A tuple of `rows` zero vectors like the given one."""
    return constant_zero(types.UniTuple(vector, rows.literal_value), vector, rows)


@primitive
def add_outer(_: Any, sums: Any, span: Any, at: Any, step: Any, vector: Any) -> Any:
    """`sums[i] + span[at + i * step] * vector` for each vector of the tuple `sums`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, source, first, stride, factor = arguments
        results = []
        for row, total in enumerate(cgutils.unpack_tuple(builder, totals)):
            pointer = address(
                context, builder, source, builder.add(first, builder.mul(stride, I64(row)))
            )
            scalar = context.unpack_value(builder, span.dtype, pointer)
            value = emit_widen(builder, span.dtype, scalar, vector.lanes)
            results.append(emit_multiply_add(builder, span.dtype, total, value, factor, fuse=True))
        return context.make_tuple(builder, sums, results)

    return sums(sums, span, types.int64, types.int64, vector), emit


@primitive
def repeat(_: Any, vector: Any, times: Any) -> Any:
    """The whole vector, `times` times over."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = list(range(arguments[0].type.count)) * times.literal_value
        return emit_shuffle(builder, arguments[0], order)

    return Vector(vector.dtype, vector.lanes * times.literal_value)(vector, times), emit


@primitive
def sum_rows(_: Any, vector: Any, rows: Any) -> Any:
    """The tuple of row sums of a vector that holds a row-major block of `rows` rows."""
    dtype, sums = vector.dtype, types.UniTuple(vector.dtype, rows.literal_value)
    width = vector.lanes // len(sums)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        results = []
        for first in range(0, vector.lanes, width):
            total = emit_lanes(builder, dtype, arguments[0], first, 1)
            for lane in range(first + 1, first + width):
                total = emit_add(
                    builder, dtype, total, emit_lanes(builder, dtype, arguments[0], lane, 1)
                )
            results.append(emit_first_lane(builder, dtype, total))
        return context.make_tuple(builder, sums, results)

    return sums(vector, rows), emit
