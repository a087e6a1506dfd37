"""The geometry of a tiling, from shapes alone."""

import functools
import math
import operator
import reprlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tensorsmith.core.checks import (
    MAX_SIZE,
    Shape,
    as_tuple,
    axis_numbers,
    is_integer,
    whole_number,
)
from tensorsmith.core.indexing import unravel
from tensorsmith.display.table_report import Displayed, TableReport
from tensorsmith.tiling.budget import best_tile_shape
from tensorsmith.tiling.cuts import Cuts
from tensorsmith.tiling.shape import TensorShape, agreed_format, extents_of, spatial_axes
from tensorsmith.tiling.summary import summary_of
from tensorsmith.tiling.windows import Window, windows_on


class PerTile(Sequence[Any]):
    """One value for each tile in row-major order, worked out when it is asked for.

    An index is a tile's number, a slice of numbers, or a tuple that is its place in the grid.
    """

    def __init__(self, grid: Shape, value_at: Callable[[Shape], Any]) -> None:
        self._grid, self._value_at = grid, value_at

    def __len__(self) -> int:
        return math.prod(self._grid)

    def __iter__(self) -> Iterator[Any]:
        return (self._value_at(unravel(number, self._grid)) for number in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return [self[number] for number in range(len(self))[key]]
        sizes, place = (self._grid, key) if isinstance(key, tuple) else ((len(self),), (key,))
        place = tuple(map(operator.index, place))
        if len(place) != len(sizes) or any(
            not -n <= k < n for k, n in zip(place, sizes, strict=True)
        ):
            raise IndexError(f"there is no tile {key} in a grid of {self._grid}")
        place = tuple(k % n for k, n in zip(place, sizes, strict=True))
        return self._value_at(place if isinstance(key, tuple) else unravel(place[0], self._grid))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PerTile | list | tuple):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        first = ", ".join(map(repr, self[:4]))
        return f"[{first}, ...]" if len(self) > 4 else f"[{first}]"


class TilePlan(Displayed):
    """Where each tile of a tensor lies. It takes memory for each axis, not for each tile."""

    def __init__(self, shape: Shape, tile_shape: Shape, windows: Sequence[Window]) -> None:
        self._cuts = tuple(map(Cuts, shape, tile_shape, windows))

    def _per_tile(self, on_axis: Callable[[Cuts, int], Any]) -> PerTile:
        return PerTile(self.grid, functools.partial(self._on_each_axis, on_axis))

    def _on_each_axis(self, on_axis: Callable[[Cuts, int], Any], place: Shape) -> tuple[Any, ...]:
        return tuple(map(on_axis, self._cuts, place))

    @property
    def shape(self) -> Shape:
        """The shape of the whole tensor."""
        return tuple(cuts.length for cuts in self._cuts)

    @property
    def tile_shape(self) -> Shape:
        """The extents that no tile exceeds."""
        return tuple(cuts.limit for cuts in self._cuts)

    @property
    def grid(self) -> Shape:
        """The number of tiles on each axis."""
        return tuple(cuts.count for cuts in self._cuts)

    @property
    def output_shape(self) -> Shape:
        """The number of windows on each axis of the whole tensor."""
        return tuple(cuts.window.positions(cuts.length) for cuts in self._cuts)

    @property
    def origins(self) -> Sequence[Shape]:
        return self._per_tile(Cuts.origin)

    @property
    def shapes(self) -> Sequence[Shape]:
        return self._per_tile(Cuts.extent)

    @property
    def slices(self) -> Sequence[tuple[slice, ...]]:
        """What indexes each tile in the whole tensor."""
        return self._per_tile(Cuts.slice)

    @property
    def pads(self) -> Sequence[tuple[tuple[int, int], ...]]:
        """The padding that the windows need before and after each tile, as `np.pad` takes it."""
        return self._per_tile(Cuts.pads)

    def __len__(self) -> int:
        return math.prod(self.grid)

    def _summary(self) -> TableReport:
        return summary_of(self._cuts)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: shape {self.shape} in a grid of {self.grid}, "
            f"each tile at most {self.tile_shape}>"
        )


def _spatial(rank: int, letters: str | None, axes: object) -> Shape:
    return spatial_axes(letters or "") if axes is None else axis_numbers(axes, rank)


def _windows(
    shape: Shape, field: object, stride: object, padding: object, letters: str | None, axes: object
) -> list[Window]:
    windows = [Window()] * len(shape)
    spatial = _spatial(len(shape), letters, axes)
    if field is None:
        is_default = is_integer(stride) and stride == 1 and str(padding).lower() == "valid"
        if not is_default:
            raise ValueError(f"stride {stride!r} and padding {padding!r} need a field")
        return windows
    if not spatial:
        raise ValueError(
            f"field is {reprlib.repr(field)}, but shape {shape} with data_format {letters!r} has "
            "no spatial axes: give a data_format such as 'NCHW', or axes"
        )
    lengths = tuple(shape[axis] for axis in spatial)
    for axis, window in zip(spatial, windows_on(lengths, field, stride, padding), strict=True):
        windows[axis] = window
    return windows


def plan_tiles(
    shape: object,
    tile_shape: object = None,
    *,
    field: object = None,
    stride: object = 1,
    padding: object = "valid",
    data_format: str | None = None,
    axes: object = None,
    max_bytes: int | None = None,
    dtype: DTypeLike | None = None,
) -> TilePlan:
    """Return the geometry of `to_tiles` for a tensor of `shape`, without any data.

    One integer as `tile_shape` is for each spatial axis, or for all axes if none is spatial.
    With `max_bytes` and `dtype`, the extents of `tile_shape` that are None (by default all) are
    chosen so that a tile fits, as little as possible is read twice, and the tiles are few.

    >>> plan = plan_tiles((16,), (5,), field=3, stride=2, padding="same_smaug", axes=0)
    >>> plan.origins, plan.shapes, plan.pads[0]
    ([(0,), (3,), (7,), (11,)], [(4,), (5,), (5,), (5,)], ((1, 0),))
    >>> plan_tiles((1000, 1000), field=5, axes=(0, 1), max_bytes=2**16, dtype="f4").tile_shape
    (95, 170)
    """
    dims = TensorShape(shape).dims
    labelled = [each for each in (tile_shape, shape) if isinstance(each, TensorShape)]
    letters = agreed_format(len(dims), data_format, *(each.data_format for each in labelled))
    windows = _windows(dims, field, stride, padding, letters, axes)

    if tile_shape is None or is_integer(tile_shape):
        cut = _spatial(len(dims), letters, axes) or range(len(dims))
        extents = tuple(tile_shape if axis in cut else None for axis in range(len(dims)))
    else:
        extents = as_tuple(extents_of(tile_shape), "tile_shape")
    if len(extents) != len(dims):
        raise ValueError(f"tile_shape is {extents}, expected an extent for each axis of {dims}")
    fixed: list[int | None] = []
    for axis, (extent, window) in enumerate(zip(extents, windows, strict=True)):
        if extent is not None:
            extent = whole_number(extent, f"axis {axis} of tile_shape {extents}", 1, MAX_SIZE)
            if extent < window.field:
                raise ValueError(
                    f"axis {axis} of tile_shape {extents} is {extent}, "
                    f"too small for a field of {window.field}"
                )
        fixed.append(extent)

    if max_bytes is not None:
        if dtype is None:
            raise TypeError(f"max_bytes is {max_bytes!r}, which needs a dtype")
        budget = np.dtype(dtype).itemsize, whole_number(max_bytes, "max_bytes", 0)
        alignment = labelled[0].alignment if labelled else 0
        return TilePlan(dims, best_tile_shape(dims, fixed, windows, alignment, *budget), windows)
    if tile_shape is None:
        raise TypeError("tile_shape is None, expected extents, or else max_bytes and dtype")
    whole = [max(length, window.field) for length, window in zip(dims, windows, strict=True)]
    return TilePlan(dims, tuple(a or b for a, b in zip(fixed, whole, strict=True)), windows)
