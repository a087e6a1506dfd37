"""Running a function over a tensor tile by tile."""

import contextlib
import math
import reprlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape, one_of, whole_number
from tensorsmith.core.copying import copy_into, writing
from tensorsmith.core.events import recorded
from tensorsmith.core.indexing import unravel
from tensorsmith.tiling.boundary import BOUNDARIES, read_box
from tensorsmith.tiling.halos import HaloAxis, halo_axes
from tensorsmith.tiling.shape import checked_format
from tensorsmith.tiling.stitch import MERGES, Stitcher
from tensorsmith.tiling.tensor import elements_of, format_of, result_like, writable_elements


class _Tile(NamedTuple):
    number: int
    place: Shape
    box: list[slice]
    shape: Shape

    def __str__(self) -> str:
        return f"tile {self.number} (at {self.place} in the grid)"


def _tiles(
    axes: Sequence[HaloAxis], full_size: bool, progress: bool
) -> Generator[_Tile, None, None]:
    grid = tuple(axis.tiles for axis in axes)
    numbers: Iterable[int] = range(math.prod(grid))
    if progress:
        from rich.console import Console
        from rich.progress import track

        numbers = track(numbers, "Tiles", console=Console(stderr=True))
    for number in numbers:
        place = unravel(number, grid)
        box = [axis.span(index, full_size) for axis, index in zip(axes, place, strict=True)]
        yield _Tile(number, place, box, tuple([span.stop - span.start for span in box]))


def _batches(tiles: Iterator[_Tile], size: int) -> Iterator[list[_Tile]]:
    """Tiles of one shape, `size` at a time while there are so many."""
    filling: dict[Shape, list[_Tile]] = {}
    for tile in tiles:
        filling.setdefault(tile.shape, []).append(tile)
        if len(filling[tile.shape]) == size:
            yield filling.pop(tile.shape)
    yield from filling.values()


class _Caller:
    """Calls the user's function on a batch of tiles, and holds it to the shapes that it owes."""

    def __init__(
        self, fn: Callable[[Array], object], axes: Sequence[HaloAxis], batched: bool
    ) -> None:
        self._fn, self._axes, self._batched = fn, axes, batched
        self._first: tuple[Shape, Any] | None = None
        self._expected: dict[Shape, Shape] = {}

    def __call__(self, stack: Array, tile: _Tile) -> Array:
        given = stack if self._batched else stack[0, ...]
        shape = given.shape
        try:
            result = elements_of(self._fn(given), "fn's result")
        except Exception as error:
            error.add_note(f"while mapping {self._name(tile)}")
            raise
        if result.ndim != len(shape):
            raise ValueError(
                f"fn returned shape {result.shape} for {self._name(tile)} of shape {shape}, "
                f"expected {len(shape)} axes"
            )
        self._first = self._first or (result.shape, result.dtype)
        if shape not in self._expected:
            self._expected[shape] = self._shape_owed(shape, self._first[0])
        if result.shape != self._expected[shape]:
            raise ValueError(
                f"fn returned shape {result.shape} for {self._name(tile)} of shape {shape}, "
                f"expected {self._expected[shape]}"
            )
        if result.dtype != self._first[1]:
            raise TypeError(
                f"fn returned dtype {result.dtype} for {self._name(tile)}, "
                f"but {self._first[1]} before"
            )
        return result if self._batched else result[None]

    def _name(self, tile: _Tile) -> str:
        return f"the batch from {tile}" if self._batched else str(tile)

    def _shape_owed(self, given: Shape, first_result: Shape) -> Shape:
        scales = [1] * self._batched + [axis.scale for axis in self._axes]
        extents = zip(scales, given, first_result, strict=True)
        return tuple(free if scale is None else int(own * scale) for scale, own, free in extents)


@recorded
def map_tiles(
    fn: Callable[[Array], object],
    x: object,
    tile_shape: object,
    *,
    halo: object = 0,
    boundary: str = "reflect",
    merge: str = "crop",
    axes: object = None,
    batch_size: int | None = None,
    pad_tiles: bool = False,
    scale: object = 1,
    out: Any = None,
    progress: bool = False,
) -> Any:
    """Run `fn` on each tile of `x` with its halo, and return the results stitched together.

    `fn` gets a new C-ordered array, and returns `scale` times its extent on each tiled axis. Axes
    outside `axes` are passed whole and may change size. `boundary` is a mode of `numpy.pad`.
    `merge` is "crop", "average" or "blend". `batch_size` stacks tiles on a new first axis, and
    `pad_tiles` makes every tile and batch full size.

    >>> import numpy as np
    >>> map_tiles(lambda tile: np.convolve(tile, [1, 1, 1], "same"), np.arange(7), (3,), halo=1)
    array([ 2,  3,  6,  9, 12, 15, 16])
    """
    if not callable(fn):
        raise TypeError(f"fn is {reprlib.repr(fn)}, expected a function")
    source, letters = elements_of(x, "x"), checked_format(format_of(x), None)
    one_of(boundary, "boundary", BOUNDARIES)
    one_of(merge, "merge", MERGES)
    size = 1 if batch_size is None else whole_number(batch_size, "batch_size", 1)
    cut = halo_axes(source.shape, letters, tile_shape, halo, axes, scale, pad_tiles)
    halos, call = [axis.halo for axis in cut], _Caller(fn, cut, batch_size is not None)
    # With no tile to show what fn returns, `out` or else `x` stands in.
    model = source if out is None else writable_elements(out, "out")

    def new_result(sample: Shape, dtype: Any) -> tuple[list[HaloAxis], Any, Array]:
        scaled = list(map(HaloAxis.in_result, cut, sample))
        shape = tuple(axis.length for axis in scaled)
        return scaled, *result_like(x, shape, dtype, out, data_format=format_of(x))

    stitcher = None
    with contextlib.ExitStack() as stack:
        tiles = stack.enter_context(contextlib.closing(_tiles(cut, pad_tiles, progress)))
        for batch in _batches(tiles, size):
            given = memory.allocate(
                (size if pad_tiles else len(batch), *batch[0].shape), source.dtype
            )
            for slot, tile in enumerate(batch):
                read_box(given[slot, ...], source, tile.box, halos, boundary)
            # A model may choke on a blank tile, but not on one that it has to take anyway.
            for slot in range(len(batch), len(given)):
                copy_into(given[slot, ...], given[0, ...])
            results = call(given, batch[0])
            if stitcher is None:
                scaled, whole, elements = new_result(results.shape[1:], results.dtype)
                stitcher = Stitcher(stack.enter_context(writing(elements, source)), scaled, merge)
            for slot, tile in enumerate(batch):
                stitcher.add(tile.place, results[slot, ...])
    if stitcher is None:
        return new_result((model if model.ndim == source.ndim else source).shape, model.dtype)[1]
    return whole
