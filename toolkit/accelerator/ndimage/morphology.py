"""Binary morphology, labels and distances."""

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.ndimage
from scipy.ndimage import _filters, _ni_support

from tensorsmith.accelerator.ndimage.operands import (
    PLAIN,
    QUICK,
    SLOW,
    forms_for,
    moves,
    pixels,
    require_plain_arithmetic,
    window_of,
)
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.windows import arrays, binary, components, distances
else:
    arrays = LazyModule("tensorsmith.windows.arrays")
    binary = LazyModule("tensorsmith.windows.binary")
    components = LazyModule("tensorsmith.windows.components")
    distances = LazyModule("tensorsmith.windows.distances")

_BYTES = np.zeros(0, np.uint8)


def _require_mask(x: Any) -> Array:
    x = np.asarray(x)
    if x.dtype.char not in "?bBhHiIlLqQfd" or not x.dtype.isnative or not x.size:
        raise Declined(f"dtype {x.dtype}" if x.size else "empty")
    mask: Array = x
    return mask


def _require_output(out: Any, shape: tuple[int, ...], kinds: str) -> None:
    is_usual = type(out) is np.ndarray and out.shape == shape and out.dtype.char in kinds
    if not (is_usual and out.dtype.isnative and out.flags.writeable and out.flags.aligned):
        raise Declined("an unusual output")


def _erosion_forms(x: Array, structure: Any, iterations: int, *_: Any) -> Iterator["Form"]:
    yield from forms_for("select", _BYTES, _BYTES)
    if iterations < 1:
        yield from forms_for("components", _BYTES, _BYTES)


@serves(
    "binary morphology",
    ["scipy.ndimage._morphology:_binary_erosion"],
    Gain(pixels, PLAIN, PLAIN, 8),
    _erosion_forms,
    moves,
)
def binary_erosion(
    x: Any,
    structure: Any,
    iterations: int,
    mask: Any,
    out: Any,
    border: Any,
    origin: Any,
    dilates: int,
    brute_force: bool,
    axes: Any,
) -> Array:
    x = _require_mask(x)
    axes = _ni_support._check_axes(axes, x.ndim)
    if structure is None:
        structure = scipy.ndimage.generate_binary_structure(len(axes), 1)
    structure = np.asarray(structure, bool)
    origins = list(origin) if np.iterable(origin) else [origin] * len(axes)
    if not structure.ndim == len(origins) == len(axes) or not structure.any():
        raise Declined("an unusual structure or origin")
    structure = _filters._expand_footprint(x.ndim, axes, structure)
    window = window_of(x, structure.shape, _filters._expand_origin(x.ndim, axes, origins))
    if mask is not None and (mask := _require_mask(mask)).shape != x.shape:
        raise Declined("a mask of another shape")
    if isinstance(out, np.ndarray):
        _require_output(out, x.shape, "?bBhHiIlLqQfd")
        if mask is not None and np.may_share_memory(mask, out):
            raise Declined("the output overlaps an input")
        if iterations != 1 and not (out.dtype == bool and out.flags.c_contiguous):
            raise Declined("iterations into an output that is not bool in C order")
    if mask is not None and mask.dtype != bool and iterations != 1:
        raise Declined("iterations under a mask that is not bool")
    if (border := operator.index(border)) not in (0, 1):
        raise Declined("an unusual border value")
    rounds = operator.index(iterations)
    result = binary.erode_or_dilate(x, bool(dilates), structure, window, bool(border), rounds, mask)
    if not isinstance(out, np.ndarray):
        return result
    out[...] = result
    return out


@serves(
    "label",
    ["scipy.ndimage._ni_label:_label"],
    Gain(pixels, QUICK, QUICK, 4),
    lambda x, structure, out: forms_for("components", out, out),
    moves,
)
def label(x: Array, structure: Array, out: Array) -> int:
    _require_output(out, _require_mask(x).shape, "bBhHiIlLqQ")
    if not components.connects(structure) or not out.flags.c_contiguous:
        raise Declined("an unusual structure, or an output that is not in C order")
    mask = arrays.as_numbers(x) if x.dtype.char in "?B" else arrays.as_mask(x)
    found = components.Components(mask, structure)
    if found.count >= np.iinfo(out.dtype).max:
        raise Declined("more objects than the output can number")
    found.label(out)
    return found.count


def _pixels_of_input(input: Any, *_: Any, **__: Any) -> int | None:
    return pixels(input)


@serves(
    "distance transform",
    ["scipy.ndimage:distance_transform_edt"],
    Gain(_pixels_of_input, SLOW, SLOW, 60),
    lambda *_, **__: forms_for("distances", _BYTES, _BYTES),
    lambda result, input, *_, **__: moves(result, input),
)
def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Array | None:
    x = _require_mask(input)
    if return_indices or not return_distances or indices is not None:
        raise Declined("it asks for indices")
    spacings = np.asarray(1 if sampling is None else sampling, np.float64)
    spacings = np.full(x.ndim, spacings) if spacings.ndim == 0 else spacings
    if spacings.shape != (x.ndim,) or not (1e-50 < spacings.min() <= spacings.max() < 1e50):
        raise Declined("an unusual sampling")
    if sampling is not None:
        require_plain_arithmetic()
    if distances is None:
        return _distances_of(x, spacings)
    _require_output(distances, x.shape, "d")
    distances[...] = _distances_of(x, spacings)
    return None


def _distances_of(x: Array, spacings: Array) -> Array:
    return distances.distances_to_background(x, spacings.tolist())
