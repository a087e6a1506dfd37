"""Vectors of floats for stretches of any length, whose last vector is cut short by a mask.

A helper cannot take a constant, so a vector's width is passed around as a vector `like` it.
"""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime import target
from tensorsmith.kernels.runtime.codegen.numba_adapter import I32, I64, call_external, primitive
from tensorsmith.kernels.runtime.codegen.views import address
from tensorsmith.kernels.simd.vector import (
    Vector,
    constant_zero,
    emit_shuffle,
    emit_widen,
    llvm_type,
    parts_of,
    vector_address,
)


def register_type(dtype: Any, registers: int = 1) -> Vector:
    return Vector(dtype, registers * 8 * target.register_bytes() // dtype.bitwidth)


def _suffix(kind: Any) -> str:
    return f"v{kind.count}f{32 if isinstance(kind.element, ir.FloatType) else 64}"


def emit_lanes_below(builder: Any, vector: Vector, count: Any) -> Any:
    """The mask of the first `count` lanes. The count may be negative, or more than there are."""
    parts = parts_of(vector.dtype)
    lanes = [part // parts for part in range(vector.lanes * parts)]
    limit = emit_widen(builder, types.int32, builder.trunc(count, I32), len(lanes))
    return builder.icmp_signed("<", ir.Constant(limit.type, lanes), limit)


def emit_masked_load(builder: Any, vector: Vector, pointer: Any, mask: Any) -> Any:
    kind = llvm_type(vector)
    operands = [builder.bitcast(pointer, kind.as_pointer()), I32(1), mask, kind(None)]
    return call_external(builder, f"llvm.masked.load.{_suffix(kind)}.p0", kind, operands)


def emit_masked_store(builder: Any, value: Any, pointer: Any, mask: Any) -> None:
    operands = [value, builder.bitcast(pointer, value.type.as_pointer()), I32(1), mask]
    call_external(builder, f"llvm.masked.store.{_suffix(value.type)}.p0", ir.VoidType(), operands)


def _emit_start(context: Any, builder: Any, vector: Vector, span: Any, at: Any, count: Any) -> Any:
    if target.BOUNDS_CHECKED:
        with builder.if_then(builder.icmp_signed(">", count, I64(0))):
            is_cut = builder.icmp_signed("<", count, I64(vector.lanes))
            end = builder.add(at, builder.select(is_cut, count, I64(vector.lanes)))
            address(context, builder, span, at)
            address(context, builder, span, end, 0)
    return builder.gep(builder.extract_value(span, 0), [at])


def _emit_is_whole(builder: Any, vector: Vector, count: Any) -> Any:
    """Emit whether a vector needs no mask. With AVX-512 that is never, since masks are free."""
    if target.host().has("avx512f"):
        return ir.IntType(1)(0)
    return builder.icmp_signed(">=", count, I64(vector.lanes))


@primitive
def registers_of(_: Any, span: Any, count: Any) -> Any:
    """Zeros of a span's dtype that fill so many registers."""
    return constant_zero(register_type(span.dtype, count.literal_value), span, count)


@primitive
def lane_count(_: Any, vector: Any) -> Any:
    return types.int64(vector), lambda *_: I64(vector.lanes)


@primitive
def repeated(_: Any, scalar: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_widen(builder, like.dtype, arguments[0], like.lanes)

    return like(like.dtype, like), emit


@primitive
def load_like(_: Any, span: Any, at: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(vector_address(context, builder, like, *arguments[:2]), align=1)

    return like(span, types.int64, like), emit


@primitive
def load_first(_: Any, span: Any, at: Any, count: Any, like: Any) -> Any:
    """Up to `count` values from `at`, and zeros in the other lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, kind = _emit_start(context, builder, like, *arguments[:3]), llvm_type(like)
        with builder.if_else(_emit_is_whole(builder, like, arguments[2])) as (whole, cut):
            with whole:
                full = builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)
                after_full = builder.block
            with cut:
                mask = emit_lanes_below(builder, like, arguments[2])
                part, after_part = emit_masked_load(builder, like, pointer, mask), builder.block
        loaded = builder.phi(kind)
        loaded.add_incoming(full, after_full)
        loaded.add_incoming(part, after_part)
        return loaded

    return like(span, types.int64, types.int64, like), emit


@primitive
def store_first(_: Any, span: Any, at: Any, count: Any, vector: Any) -> Any:
    """Write up to `count` lanes to `span[at:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, value = _emit_start(context, builder, vector, *arguments[:3]), arguments[3]
        with builder.if_else(_emit_is_whole(builder, vector, arguments[2])) as (whole, cut):
            with whole:
                builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)
            with cut:
                mask = emit_lanes_below(builder, vector, arguments[2])
                emit_masked_store(builder, value, pointer, mask)
        return context.get_dummy_value()

    return types.none(span, types.int64, types.int64, vector), emit


@primitive
def scaled(_: Any, factor: Any, vector: Any) -> Any:
    """A vector times a float64, which is first rounded to the vector's precision."""
    real = getattr(vector.dtype, "underlying_float", vector.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rounded = context.cast(builder, arguments[0], types.float64, real)
        factors = emit_widen(builder, real, rounded, arguments[1].type.count)
        return builder.fmul(factors, arguments[1])

    return vector(types.float64, vector), emit


@primitive
def conjugate_if(_: Any, wanted: Any, value: Any) -> Any:
    """The conjugate of a scalar or a vector if `wanted`, or else the value itself."""
    is_vector = isinstance(value, Vector)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag, given = arguments
        if parts_of(value.dtype if is_vector else value) == 1:
            return given
        if is_vector:
            count = given.type.count
            order = [part + count * (part % 2) for part in range(count)]
            conjugate = emit_shuffle(builder, given, order, builder.fneg(given))
        else:
            imaginary = builder.fneg(builder.extract_value(given, 1))
            conjugate = builder.insert_value(given, imaginary, 1)
        return builder.select(flag, conjugate, given)

    return value(types.boolean, value), emit


def _emit_larger(builder: Any, first: Any, second: Any) -> Any:
    """Emit the larger of two magnitudes. They are compared as integers, so that a NaN wins."""
    bits = ir.VectorType(I32 if _suffix(first.type).endswith("32") else I64, first.type.count)
    left, right = builder.bitcast(first, bits), builder.bitcast(second, bits)
    larger = builder.select(builder.icmp_signed(">", left, right), left, right)
    return builder.bitcast(larger, first.type)


@primitive
def raise_peaks(_: Any, peaks: Any, vector: Any) -> Any:
    """The larger of each peak and the size of a lane's real or imaginary part. A NaN stays."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[1].type
        sizes = call_external(builder, f"llvm.fabs.{_suffix(kind)}", kind, arguments[1:])
        return _emit_larger(builder, arguments[0], sizes)

    return peaks(peaks, vector), emit


@primitive
def highest_peak(_: Any, peaks: Any) -> Any:
    """The largest of what `raise_peaks` gave, as a float64."""
    real = getattr(peaks.dtype, "underlying_float", peaks.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        while (count := value.type.count) > 1:
            low = emit_shuffle(builder, value, list(range(count // 2)))
            high = emit_shuffle(builder, value, list(range(count // 2, count)))
            value = _emit_larger(builder, low, high)
        return context.cast(builder, builder.extract_element(value, I32(0)), real, types.float64)

    return types.float64(peaks), emit
