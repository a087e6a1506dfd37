"""Cutting an array into tiles for a window, as `kernels/windows/tiles.py` describes them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, Shape, UnsuitableError
from tensorsmith.kernels.windows import tiles
from tensorsmith.windows.arrays import Padding, is_same

# Fewer items after the window's last axis make too short a row, and become part of that axis.
_SHORTEST_ROW = 64
# A copied tile stays in a core's second cache, and the rows under a window in its first.
_TILE_BYTES, _WHOLE_AXIS_BYTES, _WINDOW_BYTES = 96 << 10, 512 << 10, 24 << 10
_MOST_IN_PLACE_BYTES = 8 << 20
_LEAST_ROW_BYTES, _MOST_ROW_BYTES = 1024, 8192
# A tile is at least so many times as long as its halo.
_OVER_HALO = 4


class Window(NamedTuple):
    """For each axis: its size, and how many of its elements come before the pixel's own."""

    sizes: Shape
    befores: Shape

    @classmethod
    def along(cls, rank: int, axis: int, size: int, before: int) -> "Window":
        is_own = [each == axis for each in range(rank)]
        sizes = tuple(size if own else 1 for own in is_own)
        return cls(sizes, tuple(before * own for own in is_own))


class _Axis(NamedTuple):
    extent: int
    size: int = 1
    before: int = 0


class Grid(NamedTuple):
    words: Array
    # For each of the array's axes, the step in a copied tile. It is 0 where the window has size 1.
    steps: Shape
    # The items of a copied tile, and of one of its rows without the halo.
    tile_size: int
    width: int
    is_in_place: bool

    @property
    def count(self) -> int:  # type: ignore[override]
        return int(self.words[tiles.TILES])


def _three_axes(shape: Shape, window: Window) -> tuple[int, list[_Axis], int, int]:
    """The batch, three axes, the channels within the last, and the array's axis for the first."""
    used = [axis for axis, size in enumerate(window.sizes) if size > 1] or [len(shape) - 1]
    axes = list(map(_Axis, shape, *window))[used[0] : used[-1] + 1]
    batch, channels = math.prod(shape[: used[0]]), math.prod(shape[used[-1] + 1 :])
    if len(axes) > 3:
        raise UnsuitableError("a window over more than three axes")
    if channels >= _SHORTEST_ROW and len(axes) < 3:
        axes, channels = [*axes, _Axis(channels)], 1
    first = used[0] - (3 - len(axes))
    while len(axes) < 3:
        axes, batch = [_Axis(batch), *axes], 1
    return batch, axes, channels, first


def _evened(extent: int, size: int, unit: int = 1) -> int:
    size = math.ceil(extent / math.ceil(extent / max(size, 1)))
    return min(extent, size - size % -unit)


def _tile_for(extents: list[int], halos: list[int], itemsize: int, is_in_place: bool) -> list[int]:
    """Choose a tile's extents. For work in place, it holds the whole of each axis with a halo."""
    planes, rows, width = (
        extent if is_in_place and halo else min(extent, max(1, _OVER_HALO * halo))
        for extent, halo in zip(extents, halos, strict=True)
    )
    row_bytes = _WINDOW_BYTES // ((halos[0] + 1) * (halos[1] + 1))
    row_bytes = min(max(row_bytes, _LEAST_ROW_BYTES), _MOST_ROW_BYTES)
    if is_in_place and halos[1]:
        row_bytes = min(row_bytes, max(_WHOLE_AXIS_BYTES // rows, 256))
    width = _evened(extents[2], max(width, row_bytes // itemsize), 32)
    room = _TILE_BYTES // (itemsize * (width + halos[2]))
    rows = _evened(extents[1], max(rows, room // (planes + halos[0]) - halos[1]))
    planes = _evened(extents[0], max(planes, room // (rows + halos[1]) - halos[0]))
    return [planes, rows, width]


@functools.lru_cache(maxsize=32)
def _grid_for(shape: Shape, window: Window, mode: str, itemsize: int, is_in_place: bool) -> Grid:
    batch, axes, channels, first = _three_axes(shape, window)
    sources = [Padding(mode).margins(*axis) for axis in axes]
    if channels > 1:
        columns = sources[2][:, None]
        sources[2] = np.where(columns < 0, -1, columns * channels + np.arange(channels)).ravel()
    units = 1, 1, channels
    extents = [axis.extent * unit for axis, unit in zip(axes, units, strict=True)]
    halos = [(axis.size - 1) * unit for axis, unit in zip(axes, units, strict=True)]
    tile = _tile_for(extents, halos, itemsize, is_in_place)

    # Rows start a cache line, and are not a power of two apart.
    line = 64 // itemsize
    row_step = (math.ceil((tile[2] + halos[2]) / line) | 1) * line
    plane_step = row_step * (tile[1] + halos[1])
    count = batch * math.prod(math.ceil(e / t) for e, t in zip(extents, tile, strict=True))
    starts = tiles.GRID + np.cumsum([0, len(sources[0]), len(sources[1])])
    befores = [axis.before * unit for axis, unit in zip(axes, units, strict=True)]
    counts = count, row_step, plane_step
    words = np.concatenate(
        [extents, tile, halos, befores, starts, counts, *sources], dtype=np.int64
    )
    steps = tuple(
        (plane_step, row_step, channels)[axis - first] if size > 1 else 0
        for axis, size in enumerate(window.sizes)
    )
    return Grid(words, steps, plane_step * (tile[0] + halos[0]), tile[2], is_in_place)


def grid_for(x: Array, out: Array, window: Window, padding: Padding, itemsize: int) -> Grid:
    """`itemsize` is that of the copied tiles. Along one axis it works in place, if lines fit."""
    if is_same(x, out) and sum(size > 1 for size in window.sizes) <= 1:
        grid = _grid_for(x.shape, window, padding.mode, itemsize, True)
        if grid.tile_size * itemsize <= _MOST_IN_PLACE_BYTES:
            return grid
    return _grid_for(x.shape, window, padding.mode, itemsize, False)
