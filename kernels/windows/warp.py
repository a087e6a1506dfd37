"""Resampling at any coordinates: from an affine map, or from an array."""

from typing import Any

from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share, routine
from tensorsmith.kernels.runtime.signature import (
    Codes,
    Constant,
    Numbers,
    Reals,
    RealsOut,
    ResultsOut,
    Words,
)
from tensorsmith.kernels.simd import local_words, window
from tensorsmith.kernels.status import NOT_FINITE, OK
from tensorsmith.kernels.windows.taps import (
    CONSTANT,
    FARTHEST,
    OUTSIDE,
    find_taps,
    first_tap,
    store_rounded,
    weights_at,
)

# So many results are made at once. A thread's room has rows of that length: for each of three
# axes the coordinates, the first taps and four weights, and then the results and a row to spare.
BLOCK, _AXIS_ROWS, _RESULTS = 128, 6, 18
WARP_ROOM = (_RESULTS + 2) * BLOCK


@helper
def _map_block(matrix: Any, new_shape: Any, first: int, count: int, axis: int, block: Any) -> None:
    """Compute one axis's source coordinates for a block within a row of the result.

    The matrix has an offset and three factors for each axis.
    """
    row, column = first // new_shape[2], first % new_shape[2]
    own = window(matrix, 4 * axis, 4)
    start = own[0] + row // new_shape[1] * own[1] + row % new_shape[1] * own[2]
    step = own[3]
    for at in range(count):
        block[at] = start + (column + at) * step


@helper
def _weigh_block(block: Any, count: int, size: int, padding: int, order: int) -> bool:
    """A first tap is -1 where not all taps are on the axis. False if a coordinate is too far."""
    is_near = True
    for at in range(count):
        place = block[at] = block[at] + padding
        is_near &= abs(place) < FARTHEST
        is_inner = (place >= order // 2) & (place < size - 1 - order // 2)
        place = place if is_inner else 0.0
        block[BLOCK + at] = first_tap(place, order) if is_inner else -1
        weights = weights_at(place, order)
        for tap in range(order + 1):
            block[(2 + tap) * BLOCK + at] = weights[tap]
    return is_near


@routine
def _near_an_edge(x: Any, shape: Any, rule: Any, room: Any, at: int) -> float:
    rank, order, mode, constant = rule
    indices, weights = local_words(12), window(room, (_RESULTS + 1) * BLOCK, 12)
    indices[0], weights[0] = 0, 1
    for axis in range(3 - rank, 3):
        place, own = room[axis * _AXIS_ROWS * BLOCK + at], window(indices, 4 * axis, 4)
        find_taps(place, shape[axis], mode, order, own, window(weights, 4 * axis, 4))
        if own[0] == OUTSIDE:
            return float(constant)
    total = 0.0
    for plane in range(order + 1 if rank == 3 else 1):
        for row in range(4, 5 + order):
            for column in range(8, 9 + order):
                z, y, across = indices[plane], indices[row], indices[column]
                sample = constant
                if min(z, y, across) >= 0:
                    sample = 1.0 * x[(z * shape[1] + y) * shape[2] + across]
                total += sample * weights[plane] * weights[row] * weights[column]
    return total


@helper
def _field(room: Any, axis: int, row: int, at: int) -> float:
    value: float = room[(axis * _AXIS_ROWS + row) * BLOCK + at]
    return value


@helper
def _is_outside(room: Any, shape: Any, rank: int, at: int) -> bool:
    is_outside = False
    for axis in range(3 - rank, 3):
        place = _field(room, axis, 0, at)
        is_outside |= (place < 0) | (place > shape[axis] - 1)
    return is_outside


@kernel
def warp_blocks(
    task: int,
    x: Numbers,
    shape: Words,
    new_shape: Words,
    matrix: Reals,
    coordinates: Codes,
    padding: int,
    mode: int,
    constant: float,
    least: float,
    most: float,
    out: ResultsOut,
    rooms: RealsOut,
    rank: Constant,
    order: Constant,
) -> int:
    """Shapes have three axes, of which the first is 1 for an image. Without a matrix, `coordinates`
    has those of each axis in turn.
    """
    chunk, chunks, slot = my_share(task)
    room, height, width = window(rooms, slot * WARP_ROOM, WARP_ROOM), shape[1], shape[2]
    results, rule = window(room, _RESULTS * BLOCK, BLOCK), (rank + 0, order + 0, mode, constant)
    first, last = even_share(out.size, chunk, chunks)
    while first < last:
        count = min(BLOCK, last - first, new_shape[2] - first % new_shape[2])
        for axis in range(3 - rank, 3):
            block = window(room, axis * _AXIS_ROWS * BLOCK, _AXIS_ROWS * BLOCK)
            if matrix.size:
                _map_block(matrix, new_shape, first, count, axis, block)
            else:
                given = window(coordinates, (axis + rank - 3) * out.size + first, count)
                for at in range(count):
                    block[at] = given[at]
            if not _weigh_block(block, count, shape[axis], padding, order):
                return NOT_FINITE

        for at in range(count):
            z = _field(room, 0, 1, at) if rank == 3 else 0.0
            y, across = _field(room, 1, 1, at), _field(room, 2, 1, at)
            if (z < 0) | (y < 0) | (across < 0):
                is_constant = mode == CONSTANT and _is_outside(room, shape, rank, at)
                results[at] = constant if is_constant else _near_an_edge(x, shape, rule, room, at)
                continue
            total, corner = 0.0, int((z * height + y) * width + across)
            for plane in range(order + 1 if rank == 3 else 1):
                outer = _field(room, 0, 2 + plane, at) if rank == 3 else 1.0
                for row in range(order + 1):
                    start, inner = (
                        corner + (plane * height + row) * width,
                        _field(room, 1, 2 + row, at),
                    )
                    for tap in range(order + 1):
                        total += x[start + tap] * outer * inner * _field(room, 2, 2 + tap, at)
            results[at] = total
        store_rounded(results, least, most, window(out, first, count))
        first += count
    return OK
