"""Tiles with halos. An array is a batch of volumes, and a tile is copied out with its padding."""

from typing import Any, NamedTuple

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import converted, copy_items, prefetch, truncated, window, within

# A grid is words. For the three axes: the extents, a whole tile's, the halo's on both sides
# together and before, and where the padding's sources are listed. A source is the index that a
# position copies, or negative for the constant.
EXTENT, TILE, HALO, BEFORE, SOURCES = range(0, 15, 3)
# The number of tiles, and a copied tile's steps between rows and planes.
TILES, ROW_STEP, PLANE_STEP = range(15, 18)
GRID = 18
_ROWS_AHEAD = 6


class Tile(NamedTuple):
    # Where its volume starts in the array.
    volume: int
    z: int
    y: int
    x: int
    planes: int
    rows: int
    width: int


@helper
def _along(grid: Any, axis: int, number: int) -> tuple[int, int, int]:
    extent, size = grid[EXTENT + axis], grid[TILE + axis]
    count = (extent + size - 1) // size
    start = number % count * size
    return number // count, start, min(size, extent - start)


@helper
def tile_of(grid: Any, number: int) -> Tile:
    number, x, width = _along(grid, 2, number)
    number, y, rows = _along(grid, 1, number)
    number, z, planes = _along(grid, 0, number)
    volume = number * grid[EXTENT] * grid[EXTENT + 1] * grid[EXTENT + 2]
    return Tile(volume, z, y, x, planes, rows, width)


@helper
def row_at(grid: Any, tile: Any, z: int, y: int) -> int:
    """Where a row of the tile's volume starts in the array."""
    return int(tile.volume + (z * grid[EXTENT + 1] + y) * grid[EXTENT + 2])


@helper
def _source(grid: Any, axis: int, padded: int) -> int:
    at = padded - grid[BEFORE + axis]
    if within(at, grid[EXTENT + axis]):
        return int(at)
    return int(grid[grid[SOURCES + axis] + (padded if at < 0 else padded - grid[EXTENT + axis])])


@helper
def fetch_stretch(span: Any, at: int, count: int) -> None:
    """Prefetch the start of a stretch. The processor fetches the rest of a long one by itself."""
    for offset in range(0, min(count, 256), 16):
        prefetch(span, at + offset)


@helper
def store_truncated(values: Any, out: Any) -> None:
    for at in range(out.size):
        out[at] = truncated(values[at], out)


@helper
def copy_tile(x: Any, grid: Any, tile: Any, constant: float, room: Any) -> None:
    width, before, fill = tile.width + grid[HALO + 2], grid[BEFORE + 2], converted(constant, room)
    extent = grid[EXTENT + 2]
    start = min(max(before - tile.x, 0), width)
    end = max(min(before + extent - tile.x, width), start)
    for plane in range(tile.planes + grid[HALO]):
        z = _source(grid, 0, tile.z + plane)
        for row in range(tile.rows + grid[HALO + 1]):
            y = _source(grid, 1, tile.y + row)
            line = window(room, plane * grid[PLANE_STEP] + row * grid[ROW_STEP], width)
            if min(z, y) < 0:
                for column in range(width):
                    line[column] = fill
                continue
            at = row_at(grid, tile, z, y)
            inside = window(x, at + tile.x + start - before, end - start)
            fetch_stretch(x, at + tile.x + _ROWS_AHEAD * extent, inside.size)
            copy_items(inside, window(line, start, inside.size))
            margins = grid[SOURCES + 2] + tile.x
            for column in range(start):
                source = grid[margins + column]
                line[column] = fill if source < 0 else converted(x[at + source], room)
            for column in range(end, width):
                source = grid[margins + column - extent]
                line[column] = fill if source < 0 else converted(x[at + source], room)
