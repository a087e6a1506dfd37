"""Cutting tiles with their halos from an input, as new arrays for `fn`."""

import functools
from collections.abc import Callable, Sequence

from tensorsmith.copying.engine import copy_into
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape
from tensorsmith.tiling.boundary import STATISTICS, Boundary, Source, Statistics, stretches_read
from tensorsmith.tiling.boxes import Box
from tensorsmith.tiling.concat import concat
from tensorsmith.tiling.mapping.grid import Tile
from tensorsmith.tiling.mapping.options import Input, Mapping
from tensorsmith.tiling.mapping.route import Route, Traffic
from tensorsmith.tiling.mapping.sliding import SlidingMosaic
from tensorsmith.tiling.mapping.stores import Background, Store


def _boundary(
    mapping: Mapping, given: Input, read: Callable[[Box], Array], steps: Shape, bounds: Box | None
) -> Boundary:
    mode, lengths, statistics = mapping.boundary, mapping.grid.lengths, None
    if mode in STATISTICS:
        statistics = Statistics(mode, read, bounds or [slice(0, n) for n in lengths], steps)
    halos = tuple([axis.halo for axis in mapping.grid.axes])
    return Boundary(mode, lengths, halos, given.fill, statistics)


def stretches_for(mapping: Mapping, block: Sequence[range]) -> list[list[slice]]:
    """What a block of tiles reads of each tiled axis."""
    axes = zip(mapping.grid.axes, block, mapping.grid.lengths, strict=True)
    return [stretches_read(axis.spans(tiles), n, mapping.boundary) for axis, tiles, n in axes]


class Reader:
    """Cuts tiles from an input that can be read in any order."""

    def __init__(
        self, mapping: Mapping, given: Input, source: Source, bounds: Box | None = None
    ) -> None:
        """`bounds` is the box that the source lies in, if that is not all of the input."""
        self._source, self._shape = source, functools.cache(given.form.shape)
        self._order = (0, *[axis + 1 for axis in given.form.order])
        steps = tuple([axis.tile for axis in mapping.grid.axes])
        self._boundary = _boundary(mapping, given, source.read, steps, bounds)

    def stack(self, batch: Sequence[Tile], count: int) -> Array:
        """The tiles along a new first axis of length `count`."""
        stack = memory.allocate((count, *self._shape(batch[0].shape)), self._source.dtype)
        slots = stack.transpose(self._order)
        for slot, tile in enumerate(batch):
            self._boundary.read_into(slots[slot, ...], self._source, tile.box)
        # A model may choke on a blank tile, but not on one that it has to take anyway.
        for slot in range(len(batch), count):
            copy_into(stack[slot, ...], stack[0, ...])
        return stack


def traffic_of_reading(mapping: Mapping, given: Input, store: Store) -> Traffic:
    axes = mapping.grid.axes
    reaches = [(axis.halo, axis.halo + 2 * axis.margin) for axis in axes]
    return Traffic.of(store, given.form, axes, reaches)


class StoreReader(Reader):
    """Cuts each tile as the route passes it, since by its batch's turn its chunks may be gone."""

    def __init__(
        self,
        mapping: Mapping,
        given: Input,
        store: Store,
        route: Route,
        background: Background | None,
    ) -> None:
        read = functools.partial(store.read, given.form)
        steps = traffic_of_reading(mapping, given, store).pieces(route)
        background = background if store.is_thread_safe else None
        self._mosaic = SlidingMosaic(read, mapping.grid.lengths, steps, route.sweep, background)
        super().__init__(mapping, given, self._mosaic)
        self._boundary = _boundary(mapping, given, read, steps, None)
        self._mapping, self._route = mapping, route
        self._column: list[range] | None = None
        self._ready: dict[Shape, Array] = {}

    def visit(self, tile: Tile) -> None:
        """Tiles must come in the order of the route."""
        if (column := self._route.column_of(tile.place)) != self._column:
            self._mosaic.move_to(stretches_for(self._mapping, column))
            self._column = column
        self._ready[tile.place] = super().stack([tile], 1)

    def stack(self, batch: Sequence[Tile], count: int) -> Array:
        stacks = [self._ready.pop(tile.place) for tile in batch]
        joined: Array = (
            concat(stacks + stacks[:1] * (count - len(batch))) if count > 1 else stacks[0]
        )
        return joined
