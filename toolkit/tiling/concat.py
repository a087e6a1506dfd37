"""Joining tensors along an axis."""

import math
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from tensorsmith.copying.blocks import PIECE
from tensorsmith.copying.engine import copy_into, writing
from tensorsmith.copying.plan import BYTES_PER_WORK, RUNS_PER_WORK
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape, axis_number
from tensorsmith.core.events import Cost, listeners, outermost, record
from tensorsmith.kernels.dense.concat import UNSUITED, interleave, join_rows, joined_extent
from tensorsmith.kernels.mover_table import CHANNELS, RUN_LENGTHS, SIZES, mover_of_runs
from tensorsmith.kernels.runtime import threads
from tensorsmith.tiling.tensor import Tensor, elements_of, format_of, result_like

# An input's runs follow each other, so the processor prefetches them as it does long ones.
_MOVER_BY_LENGTH = np.array([*map(mover_of_runs, range(PIECE)), mover_of_runs(RUN_LENGTHS[-1])])
_MOST_AXES = 64
# Fewer rows are not worth compiling a kernel for their item size and number of columns.
_MANY_ROWS = 1000


def _checked_extent(arrays: tuple[Array, ...], axis: int) -> int:
    """As `joined_extent`, for any arrays, and with the reason for a refusal."""
    dtype, first = arrays[0].dtype, arrays[0].shape
    for number, array in enumerate(arrays):
        if array.dtype != dtype:
            raise TypeError(f"tensor {number} has dtype {array.dtype}, but tensor 0 has {dtype}")
    before, after = first[:axis], first[axis + 1 :]
    shapes = [array.shape for array in arrays]
    for shape in dict.fromkeys(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"tensor {shapes.index(shape)} has shape {shape} and tensor 0 has shape {first}, "
                f"which may differ only on axis {axis}"
            )
    return sum(shape[axis] for shape in shapes)


def _join_flat(dest: Array, arrays: tuple[Array, ...], shape: Shape, axis: int) -> None:
    if not (nbytes := dest.nbytes):
        return
    count, rows, work = len(arrays), math.prod(shape[:axis]), nbytes // BYTES_PER_WORK
    unit = nbytes // rows // shape[axis]
    if shape[axis] == count and rows > _MANY_ROWS and count in CHANNELS and unit == dest.itemsize:
        planes = (arrays * 2)[:4]
        if unit in SIZES and not interleave(threads.split(work), dest, count, *planes):
            return
    runs = rows * count // RUNS_PER_WORK
    task = threads.split(runs if runs > work else work)
    if join_rows(task, dest, arrays, axis, rows, unit, _MOVER_BY_LENGTH):
        raise RuntimeError("a copy reached outside its arrays: was one resized meanwhile?")


def _join(dest: Array, arrays: tuple[Array, ...], axis: int, are_flat: bool) -> None:
    if dest.flags.c_contiguous and (are_flat or all(each.flags.c_contiguous for each in arrays)):
        return _join_flat(dest, arrays, dest.shape, axis)
    start, leading = 0, (slice(None),) * axis
    for array in arrays:
        stop = start + array.shape[axis]
        copy_into(dest[(*leading, slice(start, stop))], array)
        start = stop


def _cost(result: Any, tensors: Any, *_: object, **__: object) -> Cost:
    listed = tensors if isinstance(tensors, list | tuple) else []  # an iterator is used up
    return Cost(listed, result, nbytes=2 * elements_of(result, "out").nbytes)


def concat(tensors: Iterable[Any], axis: int = 0, *, out: Any = None) -> Any:
    """Join tensors of one dtype along an axis. The first gives the result its kind.

    >>> concat([np.zeros((2, 1), int), np.ones((2, 2), int)], -1)
    array([[0, 1, 1],
           [0, 1, 1]])
    """
    if listeners and outermost():
        return record("concat", _cost, concat, tensors, axis, out=out)
    if type(tensors) not in (list, tuple) and (
        isinstance(tensors, Tensor) or not isinstance(tensors, Iterable)
    ):
        raise TypeError(f"tensors is {reprlib.repr(tensors)}, expected a sequence of tensors")
    if not (given := tuple(tensors)):
        raise ValueError("tensors is empty, expected at least one")
    # The common case is checked in machine code, since Python would outlast a copy of 100 kB.
    is_usual = out is None and type(axis) is int and -_MOST_AXES <= axis < _MOST_AXES
    if is_usual and (extent := joined_extent(given, axis)) != UNSUITED:
        extents = [*given[0].shape]
        extents[axis] = extent
        shape = tuple(extents)
        result = memory.allocate(shape, given[0].dtype)
        _join_flat(result, given, shape, axis % len(shape))
        return result

    arrays = tuple(elements_of(each, f"tensor {number}") for number, each in enumerate(given))
    extents, axis = [*arrays[0].shape], axis_number(axis, arrays[0].ndim)
    extent = joined_extent(arrays, axis)
    are_flat = extent != UNSUITED
    extents[axis] = extent if are_flat else _checked_extent(arrays, axis)
    model, name = given[0], None
    if isinstance(model, Tensor):
        name = "-".join(each.name for each in given if isinstance(each, Tensor))
    result, dest = result_like(
        model, tuple(extents), arrays[0].dtype, out, data_format=format_of(model), name=name
    )
    with writing(dest, *(() if out is None else arrays)) as buffer:
        _join(buffer, arrays, axis, are_flat)
    return result
