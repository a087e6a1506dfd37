"""Taking the product of some pivots' columns and rows from later columns of a front."""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import (
    lane_count,
    load_first,
    prefetch,
    registers_of,
    store,
    subtract_tile,
    tile_row,
    window,
)
from tensorsmith.kernels.solvers.numeric.front import column_at, times_pivots

# A strip of so many pivots stays in the first cache, and their rows of so many columns in the next.
DEPTH, MOST_COLUMNS = 128, 256
_MOST_HEIGHT = 48
UPDATE_ROOM = DEPTH * (_MOST_HEIGHT + MOST_COLUMNS)


@helper
def _pack_factors(front: Any, side: Any, pivots: Any, columns: Any, factors: Any) -> None:
    zeros = tile_row(side)
    width, depth = lane_count(zeros), pivots[1] - pivots[0]
    for step in range(depth):
        at = step * width
        for column in range(columns[0], columns[1], width):
            row = times_pivots(front, side, pivots[0] + step, column, columns[1] - column, zeros)
            store(factors, at, row)
            at += depth * width


@helper
def _pack_strip(side: Any, rows: int, pivots: Any, row: int, strip: Any) -> None:
    zeros = registers_of(side, 1)
    lanes, at, to = lane_count(zeros), column_at(pivots[0], rows) + row, 0
    for pivot in range(pivots[0], pivots[1]):
        for register in range(3):
            top = register * lanes
            store(strip, to + top, load_first(side, at + top, rows - row - top, zeros))
            prefetch(side, at + top + 4 * lanes - 1)
        at, to = at + rows - pivot - 1, to + 3 * lanes


@routine
def subtract_product(
    front: Any, side: int, pivots: Any, columns: Any, target: Any, origin: int, room: Any
) -> None:
    """Subtract the pivots' product from some columns of one side.

    The columns lie in `target` as they would in a packed triangle that starts at `origin`.

    `pivots` and `columns` are each a start and an end.
    """
    left, right = (front.upper, front.lower) if side else (front.lower, front.upper)
    height, width = 3 * lane_count(registers_of(left, 1)), lane_count(tile_row(left))
    strip = window(room, 0, DEPTH * _MOST_HEIGHT)
    factors = window(room, strip.size, DEPTH * MOST_COLUMNS)
    rows = front.rows
    for first in range(columns[0], columns[1], MOST_COLUMNS):
        last = min(first + MOST_COLUMNS, columns[1])
        for pivot in range(pivots[0], pivots[1], DEPTH):
            depth = min(DEPTH, pivots[1] - pivot)
            _pack_factors(front, right, (pivot, pivot + depth), (first, last), factors)
            for row in range(first, rows, height):
                _pack_strip(left, rows, (pivot, pivot + depth), row, strip)
                for column in range(first, min(last, row + height), width):
                    corner = origin + column_at(column, rows) + row
                    tile = corner, rows - column - 1, row - column, rows - row, last - column
                    own_factors = window(factors, (column - first) * depth, width * depth)
                    subtract_tile(target, tile, strip, own_factors, depth)


@helper
def update_summed(front: Any, pivots: Any, columns: Any, room: Any) -> None:
    """The same for summed columns, on each side."""
    for side in range(front.sides):
        target = front.upper if side else front.lower
        subtract_product(front, side, pivots, columns, target, 0, room)
