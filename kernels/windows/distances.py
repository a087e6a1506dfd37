"""Squared distances to the background, an axis at a time, by the method of Maurer, Qi and Raghavan.

Arrays have the shape (outer, length, inner), as in `lines.py`.
"""

import math
from typing import Any

from tensorsmith.kernels.operators import SQRT
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Bytes, RealsOut
from tensorsmith.kernels.simd import apply, local_words, prefetch, window
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.windows.lines import find_starts

STRIP, LINES = 512, 8
_ROWS_AHEAD = 12


@kernel
def measure_first_axis(
    task: int, mask: Bytes, length: int, spacing: float, squares: RealsOut, rooms: RealsOut
) -> int:
    """A thread's room has a STRIP of columns."""
    chunk, chunks, slot = my_share(task)
    inner = mask.size // length
    first, last = even_share(inner, chunk, chunks)
    for left in range(first, last, STRIP):
        steps = window(rooms, slot * STRIP, min(STRIP, last - left))
        for column in range(steps.size):
            steps[column] = math.inf
        for at in range(left, mask.size, inner):
            for column in range(steps.size):
                count = steps[column] + 1 if mask[at + column] else 0.0
                steps[column] = squares[at + column] = count
        for at in range(left + (length - 1) * inner, -1, -inner):
            for column in range(steps.size):
                count = steps[column] = min(steps[column] + 1, squares[at + column])
                squares[at + column] = (count * spacing) * (count * spacing)
    return OK


@helper
def _measure_stretch(
    line: Any, start: int, end: int, spacing: float, places: Any, sides: Any
) -> None:
    """Keep the points that are nearest to some part of the line, and then walk along them."""
    top = -1
    for at in range(start, end):
        side = line[at]
        if side == math.inf:
            continue
        while top >= 1:
            before, after = (places[top] - places[top - 1]) * spacing, (at - places[top]) * spacing
            span = before + after
            hidden = span * sides[top] - after * sides[top - 1] - before * side
            if hidden - before * after * span <= 0:
                break
            top -= 1
        top += 1
        places[top], sides[top] = at, side
    if top < 0:
        return
    places[top + 1], sides[top + 1] = 0, math.inf
    nearest = 0
    for at in range(start, end):
        way = (places[nearest] - at) * spacing
        least = sides[nearest] + way * way
        while True:
            way = (places[nearest + 1] - at) * spacing
            square = sides[nearest + 1] + way * way
            if least <= square:
                break
            least, nearest = square, nearest + 1
        line[at] = least


@helper
def _measure_line(line: Any, spacing: float, places: Any, sides: Any) -> None:
    """Measure a line, one stretch of foreground at a time.

    The stretches are independent, since a point of the background hides all beyond it.
    """
    at = 0
    while at < line.size:
        while at < line.size and line[at] == 0:
            at += 1
        start = at
        while at < line.size and line[at] != 0:
            at += 1
        if start < at:
            _measure_stretch(
                line, max(start - 1, 0), min(at + 1, line.size), spacing, places, sides
            )


@kernel
def measure_next_axis(
    task: int, squares: RealsOut, length: int, inner: int, spacing: float, rooms: RealsOut
) -> int:
    """A thread's room has LINES and two more, each with an item to spare."""
    chunk, chunks, slot = my_share(task)
    step, lines = length + 1, squares.size // length
    room = window(rooms, slot * (LINES + 2) * step, (LINES + 2) * step)
    places, sides = window(room, LINES * step, step), window(room, (LINES + 1) * step, step)
    starts = local_words(LINES)
    first, last = even_share((lines + LINES - 1) // LINES, chunk, chunks)
    for group in range(first, last):
        find_starts(group, lines, length, inner, starts)
        for row in range(length):
            prefetch(squares, starts[LINES - 1] + (row + _ROWS_AHEAD) * inner)
            for lane in range(LINES):
                room[lane * step + row] = squares[starts[lane] + row * inner]
        for lane in range(LINES):
            _measure_line(window(room, lane * step, length), spacing, places, sides)
        for row in range(length):
            for lane in range(LINES):
                squares[starts[lane] + row * inner] = room[lane * step + row]
    return OK


@kernel
def measure_last_axis(
    task: int, squares: RealsOut, length: int, spacing: float, rooms: RealsOut
) -> int:
    """It also takes the roots. A thread's room has two lines, each with an item to spare."""
    chunk, chunks, slot = my_share(task)
    step = length + 1
    places, sides = window(rooms, 2 * slot * step, step), window(rooms, (2 * slot + 1) * step, step)
    first, last = even_share(squares.size // length, chunk, chunks)
    for number in range(first, last):
        line = window(squares, number * length, length)
        _measure_line(line, spacing, places, sides)
        for at in range(length):
            line[at] = apply(SQRT, line[at], line[at])
    return OK
