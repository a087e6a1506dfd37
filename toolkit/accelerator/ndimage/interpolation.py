"""The routines under `zoom`, `shift`, `rotate`, `affine_transform` and `map_coordinates`."""

import functools
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import _nd_image

from tensorsmith.accelerator.ndimage.operands import (
    PLAIN,
    ROUTINES,
    SLOW,
    forms_for,
    moves,
    padding_of,
    pixels_in_lines,
    require_apart,
    require_images,
    require_plain_arithmetic,
    runs,
)
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.windows import lines, resampling
else:
    lines = LazyModule("tensorsmith.windows.lines")
    resampling = LazyModule("tensorsmith.windows.resampling")

# How a spline goes on past its ends, by `numpy.pad`'s names and in the order of SciPy's numbers.
_SPLINE_MODES = "symmetric", "reflect", "symmetric", "reflect", "reflect", "wrap", "reflect"


_FEWEST_ROWS = 6
_scipys_filter = getattr(_nd_image.spline_filter1d, "__wrapped__", _nd_image.spline_filter1d)


@functools.cache
def _reflects_exactly() -> bool:
    """Whether this SciPy's reflecting spline filter leaves a constant line as it is."""
    line = np.ones(2)
    _scipys_filter(line, 3, 0, line, _SPLINE_MODES.index("symmetric", 1))
    return bool(abs(line[0] - 1) < 1e-9)


def _spline_of(
    x: Array, out: Array, order: int, mode: int, constant: Any, padding: int
) -> "resampling.Spline":
    require_images(x, out)
    require_apart(x, out)
    require_plain_arithmetic()
    if operator.index(order) not in (0, 1, 3) or x.ndim not in (2, 3):
        raise Declined(f"order {order} in {x.ndim} dimensions")
    return resampling.Spline(x, int(order), mode, padding_of(mode, constant).constant, padding)


@serves(
    "spline filter",
    [f"{ROUTINES}:spline_filter1d"],
    Gain(pixels_in_lines, PLAIN, PLAIN, 8),
    runs("filter lines", 3),
    moves,
)
def spline_filter1d(x: Array, order: int, axis: int, out: Array, mode: int) -> None:
    require_images(x, out)
    require_apart(x, out, may_be_same=True)
    require_plain_arithmetic()
    if operator.index(order) != 3 or x.shape[axis] < 2:
        raise Declined("not cubic, or an axis of one pixel")
    name = _SPLINE_MODES[mode]
    if name == "symmetric" and not _reflects_exactly():
        name = "nearly symmetric"
    lines.cubic_coefficients(x, axis, name, out)


def _zoomed_pixels(x: Array, zooms: Any, shifts: Any, out: Array, *_: Any) -> int | None:
    """The result's pixels, or 0 for a few long rows, whose tables would take all our gain."""
    return (out.size if out.size >= _FEWEST_ROWS * max(out.shape) else 0) if out.ndim > 1 else None


def _zoom_forms(x: Array, zooms: Any, shifts: Any, out: Array, order: int, *_: Any) -> Any:
    return forms_for("zoom", x, out, taps=order + 1)


@serves(
    "zoom, shift",
    [f"{ROUTINES}:zoom_shift"],
    Gain(_zoomed_pixels, SLOW, SLOW, 30),
    _zoom_forms,
    moves,
)
def zoom_shift(
    x: Array,
    zooms: Array | None,
    shifts: Array | None,
    out: Array,
    order: int,
    mode: int,
    constant: Any,
    padding: int,
    by_edges: bool,
) -> None:
    spline, coordinates = _spline_of(x, out, order, mode, constant, padding), []
    for axis, length in enumerate(out.shape):
        along = np.arange(float(length))
        with np.errstate(all="ignore"):
            if shifts is not None:
                along += float(shifts[axis])
            if zooms is not None:
                factor = float(zooms[axis])
                along = (along + 0.5) * factor - 0.5 if by_edges else along * factor
        coordinates.append(along)
    resampling.resample_on_grid(spline, coordinates, out)


def _warped_pixels(x: Array, mapping: Any, *arguments: Any) -> int | None:
    size: int = arguments[3].size
    return size if mapping is None and x.ndim > 1 else None


def _warp_forms(x: Array, mapping: Any, given: Array | None, *arguments: Any) -> Iterator["Form"]:
    code = np.float32 if given is not None and given.dtype == np.float32 else np.float64
    return forms_for("warp", x, arguments[2], code=code, rank=x.ndim, order=arguments[3])


@serves(
    "affine, coordinate map",
    [f"{ROUTINES}:geometric_transform"],
    Gain(_warped_pixels, SLOW, SLOW, 40),
    _warp_forms,
    moves,
)
def geometric_transform(
    x: Array,
    mapping: None,
    coordinates: Array | None,
    matrix: Array | None,
    offsets: Array,
    out: Array,
    order: int,
    mode: int,
    constant: Any,
    padding: int,
    *_: Any,
) -> None:
    spline = _spline_of(x, out, order, mode, constant, padding)
    if coordinates is None:
        if matrix is None or not matrix.shape == (x.ndim, out.ndim) == (out.ndim, x.ndim):
            raise Declined("the result has another number of axes")
        resampling.resample_affinely(spline, matrix, offsets, out)
        return
    require_apart(coordinates, out)
    if coordinates.dtype.char not in "bBhHiIlLqQfd" or not coordinates.flags.aligned:
        raise Declined(f"coordinates of dtype {coordinates.dtype}")
    if coordinates.dtype != np.float32:
        coordinates = coordinates.astype(np.float64, copy=False)
    resampling.resample_at(spline, coordinates, out)
