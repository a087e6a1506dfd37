"""`matmul`: checks the operands, settles the dtype, and picks a plan."""

import functools
from typing import Any, Literal, Protocol, TypedDict, Unpack, cast, overload

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from tensorsmith.copying.engine import overwrite, writing
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, output_array
from tensorsmith.core.events import listeners, outermost, record
from tensorsmith.kernels.runtime.interrupts import import_late
from tensorsmith.products.arguments import Operand, Operator, is_sparse_vector, operand_of
from tensorsmith.products.block_spgemm import block_spgemm, has_small_blocks
from tensorsmith.products.masked import multiply_masked
from tensorsmith.products.sparse_dense import (
    Multiplier,
    mismatch,
    multiply_dense,
    result_dtype,
)
from tensorsmith.products.spgemm import spgemm
from tensorsmith.products.spgemm_dense import spgemm_into_dense
from tensorsmith.sparse.arrays import Shape
from tensorsmith.sparse.convert import convert, in_format
from tensorsmith.sparse.formats.bsr import Bsr
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.registry import Format, find_format, storage_of

_ARRAY = np.ndarray


class _Sparse(Protocol):
    @property
    def nnz(self) -> int: ...


class _Options(TypedDict, total=False):
    dtype: DTypeLike | None
    top: int | None
    above: float | None


@overload
def matmul(
    a: Any, b: Array, *, out: Array | None = ..., dtype: DTypeLike | None = ...
) -> Array: ...
@overload
def matmul(
    a: Array, b: Any, *, out: Array | None = ..., dtype: DTypeLike | None = ...
) -> Array: ...
@overload
def matmul(a: _Sparse, b: _Sparse, **options: Unpack[_Options]) -> csr_array: ...
@overload
def matmul(a: Any, b: Any, *, mask: _Sparse, dtype: DTypeLike | None = ...) -> csr_array: ...
@overload
def matmul(
    a: Any,
    b: Any,
    *,
    format: Literal["dense"],
    out: Array | None = ...,
    mask: Any = ...,
    **options: Unpack[_Options],
) -> Array: ...
@overload
def matmul(
    a: Any,
    b: Any,
    *,
    format: Format | Literal["dense"] | None = ...,
    out: Array | None = ...,
    mask: Any = ...,
    **options: Unpack[_Options],
) -> Any: ...
def matmul(
    a: Any,
    b: Any,
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    format: Format | Literal["dense"] | None = None,
    mask: Any = None,
    top: int | None = None,
    above: float | None = None,
) -> Any:
    """Return `a @ b`, for sparse matrices, tuned operators and dense arrays of any rank.

    With a dense operand the result is an ndarray, written into `out` if that is given, and leading
    axes broadcast as in `numpy.matmul`. Two sparse operands give a `csr_array`. Of two dense ones,
    floats go to NumPy and its BLAS, except for float16 and long stacks of tiny matrices. A sparse
    vector, such as the row `a[5]`, counts as a dense one does: the result lacks its axis.

    dtype: the type to multiply and add in. By default it is the one that SciPy or NumPy would use.
    format: the result's. With "dense", a sparse product is written straight into an ndarray.
    mask: a sparse matrix. Only the positions that it stores are computed, as a `csr_array`.
    top: keep only this many of the largest stored values in each row of a sparse product. Ties go
        to the lower column, and NaN ranks above every number.
    above: keep only its values above this one, and NaN.

    >>> import scipy.sparse
    >>> a = scipy.sparse.csr_array([[1, 2], [0, 3]])
    >>> matmul(a, [1, 10]).tolist(), matmul(a, a.T, format="dense").tolist()
    ([21, 30], [[5, 6], [6, 9]])
    >>> matmul(a, a.T, mask=a).toarray().tolist(), matmul(a, a.T, top=1).toarray().tolist()
    ([[5, 6], [0, 9]], [[0, 6], [0, 9]])
    >>> matmul(a, np.ones((7, 2, 5))).shape
    (7, 2, 5)
    """
    if listeners and outermost() and not (is_sparse_vector(a) or is_sparse_vector(b)):
        options = {"dtype": dtype, "format": format, "mask": mask, "top": top, "above": above}
        return record("matmul", _load("cost").cost_of_product, matmul, a, b, out=out, **options)
    # The calls that may take only a microsecond come first.
    if type(b) is _ARRAY and format is mask is top is above is None and dtype is None:
        if type(a) is _ARRAY:
            return _load("dense").multiply_arrays(a, b, out, None)
        try:
            stored = storage_of(a)
        except ValueError:  # it may be a sparse vector. Any other fault is met again below.
            stored = None
        if stored is not None and b.ndim < 3:
            return multiply_dense(stored, b, False, out, None)

    if is_sparse_vector(a) or is_sparse_vector(b):
        multiply = _load("sparse_vector").multiply_vectors
        return multiply(matmul, a, b, out, format, mask, dtype=dtype, top=top, above=above)
    left, right = operand_of(a, "a"), operand_of(b, "b")
    requested = None if dtype is None else np.dtype(dtype)
    to_dense = isinstance(format, str) and format == "dense"
    target = None if to_dense or format is None else find_format(format, "dense")
    has_dense = isinstance(left, np.ndarray) or isinstance(right, np.ndarray)
    if (ranked := top is not None or above is not None) and has_dense:
        raise TypeError("top and above need two sparse operands: use to_sparse on a dense one")
    if ranked and mask is not None:
        raise ValueError("top and above cannot be combined with a mask")
    is_dense = has_dense and mask is None
    if out is not None and not to_dense and not (is_dense and target is None):
        raise TypeError("out cannot hold a sparse result: give format='dense'")
    if is_dense:
        dense = _with_dense(left, right, out, requested)
        return dense if target is None else convert(dense, cast(Format, format))
    left, right = (each.storage() if isinstance(each, Operator) else each for each in (left, right))
    ranking = (top, above) if ranked else None
    return _at_entries(left, right, out, requested, to_dense, target, mask, ranking)


@functools.cache
def _load(module: str) -> Any:
    """A module of this folder that most programs never need. An import statement costs more."""
    return import_late(f"tensorsmith.products.{module}")


def _with_dense(a: Operand, b: Operand, out: Any, requested: DType | None) -> Any:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return _load("dense").multiply_arrays(a, b, out, requested)
    dense_first = isinstance(a, np.ndarray)
    matrix, dense = cast(tuple[Multiplier, Array], (b, a) if dense_first else (a, b))
    multiply = multiply_dense if dense.ndim < 3 else _load("sparse_stack").multiply_stack
    return multiply(matrix, dense, dense_first, out, requested)


def _at_entries(
    a: Storage | Array,
    b: Storage | Array,
    out: Any,
    requested: DType | None,
    to_dense: bool,
    target: type[Storage] | None,
    mask: Any,
    ranking: tuple[object, object] | None,
) -> Any:
    """A product of two sparse operands, or one under a mask."""
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise ValueError(
            f"cannot mask the product of shapes {a.shape} and {b.shape}: expected matrices"
        )
    if a.shape[1] != b.shape[0]:
        raise mismatch(a.shape, b.shape)
    first, second = ((each.data if isinstance(each, Storage) else each).dtype for each in (a, b))
    shape, dtype = (a.shape[0], b.shape[1]), result_dtype(first, second, requested)
    dest = None if out is None else output_array(out, shape, dtype)
    product: Storage
    if mask is not None:
        product = multiply_masked(a, b, _checked_mask(mask, shape), dtype)
    elif ranking:
        product = _load("top").multiply_top(a, b, dtype, *ranking)
    else:
        assert isinstance(a, Storage) and isinstance(b, Storage)
        if to_dense:
            dest = memory.allocate(shape, dtype) if dest is None else dest
            with writing(dest, *a.arrays(), *b.arrays(), contiguous=True) as y:
                spgemm_into_dense(a, b, y)
            return dest if out is None else out
        a, b = a.astype(dtype), b.astype(dtype)
        if isinstance(a, Bsr) and isinstance(b, Bsr) and has_small_blocks(a, b):
            product = block_spgemm(a, b)
        else:
            product = spgemm(a, b)
    if dest is not None:
        overwrite(dest, product.to_dense())
        return out
    if to_dense:
        return product.to_dense()
    return in_format(product, target or Csr).export()


def _checked_mask(mask: Any, shape: Shape) -> Storage:
    if (stored := storage_of(mask)) is None:
        raise TypeError(f"mask is a {type(mask).__name__}, expected a sparse matrix: use to_sparse")
    if stored.shape != shape:
        raise ValueError(f"mask has shape {stored.shape}, but the product has shape {shape}")
    return stored
