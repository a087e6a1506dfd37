"""The tiles of `map_tiles`: a regular grid, with a halo around each tile."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from tensorsmith.core.checks import Shape
from tensorsmith.core.indexing import ravel


class HaloAxis(NamedTuple):
    """An axis of `length`, cut every `tile` elements, with `halo` more on each side of a tile."""

    length: int
    tile: int
    halo: int
    # Whether the last tile is as long as the others.
    is_padded: bool
    # Whether tiles keep within the axis.
    is_clipped: bool
    # Elements at each end of a clipped axis, beyond `length`, that are read but have no result.
    margin: int = 0

    @property
    def tiles(self) -> int:
        return -(-self.length // self.tile)

    @property
    def full_extent(self) -> int:
        return self.tile + 2 * (self.halo + self.margin)

    def core(self, first: int, last: int) -> slice:
        """What some tiles cover without their halos."""
        stop = min((last + 1) * self.tile, self.length)
        return slice(first * self.tile + self.margin, stop + self.margin)

    def span(self, index: int) -> slice:
        """What a tile covers with its halo, which may reach past the axis' ends."""
        length, tile, halo, is_padded, is_clipped, margin = self
        start, stop = index * tile - halo, (index + 1) * tile + halo
        if not is_clipped:
            return slice(start, stop if is_padded else min(stop, length + halo))
        inward = max(0, -start) - max(0, stop - length) if is_padded else 0
        return slice(max(0, start + inward), min(length, stop + inward) + 2 * margin)

    def spans(self, indices: range) -> slice:
        return slice(self.span(indices[0]).start, self.span(indices[-1]).stop)

    def in_result(self, scale: Fraction, halo: int) -> "HaloAxis":
        """The axis of a result that still has `halo` of the input's elements around a tile."""
        length, tile, halo = (math.ceil(each * scale) for each in (self.length, self.tile, halo))
        return HaloAxis(length, tile, halo, self.is_padded, self.is_clipped)


def places_in(block: Sequence[range]) -> Iterator[Shape]:
    """A block's places in row-major order. Unlike `itertools.product`, it lists no range."""
    if not block:
        yield ()
    elif all(block):
        for leading in places_in(block[:-1]):
            for index in block[-1]:
                yield (*leading, index)


class Tile(NamedTuple):
    """A place in the grid, and the box that is read for it. Both leave out the untiled axes."""

    place: Shape
    box: Sequence[slice]
    shape: Shape


class TilePosition(NamedTuple):
    """Where a tile is. The tuples have an entry for every axis of `x`."""

    # Counted from 0 in row-major order.
    number: int
    # The tile's index in the grid.
    place: Shape
    # The index in `x` of the first element that `fn` got. It is negative in the padding.
    origin: Shape
    # `x[core]` is the tile without its halo.
    core: tuple[slice, ...]

    def __str__(self) -> str:
        return f"tile {self.number} (at {self.place} in the grid)"


class Grid(NamedTuple):
    """The tiles of a tensor of `shape`, with one of `axes` for each of its `tiled` axes."""

    shape: Shape
    tiled: Shape
    axes: list[HaloAxis]

    @property
    def counts(self) -> Shape:
        return tuple(axis.tiles for axis in self.axes)

    @property
    def lengths(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.tiled)

    def tile(self, place: Shape) -> Tile:
        box = list(map(HaloAxis.span, self.axes, place))
        return Tile(place, box, tuple([span.stop - span.start for span in box]))

    def position(self, place: Shape) -> TilePosition:
        indices, origin = [0] * len(self.shape), [0] * len(self.shape)
        core = [slice(0, length) for length in self.shape]
        for at, axis, index in zip(self.tiled, self.axes, place, strict=True):
            indices[at], origin[at], core[at] = (
                index,
                axis.span(index).start,
                axis.core(index, index),
            )
        return TilePosition(ravel(place, self.counts), tuple(indices), tuple(origin), tuple(core))
