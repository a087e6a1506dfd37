"""Reading the arrays in a tuple through their handles, where Python would take longer than the job.

Only `is_plain` may be asked of any object. The others are for one that passed it.
"""

from typing import Any

from numba import types

from tensorsmith.kernels.runtime import cpython
from tensorsmith.kernels.runtime.codegen.numba_adapter import (
    I32,
    I64,
    cgutils,
    external_address,
    primitive,
)


def _field(builder: Any, owner: Any, offset: int, kind: Any = I64) -> Any:
    return builder.load(builder.inttoptr(builder.add(owner, I64(offset)), kind.as_pointer()))


@primitive
def is_plain(_: Any, handle: Any) -> Any:
    """Whether it is a C-ordered `ndarray`, of no subclass, that holds no Python objects."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (array,), answer = arguments, cgutils.alloca_once_value(builder, cgutils.false_bit)
        builder.store(cgutils.false_bit, answer)
        ndarray = builder.ptrtoint(external_address(builder, "tensorsmith_ndarray"), I64)
        with builder.if_then(
            builder.icmp_signed("==", _field(builder, array, cpython.TYPE), ndarray)
        ):
            flags = _field(builder, array, cpython.FLAGS, I32)
            dtype_flags = _field(
                builder, _field(builder, array, cpython.DTYPE), cpython.DTYPE_FLAGS
            )
            is_flat = cgutils.is_not_null(builder, builder.and_(flags, I32(cpython.C_CONTIGUOUS)))
            is_bytes = cgutils.is_null(builder, builder.and_(dtype_flags, I64(cpython.HAS_OBJECT)))
            builder.store(builder.and_(is_flat, is_bytes), answer)
        return builder.load(answer)

    return types.boolean(types.int64), emit


@primitive
def fields_of(_: Any, handle: Any) -> Any:
    """An array's rank, the address of its data, and the handle of its dtype."""
    triple = types.UniTuple(types.int64, 3)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rank = builder.zext(_field(builder, arguments[0], cpython.RANK, I32), I64)
        others = [_field(builder, arguments[0], each) for each in (cpython.DATA, cpython.DTYPE)]
        return context.make_tuple(builder, triple, [rank, *others])

    return triple(types.int64), emit


@primitive
def extent_of(_: Any, handle: Any, axis: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = _field(builder, arguments[0], cpython.SHAPE)
        return _field(builder, builder.add(shape, builder.mul(arguments[1], I64(8))), 0)

    return types.int64(types.int64, types.int64), emit
