"""The product of two dense operands: dtypes, shapes and `out`, and what goes to NumPy."""

import functools
import math
from typing import Any

import numpy as np

from tensorsmith.copying.engine import writing
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, output_array
from tensorsmith.products.dense_plans import TINY_SIDE, multiply_stacks
from tensorsmith.products.shapes import product_shape, readable
from tensorsmith.products.sparse_dense import require_casts

# Fewer tiny float matrices than this do not repay a kernel compiled for their shape.
_LONG_STACK = 1024


def dense_dtype(first: DType, second: DType, requested: DType | None) -> DType:
    for name, dtype in ("a", first), ("b", second):
        if dtype.kind not in "biufc":
            raise TypeError(f"{name} has dtype {dtype}, expected numbers")
    if requested is None:
        return np.result_type(first, second)
    if requested.kind not in "biufc" or not requested.isnative:
        raise TypeError(f"cannot multiply in dtype {requested}: expected a native type of numbers")
    return require_casts(requested, first, second)


def goes_to_numpy(left: Shape, right: Shape, dtype: DType) -> bool:
    """Whether NumPy multiplies: long doubles, and floats other than halves and tiny stacks."""
    if dtype.char not in "fdFD":
        return dtype.char in "gG"
    sides = *left[-2:], *right[-2:]
    count = math.prod(product_shape(left, right)[: max(len(left), len(right), 2) - 2])
    return count < _LONG_STACK or max(sides) > TINY_SIDE


@functools.lru_cache(maxsize=1024)
def _route(
    left: Shape, right: Shape, first: DType, second: DType, requested: DType | None
) -> tuple[Shape, DType, bool, bool]:
    """The result's shape and dtype, whether NumPy computes it, and whether as it stands."""
    dtype, shape = dense_dtype(first, second, requested), product_shape(left, right)
    by_numpy = goes_to_numpy(left, right, dtype)
    fits = math.prod(filter(None, shape)) * dtype.itemsize <= memory.ALWAYS_FITS
    return shape, dtype, by_numpy, by_numpy and fits and first == second == dtype


def multiply_arrays(a: Array, b: Array, out: Any, requested: DType | None) -> Any:
    """An array, or a scalar for two vectors without an `out`."""
    shape, dtype, by_numpy, is_plain = _route(a.shape, b.shape, a.dtype, b.dtype, requested)
    if is_plain and out is None:
        return a @ b
    dest = memory.allocate(shape, dtype) if out is None else output_array(out, shape, dtype)
    a, b = readable(a, dtype), readable(b, dtype)
    fill = np.matmul if by_numpy else _fill
    if out is None:
        fill(a, b, dest)
        return dest if shape else dest[()]
    with writing(dest, a, b, contiguous=not by_numpy) as y:
        fill(a, b, y)
    return out


def _fill(a: Array, b: Array, y: Array) -> None:
    if not y.size or not a.shape[-1]:
        y.fill(0)
        return
    if b.ndim == 1:
        b, y = b[:, None], y[..., None]
    if a.ndim == 1:
        a, y = a[None], y[..., None, :]
    multiply_stacks(a, b, y)
