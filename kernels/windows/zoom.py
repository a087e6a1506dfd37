"""Resampling where each axis has its own coordinates, as in a zoom or a shift."""

from typing import Any

from tensorsmith.kernels.partition import carve, even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Numbers,
    Reals,
    RealsOut,
    ResultsOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.simd import (
    add,
    clear,
    load,
    local_words,
    repeated,
    scaled,
    store,
    times,
    window,
)
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.windows.taps import OUTSIDE, find_taps, store_rounded

# So many rows of the result are made at once, one in each lane of a vector.
LANES = 8
# The used columns of the source follow so many slots, where the indices OUTSIDE and PADDING lead.
SLOTS = 2


@kernel
def tabulate_taps(
    coordinates: Reals, size: int, mode: int, order: int, indices: WordsOut, weights: RealsOut
) -> int:
    taps = order + 1
    for at in range(coordinates.size):
        own_indices, own_weights = (
            window(indices, at * taps, taps),
            window(weights, at * taps, taps),
        )
        find_taps(coordinates[at], size, mode, order, own_indices, own_weights)
    return OK


@helper
def _weigh_rows(
    x: Any, used: Any, starts: Any, factors: Any, constant: float, weighted: Any
) -> None:
    """Weigh one source row in each lane. A row whose start is negative is padding."""
    for column in range(used.size):
        for lane in range(LANES):
            weighted[(SLOTS + column) * LANES + lane] = x[max(starts[lane], 0) + used[column]]
    for lane in range(LANES):
        for slot in range(SLOTS + used.size if starts[lane] < 0 else SLOTS):
            weighted[slot * LANES + lane] = constant
    outer, inner = load(factors, 0, LANES), load(factors, LANES, LANES)
    for at in range(0, weighted.size, LANES):
        store(weighted, at, times(times(load(weighted, at, LANES), outer), inner))


@kernel
def zoom_rows(
    task: int,
    x: Numbers,
    height: int,
    width: int,
    plane_taps: int,
    planes: Words,
    plane_weights: Reals,
    rows: Words,
    row_weights: Reals,
    columns: Words,
    column_weights: Reals,
    used: Words,
    constant: float,
    least: float,
    most: float,
    out: ResultsOut,
    rooms: RealsOut,
    room_size: int,
    taps: Constant,
) -> int:
    """`columns` count among those that are `used`.

    Each sample is multiplied by its weights in the order of the axes, so the first two products
    serve a whole row. A thread's room has vectors: two of factors, a row of sums, and `taps` rows
    of the source with their SLOTS. Then it has one row of the result.
    """
    chunk, chunks, slot = my_share(task)
    new_height, new_width = rows.size // taps, columns.size // taps
    step, count, starts = (SLOTS + used.size) * LANES, out.size // new_width, local_words(LANES)
    factors, room = carve(window(rooms, slot * room_size, room_size), 2 * LANES)
    sums, room = carve(room, new_width * LANES)
    weighted, line = carve(room, taps * step)
    first, last = even_share((count + LANES - 1) // LANES, chunk, chunks)
    for top in range(first * LANES, last * LANES, LANES):
        clear(sums)
        for plane_tap in range(plane_taps):
            for tap in range(taps):
                for lane in range(LANES):
                    number = min(top + lane, count - 1)
                    plane = number // new_height * plane_taps + plane_tap
                    row = number % new_height * taps + tap
                    z, y = planes[plane], rows[row]
                    starts[lane] = -1 if min(z, y) < 0 else (z * height + y) * width
                    factors[lane], factors[LANES + lane] = plane_weights[plane], row_weights[row]
                _weigh_rows(x, used, starts, factors, constant, window(weighted, tap * step, step))
            for column in range(new_width):
                total, at = load(sums, column * LANES, LANES), column * taps
                for tap in range(taps):
                    for across in range(taps):
                        place = tap * step + (SLOTS + columns[at + across]) * LANES
                        samples = load(weighted, place, LANES)
                        total = add(total, scaled(column_weights[at + across], samples))
                if columns[at] == OUTSIDE:
                    total = repeated(constant, total)
                store(sums, column * LANES, total)

        for number in range(top, min(top + LANES, count)):
            z, y = planes[number // new_height * plane_taps], rows[number % new_height * taps]
            for column in range(new_width):
                found = sums[column * LANES + number - top]
                line[column] = constant if min(z, y) == OUTSIDE else found
            store_rounded(line, least, most, window(out, number * new_width, new_width))
    return OK
