"""The innermost step of a dense factorization: a tile of a product, taken from a packed triangle.

A tile is three registers high. Its sums take three quarters of the processor's registers.
"""

import itertools
from typing import Any

from numba import types

from tensorsmith.kernels.runtime import target
from tensorsmith.kernels.runtime.codegen.numba_adapter import I64, cgutils, primitive
from tensorsmith.kernels.runtime.codegen.views import address
from tensorsmith.kernels.simd.span import emit_prefetch
from tensorsmith.kernels.simd.stretches import (
    emit_lanes_below,
    emit_masked_load,
    emit_masked_store,
    register_type,
)
from tensorsmith.kernels.simd.vector import (
    Vector,
    constant_zero,
    emit_fused,
    emit_shuffle,
    emit_split,
    emit_widen,
    llvm_type,
    parts_of,
    vector_address,
)

_HEIGHT = 3


def _width(dtype: Any) -> int:
    """The columns of a tile. Complex values halve them, since each part needs its own sum."""
    return target.register_bytes() // 8 // parts_of(dtype)


@primitive
def tile_row(_: Any, span: Any) -> Any:
    """A vector of zeros, with a lane for each column of a tile."""
    return constant_zero(Vector(span.dtype, _width(span.dtype)), span)


def _emit_sums(context: Any, builder: Any, dtype: Any, strip: Any, factors: Any, depth: Any) -> Any:
    """Emit the loop that sums a tile of `strip @ factors`.

    Gives the sums by register and column.
    """
    vector, width = register_type(dtype), _width(dtype)
    kind, real = llvm_type(vector), getattr(dtype, "underlying_float", dtype)
    places = list(itertools.product(range(_HEIGHT), range(width), range(parts_of(dtype))))
    cells = {place: cgutils.alloca_once_value(builder, kind(None)) for place in places}
    with cgutils.for_range(builder, depth) as step:
        lefts = []
        for register in range(_HEIGHT):
            at = builder.add(builder.mul(step.index, I64(_HEIGHT)), I64(register))
            at = builder.mul(at, I64(vector.lanes))
            lefts.append(builder.load(vector_address(context, builder, vector, strip, at), align=1))
        for column in range(width):
            at = builder.add(builder.mul(step.index, I64(width)), I64(column))
            factor = builder.load(address(context, builder, factors, at))
            for part, scalar in enumerate(emit_split(builder, dtype, factor)):
                right = emit_widen(builder, real, scalar, kind.count)
                for register, left in enumerate(lefts):
                    cell = cells[register, column, part]
                    builder.store(emit_fused(builder, builder.load(cell), left, right), cell)

    sums = {place[:2]: builder.load(cells[place]) for place in places if place[2] == 0}
    times_i = [part ^ 1 if part % 2 else part + 1 + kind.count for part in range(kind.count)]
    for place in places:
        if place[2] == 1:
            by_imaginary = builder.load(cells[place])
            turned = emit_shuffle(builder, by_imaginary, times_i, builder.fneg(by_imaginary))
            sums[place[:2]] = builder.fadd(sums[place[:2]], turned)
    return sums


@primitive
def subtract_tile(_: Any, triangle: Any, tile: Any, strip: Any, factors: Any, depth: Any) -> Any:
    """Take `strip @ factors` from a tile, but not above the diagonal.

    `tile` holds where its corner is, how far the next column's is from that, how far the corner
    lies below the diagonal, and the numbers of rows and columns that are left. For each of `depth`
    steps, `strip` has a column of the tile's height and `factors` a row of its width.
    """
    dtype = triangle.dtype
    vector, width = register_type(dtype), _width(dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        span = arguments[0]
        corner, stride, below, rows, columns = cgutils.unpack_tuple(builder, arguments[1])
        places = {}
        for column, register in itertools.product(range(width), range(_HEIGHT)):
            shift = register * vector.lanes - column * (column - 1) // 2
            at = builder.add(builder.add(corner, builder.mul(stride, I64(column))), I64(shift))
            places[register, column] = at
            emit_prefetch(builder, span, at)
        if target.BOUNDS_CHECKED:
            address(context, builder, span, builder.add(corner, rows), 0)
        sums = _emit_sums(context, builder, dtype, *arguments[2:])

        needs = (below, width - 1), (rows, _HEIGHT * vector.lanes), (columns, width)
        first, second, third = (builder.icmp_signed(">=", has, I64(least)) for has, least in needs)
        with builder.if_else(builder.and_(first, builder.and_(second, third))) as (whole, cut):
            with whole:
                for place, at in places.items():
                    pointer = vector_address(context, builder, vector, span, at)
                    left = builder.fsub(builder.load(pointer, align=1), sums[place])
                    builder.store(left, pointer, align=1)
            with cut:
                # All loads come first, since a store would stall a load that overlaps its lanes.
                stores = []
                for (register, column), at in places.items():
                    top = I64(register * vector.lanes)
                    is_there = builder.icmp_signed(">", columns, I64(column))
                    end = builder.sub(builder.select(is_there, rows, I64(0)), top)
                    start = builder.sub(builder.sub(I64(column), below), top)
                    above = emit_lanes_below(builder, vector, start)
                    mask = builder.and_(emit_lanes_below(builder, vector, end), builder.not_(above))
                    pointer = builder.gep(builder.extract_value(span, 0), [at])
                    before = emit_masked_load(builder, vector, pointer, mask)
                    stores.append((builder.fsub(before, sums[register, column]), pointer, mask))
                for operands in stores:
                    emit_masked_store(builder, *operands)
        return context.get_dummy_value()

    return types.none(triangle, types.UniTuple(types.int64, 5), strip, factors, types.int64), emit
