"""Boxes, and row-major order."""

import math
from collections.abc import Iterable
from typing import Any

from tensorsmith.core.checks import Array, Shape


def view_of(array: Array, box: Iterable[slice]) -> Array:
    """A box of the first axes. Unlike `array[box]`, it is a view even at rank 0."""
    key: Any = (*box, ...)
    view: Array = array[key]
    return view


def unravel(position: int, shape: Shape) -> Shape:
    """The index at a position."""
    index = []
    for extent in reversed(shape):
        position, coordinate = divmod(position, extent)
        index.append(coordinate)
    return tuple(reversed(index))


def ravel(index: Shape, shape: Shape) -> int:
    """The position of an index."""
    position = 0
    for coordinate, extent in zip(index, shape, strict=True):
        position = position * extent + coordinate
    return position


def row_major_strides(shape: Shape, itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
