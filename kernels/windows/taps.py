"""Which samples of an axis a spline takes at a coordinate, and their weights, as in SciPy."""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, routine
from tensorsmith.kernels.simd import floored, truncated

# SciPy's numbers for its modes.
NEAREST, WRAP, REFLECT, MIRROR, CONSTANT, GRID_WRAP, GRID_CONSTANT = range(7)
# In place of an index: this sample is the constant, or the whole result is.
PADDING, OUTSIDE = -1, -2
FARTHEST = 1e9


@helper
def _folded_from_below(at: float, size: int, mode: int) -> float:
    if mode == MIRROR:
        period = 2 * size - 2
        at += period * int(-at / period)
        return at + period if at <= 1 - size else -at
    if mode == REFLECT:
        period = 2 * size
        if at < -period:
            at += period * int(-at / period)
        # Just below zero, the image would round to -1, which counts as outside.
        return at + period if at < -size else (1e-15 if at > -1e-15 else -at) - 1
    if mode == WRAP:
        return at + (size - 1) * (int(-at / (size - 1)) + 1)
    return at + size * (int((-1 - at) / size) + 1)


@helper
def _folded_from_above(at: float, size: int, mode: int) -> float:
    period = size - 1 if mode == WRAP else size
    if mode == MIRROR or mode == REFLECT:  # noqa: SIM109  # Numba compiles this far quicker
        period = 2 * size - 2 * (mode == MIRROR)
    at -= period * int(at / period)
    if at >= size and period > size:
        return period - at - (mode == REFLECT)
    return at


@routine
def _folded(at: float, size: int, mode: int) -> float:
    if 0 <= at <= size - 1:
        return at
    if mode == CONSTANT or mode == GRID_CONSTANT:  # noqa: SIM109
        return -1.0
    if mode == NEAREST or size == 1:
        return 0.0 if at < 0 else size - 1.0
    return _folded_from_below(at, size, mode) if at < 0 else _folded_from_above(at, size, mode)


@helper
def first_tap(at: float, order: int) -> int:
    return int(floored(at if order else at + 0.5)) - order // 2


@helper
def weights_at(at: float, order: int) -> tuple[float, float, float, float]:
    """The spline's weights at a coordinate. The last is 1 less the others, as in SciPy."""
    if order == 0:
        return 1.0, 0.0, 0.0, 0.0
    past = at - floored(at)
    short = 1.0 - past
    if order == 1:
        return short, 1.0 - short, 0.0, 0.0
    first = short * short * short / 6.0
    second = (past * past * (past - 2.0) * 3.0 + 4.0) / 6.0
    third = (short * short * (short - 2.0) * 3.0 + 4.0) / 6.0
    return first, second, third, 1.0 - first - second - third


@routine
def find_taps(at: float, size: int, mode: int, order: int, indices: Any, weights: Any) -> None:
    if mode != NEAREST and mode != GRID_CONSTANT:
        at = _folded(at, size, mode)
        if at <= -1:
            for tap in range(order + 1):
                indices[tap], weights[tap] = OUTSIDE, 0
            return
    first, found = first_tap(at, order), weights_at(at, order)
    for tap in range(order + 1):
        beyond = MIRROR if mode == CONSTANT or mode == WRAP else mode  # noqa: SIM109
        indices[tap], weights[tap] = int(_folded(1.0 * (first + tap), size, beyond)), found[tap]


@helper
def store_rounded(values: Any, least: float, most: float, out: Any) -> None:
    """Store the nearest integers within the bounds. If the bounds are equal, only cast."""
    if least == most:
        for at in range(out.size):
            out[at] = truncated(values[at], out)
        return
    for at in range(out.size):
        value = values[at]
        value = value + 0.5 if value > 0 else value - 0.5 if least else 0.0
        out[at] = truncated(most if value > most else least if value < least else value, out)
