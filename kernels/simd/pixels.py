"""What filters need beside sums: extremes and quotients of vectors, and C's casts."""

from typing import Any

from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import I32, call_external, primitive
from tensorsmith.kernels.simd.vector import emit_widen

_INT32_END = 2.0**31


def _extreme(symbol: str, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(vector.dtype, types.Float):
            compare = builder.fcmp_ordered
        else:
            compare = builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned
        return builder.select(compare(symbol, *arguments), *arguments)

    return vector(vector, vector), emit


@primitive
def lesser(_: Any, left: Any, right: Any) -> Any:
    return _extreme("<", left)


@primitive
def greater(_: Any, left: Any, right: Any) -> Any:
    return _extreme(">", left)


@primitive
def times(_: Any, left: Any, right: Any) -> Any:
    """Multiply two vectors of real floats."""
    return left(left, right), lambda context, builder, signature, pair: builder.fmul(*pair)


@primitive
def divided(_: Any, vector: Any, divisor: Any) -> Any:
    """A vector of float64 over a scalar."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        divisors = emit_widen(builder, types.float64, arguments[1], vector.lanes)
        return builder.fdiv(arguments[0], divisors)

    return vector(vector, types.float64), emit


@primitive
def floored(_: Any, value: Any) -> Any:
    """The floor of a value within the range of int32. Unlike `math.floor`, it gives a float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = builder.sitofp(builder.fptosi(arguments[0], I32), arguments[0].type)
        is_above = builder.fcmp_ordered(">", whole, arguments[0])
        return builder.select(is_above, builder.fsub(whole, whole.type(1)), whole)

    return types.float64(types.float64), emit


@primitive
def truncated(_: Any, value: Any, span: Any) -> Any:
    """A float64 in a span's dtype of at most 32 bits, or a float, as C casts it on x86.

    It goes towards zero, to the least int32 if it is beyond those, and then wraps.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = arguments[0]
        if isinstance(span.dtype, types.Float):
            return context.cast(builder, number, types.float64, span.dtype)
        size = call_external(builder, "llvm.fabs.f64", number.type, [number])
        fits = builder.fcmp_ordered("<", size, number.type(_INT32_END))
        whole = builder.fptosi(builder.select(fits, number, number.type(-_INT32_END)), I32)
        return context.cast(builder, whole, types.int32, span.dtype)

    return span.dtype(types.float64, span), emit
