"""What XLA's tiles do to an array's physical dimensions, which run from major to minor."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from tensorsmith.core.checks import Shape
from tensorsmith.core.indexing import ravel, unravel

Item = TypeVar("Item")
Tile = tuple[int | Literal["*"], ...]


def covered(items: Sequence[Item], tile: Tile, unit: Item) -> tuple[list[Item], list[Item]]:
    """The items before a tile and those under it, with `unit` in front if there are too few."""
    items = [unit] * (len(tile) - len(items)) + list(items)
    return items[: -len(tile)], items[-len(tile) :]


def joined(bounds: Shape, tile: Tile) -> tuple[Shape, Shape]:
    """The bounds with each starred one folded into the next, and the tile without its stars."""
    result, under = covered(bounds, tile, 1)
    carried = 1
    for bound, size in zip(under, tile, strict=True):
        carried *= bound
        if size != "*":
            result.append(carried)
            carried = 1
    return tuple(result), tuple(size for size in tile if size != "*")


def tiled_bounds(bounds: Shape, tiles: Sequence[Tile]) -> Shape:
    for tile in tiles:
        bounds, sizes = joined(bounds, tile)
        leading, under = covered(bounds, sizes, 1)
        bounds = (*leading, *(-(-n // size) for n, size in zip(under, sizes, strict=True)), *sizes)
    return bounds


def tiled_offset(index: Shape, bounds: Shape, tiles: Sequence[Tile]) -> int:
    # Folding leaves an element's position as it is, so that is what is carried along.
    position = ravel(index, bounds)
    for tile in tiles:
        bounds, sizes = joined(bounds, tile)
        leading, under = covered(unravel(position, bounds), sizes, 0)
        outer, inner = zip(*map(divmod, under, sizes), strict=True)
        bounds = tiled_bounds(bounds, [sizes])
        position = ravel((*leading, *outer, *inner), bounds)
    return position


def reach(tiles: Sequence[Tile]) -> int:
    """How many of the most minor dimensions the tiles touch."""
    touched = present = 0
    for tile in tiles:
        added = max(0, len(tile) - present)
        touched += added
        present += added - len(tile) + 2 * sum(size != "*" for size in tile)
    return touched
