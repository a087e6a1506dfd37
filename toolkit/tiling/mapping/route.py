"""The order of the tiles, chosen so that little is held and few chunks are coded twice.

The grid is cut into bands, each some tiles thick. A band is swept along its last axis, a column
of tiles at a time. So a chunk is decoded or written once for each band that touches it, and only
the columns at hand are held, however large the image.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorsmith.core.checks import Shape
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.grid import HaloAxis, places_in
from tensorsmith.tiling.mapping.stores import Store

# A band is this many times as thick as what it shares with its neighbours, in an image and in a
# volume. So an image's chunk is coded about 1.3 times, and a volume's under 4 times.
_THICKNESS_IN_AN_IMAGE, _THICKNESS_IN_A_VOLUME = 4, 2
# Where a store would hold more chunks than this, the bands are thinner.
_MOST_CHUNKS = 64


class Traffic(NamedTuple):
    """A store, and how far tiles reach before and after their own stretch of each of its axes."""

    axes: Sequence[HaloAxis]
    reaches: Sequence[tuple[int, int]]
    chunks: Shape
    # In bytes: what one position on the tiled axes holds, and a chunk.
    depth: int
    chunk_bytes: int

    @classmethod
    def of(
        cls, store: Store, form: Form, axes: Sequence[HaloAxis], reaches: Sequence[tuple[int, int]]
    ) -> "Traffic":
        """A store that names no chunks is taken to have the tiles for chunks."""
        chunks = store.chunks or form.shape(tuple(axis.tile for axis in axes))
        chunks = tuple(max(1, min(pair)) for pair in zip(chunks, store.shape, strict=True))
        on_tiled, itemsize = tuple(chunks[axis] for axis in form.tiled), store.dtype.itemsize
        depth = math.prod(form.untiled) * itemsize
        return cls(axes, reaches, on_tiled, depth, math.prod(chunks) * itemsize)

    def step(self, number: int, tiles: int) -> int:
        """A sweep reads or writes up to multiples of this: a chunk, if `tiles` hold one."""
        axis, chunk = self.axes[number], self.chunks[number]
        return chunk if tiles >= axis.tiles else min(chunk, tiles * axis.tile)

    def pieces(self, route: "Route") -> Shape:
        """What is read or written at once: a chunk, or as many as half a tile holds."""
        extents = []
        for number, (axis, step) in enumerate(zip(self.axes, self.chunks, strict=True)):
            room = axis.tile
            if number == route.sweep:
                step, room = self.step(number, route.ahead), axis.tile // 2
            extents.append(step * max(1, room // step))
        return tuple(extents)

    def shared(self, number: int) -> int:
        """How much of an axis two neighbouring bands may both code."""
        return self.chunks[number] + sum(map(abs, self.reaches[number]))

    def held(self, sizes: Sequence[int], sweep: int) -> int:
        extents = [
            (axis.tile + self.step(number, tiles) if number == sweep else tiles * axis.tile)
            + sum(self.reaches[number])
            for number, (axis, tiles) in enumerate(zip(self.axes, sizes, strict=True))
        ]
        lengths = [axis.length + 2 * axis.margin for axis in self.axes]
        return self.depth * math.prod(map(min, extents, lengths))

    @property
    def unit(self) -> int:
        """The bytes that count as a chunk. Where chunks are small, that is half a tile."""
        tile = math.prod(min(axis.full_extent, axis.length) for axis in self.axes)
        return max(self.chunk_bytes, self.depth * tile // 2)


class Route(NamedTuple):
    counts: Shape
    # The tiles in a column, which is one tile long on the axis of the sweep.
    column: Shape
    sweep: int = 0
    # How many tiles ahead a sweep may read.
    ahead: int = 1

    def column_of(self, place: Shape) -> list[range]:
        ranges = []
        for index, size, count in zip(place, self.column, self.counts, strict=True):
            start = index - index % size
            ranges.append(range(start, min(start + size, count)))
        return ranges

    def places(self) -> Iterator[Shape]:
        if all(self.counts):
            corners = [range(0, n, size) for n, size in zip(self.counts, self.column, strict=True)]
            for corner in places_in(corners):
                yield from places_in(self.column_of(corner))

    def turn(self, place: Shape) -> tuple[list[int], Shape]:
        """Sorts places into the order of `places`. It rises with the index on every axis."""
        return [index // size for index, size in zip(place, self.column, strict=True)], place


def plan_route(counts: Shape, stores: Sequence[Traffic]) -> Route:
    """Choose the order of the tiles. Without stores it is row-major."""
    if not stores or math.prod(counts) < 2:
        return Route(counts, counts)
    *across, sweep = [number for number, count in enumerate(counts) if count > 1]
    thickness = _THICKNESS_IN_AN_IMAGE if len(across) < 2 else _THICKNESS_IN_A_VOLUME

    def tiles_on(number: int, store: Traffic) -> int:
        extent = store.chunks[number] if number == sweep else thickness * store.shared(number)
        return min(counts[number], -(-extent // store.axes[number].tile))

    sizes = [max(tiles_on(number, store) for store in stores) for number in range(len(counts))]
    room = _MOST_CHUNKS * max(store.unit for store in stores)

    def in_chunks(number: int) -> float:
        return min(sizes[number] * each.axes[number].tile / each.chunks[number] for each in stores)

    while max(sizes) > 1 and any(store.held(sizes, sweep) > room for store in stores):
        # Reading less than a chunk ahead costs most, so the sweep is the last to give way.
        thickest = max([k for k in across if sizes[k] > 1] or [sweep], key=in_chunks)
        sizes[thickest] -= 1 + sizes[thickest] // 16
    return Route(counts, (*sizes[:sweep], 1, *sizes[sweep + 1 :]), sweep, sizes[sweep])
