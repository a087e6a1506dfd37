"""Minima, maxima and ranks over a window, by a program of steps on whole stretches of a tile."""

from typing import Any

from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, Numbers, NumbersOut, Words
from tensorsmith.kernels.simd import (
    add,
    copy_items,
    greater,
    lane_count,
    lesser,
    load_like,
    registers_of,
    repeated,
    store,
    window,
)
from tensorsmith.kernels.status import NAN_SEEN, NEGATIVE_ZERO_SEEN, OK, ZERO_SEEN
from tensorsmith.kernels.windows.tiles import (
    PLANE_STEP,
    ROW_STEP,
    TILES,
    copy_tile,
    row_at,
    tile_of,
)

# A step: its operation, two places that it may write and two that it reads, and how far past the
# stretch it must go. PLUS has the number of a constant in place of its second operand.
OPERATION, TO, ALSO_TO, LEFT, RIGHT, REACH = range(6)
STEP = 6
# BOTH writes the lesser, and also the greater.
LESSER, GREATER, PLUS, BOTH = range(4)
# A step may run so many bytes further.
OVERHANG_BYTES = 128


@helper
def _run_steps(steps: Any, constants: Any, room: Any, moving: int, start: int, count: int) -> None:
    like = registers_of(room, 2)
    for first in range(0, steps.size, STEP):
        step = window(steps, first, STEP)
        to = step[TO] + start * (step[TO] < moving)
        left = step[LEFT] + start * (step[LEFT] < moving)
        right = step[RIGHT] + start * (step[RIGHT] < moving)
        stretch = range(0, count + step[REACH], lane_count(like))
        if step[OPERATION] == BOTH:
            also_to = step[ALSO_TO]
            for at in stretch:
                one, other = load_like(room, left + at, like), load_like(room, right + at, like)
                store(room, to + at, lesser(one, other))
                store(room, also_to + at, greater(one, other))
        elif step[OPERATION] == LESSER:
            for at in stretch:
                one, other = load_like(room, left + at, like), load_like(room, right + at, like)
                store(room, to + at, lesser(one, other))
        elif step[OPERATION] == GREATER:
            for at in stretch:
                one, other = load_like(room, left + at, like), load_like(room, right + at, like)
                store(room, to + at, greater(one, other))
        else:
            constant = repeated(constants[step[RIGHT]], like)
            for at in stretch:
                store(room, to + at, add(load_like(room, left + at, like), constant))


@kernel
def select_in_tiles(
    task: int,
    x: Numbers,
    grid: Words,
    constant: float,
    steps: Words,
    constants: Numbers,
    tile_size: int,
    stretch: int,
    out: NumbersOut,
    rooms: NumbersOut,
    room_size: int,
) -> int:
    """A thread's room has a copied tile, its result with the same steps, and the program's buffers.

    The program runs on one stretch after another. Its places in the first two move along.
    """
    chunk, chunks, slot = my_share(task)
    room = window(rooms, slot * room_size, room_size)
    first, last = even_share(grid[TILES], chunk, chunks)
    for number in range(first, last):
        tile = tile_of(grid, number)
        copy_tile(x, grid, tile, constant, room)
        end = (tile.planes - 1) * grid[PLANE_STEP] + (tile.rows - 1) * grid[ROW_STEP] + tile.width
        for start in range(0, end, stretch):
            _run_steps(steps, constants, room, 2 * tile_size, start, min(stretch, end - start))
        for plane in range(tile.planes):
            for row in range(tile.rows):
                at = tile_size + plane * grid[PLANE_STEP] + row * grid[ROW_STEP]
                to = row_at(grid, tile, tile.z + plane, tile.y + row) + tile.x
                copy_items(window(room, at, tile.width), window(out, to, tile.width))
    return OK


@kernel
def find_unordered(task: int, bits: Indices, sign: int, infinity: int) -> int:
    """Which of NaN and the two zeros some floats hold. They come as unsigned integers."""
    chunk, chunks, _ = my_share(task)
    first, last = even_share(bits.size, chunk, chunks)
    has_nan = has_zero = has_negative_zero = False
    for at in range(first, last):
        has_nan |= bits[at] & ~sign > infinity
        has_zero |= bits[at] == 0
        has_negative_zero |= bits[at] == sign
    return NAN_SEEN * has_nan | ZERO_SEEN * has_zero | NEGATIVE_ZERO_SEEN * has_negative_zero
