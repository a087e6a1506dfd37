"""`matmul`: checks the operands, settles the dtype, and picks a plan."""

import functools
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, dense_array, output_array, value_dtype
from tensorsmith.core.events import listeners, outermost, record
from tensorsmith.sparse.arrays import Shape
from tensorsmith.sparse.formats import storage_of
from tensorsmith.sparse.sparse_product import multiply_sparse


class Multiplier(Protocol):
    """What a product with a dense operand needs: a `Storage`, or a tuned matrix."""

    shape: Shape
    data: Array

    def astype(self, dtype: DType) -> Self: ...
    def arrays(self) -> tuple[Array, ...]: ...
    def check(self) -> None: ...
    def multiply(self, x: Array, y: Array, transpose: bool) -> int: ...


def matmul(a: Any, b: Any, *, out: Array | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return `a @ b`, where one operand or both are sparse.

    The other may be a vector or a matrix, and then the result is an ndarray, written into `out`
    if that is given. Two sparse operands give a `csr_array`. `dtype` is the type to multiply and
    add in; by default it is the one that SciPy would use.

    >>> import scipy.sparse
    >>> matmul(scipy.sparse.csr_array([[1, 2], [0, 3]]), [1, 10]).tolist()
    [21, 30]
    """
    if listeners and outermost():
        return record("matmul", matmul, a, b, out=out, dtype=dtype)
    left = None if type(a) is np.ndarray else storage_of(a)
    right = None if type(b) is np.ndarray else storage_of(b)
    requested = None if dtype is None else np.dtype(dtype)
    if right is None:
        if left is None:
            raise TypeError(
                f"matmul needs a sparse operand, but got {type(a).__name__} and {type(b).__name__}"
            )
        x = b if type(b) is np.ndarray else dense_array(b, "b")
        return multiply_dense(left, x, False, out, requested)
    if left is None:
        x = a if type(a) is np.ndarray else dense_array(a, "a")
        return multiply_dense(right, x, True, out, requested)

    if out is not None:
        raise TypeError("out cannot hold the product of two sparse operands, which is sparse")
    if left.shape[1] != right.shape[0]:
        raise _mismatch(left.shape, right.shape)
    result = result_dtype(left.data.dtype, right.data.dtype, requested)
    return multiply_sparse(left.astype(result), right.astype(result)).export()


@functools.lru_cache(maxsize=1024)
def result_dtype(first: DType, second: DType, requested: DType | None) -> DType:
    natural = np.result_type(value_dtype(first), value_dtype(second))
    if requested is None:
        return natural
    if value_dtype(requested) != requested:
        raise TypeError(f"cannot multiply in dtype {requested}: use {value_dtype(requested)}")
    for operand in (first, second):
        if not np.can_cast(operand, requested, "same_kind"):
            raise TypeError(f"cannot multiply in dtype {requested}: an operand has dtype {operand}")
    return requested


def _mismatch(left: tuple[int, ...], right: tuple[int, ...]) -> ValueError:
    if not (0 < len(left) < 3 and 0 < len(right) < 3):
        return ValueError(
            f"cannot multiply shapes {left} and {right}: expected vectors or matrices"
        )
    return ValueError(f"cannot multiply shapes {left} and {right}: {left[-1]} is not {right[0]}")


def multiply_dense(
    matrix: Multiplier, dense: Array, dense_first: bool, out: Array | None, requested: DType | None
) -> Array:
    """`matrix @ dense`, or `dense @ matrix` as the transpose of `matrix.T @ dense.T`."""
    if dense_first:
        x, (inner, height) = dense.T, matrix.shape
    else:
        x, (height, inner) = dense, matrix.shape
    ndim = x.ndim
    if not 0 < ndim < 3 or len(x) != inner:
        shapes = (dense.shape, matrix.shape) if dense_first else (matrix.shape, dense.shape)
        raise _mismatch(*shapes)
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
        np.may_share_memory(target, operand) for operand in (x, *matrix.arrays())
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
