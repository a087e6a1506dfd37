"""Planning a strided copy from shapes and strides alone.

A copy is cut into equal blocks that fit a core's cache, and that cover whole cache lines on both
sides. Blocks run in the destination's order, so a new page is filled while it is still in cache.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensorsmith.core.copy_stages import Axis, Stage, runs_stage, simplified, vector_stage
from tensorsmith.kernels.dense.movers import LANE, NUMBERS, SIZES, VECTOR, mover_of_runs
from tensorsmith.kernels.dense.strided_copy import HEADER_WORDS, LOOP_WORDS
from tensorsmith.kernels.vector import CACHE_LINE

_BLOCK_BYTES = 16384
_LONGEST_RUN = 65536
# The least that a block should read, and write, in one piece.
_PIECE = 512
_MOST_SCRATCH = 131072
# So many far-apart rows can be read side by side without evicting each other.
_FEW_ROWS = 8
# One unit of `threads.GRAIN` takes as long as moving this many bytes, or this many short runs.
BYTES_PER_WORK, RUNS_PER_WORK = 64, 3
_TRANSPOSITION_COST = 5


class CopyPlan(NamedTuple):
    words: NDArray[np.int64]
    blocks: int
    work: int
    scratch_bytes: int


def _extent(size: int, wanted: int) -> int:
    """A block's extent on one axis: about `wanted`, with little overlap in the last block."""
    if 2 * size <= 3 * wanted:
        return size
    if wanted < 8:
        return min(range(wanted, 2 * wanted + 1), key=lambda extent: -size % extent)
    return -(-size // -(-size // wanted))


def _widen(extents: list[int], axes: Sequence[Axis], order: Iterable[int], items: int) -> None:
    """Raise the extents, in order, until those in `order` hold about `items` together."""
    for place in order:
        if items < 2:
            return
        extents[place] = max(extents[place], _extent(axes[place].size, items))
        items = items // extents[place] if extents[place] == axes[place].size else 0


def _fill_out(extents: list[int], axes: Sequence[Axis], order: Iterable[int], size: int) -> None:
    """Raise the extents, in order, until the block is worth the cost of starting one."""
    for place in order:
        if (short := _BLOCK_BYTES // (math.prod(extents) * size)) < 2:
            return
        extents[place] = max(extents[place], _extent(axes[place].size, extents[place] * short))


def _block(axes: Sequence[Axis], extents: Sequence[int]) -> list[Axis]:
    return [Axis(extent, *axis[1:]) for axis, extent in zip(axes, extents, strict=True)]


def _direct_extents(axes: Sequence[Axis], length: int) -> list[int]:
    extents, in_dest = [1] * len(axes), range(len(axes))
    in_source = sorted((k for k in in_dest if axes[k].source), key=lambda k: abs(axes[k].source))
    _widen(extents, axes, in_dest, _PIECE // length)
    _widen(extents, axes, in_source, _PIECE // length)
    _fill_out(extents, axes, in_dest, length)
    return extents


def _chains(axes: Sequence[Axis], size: int) -> tuple[list[int], list[int]]:
    """The axes that make up a piece of the destination, and others for a piece of the source."""
    chains: dict[str, list[int]] = {"dest": [], "source": []}
    growing = {"dest": size, "source": size}
    while growing:
        side = min(growing, key=growing.__getitem__)
        piece = growing.pop(side)
        free = (k for k in range(len(axes)) if k not in chains["dest"] + chains["source"])
        place = next((k for k in free if getattr(axes[k], side) == piece), None)
        if place is not None and 2 * piece <= _PIECE:
            chains[side].append(place)
            growing[side] = piece * axes[place].size
    return chains["dest"], chains["source"]


def _packed(extents: Sequence[int], size: int, *groups: list[int]) -> tuple[list[int], int, int]:
    """A scratch layout with the first group of axes as its rows: strides, row pitch and bytes."""
    strides, stride, pitch = [0] * len(extents), size, 0
    for group in groups:
        for place in group:
            strides[place], stride = stride, stride * extents[place]
        if not pitch:
            # A column of rows that are a power of two apart would fall in few cache sets.
            pitch = stride = stride + CACHE_LINE * (stride % (4 * CACHE_LINE) == 0)
    return strides, pitch, stride


def _transposition(axes: Sequence[Axis], size: int) -> tuple[list[int], list[Stage], int] | None:
    """Extents, stages and scratch bytes for a copy whose sides run along different axes.

    The source is first gathered in scratch memory, where its rows are regular and do not evict
    each other. The result goes through scratch too if its rows are irregular, or if the mover
    writes past their ends, which does no harm there.
    """
    rows, columns = _chains(axes, size)
    if size > VECTOR or not rows or not columns:
        return None
    batch = [k for k in range(len(axes)) if k not in rows + columns]
    extents = [1] * len(axes)
    _widen(extents, axes, rows, _PIECE // size)
    _widen(extents, axes, columns, min(_PIECE, _MOST_SCRATCH * size // _PIECE) // size)
    _fill_out(extents, axes, rows + columns + batch, size)
    height, width = (math.prod(extents[k] for k in chain) for chain in (rows, columns))

    def between(source: Sequence[int], dest: Sequence[int]) -> list[Axis]:
        return [Axis(*axis) for axis in zip(extents, source, dest, strict=True)]

    sources, dests = [axis.source for axis in axes], [axis.dest for axis in axes]
    gathered, pitch, gathered_bytes = _packed(extents, size, columns, rows, batch)
    turned, turned_pitch, turned_bytes = _packed(extents, size, rows, columns, batch)
    gather = runs_stage(between(sources, gathered), size)
    outer = [between(gathered, turned)[k] for k in batch]
    if size in SIZES:
        tall, wide = max(height, VECTOR // size), max(width, LANE // size)
        if 8 * height * width < size * tall * wide:
            return None  # the tiles would be so empty that single items move faster
        mover = NUMBERS["transpose", size]
        if (tall, wide) == (height, width) and width == extents[columns[0]]:
            outer = [between(gathered, dests)[k] for k in batch]
            turn = Stage(mover, wide, Axis(tall, pitch, dests[columns[0]]), outer)
            return extents, [gather, turn], gathered_bytes
        turn = Stage(mover, wide, Axis(tall, pitch, turned_pitch), outer)
    elif height > _FEW_ROWS and abs(sources[rows[0]]) > 2 * _PIECE:
        # An item such as an RGB pixel moves as one wider item, and the next overwrites the excess.
        tall, wide, wider = height, width, 1 << (size - 1).bit_length()
        outer.insert(0, Axis(width, size, turned_pitch))
        turn = Stage(mover_of_runs(wider), wider, Axis(height, pitch, size), outer)
    else:
        return None

    gathered_bytes += (tall - height) * pitch + VECTOR
    turned_bytes += (wide - width) * turned_pitch + VECTOR
    scatter = runs_stage(between(turned, dests), size)._replace(source_start=gathered_bytes)
    stages = [gather, turn._replace(dest_start=gathered_bytes), scatter]
    return extents, stages, gathered_bytes + turned_bytes


def _reach(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> tuple[int, int]:
    spans = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(span for span in spans if span < 0), sum(
        span for span in spans if span > 0
    ) + itemsize


@functools.lru_cache(maxsize=1024)
def plan_copy(
    shape: tuple[int, ...],
    itemsize: int,
    dest_strides: tuple[int, ...],
    source_strides: tuple[int, ...],
) -> CopyPlan:
    """The plan for a box of `shape`, with each side's strides in bytes."""
    nbytes = math.prod(shape) * itemsize
    if not nbytes:
        return CopyPlan(np.zeros(HEADER_WORDS, np.int64), 0, 0, 0)
    starts = [0, 0]

    def flipped(axis: Axis) -> Axis:
        starts[0] += (axis.size - 1) * axis.source
        starts[1] += (axis.size - 1) * axis.dest
        return Axis(axis.size, -axis.source, -axis.dest)

    given = itertools.starmap(Axis, zip(shape, source_strides, dest_strides, strict=True))
    axes, length = simplified((flipped(a) if a.dest < 0 else a for a in given), itemsize)
    # A mirrored transposition, such as a rotation, reads forward and writes its rows backward.
    axes[1:] = [flipped(axis) if axis.source == -length else axis for axis in axes[1:]]

    work, scratch = nbytes // BYTES_PER_WORK, 0
    if length > _LONGEST_RUN:
        extents = [_extent(length, _LONGEST_RUN)] + [1] * len(axes)
        axes.insert(0, Axis(length, 1, 1))
        stages = [runs_stage([], extents[0])]
    elif stage := vector_stage(_block(axes, extents := _direct_extents(axes, length)), length):
        stages = [stage]
    elif transposition := _transposition(axes, length):
        extents, stages, scratch = transposition
        work *= _TRANSPOSITION_COST
    else:
        stages = [runs_stage(_block(axes, extents), length)]
        work = max(work, nbytes // length // RUNS_PER_WORK)

    loops = [
        (axis.size, extent, -(-axis.size // extent), axis.source, axis.dest)
        for axis, extent in zip(axes, extents, strict=True)
        if extent < axis.size
    ]
    blocks = math.prod(loop[2] for loop in loops)
    scratch = -(-scratch // CACHE_LINE) * CACHE_LINE
    words = [blocks, scratch, HEADER_WORDS + LOOP_WORDS * len(loops)]
    for start, strides in zip(starts, (source_strides, dest_strides), strict=True):
        words += start, *_reach(shape, strides, itemsize)
    words += itertools.chain(*loops, *(stage.words() for stage in stages))
    return CopyPlan(np.array(words, np.int64), blocks, work, scratch)
