"""Filters that run along whole lines, since a line's bits would change if it were split.

An array has the shape (outer, length, inner). Its lines are numbered in that order without the
length, and a group of them is copied side by side, so that a vector runs across lines.
"""

from typing import Any

from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Numbers, RealsOut, ResultsOut, Words
from tensorsmith.kernels.simd import (
    add,
    copy_items,
    divided,
    load,
    local_words,
    prefetch,
    scaled,
    store,
    truncated,
    window,
    zeros,
)
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.windows.tiles import store_truncated

GROUP = 32
# A running mean, or the coefficients of a spline whose line goes on in one of three ways.
MEAN, MIRRORED_SPLINE, REFLECTED_SPLINE, PERIODIC_SPLINE = range(4)
# Before 1.18, SciPy's last term of a reflected line takes the sum so far for the first value.
NEARLY_REFLECTED_SPLINE = 4
_ROWS_AHEAD, _ROWS_AT_ONCE = 12, 64


@helper
def find_starts(group: int, lines: int, length: int, inner: int, starts: Any) -> bool:
    """Find where each line of a group starts, and return whether they are adjacent.

    The last line repeats to fill the group.
    """
    line = group * starts.size
    start, position = line // inner * length * inner, line % inner
    for lane in range(starts.size):
        starts[lane] = start + position
        position += line + lane + 1 < lines
        if position == inner:
            start, position = start + length * inner, 0
    is_full = (group + 1) * starts.size <= lines
    return bool(is_full and starts[starts.size - 1] - starts[0] == starts.size - 1)


@helper
def _copy_in(
    x: Any, starts: Any, is_adjacent: bool, inner: int, sources: Any, constant: float, room: Any
) -> None:
    if is_adjacent:
        for row in range(sources.size):
            at = starts[0] + sources[row] * inner
            for lane in range(0, GROUP, 8):
                prefetch(x, at + _ROWS_AHEAD * inner + lane + 7)
            if sources[row] >= 0:
                copy_items(window(x, at, GROUP), window(room, row * GROUP, GROUP))
    else:
        for top in range(0, sources.size, _ROWS_AT_ONCE):
            for lane in range(GROUP):
                start = starts[lane]
                for row in range(top, min(top + _ROWS_AT_ONCE, sources.size)):
                    room[row * GROUP + lane] = x[start + max(sources[row], 0) * inner]
    for row in range(sources.size):
        if sources[row] < 0:
            for lane in range(GROUP):
                room[row * GROUP + lane] = constant


@helper
def _copy_out(room: Any, starts: Any, is_adjacent: bool, length: int, inner: int, out: Any) -> None:
    if is_adjacent:
        for row in range(length):
            to = starts[0] + row * inner
            for lane in range(0, GROUP, 8):
                prefetch(out, to + _ROWS_AHEAD * inner + lane + 7)
            store_truncated(window(room, row * GROUP, GROUP), window(out, to, GROUP))
    else:
        for top in range(0, length, _ROWS_AT_ONCE):
            for lane in range(GROUP):
                start = starts[lane]
                for row in range(top, min(top + _ROWS_AT_ONCE, length)):
                    out[start + row * inner] = truncated(room[row * GROUP + lane], out)


@helper
def _row(room: Any, row: int) -> Any:
    return load(room, row * GROUP, GROUP)


@helper
def _less(left: Any, right: Any) -> Any:
    return add(left, scaled(-1.0, right))


@helper
def _running_mean(room: Any, length: int, size: int) -> None:
    total = zeros(room, GROUP)
    for row in range(size):
        total = add(total, _row(room, row))
    for row in range(length):
        leaving = _row(room, row)
        store(room, row * GROUP, divided(total, 1.0 * size))
        total = add(total, _less(_row(room, row + size), leaving))


@helper
def _start_forwards(room: Any, length: int, kind: int, pole: float, far: float) -> Any:
    """The first coefficient of the forward pass, summed over the line's extension to the left."""
    first, last, power = _row(room, 0), length - 1, pole
    if kind == PERIODIC_SPLINE:
        for row in range(last, 0, -1):
            first, power = add(first, scaled(power, _row(room, row))), power * pole
        return divided(first, 1 - power)
    total = add(first, scaled(far, _row(room, last)))
    for row in range(1, last):
        pair = add(_row(room, row), scaled(far, _row(room, last - row)))
        total, power = add(total, scaled(power, pair)), power * pole
    if kind == MIRRORED_SPLINE:
        return divided(total, 1 - far * far)
    if kind == REFLECTED_SPLINE:
        total = add(total, scaled(power, add(_row(room, last), scaled(far, first))))
        return add(divided(scaled(pole, total), 1 - far * far), first)
    total = add(total, scaled(power, add(_row(room, last), scaled(far, total))))
    return add(scaled(pole / (1 - far * far), total), first)


@helper
def _start_backwards(room: Any, length: int, kind: int, pole: float) -> Any:
    last = _row(room, length - 1)
    if kind == MIRRORED_SPLINE:
        return divided(
            scaled(pole, add(scaled(pole, _row(room, length - 2)), last)), pole * pole - 1
        )
    if kind != PERIODIC_SPLINE:
        return scaled(pole / (pole - 1), last)
    power = pole
    for row in range(length - 1):
        last, power = add(last, scaled(power, _row(room, row))), power * pole
    return scaled(pole / (power - 1), last)


@helper
def _spline_coefficients(room: Any, length: int, kind: int, pole: float, far: float) -> None:
    """Unser's recursive filter, there and back."""
    gain = (1.0 - pole) * (1.0 - 1.0 / pole)
    for row in range(length):
        store(room, row * GROUP, scaled(gain, _row(room, row)))
    known = _start_forwards(room, length, kind, pole, far)
    store(room, 0, known)
    for row in range(1, length):
        known = add(_row(room, row), scaled(pole, known))
        store(room, row * GROUP, known)
    known = _start_backwards(room, length, kind, pole)
    store(room, (length - 1) * GROUP, known)
    for row in range(length - 2, -1, -1):
        known = scaled(pole, _less(known, _row(room, row)))
        store(room, row * GROUP, known)


@kernel
def filter_lines(
    task: int,
    x: Numbers,
    length: int,
    inner: int,
    sources: Words,
    constant: float,
    kind: int,
    pole: float,
    far: float,
    out: ResultsOut,
    rooms: RealsOut,
) -> int:
    """`sources` pad a line, as in `tiles.py`, and a thread's room has a row for each and one more.

    `far` is the power of the pole that reaches a spline's far end.
    """
    chunk, chunks, slot = my_share(task)
    size = (sources.size + 1) * GROUP
    room, starts, lines = window(rooms, slot * size, size), local_words(GROUP), x.size // length
    first, last = even_share((lines + GROUP - 1) // GROUP, chunk, chunks)
    for group in range(first, last):
        is_adjacent = find_starts(group, lines, length, inner, starts)
        _copy_in(x, starts, is_adjacent, inner, sources, constant, room)
        if kind == MEAN:
            _running_mean(room, length, sources.size - length + 1)
        else:
            _spline_coefficients(room, length, kind, pole, far)
        _copy_out(room, starts, is_adjacent, length, inner, out)
    return OK
