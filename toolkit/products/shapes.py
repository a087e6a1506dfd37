"""The shape of a product, by the rules of `numpy.matmul`, and stacks as kernels see them."""

import functools
import math

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape
from tensorsmith.products.sparse_dense import mismatch

# A leading axis: its size, and its step in each operand.
Axis = tuple[int, int, int]


@functools.lru_cache(maxsize=256)
def product_shape(left: Shape, right: Shape) -> Shape:
    """Raises unless the shapes fit."""
    if not left or not right or left[-1] != right[-2:][0]:
        raise mismatch(left, right)
    rank = max(len(left), len(right))
    first, second = ((1,) * (rank - len(shape)) + shape for shape in (left, right))
    leading = []
    for axis, (one, other) in enumerate(zip(first[:-2], second[:-2], strict=True)):
        if one != other and 1 not in (one, other):
            raise ValueError(
                f"cannot multiply shapes {left} and {right}: on axis {axis} of the result, "
                f"{one} and {other} differ and neither is 1"
            )
        leading.append(other if one == 1 else one)
    return (*leading, *left[-2:-1], *right[1:][-1:])


def has_whole_steps(array: Array) -> bool:
    """Whether a kernel can index it by elements."""
    flags = array.flags
    return flags.aligned and (flags.forc or not any(s % array.itemsize for s in array.strides))


def readable(array: Array, dtype: DType) -> Array:
    """`array` in `dtype` and with whole steps. What a broadcast repeats is copied once at most."""
    if array.dtype == dtype and has_whole_steps(array):
        return array
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    memory.require(distinct.size * dtype.itemsize, f"a {dtype} copy of shape {distinct.shape}")
    copy = distinct.astype(dtype)
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


def steps_of(shape: Shape, strides: Shape, itemsize: int, rank: int) -> Shape:
    """The strides in elements, for `rank` axes. An axis that is absent or of size 1 has 0."""
    steps = [(size > 1) * stride // itemsize for size, stride in zip(shape, strides, strict=True)]
    return (0,) * (rank - len(steps)) + tuple(steps)


def merged_axes(sizes: Shape, a_steps: Shape, b_steps: Shape) -> list[Axis]:
    """The leading axes, the last first, and as one wherever both operands' steps allow."""
    axes: list[Axis] = []
    for size, a_step, b_step in reversed(list(zip(sizes, a_steps, b_steps, strict=False))):
        later, in_a, in_b = axes[-1] if axes else (0, 0, 0)
        if axes and (a_step, b_step) == (later * in_a, later * in_b):
            axes[-1] = later * size, in_a, in_b
        elif size > 1:
            axes.append((size, a_step, b_step))
    return axes


def stack_table(sizes: Shape, steps: Shape, axes: list[Axis]) -> Array:
    """As `kernels/dense/stack_table.py` lays it out."""
    count = math.prod(size for size, _, _ in axes)
    words = [word for axis in axes or [(1, 0, 0)] for word in axis]
    return np.array([count, *sizes, *steps, *words], np.int64)
