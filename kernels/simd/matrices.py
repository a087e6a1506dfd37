"""What dense products are made of: strided operands, wider sums, and a tile held in registers."""

from typing import Any

from llvmlite import ir
from numba import types

from tensorsmith.kernels.runtime.codegen.numba_adapter import I64, cgutils, primitive
from tensorsmith.kernels.runtime.codegen.views import Span
from tensorsmith.kernels.simd.vector import Vector, vector_address


@primitive
def items_of(_: Any, region: Any, model: Any) -> Any:
    """A region as a span of the dtype of `model`, and where its first element lies in that."""
    span = Span(model.dtype, model.dtype, False)
    pair = types.Tuple((span, types.int64))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, *extents = (builder.extract_value(arguments[0], field) for field in range(3))
        itemsize = I64(context.get_abi_sizeof(context.get_data_type(model.dtype)))
        size, origin = (builder.udiv(extent, itemsize) for extent in extents)
        pointer = builder.bitcast(data, context.get_value_type(span).elements[0])
        items = cgutils.make_anonymous_struct(builder, [pointer, size])
        return context.make_tuple(builder, pair, [items, origin])

    return pair(region, model), emit


@primitive
def resized(_: Any, value: Any, span: Any) -> Any:
    """A scalar or vector in a span's dtype. Integers wrap, and uint16 beside float32 is a half.

    An integer beside a float of its own size is signed, and both must hold the value exactly.
    """
    is_vector = isinstance(value, Vector)
    old, new = value.dtype if is_vector else value, span.dtype
    result = Vector(new, value.lanes) if is_vector else new

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given, kind = arguments[0], context.get_value_type(result)
        half = ir.VectorType(ir.HalfType(), value.lanes) if is_vector else ir.HalfType()
        if old == new:
            return given
        if old.bitwidth == new.bitwidth:
            return (builder.sitofp if isinstance(new, types.Float) else builder.fptosi)(given, kind)
        if isinstance(new, types.Float):
            return builder.fpext(builder.bitcast(given, half), kind)
        if isinstance(old, types.Float):
            return builder.bitcast(builder.fptrunc(given, half), kind)
        return (builder.zext if new.bitwidth > old.bitwidth else builder.trunc)(given, kind)

    return result(value, span), emit


def _row_addresses(context: Any, builder: Any, tile: Any, arguments: Any) -> list[Any]:
    span, first, step = arguments[:3]
    starts = (builder.add(first, builder.mul(step, I64(row))) for row in range(len(tile)))
    return [vector_address(context, builder, tile.dtype, span, start) for start in starts]


@primitive
def load_rows(_: Any, span: Any, at: Any, step: Any, rows: Any, lanes: Any) -> Any:
    """A tuple of `rows` vectors that lie `step` apart."""
    tile = types.UniTuple(Vector(span.dtype, lanes.literal_value), rows.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _row_addresses(context, builder, tile, arguments)
        vectors = [builder.load(each, align=1) for each in pointers]
        return context.make_tuple(builder, tile, vectors)

    return tile(span, types.int64, types.int64, rows, lanes), emit


@primitive
def store_rows(_: Any, span: Any, at: Any, step: Any, tile: Any) -> Any:
    """The inverse of `load_rows`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for row, pointer in enumerate(_row_addresses(context, builder, tile, arguments)):
            builder.store(builder.extract_value(arguments[3], row), pointer, align=1)
        return context.get_dummy_value()

    return types.none(span, types.int64, types.int64, tile), emit
