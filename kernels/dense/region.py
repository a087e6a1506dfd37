"""How the copy engine sees an array of any dtype and strides: the bytes that it lies among.

A region runs from the array's lowest byte to its highest. `origin` is where in it the element
with index zero starts, which is past the beginning only if a stride is negative.
"""

from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, make_attribute_wrapper, models, register_model, unbox

from tensorsmith.kernels.compiler import Parameter, primitive
from tensorsmith.kernels.span import BYTES, I32, I64, call_external

# Without PyBUF_FORMAT, NumPy also exports dtypes that the protocol has no code for.
_PYBUF_STRIDES, _PYBUF_WRITABLE = 0x18, 1
# Py_buffer, which is in the stable ABI: buf, obj, len, itemsize, readonly, ndim, format, shape
# and strides.
_BUFFER = ir.LiteralStructType([BYTES, BYTES, I64, I64, I32, I32, BYTES, *[I64.as_pointer()] * 2])


class RegionType(types.Type):  # type: ignore[misc]
    def __init__(self, writable: bool) -> None:
        self.writable = writable
        super().__init__(f"region({'rw' if writable else 'r'})")


Region = Annotated[Any, Parameter(None, lambda _: RegionType(False))]
RegionOut = Annotated[Any, Parameter(None, lambda _: RegionType(True))]


class _RegionModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, region: RegionType) -> None:
        members = [("data", types.voidptr), ("size", types.int64), ("origin", types.int64)]
        super().__init__(manager, region, members)


def _unbox_region(region: RegionType, array: Any, boxer: Any) -> Any:
    builder, api = boxer.builder, boxer.pyapi
    buffer = api.alloca_buffer()
    flags = I32(_PYBUF_STRIDES | _PYBUF_WRITABLE * region.writable)
    request = [array, builder.bitcast(buffer, BYTES), flags]
    refused = cgutils.is_not_null(
        builder, call_external(builder, "PyObject_GetBuffer", I32, request)
    )
    fields = builder.load(builder.bitcast(buffer, _BUFFER.as_pointer()))
    first, _, length, itemsize, _, rank, _, shape, strides = cgutils.unpack_tuple(builder, fields)

    below, above = (cgutils.alloca_once_value(builder, I64(0)) for _ in range(2))
    with builder.if_then(builder.and_(builder.not_(refused), cgutils.is_not_null(builder, length))):
        builder.store(itemsize, above)
        with cgutils.for_range(builder, builder.zext(rank, I64)) as axis:
            size, stride = (
                builder.load(builder.gep(row, [axis.index])) for row in (shape, strides)
            )
            reach = builder.mul(builder.sub(size, I64(1)), stride)
            side = builder.select(builder.icmp_signed("<", reach, I64(0)), below, above)
            builder.store(builder.add(builder.load(side), reach), side)
    low, high = builder.load(below), builder.load(above)
    members = [builder.gep(first, [low]), builder.sub(high, low), builder.neg(low)]
    return NativeValue(
        cgutils.make_anonymous_struct(builder, members),
        is_error=refused,
        cleanup=lambda: api.release_buffer(buffer),
    )


register_model(RegionType)(_RegionModel)
make_attribute_wrapper(RegionType, "size", "size")
make_attribute_wrapper(RegionType, "origin", "origin")
unbox(RegionType)(_unbox_region)


@primitive
def address_of(_: Any, memory: Any) -> Any:
    """The address of the first byte of a region or a span, as an integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(builder.extract_value(arguments[0], 0), I64)

    return types.int64(memory), emit
