"""Ranking real values of any dtype by an int64 key. NaN ranks above every number."""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import I64, primitive
from tensorsmith.kernels.simd.vector import emit_widen

_INFINITY_BITS = {32: 0xFF << 23, 64: 0x7FF << 52}


def _is_signed(dtype: Any) -> bool:
    return bool(getattr(dtype, "signed", False))


@primitive
def rank_key(_: Any, value: Any) -> Any:
    """Equal values, such as both zeros or any two NaN, have equal keys."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not isinstance(value, types.Float):
            if _is_signed(value):
                return builder.sext(arguments[0], I64)
            return builder.xor(builder.zext(arguments[0], I64), I64(-(1 << 63)))
        word = ir.IntType(value.bitwidth)
        bits, largest = builder.bitcast(arguments[0], word), word((1 << value.bitwidth - 1) - 1)
        size = builder.and_(bits, largest)
        key = builder.select(builder.icmp_signed("<", bits, word(0)), builder.neg(size), size)
        is_nan = builder.icmp_signed(">", size, word(_INFINITY_BITS[value.bitwidth]))
        return builder.sext(builder.select(is_nan, largest, key), I64)

    return types.int64(value), emit


@primitive
def value_of_key(_: Any, key: Any, span: Any) -> Any:
    """The inverse of `rank_key`, in a span's dtype."""
    dtype = span.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, bits = context.get_value_type(dtype), arguments[0]
        if not isinstance(dtype, types.Float):
            offset = I64(0 if _is_signed(dtype) else -(1 << 63))
            return builder.trunc(builder.xor(bits, offset), kind)
        negative = builder.sub(I64(-(1 << dtype.bitwidth - 1)), bits)
        bits = builder.select(builder.icmp_signed("<", bits, I64(0)), negative, bits)
        return builder.bitcast(builder.trunc(bits, ir.IntType(dtype.bitwidth)), kind)

    return dtype(types.int64, span), emit


@primitive
def outranks(_: Any, key: Any, column: Any, other_key: Any, other_column: Any) -> Any:
    """Whether a key is larger, or equal and in a lower column, as one 128-bit comparison."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def joined(high: Any, low: Any) -> Any:
            wide = ir.IntType(128)
            upper = builder.shl(builder.zext(high, wide), wide(64))
            return builder.or_(upper, builder.zext(low, wide))

        return builder.icmp_signed(">", joined(*arguments[::3]), joined(*arguments[2:0:-1]))

    return types.boolean(*[types.int64] * 4), emit


@primitive
def bits_beyond(_: Any, vector: Any, limit: Any) -> Any:
    """Bit i is set unless `vector[i] <= limit`, and so for a NaN."""
    dtype = vector.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = builder.icmp_signed if _is_signed(dtype) else builder.icmp_unsigned
        compare = builder.fcmp_unordered if isinstance(dtype, types.Float) else compare
        beyond = compare(">", arguments[0], emit_widen(builder, dtype, arguments[1], vector.lanes))
        return builder.zext(builder.bitcast(beyond, ir.IntType(vector.lanes)), I64)

    return types.int64(vector, dtype), emit
