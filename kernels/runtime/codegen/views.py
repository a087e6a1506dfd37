"""Numba's types for what kernels see of an array: a span, or a region.

Unlike Numba's own arrays, one type serves any rank, signed and unsigned integers, and read-only
and writable memory; and indexing pays for no negative wraparound.
"""

import operator
from typing import Any

from numba import types
from numba.extending import (
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from tensorsmith.kernels.runtime.codegen.numba_adapter import I64, raise_if
from tensorsmith.kernels.runtime.signature import Argument, RegionArgument, SpanArgument
from tensorsmith.kernels.runtime.target import BOUNDS_CHECKED

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_NAMES = {"": "uint", "iu": "uint", "u": "uint", "i": "int", "f": "float", "c": "complex"}


class Span(types.Type):  # type: ignore[misc]
    """Elements stored as `dtype` and read as `element`: indices are widened to int64."""

    def __init__(self, dtype: Any, element: Any, writable: bool) -> None:
        self.dtype, self.element, self.writable = dtype, element, writable
        super().__init__(f"span({dtype}, {element}, {'rw' if writable else 'r'})")


class RegionType(types.Type):  # type: ignore[misc]
    """`origin` is where the element with index zero starts: past 0 only if a stride is negative."""

    def __init__(self) -> None:
        super().__init__("region")


def numba_type(argument: Argument) -> Any:
    if isinstance(argument, SpanArgument):
        kinds, itemsize, as_int64, writable = argument
        name = "boolean" if kinds == "b" else f"{_NAMES[kinds]}{8 * itemsize}"
        dtype = types.complex128 if itemsize == 16 else getattr(types, name)
        return Span(dtype, types.int64 if as_int64 else dtype, writable)
    if isinstance(argument, RegionArgument):
        return RegionType()
    if argument is tuple:
        return Span(types.uint64, types.int64, False)
    return types.IntegerLiteral(argument) if isinstance(argument, int) else _SCALARS[argument]


class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: Span) -> None:
        members = [("data", types.CPointer(span.dtype)), ("size", types.int64)]
        super().__init__(manager, span, members)


class _RegionModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, region: RegionType) -> None:
        members = [("data", types.voidptr), ("size", types.int64), ("origin", types.int64)]
        super().__init__(manager, region, members)


def address(context: Any, builder: Any, span: Any, at: Any, count: int = 1) -> Any:
    """Emit the address of `count` elements from `at`. Every access goes through here."""
    if BOUNDS_CHECKED:
        size = builder.extract_value(span, 1)
        before = builder.icmp_signed("<", at, I64(0))
        after = builder.icmp_signed(">", at, builder.sub(size, I64(count)))
        raise_if(context, builder, builder.or_(before, after))
    return builder.gep(builder.extract_value(span, 0), [at], inbounds=True)


def _type_getitem(_: Any) -> Any:
    return lambda span, at: span.element if isinstance(span, Span) else None


def _type_setitem(_: Any) -> Any:
    return lambda span, at, value: types.none if isinstance(span, Span) and span.writable else None


def _getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span, index = signature.args
    at = context.cast(builder, arguments[1], index, types.int64)
    value = context.unpack_value(builder, span.dtype, address(context, builder, arguments[0], at))
    return context.cast(builder, value, span.dtype, span.element)


def _setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span, index, given = signature.args
    at = context.cast(builder, arguments[1], index, types.int64)
    value = context.cast(builder, arguments[2], given, span.dtype)
    context.pack_value(builder, span.dtype, value, address(context, builder, arguments[0], at))
    return context.get_dummy_value()


register_model(Span)(_SpanModel)
register_model(RegionType)(_RegionModel)
make_attribute_wrapper(Span, "size", "size")
make_attribute_wrapper(RegionType, "size", "size")
make_attribute_wrapper(RegionType, "origin", "origin")
type_callable(operator.getitem)(_type_getitem)
type_callable(operator.setitem)(_type_setitem)
lower_builtin(operator.getitem, Span, types.Integer)(_getitem)
lower_builtin(operator.setitem, Span, types.Integer, types.Any)(_setitem)
