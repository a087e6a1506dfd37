"""Minima, maxima and ranks over a window."""

import functools
import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType, Shape, UnsuitableError
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.status import NAN_SEEN, NEGATIVE_ZERO_SEEN, ZERO_SEEN
from tensorsmith.kernels.windows import select
from tensorsmith.windows import networks
from tensorsmith.windows.arrays import Padding, as_numbers, filling, team_with_rooms
from tensorsmith.windows.grid import Window, grid_for
from tensorsmith.windows.linear import correlate_along

MINIMUM, MAXIMUM = -1, -2
# A network grows faster than its window, and would take too long to build.
MOST_RANKED = 2500
# A rank's buffers together stay in the first cache, unless that makes a stretch too short.
_BUFFER_BYTES, _LEAST_STRETCH_BYTES = 28 << 10, 512
_BYTES_IN_A_UNIT = 200


class _Plan(NamedTuple):
    steps: Array
    constants: Array
    tile_size: int
    stretch: int
    room_size: int


@functools.lru_cache(maxsize=16)
def _plan(rank: int, heights: bytes, sizes: Shape, steps: Shape, size: int, dtype: DType) -> _Plan:
    footprint, unit = np.frombuffer(heights).reshape(sizes), select.OVERHANG_BYTES // dtype.itemsize
    tile_size = size - size % -unit + 2 * unit
    if rank < 0:
        operation = select.LESSER if rank == MINIMUM else select.GREATER
        program = networks.extreme_program(operation, footprint, steps)
    else:
        program = networks.rank_program(rank, ~np.isnan(footprint), steps)
    own = max(int(program.buffers.max()) + 1 - networks.FIRST_OWN, 1)
    stretch = max(_BUFFER_BYTES // own, _LEAST_STRETCH_BYTES) // select.OVERHANG_BYTES * unit
    if rank < 0:
        stretch = size
    buffer_size = min(stretch + int(program.reaches.max()), size)
    buffer_size += 2 * unit - buffer_size % unit
    starts = np.append([0, tile_size], 2 * tile_size + buffer_size * np.arange(own))
    places = starts[program.buffers] + program.offsets
    columns = np.column_stack([program.operations, places, program.reaches])
    table = np.ascontiguousarray(columns, np.int64)
    constants = program.constants.astype(np.int64 if dtype.kind != "f" else dtype).astype(dtype)
    return _Plan(table, constants, tile_size, stretch, 2 * tile_size + own * buffer_size + unit)


def _holds(dtype: DType, values: Array) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.array_equal(values.astype(dtype), values))


def _oddities_of(x: Array) -> int:
    width = 8 * x.itemsize
    sign = 1 << 31 if width == 32 else -(1 << 63)
    infinity = int(np.array(np.inf, x.dtype).view(f"i{x.itemsize}"))
    bits = x.view(f"u{x.itemsize}")
    return select.find_unordered(threads.split(x.size // 8), bits, sign, infinity)


def _refuse_what_hangs_on_order(x: Array, constants: Array, heights: Array) -> None:
    """Refuse input on which SciPy's answer depends on its order of comparisons, or its casts."""
    if not _holds(x.dtype, constants):
        raise UnsuitableError("a cval that the dtype cannot hold")
    if x.dtype.kind != "f":
        if heights.any():
            limits, ends = np.iinfo(x.dtype), np.append(constants, [x.min(), x.max()])
            if (heights != heights.round()).any() or not (
                limits.min <= ends.min() + heights.min()
                and ends.max() + heights.max() <= limits.max
            ):
                raise UnsuitableError("a structure that the dtype cannot add")
        return
    found = _oddities_of(x) | _oddities_of(constants.astype(x.dtype))
    if found & NAN_SEEN:
        raise UnsuitableError("it holds a NaN")
    if found & NEGATIVE_ZERO_SEEN and (found & ZERO_SEEN or heights.size):
        raise UnsuitableError("it holds zeros of both signs")
    if not (_holds(x.dtype, heights) and np.isfinite(heights).all()):
        raise UnsuitableError("a structure that the dtype cannot add")


def select_in_window(
    x: Array,
    rank: int,
    footprint: Array,
    window: Window,
    padding: Padding,
    out: Array,
    heights: Array | None = None,
) -> None:
    """`rank` counts from 0, or is MINIMUM or MAXIMUM. Those first add any `heights`."""
    if rank >= 0 and np.count_nonzero(footprint) > MOST_RANKED:
        raise UnsuitableError(f"a rank among over {MOST_RANKED:,} pixels")
    x = as_numbers(x)
    constants = np.array([padding.constant] if padding.mode == "constant" else [], float)
    _refuse_what_hangs_on_order(
        x, constants, np.zeros(0) if heights is None else heights[footprint]
    )
    if as_numbers(out[:0]).dtype != x.dtype:
        # SciPy rounds each sum to float32 but the first.
        if heights is not None and x.dtype == np.float32:
            raise UnsuitableError("a structure on float32, with an output of another dtype")
        own = np.empty_like(x)
        select_in_window(x, rank, footprint, window, padding, own, heights)
        correlate_along(own, np.ones(1), 0, 0, padding, out)
        return

    grid = grid_for(x, out, window, padding, x.itemsize)
    shaped = np.where(footprint, 0.0 if heights is None else heights, math.nan).tobytes()
    plan = _plan(rank, shaped, window.sizes, grid.steps, grid.tile_size, x.dtype)
    work = x.nbytes * (len(plan.steps) + 12) // _BYTES_IN_A_UNIT
    constant = padding.constant if constants.size else 0.0
    with (
        filling(out, x, grid.is_in_place) as target,
        team_with_rooms(x, work, grid.count, plan.room_size, x.dtype) as (task, rooms),
    ):
        select.select_in_tiles(
            task, x, grid.words, constant, *plan[:4], target, rooms, plan.room_size
        )
