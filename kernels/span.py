"""How kernels see an array: a pointer and a length.

A span takes any C-contiguous array of the right item size, of any rank, as flat memory. So one
signature serves read-only and writable arrays, and signed and unsigned integers, with no view
made for the call; and indexing pays for no negative wraparound. An array that is strided, of
another item size, or read-only where the kernel writes, is refused at the call.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
    unbox,
)

from tensorsmith.kernels.compiler import BOUNDS_CHECKED, Parameter, primitive

I32 = ir.IntType(32)
I64 = ir.IntType(64)
BYTES = ir.IntType(8).as_pointer()


class Span(types.Type):  # type: ignore[misc]
    """Elements stored as `dtype` and read as `element`: indices are widened to int64.

    `coding` says how `codes.decode` turns the elements into values.
    """

    def __init__(self, dtype: Any, element: Any, writable: bool, coding: str = "plain") -> None:
        self.dtype, self.element, self.writable, self.coding = dtype, element, writable, coding
        super().__init__(f"span({dtype}, {element}, {'rw' if writable else 'r'}, {coding})")


def _annotation(variable: str | None, storage: Callable[[Any], Any], *, widen: bool) -> Any:
    def parameter(writable: bool) -> Parameter:
        def numba_type(key: Any) -> Span:
            dtype = storage(key)
            return Span(dtype, types.int64 if widen else dtype, writable)

        return Parameter(variable, numba_type)

    return parameter(False), parameter(True)


def _by_size(dtype: np.dtype[Any]) -> Any:
    return types.complex128 if dtype.itemsize == 16 else getattr(types, f"uint{8 * dtype.itemsize}")


def for_arithmetic(dtype: np.dtype[Any]) -> Any:
    # Sums and products that wrap have the same bits whether signed or not.
    return _by_size(dtype) if dtype.kind in "iu" else numba.from_dtype(dtype)


_INDEX, _INDEX_OUT = _annotation("index", _by_size, widen=True)
_NEW_INDEX, _NEW_INDEX_OUT = _annotation("new_index", _by_size, widen=True)
_OFFSET, _OFFSET_OUT = _annotation("offset", _by_size, widen=True)
_VALUE, _VALUE_OUT = _annotation("value", for_arithmetic, widen=False)
_SUM, _SUM_OUT = _annotation("sum", for_arithmetic, widen=False)
_ITEM, _ITEM_OUT = _annotation("value", _by_size, widen=False)
_BYTE, _BYTE_OUT = _annotation(None, lambda _: types.uint8, widen=True)
_WORD, _WORD_OUT = _annotation(None, lambda _: types.int64, widen=True)

# Indices are read as unsigned, so that one comparison also catches a negative one.
Indices = Annotated[Any, _INDEX]
IndicesOut = Annotated[Any, _INDEX_OUT]
# The indices of a result, whose width may differ from the operands'.
NewIndices = Annotated[Any, _NEW_INDEX]
NewIndicesOut = Annotated[Any, _NEW_INDEX_OUT]
# Column indices that may be 16 bits wide, counted from a base.
Offsets = Annotated[Any, _OFFSET]
OffsetsOut = Annotated[Any, _OFFSET_OUT]
# Values take part in arithmetic. Items are only moved, so dtypes of one size share their code.
Values = Annotated[Any, _VALUE]
ValuesOut = Annotated[Any, _VALUE_OUT]
Items = Annotated[Any, _ITEM]
ItemsOut = Annotated[Any, _ITEM_OUT]
# Values that may be wider than those they are added from.
Sums = Annotated[Any, _SUM]
SumsOut = Annotated[Any, _SUM_OUT]
# Always uint8, and always int64.
Bytes = Annotated[Any, _BYTE]
BytesOut = Annotated[Any, _BYTE_OUT]
Words = Annotated[Any, _WORD]
WordsOut = Annotated[Any, _WORD_OUT]


class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(
            manager, span, [("data", types.CPointer(span.dtype)), ("size", types.int64)]
        )


def _unbox_span(span: Span, array: Any, boxer: Any) -> Any:
    builder, api = boxer.builder, boxer.pyapi
    buffer = api.alloca_buffer()
    # PyBUF_SIMPLE (0) and PyBUF_WRITABLE (1) both make NumPy insist on C order.
    request = [array, builder.bitcast(buffer, BYTES), I32(int(span.writable))]
    status = call_external(builder, "PyObject_GetBuffer", I32, request)
    refused = builder.icmp_signed("!=", status, I32(0))
    # The first fields of Py_buffer are in the stable ABI: buf, obj, len, itemsize.
    head = ir.LiteralStructType([BYTES, BYTES, I64, I64])
    fields = builder.load(builder.bitcast(buffer, head.as_pointer()))
    data, _, length, itemsize = (builder.extract_value(fields, i) for i in range(4))

    stored = boxer.context.get_data_type(span.dtype)
    expected = I64(boxer.context.get_abi_sizeof(stored))
    mismatch = builder.and_(builder.not_(refused), builder.icmp_signed("!=", itemsize, expected))
    with builder.if_then(mismatch, likely=False):
        api.release_buffer(buffer)
        api.err_set_string("PyExc_TypeError", f"wrong item size for a kernel's {span}")
    members = [builder.bitcast(data, stored.as_pointer()), builder.udiv(length, expected)]
    return NativeValue(
        cgutils.make_anonymous_struct(builder, members),
        is_error=builder.or_(refused, mismatch),
        cleanup=lambda: api.release_buffer(buffer),
    )


def call_external(builder: Any, name: str, returns: Any, arguments: list[Any]) -> Any:
    """Emit a call to a C function or an LLVM intrinsic."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def address(context: Any, builder: Any, span: Any, at: Any, count: int = 1) -> Any:
    """Emit the address of `count` elements from `at`. Every access goes through here."""
    if BOUNDS_CHECKED:
        size = builder.extract_value(span, 1)
        before = builder.icmp_signed("<", at, I64(0))
        after = builder.icmp_signed(">", at, builder.sub(size, I64(count)))
        with builder.if_then(builder.or_(before, after), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("kernel out of bounds",))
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
make_attribute_wrapper(Span, "size", "size")
unbox(Span)(_unbox_span)
type_callable(operator.getitem)(_type_getitem)
type_callable(operator.setitem)(_type_setitem)
lower_builtin(operator.getitem, Span, types.Integer)(_getitem)
lower_builtin(operator.setitem, Span, types.Integer, types.Any)(_setitem)


@primitive
def window(_: Any, span: Any, start: Any, size: Any) -> Any:
    """The span of `size` elements from `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, first, count = arguments
        if BOUNDS_CHECKED:
            address(context, builder, whole, builder.add(first, count), 0)
        data = address(context, builder, whole, first, 0)
        return cgutils.make_anonymous_struct(builder, [data, count])

    return span(span, types.int64, types.int64), emit


@primitive
def local_words(_: Any, size: Any) -> Any:
    """A span of a constant number of int64 on the stack, unset."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, I64, size.literal_value)
        return cgutils.make_anonymous_struct(builder, [data, I64(size.literal_value)])

    return Span(types.int64, types.int64, True)(size), emit


@primitive
def clear(_: Any, span: Any) -> Any:
    """Set every byte of a span to zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, size = (builder.extract_value(arguments[0], i) for i in range(2))
        itemsize = context.get_abi_sizeof(context.get_data_type(span.dtype))
        cgutils.memset(builder, data, builder.mul(size, I64(itemsize)), 0)
        return context.get_dummy_value()

    return types.none(span), emit


def emit_prefetch(builder: Any, span: Any, at: Any) -> None:
    pointer = builder.bitcast(builder.gep(builder.extract_value(span, 0), [at]), BYTES)
    for_reading, keep_close, is_data = I32(0), I32(3), I32(1)
    request = [pointer, for_reading, keep_close, is_data]
    call_external(builder, "llvm.prefetch.p0", ir.VoidType(), request)


@primitive
def prefetch(_: Any, span: Any, at: Any) -> Any:
    """Start loading the cache line of `span[at]`. Any `at` is safe: a prefetch cannot fault."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_prefetch(builder, *arguments)
        return context.get_dummy_value()

    return types.none(span, types.int64), emit
