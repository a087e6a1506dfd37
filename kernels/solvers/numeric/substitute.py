"""Substitution with one front's triangle, four columns at a time.

`x` has a row of right sides for each row of the front, as many as `like` has lanes. With one right
side, vectors run down the columns instead.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import (
    add,
    lane_count,
    load_first,
    load_like,
    multiply_add,
    prefetch,
    registers_of,
    repeated,
    scaled,
    store,
    store_first,
    sum_lanes,
)
from tensorsmith.kernels.solvers.numeric.front import column_at

# The factor is fetched so many values beyond the next four columns, which may be the next front's.
_AHEAD = 512
# Over so few rows, a vector would spend longer waiting for the store before it than it saves.
_FEW_ROWS = 12


@helper
def _four_columns(first: int, end: int, rows: int) -> tuple[int, int, int, int]:
    """The offsets of four columns. The last one before `end` stands in for any that are missing."""
    return (
        column_at(first, rows),
        column_at(min(first + 1, end - 1), rows),
        column_at(min(first + 2, end - 1), rows),
        column_at(end - 1, rows),
    )


@helper
def _row_of(x: Any, row: int, like: Any) -> Any:
    return load_like(x, row * lane_count(like), like)


@helper
def _settle(x: Any, row: int, solution: Any) -> Any:
    """Store a row of the solution. Returns it negated, to be added to the others."""
    store(x, row * lane_count(solution), solution)
    return scaled(-1.0, solution)


@helper
def _solve_down(side: Any, at: Any, first: int, end: int, x: Any, like: Any) -> Any:
    """Substitute forwards within four columns.

    Returns their solutions negated, or zeros if missing.
    """
    one, two, three, four = scaled(-1.0, _row_of(x, first, like)), like, like, like
    if first + 1 < end:
        row = first + 1
        two = _settle(x, row, multiply_add(_row_of(x, row, like), side[at[0] + row], one))
    if first + 2 < end:
        row = first + 2
        total = multiply_add(_row_of(x, row, like), side[at[0] + row], one)
        three = _settle(x, row, multiply_add(total, side[at[1] + row], two))
    if first + 3 < end:
        row = first + 3
        total = multiply_add(_row_of(x, row, like), side[at[0] + row], one)
        total = multiply_add(total, side[at[1] + row], two)
        four = _settle(x, row, multiply_add(total, side[at[2] + row], three))
    return one, two, three, four


@helper
def _solve_up(side: Any, at: Any, first: int, end: int, x: Any, sums: Any) -> None:
    """Substitute backwards within four columns. `sums` are their products with the rows below."""
    one, two, three, four = sums
    if first + 3 < end:
        row = first + 3
        known = _settle(x, row, add(_row_of(x, row, one), scaled(-1.0, four)))
        one = multiply_add(one, -side[at[0] + row], known)
        two = multiply_add(two, -side[at[1] + row], known)
        three = multiply_add(three, -side[at[2] + row], known)
    if first + 2 < end:
        row = first + 2
        known = _settle(x, row, add(_row_of(x, row, one), scaled(-1.0, three)))
        one = multiply_add(one, -side[at[0] + row], known)
        two = multiply_add(two, -side[at[1] + row], known)
    if first + 1 < end:
        row = first + 1
        known = _settle(x, row, add(_row_of(x, row, one), scaled(-1.0, two)))
        one = multiply_add(one, -side[at[0] + row], known)
    _settle(x, first, add(_row_of(x, first, one), scaled(-1.0, one)))


@helper
def forward(side: Any, rows: int, done: int, x: Any, like: Any) -> None:
    for first in range(0, done, 4):
        end = min(first + 4, done)
        at, ahead = _four_columns(first, end, rows), 4 * (rows - first) + _AHEAD
        knowns = _solve_down(side, at, first, end, x, like)
        if lane_count(like) == 1 and rows - end > _FEW_ROWS:
            zeros = registers_of(side, 1)
            for row in range(end, rows, lane_count(zeros)):
                stretch = load_first(x, row, rows - row, zeros)
                for step in range(4):
                    prefetch(side, at[step] + row + ahead)
                    factors = load_first(side, at[step] + row, rows - row, zeros)
                    stretch = multiply_add(stretch, sum_lanes(knowns[step]), factors)
                store_first(x, row, rows - row, stretch)
        else:
            for row in range(end, rows):
                prefetch(side, at[0] + first + 4 * (row - first) + ahead)
                total = _row_of(x, row, like)
                for step in range(4):
                    total = multiply_add(total, side[at[step] + row], knowns[step])
                store(x, row * lane_count(like), total)


@helper
def _dot_columns(side: Any, at: Any, start: int, rows: int, x: Any, like: Any) -> Any:
    one = two = three = four = zeros = registers_of(side, 1)
    for row in range(start, rows, lane_count(zeros)):
        for step in range(4):
            prefetch(side, at[step] + row - 4 * (rows - start) - _AHEAD)
        known = load_first(x, row, rows - row, zeros)
        one = multiply_add(one, known, load_first(side, at[0] + row, rows - row, zeros))
        two = multiply_add(two, known, load_first(side, at[1] + row, rows - row, zeros))
        three = multiply_add(three, known, load_first(side, at[2] + row, rows - row, zeros))
        four = multiply_add(four, known, load_first(side, at[3] + row, rows - row, zeros))
    return (
        repeated(sum_lanes(one), like),
        repeated(sum_lanes(two), like),
        repeated(sum_lanes(three), like),
        repeated(sum_lanes(four), like),
    )


@helper
def _combine_rows(side: Any, at: Any, start: int, rows: int, x: Any, like: Any) -> Any:
    """Multiply four columns by the rows of `x` from `start` on.

    It goes from the last row up, since the first has only just been solved.
    """
    one = two = three = four = like
    for row in range(rows - 1, start - 1, -1):
        prefetch(side, at[0] + start - 4 * (rows - row) - _AHEAD)
        known = _row_of(x, row, like)
        one = multiply_add(one, side[at[0] + row], known)
        two = multiply_add(two, side[at[1] + row], known)
        three = multiply_add(three, side[at[2] + row], known)
        four = multiply_add(four, side[at[3] + row], known)
    return one, two, three, four


@helper
def backward(side: Any, rows: int, done: int, x: Any, like: Any) -> None:
    """Substitute backwards, with the triangle's transpose."""
    for first in range((done - 1) & -4, -1, -4):
        end = min(first + 4, done)
        at = _four_columns(first, end, rows)
        if lane_count(like) == 1 and rows - end > _FEW_ROWS:
            sums = _dot_columns(side, at, end, rows, x, like)
        else:
            sums = _combine_rows(side, at, end, rows, x, like)
        _solve_up(side, at, first, end, x, sums)
