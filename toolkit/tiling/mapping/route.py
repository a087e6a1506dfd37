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

# Bands grow while a chunk is coded more often than the first number on average, and while a store
# then holds at most the second number of chunks.
_LIMITS = (1.34, 16), (3.5, 64)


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

    def codings(self, sizes: Shape, sweep: int) -> float:
        """How often a chunk is coded on average, in bands of `sizes` tiles."""
        total = 1.0
        for number, (axis, tiles, chunk) in enumerate(
            zip(self.axes, sizes, self.chunks, strict=True)
        ):
            width = self.step(number, tiles) if number == sweep else tiles * axis.tile
            grain = math.gcd(width, chunk)
            beyond = sum(-(-reach // grain) for reach in self.reaches[number] if number != sweep)
            total *= min((width + (beyond - 1) * grain + chunk) / width, -(-axis.tiles // tiles))
        return total

    def held(self, sizes: Shape, sweep: int) -> int:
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
        return [
            range(start := index - index % size, min(start + size, count))
            for index, size, count in zip(place, self.column, self.counts, strict=True)
        ]

    def places(self) -> Iterator[Shape]:
        if all(self.counts):
            corners = [range(0, n, size) for n, size in zip(self.counts, self.column, strict=True)]
            for corner in places_in(corners):
                yield from places_in(self.column_of(corner))

    def turn(self, place: Shape) -> tuple[list[int], Shape]:
        """Sorts places into the order of `places`. It rises with the index on every axis."""
        return [index // size for index, size in zip(place, self.column, strict=True)], place


def _larger(sizes: Shape, number: int, stores: Sequence[Traffic]) -> Iterator[Shape]:
    """Sizes that are larger on one axis: by steps of a half, or so that they end with a chunk."""
    size, count = sizes[number], stores[0].axes[number].tiles
    tried = {count, *(factor << shift for factor in (2, 3) for shift in range(count.bit_length()))}
    for store in stores:
        chunk, tile = store.chunks[number], store.axes[number].tile
        for period in chunk // math.gcd(chunk, tile), -(-chunk // tile):
            tried.add((size // period + 1) * period)
    for each in sorted(tried):
        if size < each <= count:
            yield (*sizes[:number], each, *sizes[number + 1 :])


def plan_route(counts: Shape, stores: Sequence[Traffic]) -> Route:
    """Without stores the order is row-major."""
    if not stores or math.prod(counts) < 2:
        return Route(counts, counts)
    sweep = max(number for number, count in enumerate(counts) if count > 1)
    sizes, unit = (1,) * len(counts), max(store.unit for store in stores)

    def cost(sizes: Shape) -> float:
        # Squares make the store that fares worst count most.
        return sum(store.codings(sizes, sweep) ** 2 for store in stores)

    def held(sizes: Shape) -> int:
        return max(1, *(store.held(sizes, sweep) for store in stores))

    def worth(larger: Shape) -> float:
        return math.log(cost(sizes) / cost(larger)) / math.log(1.01 * held(larger) / held(sizes))

    for most_codings, most_chunks in _LIMITS:
        while max(store.codings(sizes, sweep) for store in stores) > most_codings:
            options = [
                larger
                for number in range(len(counts))
                for larger in _larger(sizes, number, stores)
                if held(larger) <= most_chunks * unit and cost(larger) < cost(sizes)
            ]
            if not options:
                break
            sizes = max(options, key=worth)
    return Route(counts, (*sizes[:sweep], 1, *sizes[sweep + 1 :]), sweep, sizes[sweep])
