"""Reordering a tensor's axes."""

import functools
from typing import Any

from tensorsmith.core.checks import Shape, as_tuple, axis_numbers
from tensorsmith.core.copying import copy_into, copy_of, overwrite
from tensorsmith.tiling.shape import checked_format
from tensorsmith.tiling.tensor import Tensor, elements_of, format_of, result_like


@functools.lru_cache(maxsize=256, typed=True)
def _order(rank: int, *axes: object) -> Shape:
    """Cached, since checking the axes takes as long as copying 100 kB."""
    order = axis_numbers(axes, rank)
    if len(order) != rank:
        raise ValueError(f"axes is {axes}, expected every axis of {rank} once")
    return order


def transpose(x: object, axes: Any = None, *, out: Any = None) -> Any:
    """Return a C-ordered copy of `x` with its axes in the order `axes`, by default reversed.

    >>> import numpy as np
    >>> transpose(np.zeros((8, 32, 48, 3)), (0, 3, 1, 2)).shape
    (8, 3, 32, 48)
    """
    array = elements_of(x, "x")
    given = range(array.ndim)[::-1] if axes is None else as_tuple(axes, "axes")
    order = _order(array.ndim, *given)
    view = array.transpose(order)
    if out is None and not isinstance(x, Tensor):
        return copy_of(view)
    letters = checked_format(format_of(x), None)
    data_format = "".join(letters[axis] for axis in order) if letters else format_of(x)
    result, elements = result_like(x, view.shape, view.dtype, out, data_format=data_format)
    (copy_into if out is None else overwrite)(elements, view)
    return result
