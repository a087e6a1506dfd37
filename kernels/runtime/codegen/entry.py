"""The function by which Python enters a compiled kernel.

It is one of CPython's "fast calls". It reads the arrays' fields in place, which takes a few
nanoseconds where the buffer protocol takes a hundred. Arguments of another signature go to its
`self`, which is the next form of the kernel.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from tensorsmith.kernels.runtime import cpython
from tensorsmith.kernels.runtime.codegen import numba_adapter
from tensorsmith.kernels.runtime.codegen.numba_adapter import (
    BYTES,
    I8,
    I32,
    I64,
    call_external,
    cgutils,
    external_address,
)
from tensorsmith.kernels.runtime.signature import (
    Argument,
    RegionArgument,
    Signature,
    SpanArgument,
)

_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


class _Reader:
    """Emits the checks and the unpacking of arguments."""

    def __init__(self, function: Any, emit_refusal: Callable[[Any], Any]) -> None:
        self.builder = builder = ir.IRBuilder(function.append_basic_block())
        self._not_ours = function.append_basic_block()
        with builder.goto_block(self._not_ours):
            builder.ret(emit_refusal(builder))

    def require(self, value: Any, relation: str, *allowed: Any) -> None:
        builder = self.builder
        tests = [
            builder.icmp_signed(
                relation, value, value.type(each) if isinstance(each, int) else each
            )
            for each in allowed
        ]
        ours = builder.append_basic_block()
        builder.cbranch(functools.reduce(builder.or_, tests), ours, self._not_ours)
        builder.position_at_end(ours)

    def _field(self, owner: Any, offset: int, kind: Any) -> Any:
        field = self.builder.gep(owner, [I64(offset)])
        return self.builder.load(self.builder.bitcast(field, kind.as_pointer()))

    def _scalar(self, value: Any, function: str, kind: Any) -> Any:
        builder = self.builder
        number = call_external(builder, function, kind, [value])
        compare = builder.fcmp_ordered if isinstance(kind, ir.DoubleType) else builder.icmp_signed
        with builder.if_then(compare("==", number, kind(-1)), likely=False):
            error = call_external(builder, "PyErr_Occurred", BYTES, [])
            with builder.if_then(cgutils.is_not_null(builder, error)):
                builder.ret(BYTES(None))
        return number

    def _require_array(self, array: Any, flags: Any) -> Any:
        """Return its dtype, which holds no Python objects: a copy would not count references."""
        builder = self.builder
        kinds = (
            self._field(array, cpython.TYPE, BYTES),
            external_address(builder, "tensorsmith_ndarray"),
        )
        with builder.if_then(builder.icmp_unsigned("!=", *kinds), likely=False):
            self.require(call_external(builder, "PyType_IsSubtype", I32, kinds), "!=", 0)
        self.require(builder.and_(self._field(array, cpython.FLAGS, I32), flags), "==", flags)
        dtype = self._field(array, cpython.DTYPE, BYTES)
        dtype_flags = self._field(dtype, cpython.DTYPE_FLAGS, I64)
        self.require(builder.and_(dtype_flags, I64(cpython.HAS_OBJECT)), "==", 0)
        return dtype

    def _axes(self, array: Any, field: int, start: Any, step: Any) -> Any:
        """Emit `start = step(start, size, array's field)` for each axis."""
        builder, total = self.builder, cgutils.alloca_once_value(self.builder, start)
        rank = builder.zext(self._field(array, cpython.RANK, I32), I64)
        rows = [self._field(array, each, I64.as_pointer()) for each in (cpython.SHAPE, field)]
        with cgutils.for_range(builder, rank) as axis:
            values = (builder.load(builder.gep(row, [axis.index])) for row in rows)
            builder.store(step(builder.load(total), *values), total)
        return builder.load(total)

    def _size(self, array: Any) -> Any:
        return self._axes(
            array, cpython.SHAPE, I64(1), lambda n, size, _: self.builder.mul(n, size)
        )

    def _size_if_suited(self, array: Any, flags: Any, itemsize: Any, *kinds: Any) -> Any:
        dtype = self._require_array(array, flags)
        kind = self._field(dtype, cpython.KIND, I8)
        self.require(self._field(dtype, cpython.ITEMSIZE, I64), "==", itemsize)
        with self.builder.if_then(cgutils.is_not_null(self.builder, kinds[0])):
            self.require(kind, "==", *kinds)
            self.require(self._field(dtype, cpython.BYTE_ORDER, I8), "!=", _SWAPPED)
        return self._size(array)

    def _span(self, array: Any, span: SpanArgument) -> list[Any]:
        flags = I32(cpython.C_CONTIGUOUS | cpython.WRITEABLE * span.writable)
        kinds = span.kinds.encode() or b"\0"
        request = [array, flags, I64(span.itemsize), I8(kinds[0]), I8(kinds[-1])]
        # One copy of the checks for all the arrays, since LLVM's time goes by the code's length.
        if "span_size" not in (module := self.builder.module).globals:
            function = ir.Function(
                module, ir.FunctionType(I64, [each.type for each in request]), "span_size"
            )
            function.attributes.add("noinline")
            function.attributes.add("optsize")
            inner = _Reader(function, lambda _: I64(-1))
            inner.builder.ret(inner._size_if_suited(*function.args))
        size = self.builder.call(module.globals["span_size"], request)
        self.require(size, ">=", 0)
        return [self._field(array, cpython.DATA, BYTES), size]

    def _region(self, array: Any, region: RegionArgument) -> list[Any]:
        dtype = self._require_array(array, I32(cpython.WRITEABLE * region.writable))
        builder = self.builder

        def reach(side: str, total: Any, size: Any, stride: Any) -> Any:
            last = builder.mul(builder.sub(size, I64(1)), stride)
            return builder.select(
                builder.icmp_signed(side, last, I64(0)), builder.add(total, last), total
            )

        itemsize = self._field(dtype, cpython.ITEMSIZE, I64)
        is_empty = cgutils.is_null(builder, self._size(array))
        low, high = (
            builder.select(
                is_empty,
                I64(0),
                self._axes(array, cpython.STRIDES, start, functools.partial(reach, side)),
            )
            for side, start in (("<", I64(0)), (">", itemsize))
        )
        first = builder.gep(self._field(array, cpython.DATA, BYTES), [low])
        return [first, builder.sub(high, low), builder.neg(low)]

    def _handles(self, value: Any, _: Any) -> list[Any]:
        kind = self._field(value, cpython.TYPE, BYTES)
        self.require(kind, "==", external_address(self.builder, "tensorsmith_tuple"))
        items = self.builder.gep(value, [I64(cpython.TUPLE_ITEMS)])
        return [items, self._field(value, cpython.TUPLE_SIZE, I64)]

    def read(self, value: Any, argument: Argument, numba_type: Any) -> Any:
        builder = self.builder
        readers = {SpanArgument: self._span, RegionArgument: self._region}
        unpack: Any = self._handles if argument is tuple else readers.get(type(argument))
        if unpack:
            data, *rest = unpack(value, argument)
            pointer = numba_adapter.target_context.get_value_type(numba_type).elements[0]
            return cgutils.make_anonymous_struct(builder, [builder.bitcast(data, pointer), *rest])
        if argument is float:
            return self._scalar(value, "PyFloat_AsDouble", ir.DoubleType())
        if argument is bool:
            return cgutils.is_not_null(builder, self._scalar(value, "PyObject_IsTrue", I32))
        number = self._scalar(value, "PyLong_AsLongLong", I64)
        if isinstance(argument, int):
            self.require(number, "==", argument)
        return number


def _text(module: Any, text: str) -> Any:
    return cgutils.global_constant(
        module, text, cgutils.make_bytearray(text.encode() + b"\0")
    ).bitcast(BYTES)


def entry_module(lowered: Any, signature: Signature, name: str) -> Any:
    """A module that defines `name` as the `PyMethodDef` of a kernel's entry."""
    module = numba_adapter.new_module()
    function = ir.Function(
        module, ir.FunctionType(BYTES, [BYTES, BYTES.as_pointer(), I64]), "entry"
    )
    function.attributes.add("optsize")  # or LLVM vectorizes each loop over the axes
    passed_on = [*function.args, BYTES(None)]
    reader = _Reader(function, lambda b: call_external(b, "PyObject_Vectorcall", BYTES, passed_on))
    builder, (_, given, count) = reader.builder, function.args
    reader.require(count, "==", len(signature))
    arguments = [
        reader.read(builder.load(builder.gep(given, [I64(number)])), *pair)
        for number, pair in enumerate(zip(signature, lowered.signature.args, strict=True))
    ]
    state = call_external(builder, "PyEval_SaveThread", BYTES, [])
    raised, status = numba_adapter.call_kernel(builder, lowered, arguments)
    call_external(builder, "PyEval_RestoreThread", ir.VoidType(), [state])
    with builder.if_then(raised, likely=False):
        error = (
            external_address(builder, "tensorsmith_error"),
            _text(module, "kernel out of bounds"),
        )
        call_external(builder, "PyErr_SetString", ir.VoidType(), error)
        builder.ret(BYTES(None))
    builder.ret(call_external(builder, "PyLong_FromLongLong", BYTES, [status]))

    fields = _text(module, "kernel"), function, I32(cpython.FASTCALL), BYTES(None)
    cgutils.global_constant(module, name, ir.Constant.literal_struct(fields), "")
    return module
