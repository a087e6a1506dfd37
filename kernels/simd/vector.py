"""The vector type, and arithmetic that is the same for scalars and vectors of every dtype.

A vector has any number of lanes: LLVM splits it over whatever registers the processor has.
Arithmetic follows SciPy's: integers wrap, and for bool the sum is `or` and the product `and`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from tensorsmith.kernels.runtime.codegen.numba_adapter import (
    I32,
    I64,
    call_external,
    cgutils,
    primitive,
)
from tensorsmith.kernels.runtime.codegen.views import address
from tensorsmith.kernels.runtime.target import CACHE_LINE
from tensorsmith.kernels.simd.span import emit_prefetch


class Vector(types.Type):  # type: ignore[misc]
    """`lanes` values of `dtype`. Complex values are interleaved, as in memory."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype}, {lanes})")


def _part_type(dtype: Any) -> Any:
    if isinstance(dtype, types.Complex):
        dtype = dtype.underlying_float
    if isinstance(dtype, types.Float):
        return ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
    return ir.IntType(8 if dtype == types.boolean else dtype.bitwidth)


def parts_of(dtype: Any) -> int:
    return 2 if isinstance(dtype, types.Complex) else 1


def llvm_type(vector: Vector) -> Any:
    return ir.VectorType(_part_type(vector.dtype), vector.lanes * parts_of(vector.dtype))


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, llvm_type(vector))


register_model(Vector)(_VectorModel)


def emit_shuffle(builder: Any, first: Any, order: list[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(I32, len(order)), order)
    return builder.shuffle_vector(first, first if second is None else second, mask)


def emit_pack(builder: Any, parts: list[Any]) -> Any:
    packed = ir.Constant(ir.VectorType(parts[0].type, len(parts)), ir.Undefined)
    for lane, part in enumerate(parts):
        packed = builder.insert_element(packed, part, I32(lane))
    return packed


def emit_split(builder: Any, dtype: Any, scalar: Any) -> list[Any]:
    if isinstance(dtype, types.Complex):
        return [builder.extract_value(scalar, part) for part in range(2)]
    return [builder.zext(scalar, ir.IntType(8)) if dtype == types.boolean else scalar]


def emit_widen(builder: Any, kind: Any, value: Any, lanes: int) -> Any:
    """A vector as it is, or a scalar repeated in every lane."""
    if isinstance(kind, Vector):
        return value
    parts = emit_split(builder, kind, value)
    return emit_shuffle(builder, emit_pack(builder, parts), list(range(len(parts))) * lanes)


def emit_first_lane(builder: Any, dtype: Any, vector: Any) -> Any:
    parts = [builder.extract_element(vector, I32(part)) for part in range(parts_of(dtype))]
    if isinstance(dtype, types.Complex):
        return cgutils.make_anonymous_struct(builder, parts)
    return cgutils.as_bool_bit(builder, parts[0]) if dtype == types.boolean else parts[0]


def emit_add(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    if dtype == types.boolean:
        return builder.or_(left, right)
    return (builder.add if isinstance(dtype, types.Integer) else builder.fadd)(left, right)


def emit_fused(builder: Any, total: Any, left: Any, right: Any) -> Any:
    bits = 32 if isinstance(total.type.element, ir.FloatType) else 64
    name = f"llvm.fmuladd.v{total.type.count}f{bits}"
    return call_external(builder, name, total.type, [left, right, total])


def emit_multiply_add(
    builder: Any, dtype: Any, total: Any, left: Any, right: Any, fuse: bool
) -> Any:
    count = total.type.count
    if isinstance(dtype, types.Complex):
        real = emit_shuffle(builder, left, [part & ~1 for part in range(count)])
        # (-imag, imag) times (imag, real) is the rest of the product.
        signs = [(part | 1) + (count if part % 2 == 0 else 0) for part in range(count)]
        imaginary = emit_shuffle(builder, left, signs, builder.fneg(left))
        swapped = emit_shuffle(builder, right, [part ^ 1 for part in range(count)])
        # Never fused: x * y would differ from y * x, and x times its conjugate not be real.
        product = builder.fadd(builder.fmul(real, right), builder.fmul(imaginary, swapped))
    elif isinstance(dtype, types.Float):
        if fuse:
            return emit_fused(builder, total, left, right)
        product = builder.fmul(left, right)
    elif dtype == types.boolean:
        # NumPy takes any non-zero byte as True.
        truths = [builder.icmp_unsigned("!=", side, side.type(None)) for side in (left, right)]
        product = builder.zext(builder.and_(*truths), total.type)
    else:
        product = builder.mul(left, right)
    return emit_add(builder, dtype, total, product)


@primitive
def multiply_add(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`. A scalar beside a vector applies to every lane."""
    is_vector = isinstance(total, Vector)
    dtype, lanes = (total.dtype, total.lanes) if is_vector else (total, 1)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A scalar sum is one chain of dependent steps, and an add is shorter than a fused one.
        if isinstance(total, types.Float):
            return builder.fadd(arguments[0], builder.fmul(*arguments[1:]))
        operands = zip(signature.args, arguments, strict=True)
        base, first, second = (emit_widen(builder, kind, value, lanes) for kind, value in operands)
        result = emit_multiply_add(builder, dtype, base, first, second, fuse=is_vector)
        return result if is_vector else emit_first_lane(builder, dtype, result)

    return total(total, left, right), emit


@primitive
def add(_: Any, left: Any, right: Any) -> Any:
    """`left + right` for two scalars or two vectors, without widening."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(left, types.Complex):
            first, second = (emit_widen(builder, left, value, 1) for value in arguments)
            return emit_first_lane(builder, left, builder.fadd(first, second))
        return emit_add(builder, left.dtype if isinstance(left, Vector) else left, *arguments)

    return left(left, right), emit


@primitive
def sum_lanes(_: Any, vector: Any) -> Any:
    """The sum of a power-of-two number of lanes, by halves."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        while (count := value.type.count) > parts_of(vector.dtype):
            low = emit_shuffle(builder, value, list(range(count // 2)))
            high = emit_shuffle(builder, value, list(range(count // 2, count)))
            value = emit_add(builder, vector.dtype, low, high)
        return emit_first_lane(builder, vector.dtype, value)

    return vector.dtype(vector), emit


def constant_zero(result: Any, *arguments: Any) -> Any:
    return result(*arguments), lambda context, *_: context.get_constant_null(result)


@primitive
def zero(_: Any, span: Any) -> Any:
    """The scalar zero of a span's dtype."""
    return constant_zero(span.dtype, span)


@primitive
def zeros(_: Any, span: Any, lanes: Any) -> Any:
    """A vector of zeros of a span's dtype."""
    return constant_zero(Vector(span.dtype, lanes.literal_value), span, lanes)


def vector_address(context: Any, builder: Any, vector: Vector, span: Any, at: Any) -> Any:
    pointer = address(context, builder, span, at, vector.lanes)
    return builder.bitcast(pointer, llvm_type(vector).as_pointer())


@primitive
def load(_: Any, span: Any, at: Any, lanes: Any) -> Any:
    """`span[at : at + lanes]` as a vector."""
    vector = Vector(span.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(vector_address(context, builder, vector, *arguments[:2]), align=1)

    return vector(span, types.int64, lanes), emit


@primitive
def store(_: Any, span: Any, at: Any, vector: Any) -> Any:
    """Write a vector to `span[at:]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = vector_address(context, builder, vector, *arguments[:2])
        builder.store(arguments[2], pointer, align=1)
        return context.get_dummy_value()

    return types.none(span, types.int64, vector), emit


@primitive
def prefetch_vector(_: Any, span: Any, at: Any, lanes: Any) -> Any:
    """Start loading `span[at : at + lanes]`, one request for each cache line's worth."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        per_line = CACHE_LINE // context.get_abi_sizeof(context.get_data_type(span.dtype))
        for offset in range(0, lanes.literal_value, per_line):
            emit_prefetch(builder, arguments[0], builder.add(arguments[1], I64(offset)))
        return context.get_dummy_value()

    return types.none(span, types.int64, lanes), emit
