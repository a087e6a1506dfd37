"""Scalar arithmetic that stays in its operands' dtype, in forms that LLVM can vectorize."""

import functools
import math
from typing import Any

from numba import types

from tensorsmith.kernels import operators
from tensorsmith.kernels.runtime.codegen.numba_adapter import call_external, cgutils, primitive
from tensorsmith.kernels.simd.logarithm import emit_log1p
from tensorsmith.kernels.simd.vector import constant_zero, emit_split

_SYMBOLS = dict(zip(operators.COMPARISONS, ("==", "!=", "<", "<=", ">", ">="), strict=True))


def _compare(builder: Any, dtype: Any, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if getattr(dtype, "signed", False) else builder.icmp_unsigned
    return compare(symbol, left, right)


def _intrinsic(builder: Any, name: str, dtype: Any, *operands: Any) -> Any:
    return call_external(builder, f"llvm.{name}.f{dtype.bitwidth}", operands[0].type, operands)


def _emit_complex(builder: Any, code: int, dtype: Any, left: Any, right: Any) -> Any:
    a, b = emit_split(builder, dtype, left)
    c, d = emit_split(builder, dtype, left if code == operators.SQUARE else right)
    match code:
        case operators.IDENTITY:
            return left
        case operators.NOT_EQUAL:
            return builder.or_(*(builder.fcmp_unordered("!=", *pair) for pair in ((a, c), (b, d))))
        case operators.NEGATIVE:
            parts = builder.fneg(a), builder.fneg(b)
        case operators.CONJUGATE:
            parts = a, builder.fneg(b)
        case operators.ADD:
            parts = builder.fadd(a, c), builder.fadd(b, d)
        case operators.SUBTRACT:
            parts = builder.fsub(a, c), builder.fsub(b, d)
        case operators.MULTIPLY | operators.SQUARE:
            real = builder.fsub(builder.fmul(a, c), builder.fmul(b, d))
            parts = real, builder.fadd(builder.fmul(a, d), builder.fmul(b, c))
        case _:
            raise TypeError(f"operator {code} takes no complex values")
    return cgutils.make_anonymous_struct(builder, parts)


def _by_parts(builder: Any, dtype: Any, emit_part: Any, *values: Any) -> Any:
    """An operation on real numbers, for the two parts of complex ones."""
    if not isinstance(dtype, types.Complex):
        return emit_part(*values)
    parts = zip(*(emit_split(builder, dtype, value) for value in values), strict=True)
    return cgutils.make_anonymous_struct(builder, [emit_part(*each) for each in parts])


def _emit_operator(builder: Any, code: int, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Complex):
        return _emit_complex(builder, code, dtype, left, right)
    is_float = isinstance(dtype, types.Float)
    match code:
        case operators.IDENTITY:
            return left
        case operators.NEGATIVE:
            return builder.fneg(left) if is_float else builder.neg(left)
        case operators.ABSOLUTE if is_float:
            return _intrinsic(builder, "fabs", dtype, left)
        case operators.ABSOLUTE:
            is_negative = _compare(builder, dtype, "<", left, left.type(0))
            return builder.select(is_negative, builder.neg(left), left)
        case operators.SQUARE:
            return _emit_operator(builder, operators.MULTIPLY, dtype, left, left)
        case operators.SQRT:
            return _intrinsic(builder, "sqrt", dtype, left)
        case operators.LOG1P:
            return emit_log1p(builder, left)
        case operators.ADD if dtype == types.boolean:
            return builder.or_(left, right)
        case operators.ADD:
            return (builder.fadd if is_float else builder.add)(left, right)
        case operators.SUBTRACT:
            return (builder.fsub if is_float else builder.sub)(left, right)
        case operators.MULTIPLY:
            return (builder.fmul if is_float else builder.mul)(left, right)
        case operators.MAXIMUM | operators.MINIMUM if is_float:
            name = "maximum" if code == operators.MAXIMUM else "minimum"
            return _intrinsic(builder, name, dtype, left, right)
        case operators.MAXIMUM | operators.LARGER:
            return builder.select(_compare(builder, dtype, "<", left, right), right, left)
        case operators.MINIMUM | operators.SMALLER:
            return builder.select(_compare(builder, dtype, ">", left, right), right, left)
    return _compare(builder, dtype, _SYMBOLS[code], left, right)


@primitive
def apply(_: Any, operator: Any, left: Any, right: Any) -> Any:
    """One of `kernels.operators`, on two scalars of one dtype. A unary one ignores `right`."""
    code = operator.literal_value

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_operator(builder, code, left, *arguments[1:])

    return (types.boolean if code in _SYMBOLS else left)(operator, left, left), emit


@primitive
def quotient(_: Any, dividend: Any, divisor: Any) -> Any:
    """Divide two floats or two complex numbers. Unlike Numba's division, it never raises."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(dividend, types.Float):
            return builder.fdiv(*arguments)
        part = dividend.underlying_float
        (a, b), (c, d) = (emit_split(builder, dividend, each) for each in arguments)
        # Scaled first, so that the squares stay in range.
        size = builder.fadd(*(_intrinsic(builder, "fabs", part, each) for each in (c, d)))
        real, imaginary = builder.fdiv(c, size), builder.fdiv(d, size)
        squares = builder.fadd(builder.fmul(c, real), builder.fmul(d, imaginary))
        parts = (
            builder.fadd(builder.fmul(a, real), builder.fmul(b, imaginary)),
            builder.fsub(builder.fmul(b, real), builder.fmul(a, imaginary)),
        )
        return cgutils.make_anonymous_struct(builder, [builder.fdiv(p, squares) for p in parts])

    return dividend(dividend, dividend), emit


@primitive
def converted(_: Any, value: Any, span: Any) -> Any:
    """A scalar in the dtype of a span."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], value, span.dtype)

    return span.dtype(value, span), emit


@primitive
def zero_unless(_: Any, condition: Any, value: Any) -> Any:
    """A scalar or zero, by a mask: some processors can choose a float only by a branch."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted, number = arguments
        if value == types.boolean:
            return builder.and_(wanted, number)
        width = getattr(value, "underlying_float", value).bitwidth
        mask = builder.sext(wanted, context.get_value_type(types.Integer.from_bitwidth(width)))

        def masked(part: Any) -> Any:
            return builder.bitcast(builder.and_(builder.bitcast(part, mask.type), mask), part.type)

        return _by_parts(builder, value, masked, number)

    return value(types.boolean, value), emit


@primitive
def not_finite(_: Any, value: Any) -> Any:
    """Whether a scalar, or a part of it, is an infinite or NaN float."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real = getattr(value, "underlying_float", value)
        found = context.get_constant(types.boolean, False)
        for part in emit_split(builder, value, *arguments) if isinstance(real, types.Float) else ():
            size = _intrinsic(builder, "fabs", real, part)
            found = builder.or_(found, builder.fcmp_unordered(">=", size, size.type(math.inf)))
        return found

    return types.boolean(value), emit


@primitive
def wide_zero(_: Any, span: Any) -> Any:
    """The start of a sum that is meant for a span: float64, complex128, or else int64."""
    if isinstance(span.dtype, types.Complex):
        return constant_zero(types.complex128, span)
    return constant_zero(
        types.float64 if isinstance(span.dtype, types.Float) else types.int64, span
    )


@primitive
def accumulate(_: Any, total: Any, value: Any) -> Any:
    """`total + value` in the dtype of `total`. The terms of a loop may be added in any order."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        term = context.cast(builder, arguments[1], value, total)
        if isinstance(total, types.Float | types.Complex):
            in_any_order = functools.partial(builder.fadd, flags=["reassoc"])
            return _by_parts(builder, total, in_any_order, arguments[0], term)
        return builder.add(arguments[0], term)

    return total(total, value), emit
