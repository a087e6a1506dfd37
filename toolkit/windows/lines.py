"""Running means and splines' coefficients, along whole lines."""

import math

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.windows import lines
from tensorsmith.windows.arrays import (
    Padding,
    around_axis,
    as_numbers,
    filling,
    team_with_rooms,
)

# The square root of 3, less 2, correctly rounded.
_CUBIC_POLE = -0.2679491924311227
_SPLINES = {
    "reflect": lines.MIRRORED_SPLINE,
    "symmetric": lines.REFLECTED_SPLINE,
    "nearly symmetric": lines.NEARLY_REFLECTED_SPLINE,
    "wrap": lines.PERIODIC_SPLINE,
}


def _filter(
    x: Array, axis: int, sources: Array, constant: float, how: tuple[int, float, float], out: Array
) -> None:
    x, (length, inner) = as_numbers(x), around_axis(x.shape, axis)
    groups, size = math.ceil(x.size / (length * lines.GROUP)), (len(sources) + 1) * lines.GROUP
    with (
        filling(out, x, may_be_same=True) as target,
        team_with_rooms(x, x.size, groups, size) as (task, rooms),
    ):
        lines.filter_lines(task, x, length, inner, sources, constant, *how, target, rooms)


def running_mean(x: Array, size: int, axis: int, before: int, padding: Padding, out: Array) -> None:
    sources = padding.sources(x.shape[axis], size, before)
    _filter(x, axis, sources, padding.constant, (lines.MEAN, 0.0, 0.0), out)


def cubic_coefficients(x: Array, axis: int, mode: str, out: Array) -> None:
    """Filter an axis of two or more pixels into a cubic spline's coefficients."""
    length = x.shape[axis]
    far = math.pow(_CUBIC_POLE, length - (mode == "reflect"))
    sources = np.arange(length)
    _filter(x, axis, sources, 0.0, (_SPLINES[mode], _CUBIC_POLE, far), out)
