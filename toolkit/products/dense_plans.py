"""Which of our kernels multiplies two stacks of dense matrices, and in what blocks."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.copying.engine import copy_of
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape
from tensorsmith.kernels.dense.matmul_dots import multiply_by_dots
from tensorsmith.kernels.dense.matmul_tiles import TILE_ROWS, multiply_by_tiles
from tensorsmith.kernels.dense.matmul_tiny import multiply_tiny
from tensorsmith.kernels.runtime import thread_count, threads
from tensorsmith.kernels.runtime.target import CACHE_LINE, accumulator_bytes, converts_halves
from tensorsmith.products.shapes import merged_axes, readable, stack_table, steps_of

TINY_SIDE = 8
# A kernel for one tiny shape is compiled only for this many rows of the result.
_MANY_ROWS = 1024
# A panel of b stays in the first cache, and a block of a and of the sums in the second.
_DEPTH, _BLOCK_ROWS, _BLOCK_COLUMNS = 256, 32 * TILE_ROWS, 256
_DOT_LANES = 16
# A unit of `threads.GRAIN` takes about this many cycles, in which the costs below are given.
_CYCLES = 2
# Up to this many columns of b are worth turning, so that dot products can use vectors.
_FEW_COLUMNS = 8
_LONG_INNER = 1 << 16
# From this height, width and inner length, finding the operands' ranges costs little.
_WORTH_RANGES = 64
_FLOAT32, _UINT16 = np.dtype(np.float32), np.dtype(np.uint16)


class _Plan(NamedTuple):
    kernel: Callable[..., int]
    table: Array
    work: int
    # The pieces that threads can share, and the items of workspace that each thread needs.
    units: int
    workspace: int
    sums: DType
    arguments: tuple[Any, ...]


def _sum_dtype(dtype: DType) -> DType:
    """The dtype to add in. Bytes are widened, since processors multiply none in vectors.

    The low byte of the wider sum is the same.
    """
    return _FLOAT32 if dtype.char == "e" else _UINT16 if dtype.char in "bB" else dtype


def _exact_floats(a: Array, b: Array) -> DType | None:
    """Floats of the integers' size, which multiply faster, if they hold every partial sum."""
    if (
        a.dtype.kind not in "iu"
        or a.itemsize < 4
        or min(*a.shape[-2:], b.shape[-1]) < _WORTH_RANGES
    ):
        return None
    floats, bound = np.dtype(f"f{a.itemsize}"), a.shape[-1]
    for operand in a, b:
        signed = operand.view(f"i{a.itemsize}")
        bound *= max(1, -int(signed.min()), int(signed.max()))
        if bound > 2 << np.finfo(floats).nmant:
            return None
    return floats


def _block(length: int, count: int, multiple: int) -> int:
    """The side of each of `count` equal blocks that cover a length, rounded up to a multiple."""
    return -(-length // (count * multiple)) * multiple


def _blocks(count: int, height: int, width: int, lanes: int, team: int) -> tuple[int, int]:
    """Blocks that suit the caches, and of which each thread gets about as many."""
    down, across = -(-height // _BLOCK_ROWS), -(-width // _BLOCK_COLUMNS)
    while (units := count * down * across) % team and units < 8 * team:
        if height > down * TILE_ROWS:
            down += 1
        elif width > across * lanes:
            across += 1
        else:
            break
    return _block(height, down, TILE_ROWS), _block(width, across, lanes)


@functools.lru_cache(maxsize=256)
def _plan(
    shape: Shape, a: tuple[Shape, Shape], b: tuple[Shape, Shape], dtype: DType, team: int
) -> _Plan:
    """Choose the kernel and its blocks, from the result's shape and the operands' layouts."""
    a_steps, b_steps = (steps_of(*each, dtype.itemsize, len(shape)) for each in (a, b))
    axes, steps = merged_axes(shape[:-2], a_steps, b_steps), [*a_steps[-2:], *b_steps[-2:]]
    height, inner, width = shape[-2], a[0][-1], shape[-1]
    cells, sums = math.prod(shape), _sum_dtype(dtype)

    if max(inner, width) <= TINY_SIDE and cells >= _MANY_ROWS * width:
        if height > TINY_SIDE:
            height, axes = 1, [(height, steps[0], 0), *axes]
        sizes = height, inner, width
        table, work = stack_table(sizes, tuple(steps), axes), cells * (2 + inner) // 4
        return _Plan(multiply_tiny, table, work, cells // (height * width), 0, sums, sizes)

    # Matrices of a that follow one another and share their b are one taller matrix.
    if axes and not axes[0][2] and (height == 1 or axes[0][1] == height * steps[0]):
        size, step, _ = axes.pop(0)
        height, steps[0] = height * size, steps[0] or step
    table, count = (
        stack_table((height, inner, width), tuple(steps), axes),
        cells // (height * width),
    )
    lanes, is_bool = accumulator_bytes() // (4 * sums.itemsize), dtype.kind == "b"
    in_vectors = inner // _DOT_LANES * _DOT_LANES if steps[1] == steps[2] == 1 else 0
    by_dots = cells * (10 + in_vectors // 4 + 2 * (inner - in_vectors))
    tiles = -(-height // TILE_ROWS) * -(-width // lanes)
    by_tiles = count * (150 + tiles * (40 + 12 * inner) + (height + width) * inner // 2) + cells
    if by_dots < by_tiles:
        return _Plan(
            multiply_by_dots, table, by_dots // _CYCLES, cells, 0, sums, (is_bool, _DOT_LANES)
        )

    rows, columns = _blocks(count, height, width, lanes, team)
    depth = _block(inner, -(-inner // _DEPTH), 8)
    units = count * -(-height // rows) * -(-width // columns)
    workspace = ((depth * (lanes + rows) + rows * columns) // lanes + 2) * lanes
    arguments = rows, columns, depth, is_bool, lanes
    return _Plan(multiply_by_tiles, table, by_tiles // _CYCLES, units, workspace, sums, arguments)


def _run(plan: _Plan, a: Array, b: Array, y: Array) -> None:
    team = min(threads.team_size(plan.work), plan.units)
    task = threads.job(team, min(plan.units, threads.chunk_count(team, plan.work)))
    room = np.zeros(team * plan.workspace + CACHE_LINE, plan.sums)
    if plan.workspace:
        room = room[-room.ctypes.data % CACHE_LINE // room.itemsize :]
    bits = y.view(_UINT16) if y.dtype.char == "e" else y
    plan.kernel(task, a, b, bits, plan.table, room, *plan.arguments)


def _by_parts(a: Array, b: Array, y: Array, parts: int) -> None:
    """Share a long inner axis among threads, for dtypes whose sums are the same in any order."""
    length = len(b) // parts
    end, partial = length * parts, np.zeros((parts + 1, *y.shape), y.dtype)
    left = a[:, :end].reshape(len(a), parts, length).swapaxes(0, 1)
    multiply_stacks(left, b[:end].reshape(parts, length, -1), partial[1:])
    if end < len(b):
        multiply_stacks(a[:, end:], b[end:], partial[0])
    np.add.reduce(partial, dtype=y.dtype, out=y)


def multiply_stacks(a: Array, b: Array, y: Array) -> None:
    """Set the C-ordered `y` to a @ b. All have one dtype, two axes or more, and no empty one."""
    dtype, (height, width) = y.dtype, y.shape[-2:]
    if dtype.char == "e" and not converts_halves():
        sums = memory.allocate(y.shape, _FLOAT32)
        multiply_stacks(readable(a, _FLOAT32), readable(b, _FLOAT32), sums)
        with np.errstate(over="ignore"):
            y[...] = sums
        return
    if height > _FEW_COLUMNS >= width and a.shape[-1] >= _DOT_LANES:
        if width == 1 and a.strides[-2] == a.itemsize != a.strides[-1]:
            # Columns of a are contiguous, so let them be the rows that tiles run along.
            a, b, y = b.mT, a.mT, y.mT
        elif b.ndim == 2 and b.strides[0] != b.itemsize == a.strides[-1]:
            b = copy_of(b.T).T
    team = thread_count.current()
    plan = _plan(y.shape, (a.shape, a.strides), (b.shape, b.strides), dtype, team)
    if y.ndim == 2 and plan.units < team < _LONG_INNER <= len(b) and dtype.kind != "f":
        _by_parts(a, b, y, team)
    elif plan.kernel is multiply_by_tiles and (floats := _exact_floats(a, b)) is not None:
        _run(plan._replace(sums=floats), a, b, y)
    else:
        _run(plan, a, b, y)
