"""Joining tensors along an axis."""

import functools
import math
import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, Shape, axis_number
from tensorsmith.core.copy_blocks import PIECE
from tensorsmith.core.copy_plan import BYTES_PER_WORK, RUNS_PER_WORK
from tensorsmith.core.copying import copy_into, writing
from tensorsmith.core.events import recorded
from tensorsmith.kernels import threads
from tensorsmith.kernels.dense.concat import join_rows, locate
from tensorsmith.kernels.dense.movers import RUN_LENGTHS, mover_of_runs
from tensorsmith.tiling.tensor import Tensor, elements_of, format_of, result_like

_BLOCK_BYTES = 16384
_MOVER_BY_LENGTH = np.array([mover_of_runs(length) for length in range(RUN_LENGTHS[-1] + 1)])


class _Join(NamedTuple):
    # The inputs that are not empty, and for each the byte of a result row where it starts.
    filled: list[int]
    starts: Array
    first_inputs: Array
    tall: int
    wide: int
    work: int


@functools.lru_cache(maxsize=32)
def _joined_shape(shapes: tuple[Shape, ...], axis: int) -> Shape:
    first = shapes[0]
    before, after = first[:axis], first[axis + 1 :]
    for shape in dict.fromkeys(shapes):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(
                f"tensor {shapes.index(shape)} has shape {shape} and tensor 0 has shape {first}, "
                f"which may differ only on axis {axis}"
            )
    return (*before, sum(shape[axis] for shape in shapes), *after)


@functools.lru_cache(maxsize=32)
def _plan(shapes: tuple[Shape, ...], axis: int, itemsize: int) -> _Join:
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    extents = [shape[axis] for shape in shapes]
    filled = [number for number, extent in enumerate(extents) if extent]
    rows, unit = math.prod(before), math.prod(after) * itemsize
    total = sum(extents) * unit
    starts = np.cumsum([0, *filter(None, extents)]) * unit
    tall = max(1, min(rows, max(_BLOCK_BYTES, PIECE * len(filled)) // total))
    wide = max(PIECE, 4 * _BLOCK_BYTES // tall)
    first_inputs = np.searchsorted(starts, np.arange(0, total, wide), "right") - 1
    work = max(rows * total // BYTES_PER_WORK, rows * len(filled) // RUNS_PER_WORK)
    return _Join(filled, starts, first_inputs, tall, wide, work)


def _join(dest: Array, arrays: list[Array], axis: int, shapes: tuple[Shape, ...]) -> None:
    if not dest.nbytes:
        return
    if dest.flags.c_contiguous and all([array.flags.c_contiguous for array in arrays]):
        plan, find = _plan(shapes, axis, dest.itemsize), locate[()]
        addresses = np.array([find(arrays[number]) for number in plan.filled])
        tables = addresses, plan.starts, plan.first_inputs, _MOVER_BY_LENGTH
        if join_rows[()](threads.split(plan.work), dest, *tables, plan.tall, plan.wide):
            raise RuntimeError("a copy reached outside its arrays")
        return
    start, leading = 0, (slice(None),) * axis
    for array in arrays:
        copy_into(dest[(*leading, slice(start, start := start + array.shape[axis]))], array)


@recorded
def concat(tensors: Iterable[Any], axis: int = 0, *, out: Any = None) -> Any:
    """Join tensors of one dtype along an axis. The first gives the result its kind.

    >>> concat([np.zeros((2, 1), int), np.ones((2, 2), int)], -1)
    array([[0, 1, 1],
           [0, 1, 1]])
    """
    if not isinstance(tensors, list | tuple):
        if isinstance(tensors, Tensor) or not isinstance(tensors, Iterable):
            raise TypeError(f"tensors is {reprlib.repr(tensors)}, expected a sequence of tensors")
        tensors = list(tensors)
    if not tensors:
        raise ValueError("tensors is empty, expected at least one")
    arrays = [
        each if type(each) is np.ndarray else elements_of(each, f"tensor {number}")
        for number, each in enumerate(tensors)
    ]
    dtype = elements_of(tensors[0], "tensor 0").dtype
    for number, array in enumerate(arrays):
        if array.dtype is not dtype and array.dtype != dtype:
            raise TypeError(f"tensor {number} has dtype {array.dtype}, but tensor 0 has {dtype}")
    axis = axis_number(axis, arrays[0].ndim)
    shapes = tuple([array.shape for array in arrays])

    model, name = tensors[0], None
    if isinstance(model, Tensor):
        name = "-".join(each.name for each in tensors if isinstance(each, Tensor))
    result, dest = result_like(
        model, _joined_shape(shapes, axis), dtype, out, data_format=format_of(model), name=name
    )
    if out is None:
        _join(dest, arrays, axis, shapes)
    else:
        with writing(dest, *arrays) as buffer:
            _join(buffer, arrays, axis, shapes)
    return result
