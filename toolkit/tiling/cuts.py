"""Where one axis is cut into tiles. Everything follows from a few numbers, so nothing is listed."""

import itertools
from typing import NamedTuple

from tensorsmith.tiling.shape import aligned
from tensorsmith.tiling.windows import Window


class TileGroup(NamedTuple):
    """Neighbouring tiles that differ only in their origins, which are `Cuts.step` apart."""

    first: int
    tiles: int
    extent: int
    # What the next tile does not cover.
    kept: int


class Cuts:
    """Tiles of at most `limit` elements, each of which ends with a whole window.

    The next tile starts where the next window does, so neighbours share `field - stride` elements.
    """

    def __init__(self, length: int, limit: int, window: Window) -> None:
        self.length, self.limit, self.window = length, limit, window
        field, stride, before = window.field, window.stride, window.before
        self.halo = field - stride
        self.step = ((limit - field) // stride + 1) * stride
        self._second = ((limit + before - field) // stride + 1) * stride - before
        if length <= limit:
            self.count = min(length, 1)
        else:
            # The cuts end at the first tile that holds the rest, or when a stride skips the rest.
            to_hold_rest = 1 - min(0, (self._second + limit - length) // self.step)
            self.count = 1 + min(to_hold_rest, max(0, -((self._second - length) // self.step)))

    def origin(self, tile: int) -> int:
        return tile and self._second + (tile - 1) * self.step

    def extent(self, tile: int) -> int:
        if (rest := self.length - self.origin(tile)) <= self.limit:
            return rest
        # A first tile whose windows lie wholly in the padding still holds an element.
        return max(1, (self.step if tile else self._second) + self.halo)

    def slice(self, tile: int) -> slice:
        start = self.origin(tile)
        return slice(start, start + self.extent(tile))

    def pads(self, tile: int) -> tuple[int, int]:
        window, after = self.window, 0
        if tile == self.count - 1:
            skipped = self.length - self.origin(tile) - self.extent(tile)
            last_start = (window.positions(self.length) - 1) * window.stride - window.before
            # Windows past skipped elements lie wholly in the padding, but must keep their places.
            if not skipped or last_start >= self.length:
                after = window.after + skipped
        return 0 if tile else window.before, after

    def stored_before(self, tile: int, alignment: int) -> int:
        """The sum of the extents of the tiles before this one, each rounded up."""
        if tile == 0:
            return 0
        first, middle, last = (aligned(self.extent(k), alignment) for k in (0, 1, tile - 1))
        return first if tile == 1 else first + (tile - 2) * middle + last

    def groups(self) -> list[TileGroup]:
        """All the tiles, in at most three groups."""
        groups: list[TileGroup] = []
        edges = sorted({0, min(1, self.count), max(0, self.count - 1), self.count})
        for first, end in itertools.pairwise(edges):
            extent, gap = self.extent(first), self.origin(first + 1) - self.origin(first)
            group = TileGroup(
                first, end - first, extent, extent if end == self.count else min(extent, gap)
            )
            evenly_spaced = self.origin(first) - self.origin(max(0, first - 1)) == self.step
            if evenly_spaced and groups[-1][2:] == group[2:]:
                group = group._replace(first=groups[-1].first, tiles=end - groups.pop().first)
            groups.append(group)
        return groups
