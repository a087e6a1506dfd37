"""Choosing and eliminating pivots in a window of a front's summed columns.

A candidate column is brought up to date in a workspace, so one that fails leaves no trace. The
tests assume a matrix that is scaled to entries of about 1.
"""

from typing import Any, NamedTuple

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import (
    conjugate_if,
    converted,
    highest_peak,
    lane_count,
    load_first,
    load_like,
    multiply_add,
    raise_peaks,
    registers_of,
    scaled,
    store,
    store_first,
    window,
    zeros,
)
from tensorsmith.kernels.solvers.numeric.front import column_at, magnitude, reciprocal, times_pivots
from tensorsmith.kernels.solvers.numeric.swaps import swap_lines, swap_symmetrically
from tensorsmith.kernels.solvers.numeric.update import update_summed

ZERO_COLUMN = -1
# The window is updated after so many pivots, unless only a few columns are left.
_BATCH, _FEW = 16, 8
# A vector's worth beyond a column, and room for the factors of a batch.
COLUMN_SPARE = 32
# A symmetric pivot is also safe if its update stays below this, as each of a definite matrix does.
_MOST_GROWTH = 16.0


class Pivoting(NamedTuple):
    # A pivot's least share of its column's largest value.
    threshold: float
    # A column below this is zero.
    negligible: float
    # By position. Two that form a block get two values with the block's determinant and inertia.
    pivots: Any
    column: Any
    partner: Any
    factors: Any
    room: Any


@helper
def _updated_column(
    front: Any, side: int, column: int, pending: int, done: int, factors: Any, out: Any
) -> float:
    """Copy a column into `out`, from the diagonal down, and return its largest magnitude.

    The copy is updated by the pivots from `pending` to `done`.
    """
    own, other = (front.upper, front.lower) if side else (front.lower, front.upper)
    rows, count = front.rows, done - pending
    for step in range(count):
        factor = times_pivots(front, other, pending + step, column, 1, zeros(own, 1))
        store(factors, step, scaled(-1.0, factor))
    peaks = like = registers_of(own, 2)
    start, first_at = column_at(column, rows), column_at(pending, rows)
    for row in range(column, rows, lane_count(like)):
        total, at = load_first(own, start + row, rows - row, like), first_at + row
        for step in range(count):
            total = multiply_add(total, factors[step], load_first(own, at, rows - row, like))
            at += rows - pending - step - 1
        store(out, row - column, total)
        peaks = raise_peaks(peaks, total)
    return float(highest_peak(peaks))


@helper
def _write_column(side: Any, rows: int, column: int, pivot: Any, values: Any) -> None:
    like, factor = registers_of(side, 2), reciprocal(pivot, side)
    at, count = column_at(column, rows) + column, rows - column
    for row in range(0, count, lane_count(like)):
        divided = multiply_add(like, factor, load_like(values, row, like))
        store_first(side, at + row, count - row, divided)
    side[at] = pivot


@helper
def _largest(values: Any, start: int, end: int) -> tuple[int, float]:
    where, peak = start, 0.0
    for at in range(start, end):
        if magnitude(values[at]) > peak:
            where, peak = at, magnitude(values[at])
    return where, peak


@helper
def _diagonal(front: Any, values: Any) -> Any:
    return converted(values[0].real, values) if front.is_hermitian else values[0]


@routine
def _try_block(front: Any, labels: Any, state: Any, pending: int, done: int, end: int) -> int:
    """Try a 2 x 2 pivot with the column's largest value in the window, by Duff and Reid's test."""
    first, second, count = state.column, state.partner, front.rows - done
    offset, size = _largest(first, 1, end - done)
    if size <= state.negligible:
        return 0
    swap_symmetrically(front, labels, done + 1, done + offset)
    first[1], first[offset] = first[offset], first[1]
    _updated_column(front, 0, done + 1, pending, done, state.factors, second)
    top, below, bottom = _diagonal(front, first), first[1], _diagonal(front, second)
    above = conjugate_if(front.is_hermitian, below)
    determinant = top * bottom - below * above
    first_peak, second_peak = _largest(first, 2, count)[1], _largest(second, 1, count - 1)[1]
    growth = max(
        magnitude(bottom) * first_peak + size * second_peak,
        size * first_peak + magnitude(top) * second_peak,
    )
    if not magnitude(determinant) >= max(state.threshold * growth, 0.5 * size * size):
        swap_symmetrically(front, labels, done + 1, done + offset)
        return 0

    lower, inverse = front.lower, reciprocal(determinant, first)
    first_at, second_at = column_at(done, front.rows) + done, column_at(done + 1, front.rows) + done
    for row in range(2, count):
        lower[first_at + row] = (first[row] * bottom - second[row - 1] * below) * inverse
        lower[second_at + row] = (second[row - 1] * top - first[row] * above) * inverse
    lower[first_at], lower[first_at + 1], lower[second_at + 1] = top, 0, bottom
    front.couplings[done] = below
    signed = size if top.real > 0 else -size
    state.pivots[labels[done]], state.pivots[labels[done + 1]] = signed, determinant * (1 / signed)
    return 2


@helper
def _try_column(front: Any, labels: Any, state: Any, pending: int, done: int, end: int) -> int:
    """Returns how many pivots it took, or ZERO_COLUMN."""
    values, pivot = state.column, state.column[0]
    for side in range(front.sides):
        peak = _updated_column(front, side, done, pending, done, state.factors, values)
        if side == 0:
            if not peak > state.negligible:
                return ZERO_COLUMN
            pivot = _diagonal(front, values)
            if magnitude(pivot) < state.threshold * peak:
                if front.sides == 2:
                    offset, size = _largest(values, 0, end - done)
                    if size < state.threshold * peak:
                        return 0
                    swap_lines(front, labels, 0, done, done + offset)
                    pivot, values[offset] = values[offset], pivot
                elif peak * peak > _MOST_GROWTH * magnitude(pivot):
                    return _try_block(front, labels, state, pending, done, end)
        _write_column(front.upper if side else front.lower, front.rows, done, pivot, values)
    state.pivots[labels[done]] = pivot
    return 1


@helper
def eliminate_window(front: Any, labels: Any, state: Any, done: int, end: int) -> int:
    """Eliminate the columns from `done` to `end`. Returns the new `done`, or ZERO_COLUMN.

    Columns that fail go to the window's end, and are tried again for as long as any succeeds.
    """
    pending, untried_end, done_before = done, end, done
    while done < end:
        if done >= untried_end:
            if done == done_before:
                break
            untried_end, done_before = end, done
        taken = _try_column(front, labels, state, pending, done, end)
        if taken == ZERO_COLUMN:
            return ZERO_COLUMN
        done += taken
        if taken == 0:
            untried_end -= 1
            swap_symmetrically(front, labels, done, untried_end)
        elif done - pending >= _BATCH and end - done > _FEW:
            update_summed(front, (pending, done), (done, end), state.room)
            pending = done
    if done < end:
        update_summed(front, (pending, done), (done, end), state.room)
    return done


@helper
def invert_pivots(front: Any, done: int) -> None:
    """Replace D with its inverse, once no update needs it."""
    lower, couplings, pivot = front.lower, front.couplings, 0
    while pivot < done:
        first = column_at(pivot, front.rows) + pivot
        if couplings[pivot] == 0:
            lower[first] = reciprocal(lower[first], lower)
            pivot += 1
            continue
        second, below = column_at(pivot + 1, front.rows) + pivot + 1, couplings[pivot]
        determinant = lower[first] * lower[second] - below * conjugate_if(front.is_hermitian, below)
        inverse = reciprocal(determinant, lower)
        lower[first], lower[second] = lower[second] * inverse, lower[first] * inverse
        couplings[pivot] = -below * inverse
        pivot += 2


@helper
def pivoting_in(room: Any, threshold: float, negligible: float, pivots: Any) -> Pivoting:
    """`room` has what an update needs, and then two columns and COLUMN_SPARE three times."""
    size = pivots.size + COLUMN_SPARE
    end = room.size - COLUMN_SPARE
    column, partner = window(room, end - 2 * size, size), window(room, end - size, size)
    factors = window(room, end, COLUMN_SPARE)
    return Pivoting(threshold, negligible, pivots, column, partner, factors, room)
