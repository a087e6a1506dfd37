"""Weighted sums over a window, in float64. Terms are added in the order given, and never fused."""

from typing import Any

from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Numbers, Reals, RealsOut, ResultsOut, Words
from tensorsmith.kernels.simd import (
    add,
    lane_count,
    load_like,
    registers_of,
    repeated,
    scaled,
    store,
    window,
)
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.windows.tiles import (
    EXTENT,
    PLANE_STEP,
    ROW_STEP,
    TILE,
    TILES,
    copy_tile,
    fetch_stretch,
    row_at,
    store_truncated,
    tile_of,
)

# What follows the first term: single values, or two under one weight.
SINGLES, SUMS, DIFFERENCES = range(3)
# A vector may reach so far past a row.
OVERHANG = 32


@helper
def _sum_row(
    room: Any, at: int, kind: int, start: float, offsets: Any, weights: Any, sums: Any, width: int
) -> None:
    like, count = registers_of(room, 4), weights.size
    for column in range(0, width, lane_count(like)):
        here = at + column
        first = scaled(weights[0], load_like(room, here + offsets[0], like))
        total = add(repeated(start, like), first)
        if kind == SINGLES:
            for tap in range(1, count):
                total = add(total, scaled(weights[tap], load_like(room, here + offsets[tap], like)))
        elif kind == SUMS:
            for tap in range(1, count):
                left = load_like(room, here + offsets[tap], like)
                right = load_like(room, here + offsets[count + tap], like)
                total = add(total, scaled(weights[tap], add(left, right)))
        else:
            for tap in range(1, count):
                left = load_like(room, here + offsets[tap], like)
                right = load_like(room, here + offsets[count + tap], like)
                total = add(total, scaled(weights[tap], add(left, scaled(-1.0, right))))
        store(sums, column, total)


@kernel
def correlate_tiles(
    task: int,
    x: Numbers,
    grid: Words,
    constant: float,
    kind: int,
    start: float,
    offsets: Words,
    weights: Reals,
    out: ResultsOut,
    rooms: RealsOut,
    room_size: int,
) -> int:
    """`offsets` lead to each weight's value in a copied tile, and then to each one's second value.

    A thread's room has a row of sums and then a copied tile, each with an OVERHANG.
    """
    chunk, chunks, slot = my_share(task)
    sums = window(rooms, slot * room_size, grid[TILE + 2] + OVERHANG)
    room = window(rooms, slot * room_size + sums.size, room_size - sums.size)
    first, last = even_share(grid[TILES], chunk, chunks)
    for number in range(first, last):
        tile = tile_of(grid, number)
        copy_tile(x, grid, tile, constant, room)
        for plane in range(tile.planes):
            for row in range(tile.rows):
                at = plane * grid[PLANE_STEP] + row * grid[ROW_STEP]
                to = row_at(grid, tile, tile.z + plane, tile.y + row) + tile.x
                fetch_stretch(out, to + 2 * grid[EXTENT + 2], tile.width)
                _sum_row(room, at, kind, start, offsets, weights, sums, tile.width)
                store_truncated(sums, window(out, to, tile.width))
    return OK
