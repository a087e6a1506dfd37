"""The compiled routines under ndimage's linear, extreme and rank filters."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import _ni_support

from tensorsmith.accelerator.ndimage.operands import (
    PLAIN,
    QUICK,
    ROUTINES,
    before_of,
    forms_for,
    moves,
    padding_of,
    pixels,
    pixels_in_lines,
    require_apart,
    require_images,
    require_plain_arithmetic,
    runs,
    window_of,
)
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.windows import grid, linear, lines, selection
else:
    grid = LazyModule("tensorsmith.windows.grid")
    linear = LazyModule("tensorsmith.windows.linear")
    lines = LazyModule("tensorsmith.windows.lines")
    selection = LazyModule("tensorsmith.windows.selection")


_MODES = "nearest", "wrap", "reflect", "mirror", "constant"
# By rank. A wider box makes tiles that outgrow the cache, and is better taken axis by axis.
_WIDEST_BOX = {2: 64, 3: 12}


def _weighted_nanoseconds(x: Array, weights: Array, *_: Any) -> float:
    return x.size * (2 + 0.4 * weights.size)


def _ranked_pixels(x: Array, rank: int, footprint: Array, *_: Any) -> int | None:
    # Building the network for a footprint takes as long as SciPy does for so many pixels.
    return max(x.size - 4000, 0) * footprint.size if x.ndim > 1 else None


def _extreme(least: int) -> int:
    return selection.MINIMUM if least else selection.MAXIMUM


def _require_footprint_mode(mode: int) -> int:
    if mode > 4:
        raise Declined("a grid mode with a footprint")
    return mode


@serves(
    "linear filter",
    [f"{ROUTINES}:correlate1d"],
    Gain(pixels, PLAIN, PLAIN, _weighted_nanoseconds),
    runs("correlate", 3),
    moves,
)
def correlate1d(
    x: Array, weights: Array, axis: int, out: Array, mode: int, constant: Any, origin: int
) -> None:
    require_images(x, out)
    require_apart(x, out, may_be_same=True)
    require_plain_arithmetic()
    before = before_of(len(weights), origin)
    linear.correlate_along(x, weights, axis, before, padding_of(mode, constant), out)


@serves(
    "linear filter",
    [f"{ROUTINES}:correlate"],
    Gain(pixels, PLAIN, PLAIN, _weighted_nanoseconds),
    runs("correlate", 2),
    moves,
)
def correlate(x: Array, weights: Array, out: Array, mode: int, constant: Any, origins: Any) -> None:
    require_images(x, out)
    require_plain_arithmetic()
    padding = padding_of(_require_footprint_mode(mode), constant)
    linear.correlate(x, weights, window_of(x, weights.shape, origins), padding, out)


@serves(
    "uniform filter",
    [f"{ROUTINES}:uniform_filter1d"],
    Gain(pixels_in_lines, QUICK, QUICK, 3),
    runs("filter lines", 3),
    moves,
)
def uniform_filter1d(
    x: Array, size: int, axis: int, out: Array, mode: int, constant: Any, origin: int
) -> None:
    require_images(x, out)
    require_apart(x, out, may_be_same=True)
    size = operator.index(size)
    lines.running_mean(x, size, axis, before_of(size, origin), padding_of(mode, constant), out)


@serves(
    "minimum, maximum filter",
    [f"{ROUTINES}:min_or_max_filter1d"],
    Gain(pixels, PLAIN, PLAIN, 8),
    runs("select", 3),
    moves,
)
def min_or_max_filter1d(
    x: Array, size: int, axis: int, out: Array, mode: int, constant: Any, origin: int, least: int
) -> None:
    require_images(x, out, casts=x.dtype != out.dtype)
    require_apart(x, out, may_be_same=True)
    size = operator.index(size)
    window = grid.Window.along(x.ndim, axis, size, before_of(size, origin))
    footprint, padding = np.ones(window.sizes, bool), padding_of(mode, constant)
    selection.select_in_window(x, _extreme(least), footprint, window, padding, out)


@serves(
    "minimum, maximum filter",
    [f"{ROUTINES}:min_or_max_filter"],
    Gain(pixels, PLAIN, PLAIN, _weighted_nanoseconds),
    runs("select", 3),
    moves,
)
def min_or_max_filter(
    x: Array,
    footprint: Array,
    structure: Array | None,
    out: Array,
    mode: int,
    constant: Any,
    origins: Any,
    least: int,
) -> None:
    require_images(x, out, casts=x.dtype != out.dtype or structure is not None)
    if not footprint.any() or (structure is not None and structure.size != footprint.size):
        raise Declined("an empty footprint, or a structure of another shape")
    if structure is not None and x.dtype == bool:
        raise Declined("a structure on bool")
    heights = (
        None if structure is None else structure.reshape(footprint.shape) * (-1 if least else 1)
    )
    rank, window = _extreme(least), window_of(x, footprint.shape, origins)
    padding = padding_of(_require_footprint_mode(mode), constant)
    selection.select_in_window(x, rank, footprint, window, padding, out, heights)


def _pixels_under_a_box(
    x: Any, size: Any, footprint: Any, structure: Any, output: Any, mode: Any, *_: Any, **__: Any
) -> int | None:
    """The pixels of a call with a plain box. Other calls reach us through the routines above."""
    is_box = structure is None and (size is None) != (footprint is None)
    is_usual = output is None and isinstance(mode, str) and mode in _MODES
    if not (is_box and is_usual and pixels(x)):
        return None
    widest = np.max(size if footprint is None else np.shape(footprint))
    is_narrow = widest <= _WIDEST_BOX.get(x.ndim, 0)
    return pixels(x) if is_narrow and (footprint is None or np.all(footprint)) else None


@serves(
    "minimum, maximum filter",
    ["scipy.ndimage._filters:_min_or_max_filter"],
    Gain(_pixels_under_a_box, PLAIN, PLAIN, 15),
    lambda x, *_, **__: forms_for("select", x, x),
    moves,
)
def min_or_max_in_a_box(
    x: Array,
    size: Any,
    footprint: Any,
    structure: None,
    output: None,
    mode: str,
    constant: Any,
    origin: Any,
    least: int,
    axes: Any = None,
) -> Array:
    """All axes at once, while a tile is in the cache."""
    out = np.empty(x.shape, x.dtype)
    require_images(x, out, casts=False)
    sizes, origins, axes = [1] * x.ndim, [0] * x.ndim, _ni_support._check_axes(axes, x.ndim)
    given = size if footprint is None else np.shape(footprint), origin
    for values, own in zip(given, (sizes, origins), strict=True):
        each = values if np.iterable(values) else [values] * len(axes)
        for axis, value in zip(axes, each, strict=True):
            own[axis] = operator.index(value)
    rank, window = _extreme(least), window_of(x, sizes, origins)
    padding = padding_of(_MODES.index(mode), constant)
    selection.select_in_window(x, rank, np.ones(sizes, bool), window, padding, out)
    return out


@serves(
    "median, rank filter",
    [f"{ROUTINES}:rank_filter"],
    Gain(_ranked_pixels, PLAIN, PLAIN, 10),
    runs("select", 3),
    moves,
)
def rank_filter(
    x: Array, rank: int, footprint: Array, out: Array, mode: int, constant: Any, origins: Any
) -> None:
    require_images(x, out, casts=x.dtype != out.dtype)
    window, padding = window_of(x, footprint.shape, origins), padding_of(mode, constant)
    selection.select_in_window(x, operator.index(rank), footprint, window, padding, out)
