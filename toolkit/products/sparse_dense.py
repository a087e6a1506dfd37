"""A sparse matrix times a dense operand, on either side: dtypes, shapes and `out`."""

import functools
from typing import Protocol, Self

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, output_array, value_dtype
from tensorsmith.core.overlap import overlaps
from tensorsmith.sparse.arrays import Shape


class Multiplier(Protocol):
    """What a product with a dense operand needs: a `Storage`, or a tuned matrix."""

    shape: Shape
    data: Array

    def astype(self, dtype: DType) -> Self: ...
    def arrays(self) -> tuple[Array, ...]: ...
    def check(self) -> None: ...
    def multiply(self, x: Array, y: Array, transpose: bool) -> int: ...


def require_casts(requested: DType, *operands: DType) -> DType:
    for operand in operands:
        if not np.can_cast(operand, requested, "same_kind"):
            raise TypeError(f"cannot multiply in dtype {requested}: an operand has dtype {operand}")
    return requested


@functools.lru_cache(maxsize=1024)
def result_dtype(first: DType, second: DType, requested: DType | None) -> DType:
    natural = np.result_type(value_dtype(first), value_dtype(second))
    if requested is None:
        return natural
    if value_dtype(requested) != requested:
        raise TypeError(f"cannot multiply in dtype {requested}: use {value_dtype(requested)}")
    return require_casts(requested, first, second)


def mismatch(left: tuple[int, ...], right: tuple[int, ...]) -> ValueError:
    start = f"cannot multiply shapes {left} and {right}"
    if not left or not right:
        return ValueError(f"{start}: expected vectors or matrices, or stacks of matrices")
    axis = max(0, len(right) - 2)
    return ValueError(
        f"{start}: {left[-1]} is not {right[axis]}, "
        f"on axis {len(left) - 1} of the first and axis {axis} of the second"
    )


def multiply_dense(
    matrix: Multiplier, dense: Array, dense_first: bool, out: Array | None, requested: DType | None
) -> Array:
    """`matrix @ dense`, or `dense @ matrix` as the transpose of `matrix.T @ dense.T`: no stack."""
    if dense_first:
        x, (inner, height) = dense.T, matrix.shape
    else:
        x, (height, inner) = dense, matrix.shape
    ndim = x.ndim
    if not ndim or len(x) != inner:
        shapes = (dense.shape, matrix.shape) if dense_first else (matrix.shape, dense.shape)
        raise mismatch(*shapes)
    dtype = matrix.data.dtype
    if x.dtype is not dtype or requested is not None:
        dtype = result_dtype(dtype, x.dtype, requested)
        matrix = matrix.astype(dtype)
    if x.dtype is not dtype or not x.flags.forc:
        x = memory.contiguous(x.T, dtype).T if x.flags.fnc else memory.contiguous(x, dtype)
    if ndim == 1 and out is None and 0 < height <= memory.FEW_ITEMS:
        y = np.empty(height, dtype)
        matrix.multiply(x, y, dense_first)
        return y

    shape = (height,) if ndim == 1 else (height, x.shape[1])
    if out is None:
        y = memory.allocate(shape, dtype)
        _fill(matrix, x, y, dense_first)
        return y.T if dense_first else y
    target = output_array(out, shape[::-1] if dense_first else shape, dtype)
    target = target.T if dense_first else target
    if target.flags.c_contiguous and not any(
        overlaps(target, operand) for operand in (x, *matrix.arrays())
    ):
        _fill(matrix, x, target, dense_first)
    else:
        y = memory.allocate(shape, dtype)
        _fill(matrix, x, y, dense_first)
        target[...] = y
    return out


def _fill(matrix: Multiplier, x: Array, y: Array, transpose: bool) -> None:
    if not y.size:
        matrix.check()
    elif x.ndim == 2 and x.shape[1] == 1:
        matrix.multiply(x[:, 0], y[:, 0], transpose)
    else:
        matrix.multiply(x, y, transpose)
