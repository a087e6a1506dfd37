"""The Euclidean distance of each pixel to the background."""

import math
from collections.abc import Sequence

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.windows import distances
from tensorsmith.windows.arrays import FLOAT64, around_axis, as_mask, as_numbers, team_with_rooms

_LEAST_STRIP = 128


def distances_to_background(x: Array, spacings: Sequence[float]) -> Array:
    """The distances in an array of two or more axes, whose pixels are `spacings` apart."""
    mask = as_numbers(x) if x.itemsize == 1 and x.dtype.kind in "bu" else as_mask(x)
    squares, (length, inner) = memory.allocate(x.shape, FLOAT64), around_axis(x.shape, 0)
    strips = (
        math.ceil(inner / _LEAST_STRIP) if inner < 2 * distances.STRIP else inner // distances.STRIP
    )
    with team_with_rooms(squares, x.size, strips, distances.STRIP) as (task, rooms):
        distances.measure_first_axis(task, mask, length, spacings[0], squares, rooms)
    for axis in range(1, x.ndim):
        length, inner = around_axis(x.shape, axis)
        size, spacing = (distances.LINES + 2) * (length + 1), spacings[axis]
        with team_with_rooms(squares, 4 * x.size, x.size // length, size) as (task, rooms):
            if axis < x.ndim - 1:
                distances.measure_next_axis(task, squares, length, inner, spacing, rooms)
            else:
                distances.measure_last_axis(task, squares, length, spacing, rooms)
    if squares.flat[0] == math.inf:
        raise UnsuitableError("it has no background")
    return squares
