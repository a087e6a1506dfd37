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
    scaled,
    store,
    store_first,
    sum_lanes,
    zero,
)
from tensorsmith.kernels.solvers.numeric.front import column_at

# The factor is fetched so many values beyond the next four columns, which may be the next front's.
_AHEAD = 512
# Over so few rows, a vector would spend longer waiting for the store before it than it saves.
_FEW_ROWS = 12


@helper
def _four_columns(first: int, end: int, rows: int) -> tuple[int, int, int, int]:
    """Where they lie. The last one before `end` stands in for those that are missing."""
    return (
        column_at(first, rows),
        column_at(min(first + 1, end - 1), rows),
        column_at(min(first + 2, end - 1), rows),
        column_at(end - 1, rows),
    )


@helper
def _negated_value(x: Any, row: int, end: int) -> Any:
    return -x[row] if row < end else zero(x)


@helper
def _negated_row(x: Any, row: int, end: int, like: Any) -> Any:
    return scaled(-1.0, load_like(x, row * lane_count(like), like)) if row < end else like


@helper
def _subtract_from_row(x: Any, row: int, vector: Any) -> None:
    at = row * lane_count(vector)
    store(x, at, add(load_like(x, at, vector), scaled(-1.0, vector)))


@helper
def forward(side: Any, rows: int, done: int, x: Any, like: Any) -> None:
    lanes = lane_count(like)
    for first in range(0, done, 4):
        end = min(first + 4, done)
        for column in range(first, end - 1):
            known, at = _negated_row(x, column, end, like), column_at(column, rows)
            for row in range(column + 1, end):
                total = multiply_add(load_like(x, row * lanes, like), side[at + row], known)
                store(x, row * lanes, total)

        at, ahead = _four_columns(first, end, rows), 4 * (rows - first) + _AHEAD
        if lanes == 1 and rows - end > _FEW_ROWS:
            zeros = registers_of(side, 1)
            values = (
                -x[first],
                _negated_value(x, first + 1, end),
                _negated_value(x, first + 2, end),
                _negated_value(x, first + 3, end),
            )
            for row in range(end, rows, lane_count(zeros)):
                stretch = load_first(x, row, rows - row, zeros)
                for step in range(4):
                    prefetch(side, at[step] + row + ahead)
                    factors = load_first(side, at[step] + row, rows - row, zeros)
                    stretch = multiply_add(stretch, values[step], factors)
                store_first(x, row, rows - row, stretch)
        else:
            knowns = (
                _negated_row(x, first, end, like),
                _negated_row(x, first + 1, end, like),
                _negated_row(x, first + 2, end, like),
                _negated_row(x, first + 3, end, like),
            )
            for row in range(end, rows):
                total = load_like(x, row * lanes, like)
                prefetch(side, at[0] + first + 4 * (row - first) + ahead)
                for step in range(4):
                    total = multiply_add(total, side[at[step] + row], knowns[step])
                store(x, row * lanes, total)


@helper
def _dot_columns(side: Any, at: Any, start: int, rows: int, x: Any) -> Any:
    one = two = three = four = zeros = registers_of(side, 1)
    for row in range(start, rows, lane_count(zeros)):
        for step in range(4):
            prefetch(side, at[step] + row - 4 * (rows - start) - _AHEAD)
        known = load_first(x, row, rows - row, zeros)
        one = multiply_add(one, known, load_first(side, at[0] + row, rows - row, zeros))
        two = multiply_add(two, known, load_first(side, at[1] + row, rows - row, zeros))
        three = multiply_add(three, known, load_first(side, at[2] + row, rows - row, zeros))
        four = multiply_add(four, known, load_first(side, at[3] + row, rows - row, zeros))
    return sum_lanes(one), sum_lanes(two), sum_lanes(three), sum_lanes(four)


@helper
def _combine_rows(side: Any, at: Any, start: int, rows: int, x: Any, like: Any) -> Any:
    one = two = three = four = like
    for row in range(start, rows):
        prefetch(side, at[0] + start - 4 * (row - start) - _AHEAD)
        known = load_like(x, row * lane_count(like), like)
        one = multiply_add(one, side[at[0] + row], known)
        two = multiply_add(two, side[at[1] + row], known)
        three = multiply_add(three, side[at[2] + row], known)
        four = multiply_add(four, side[at[3] + row], known)
    return one, two, three, four


@helper
def backward(side: Any, rows: int, done: int, x: Any, like: Any) -> None:
    """With the triangle's transpose."""
    lanes = lane_count(like)
    for first in range((done - 1) & -4, -1, -4):
        end = min(first + 4, done)
        at = _four_columns(first, end, rows)
        if lanes == 1 and rows - end > _FEW_ROWS:
            dots = _dot_columns(side, at, end, rows, x)
            for step in range(4):
                if first + step < end:
                    x[first + step] -= dots[step]
        else:
            sums = _combine_rows(side, at, end, rows, x, like)
            for step in range(4):
                if first + step < end:
                    _subtract_from_row(x, first + step, sums[step])

        for row in range(end - 1, first, -1):
            known = _negated_row(x, row, end, like)
            for column in range(first, row):
                factor = side[column_at(column, rows) + row]
                total = multiply_add(load_like(x, column * lanes, like), factor, known)
                store(x, column * lanes, total)
