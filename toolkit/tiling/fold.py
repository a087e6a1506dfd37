"""Adding a matrix of windows back into an image (col2im)."""

import functools
import math
from typing import Any

import numpy as np

from tensorsmith.copying.engine import copy_of, run_copy, writing
from tensorsmith.copying.plan import plan_copy
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, for_each_axis, one_of, value_dtype
from tensorsmith.core.events import Cost, recorded
from tensorsmith.core.indexing import row_major_strides
from tensorsmith.kernels.dense.fold import fold_bands, round_to_halves
from tensorsmith.kernels.mover_table import VECTOR
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.target import converts_halves
from tensorsmith.tiling.patches import Patches, patches_of, spatial_count
from tensorsmith.tiling.shape import TensorShape, agreed_format, spatial_axes
from tensorsmith.tiling.tensor import elements_of, format_of, result_like, writable_elements
from tensorsmith.tiling.windows import Window

_BAND_BYTES = 32768
_ADDS_PER_WORK = 8
_LETTERS = {1: "T", 2: "HW", 3: "DHW"}


@functools.lru_cache(maxsize=16)
def _tables(patches: Patches, itemsize: int) -> tuple[Array, Array, Array]:
    """The geometry, the bands' starts and the pairs of rows that `fold_bands` takes."""
    lengths, count = patches.lengths, len(patches.windows)
    channels = patches.channels if patches.channels_last else 1
    axes = patches.matrix_order(patches.batch, patches.channels, patches.fields, patches.positions)
    strides = row_major_strides(axes, 1)
    if patches.channels_last:
        between, within = strides[1 : 1 + count], strides[1 + count : -1]
    else:
        within, between = strides[2 : 2 + count], strides[2 + count :]

    # Every spatial axis but the last only chooses a row.
    rows, sources = np.zeros(1, np.int64), np.zeros(1, np.int64)
    for axis, (window, length) in enumerate(zip(patches.windows[:-1], lengths, strict=False)):
        element, position = np.indices((window.field, window.positions(length))).reshape(2, -1)
        at = element * window.dilation + position * window.stride - window.before
        inside = (at >= 0) & (at < length)
        offsets = element * within[axis] + position * between[axis]
        rows = np.add.outer(rows * length, at[inside]).ravel()
        sources = np.add.outer(sources, offsets[inside]).ravel()

    height, pixels, window = math.prod(lengths[:-1]), lengths[-1], patches.windows[-1]
    band_pixels = max(1, _BAND_BYTES // (channels * itemsize), 8 * window.span)
    band_rows, band_pixels = max(1, band_pixels // pixels), min(band_pixels, pixels)
    order = np.argsort(rows // band_rows, kind="stable")
    starts = np.searchsorted(rows[order] // band_rows, np.arange(-(-height // band_rows) + 1))
    pairs = np.column_stack([rows[order] * pixels * channels, sources[order]])

    elements = window.field, window.dilation, within[-1]
    positions = window.positions(pixels), window.stride, between[-1]
    # The inner index is the one along which the matrix is contiguous.
    outer, inner = (positions, elements) if patches.channels_last else (elements, positions)
    planes = patches.batch * patches.channels // channels
    sizes = planes, height, pixels, channels, band_rows, band_pixels, window.before
    return np.array([*sizes, *outer, *inner], np.int64), starts, pairs


def _is_native_half(dtype: DType) -> bool:
    return dtype == np.float16 and converts_halves()


def _add_windows(sums: Array, matrix: Array, patches: Patches) -> None:
    if _is_native_half(matrix.dtype) and sums.dtype == np.float32:
        stored: DType = np.dtype(np.uint16)
    elif matrix.dtype.kind in "biu" and sums.dtype.kind in "iu" and matrix.dtype.isnative:
        stored = np.dtype(np.uint8) if matrix.dtype == bool else matrix.dtype  # the kernel widens
    else:
        matrix = matrix if matrix.dtype == sums.dtype else memory.contiguous(matrix, sums.dtype)
        stored = sums.dtype
    if not matrix.flags.c_contiguous:
        matrix = copy_of(matrix)
    lanes = VECTOR // sums.itemsize
    widths = lanes, max(1, lanes // 4)
    task = threads.split((matrix.size + sums.size) // _ADDS_PER_WORK)
    tables = _tables(patches, sums.itemsize)
    fold_bands(task, matrix.view(stored), sums, *tables, *widths)


def _coverage(patches: Patches, dtype: DType) -> Array:
    """How many windows hold each pixel, or one where none does, in a shape that broadcasts."""
    single = Patches(patches.lengths, "S" * len(patches.windows), patches.windows)
    counts = memory.allocate(patches.matrix_order(1, 1, (), patches.lengths), dtype)
    _add_windows(counts, np.broadcast_to(dtype.type(1), single.matrix_shape), single)
    np.maximum(counts, 1, out=counts)
    return counts


def _holds(dtype: DType, least: int, most: int) -> bool:
    return dtype.kind in "iu" and np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max


def _overflow(value: object, dtype: DType) -> ValueError:
    return ValueError(
        f"windows add up to {value}, which {dtype} cannot hold: give an out of a wider dtype"
    )


def _refuse_wrapped(sums: Array, matrix: Array, patches: Patches) -> None:
    """Refuse 64-bit sums that have wrapped, by comparing them with sums in float64."""
    rough = memory.allocate(sums.shape, np.dtype(np.float64))
    _add_windows(rough, matrix, patches)
    if (wrapped := rough[np.abs(rough - sums) > 2.0**63]).size:
        raise _overflow(f"{wrapped[0]:.4g}", sums.dtype)


def _add_integers(image: Array, matrix: Array, patches: Patches) -> None:
    """Add windows in a dtype that no sum can pass, and store the sums if they fit the image."""
    terms, is_signed = math.prod(patches.fields), matrix.dtype.kind == "i"
    limits = np.iinfo(np.uint8 if matrix.dtype == bool else matrix.dtype)
    least, most = limits.min, limits.max
    if matrix.itemsize == 8 and matrix.size:  # nothing is wider, but the values may be small
        least, most = int(matrix.min()), int(matrix.max())
    widths = [np.dtype(f"{'ui'[is_signed]}{size}") for size in (2, 4, 8) if size >= matrix.itemsize]
    choices = [image.dtype] * image.dtype.isnative + widths
    safe = next((each for each in choices if _holds(each, terms * least, terms * most)), None)
    if safe is not None and safe == image.dtype:
        _add_windows(image, matrix, patches)
        return
    sums = memory.allocate(image.shape, widths[-1] if safe is None else safe)
    _add_windows(sums, matrix, patches)
    if safe is None:
        _refuse_wrapped(sums, matrix, patches)
    for extreme in int(sums.min()), int(sums.max()):
        if not _holds(image.dtype, extreme, extreme):
            raise _overflow(extreme, image.dtype)
    image[...] = sums


def _fill(image: Array, matrix: Array, patches: Patches, average: bool) -> None:
    axes = zip(patches.windows, patches.lengths, strict=True)
    is_partition = all(
        each == Window(each.field, each.field) and n % each.field == 0 for each, n in axes
    )
    if is_partition and image.dtype == matrix.dtype:  # there is nothing to add
        shape, in_matrix, in_image = patches.strided_box(matrix, image)
        run_copy(plan_copy(shape, image.itemsize, in_image, in_matrix), image, matrix)
        return
    if image.dtype.kind in "iu":
        _add_integers(image, matrix, patches)
        return
    dtype = value_dtype(image.dtype)
    sums = image if image.dtype == dtype else memory.allocate(image.shape, dtype)
    _add_windows(sums, matrix, patches)
    if average:
        sums /= _coverage(patches, np.finfo(dtype).dtype)
    if _is_native_half(image.dtype):
        task = threads.split(sums.size // _ADDS_PER_WORK)
        round_to_halves(task, sums, image)
    elif sums is not image:
        image[...] = sums


def _result_dtype(given: DType, out: object) -> DType:
    dtype = given if out is None else writable_elements(out, "out").dtype
    if not np.can_cast(given, dtype):
        raise TypeError(f"out has dtype {dtype}, expected that of w, {given}, or a wider one")
    return dtype


def _image_of(w: object, shape: object, field: object, data_format: object) -> tuple[Shape, str]:
    """The image's whole shape and its letters. `shape` may be the spatial extents alone."""
    matrix, dims = elements_of(w, "w"), TensorShape(shape).dims
    if matrix.ndim not in (2, 3):
        raise ValueError(f"w has shape {matrix.shape}, expected a matrix or a batch of them")
    letters = agreed_format(None, data_format, format_of(shape))
    if letters is None:
        count = spatial_count(field) or (2 if len(dims) == 2 else len(dims) - matrix.ndim + 1)
        spatial, batch = _LETTERS.get(count, "S" * count), "N" if matrix.ndim == 3 else ""
        last = format_of(w) in ("NTC", "TC")
        letters = batch + (spatial + "C" if last else "C" + spatial)
    count = len(spatial_axes(letters))
    if len(dims) == count < len(letters):
        fields = math.prod(for_each_axis(field, "field", 1, count))
        sizes = {"N": len(matrix), "C": matrix.shape[-1 if letters[-1] == "C" else -2] // fields}
        extents = iter(dims)
        dims = tuple(sizes[letter] if letter in sizes else next(extents) for letter in letters)
    if len(dims) != len(letters):
        raise ValueError(
            f"shape is {dims}, expected the axes {letters} for w of shape {matrix.shape}"
        )
    return dims, letters


@recorded(lambda result, w, *_, **__: Cost([w], result, flops=elements_of(w, "w").size))
def fold(
    w: object,
    shape: object,
    field: object,
    *,
    stride: object = 1,
    padding: object = "valid",
    dilation: object = 1,
    data_format: str | None = None,
    merge: str = "sum",
    out: Any = None,
) -> Any:
    """Return the image of `shape` in which the windows `w` are added up: `unfold`'s adjoint.

    `merge="average"` divides each sum by its number of windows, and so undoes `unfold`. An
    integer sum that overflows is a ValueError, and `out` may have a wider dtype than `w`.

    >>> fold(np.ones((1, 4, 2), int), (1, 1, 2, 3), 2)[0, 0]
    array([[1, 2, 1],
           [1, 2, 1]])
    """
    matrix = elements_of(w, "w")
    dtype = _result_dtype(matrix.dtype, out)
    is_whole = value_dtype(dtype).kind not in "fc"
    if one_of(merge, "merge", ("sum", "average")) == "average" and is_whole:
        raise TypeError(
            f"w has dtype {matrix.dtype}, but merge='average' needs floating point in w or in out"
        )
    dims, letters = _image_of(w, shape, field, data_format)
    patches = patches_of(dims, letters, field, stride, padding, dilation)
    if matrix.shape != patches.matrix_shape:
        raise ValueError(
            f"w has shape {matrix.shape}, but the windows of an image of shape {dims} "
            f"have shape {patches.matrix_shape}"
        )
    labels = None if "S" in letters else letters
    result, elements = result_like(w, dims, dtype, out, data_format=labels)
    if elements.size:
        with writing(patches.standard_view(elements), matrix, contiguous=True) as image:
            _fill(image, matrix, patches, merge == "average")
    return result
