"""Judging a product by the error that its operands allow.

The reference is SciPy's or NumPy's, in 64 bits, so it shares no code with the kernels it may judge.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from tensorsmith.core.checks import Array, DType, dense_array
from tensorsmith.products.dense import dense_dtype
from tensorsmith.products.shapes import product_shape
from tensorsmith.products.sparse_dense import result_dtype
from tensorsmith.sparse.formats.sparse_array import SparseArray
from tensorsmith.tuning.operator import TunedOperator

Product = Callable[[Any, Any], Array]


def _stored(matrix: Any) -> Any:
    """CSR with every stored entry, duplicates and zeros too, that shares nothing with `matrix`."""
    if matrix.format == "dia":
        # SciPy's conversion would drop the zeros.
        numbers = np.arange(1, matrix.data.size + 1).reshape(matrix.data.shape)
        coo = scipy.sparse.dia_array((numbers, matrix.offsets), shape=matrix.shape).tocoo()
        values = matrix.data.ravel()[coo.data - 1]
    else:
        coo = (matrix.tocsr() if isinstance(matrix, SparseArray) else matrix).tocoo()
        values = coo.data
    order = np.argsort(coo.row, kind="stable")
    indptr = np.searchsorted(coo.row[order], np.arange(coo.shape[0] + 1))
    return scipy.sparse.csr_array((values[order], coo.col[order], indptr), shape=coo.shape)


def _is_sparse(value: object) -> bool:
    return isinstance(value, SparseArray) or scipy.sparse.issparse(value)


def _mapped(matrix: Any, function: Callable[[Array], Array]) -> Any:
    if isinstance(matrix, np.ndarray):
        return function(matrix)
    arrays = np.array(function(matrix.data)), matrix.indices.copy(), matrix.indptr.copy()
    return scipy.sparse.csr_array(arrays, shape=matrix.shape)


def _summed(matrix: Any, function: Callable[[Array], Array] = np.asarray) -> Any:
    if scipy.sparse.issparse(result := _mapped(matrix, function)):
        result.sum_duplicates()
    return result


def _readings(operand: Any) -> list[Any]:
    """What an operand may fairly be taken for. Implementations differ, and SciPy with itself."""
    if not _is_sparse(operand):
        return [operand]
    stored = _stored(operand)
    readings, summed = [stored], _summed(stored)
    if summed.nnz < stored.nnz and stored.dtype.kind in "biu":
        readings.append(summed)  # wrapped in their own dtype, before any promotion
    if operand.format in ("coo", "bsr", "dia"):
        # Some of SciPy's products skip the zeros of these formats.
        for matrix in [stored, summed] if summed.nnz < stored.nnz else [stored]:
            if not matrix.data.all():
                readings.append(matrix.copy())
                readings[-1].eliminate_zeros()
    return readings


def _ones(values: Array) -> Array:
    return np.ones(values.shape)


def _magnitudes(values: Array) -> Array:
    return np.where(np.isfinite(values), np.maximum(abs(values.real), abs(values.imag)), 0)


def _not_finite(values: Array) -> Array:
    return np.where(np.isfinite(values), 0.0, 1.0)


def _judge_floats(
    actual: Array, a: Any, b: Any, dtype: DType, product: Product
) -> tuple[Array, Array, Array]:
    """Which cells are right, their reference values, and the errors allowed."""
    counts = [_summed(each, _ones) for each in (a, b)]
    repeats = [_mapped(each, lambda count: (count > 1) * 1.0) for each in counts]
    # Duplicates may be added before they are promoted.
    dtypes = [each.dtype for each, twice in zip((a, b), repeats, strict=True) if twice.sum()]
    limits = min((np.finfo(t) for t in (dtype, *dtypes) if t.kind in "fc"), key=lambda f: f.bits)
    wide = np.result_type(dtype, float)
    a, b = (_mapped(each, lambda values: values.astype(dtype).astype(wide)) for each in (a, b))

    def touched_by(left: Any, right: Any) -> Array:
        return product(left, counts[1]) + product(counts[0], right) > 0

    expected, terms = product(a, b), product(*counts)
    sizes = [_mapped(each, _magnitudes) for each in (a, b)]
    magnitude = product(*sizes)
    eps, slack = float(limits.eps), 4 if dtype.kind == "c" else 1
    error, rounding = np.abs(actual - expected), eps * magnitude
    if (vast := ~(magnitude < 1e300)).any():
        # The reference itself may have overflowed, so these are compared at a smaller scale.
        scaled = product(_mapped(a, lambda values: eps * values), b)
        error = np.where(vast, np.abs(np.float64(eps) * actual - scaled) / eps, error)
        rounding = np.where(vast, product(_mapped(sizes[0], lambda x: eps * x), sizes[1]), rounding)
    # A sum of n terms errs by under n half-epsilons of their magnitudes, in any order. The
    # reference may err as much, and each product that underflows adds the least float.
    # Halves are added in float32, and only their sum is rounded.
    steps = terms * (float(np.finfo(np.float32).eps) / eps if limits.bits == 16 else 1) + 2
    bound = slack * steps * (rounding + 2 * float(limits.smallest_subnormal) * (terms > 0))

    largest = 0.99 * float(limits.max) / slack
    huge_sums = (
        _mapped(_summed(size), lambda total: (total > largest) * 1.0) * twice
        for size, twice in zip(sizes, repeats, strict=True)
    )
    may_overflow = (magnitude > largest) | touched_by(*huge_sums)
    spoiled = touched_by(_mapped(a, _not_finite), _mapped(b, _not_finite))
    # The order of a sum, or the way that complex numbers multiply, can decide between inf and NaN.
    either = may_overflow | touched_by(*repeats) | (dtype.kind == "c")
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    close = (error <= bound) | np.isinf(bound) | (may_overflow & ~np.isfinite(actual))
    right = np.where(spoiled, same | (either & ~np.isfinite(actual)), close)
    return right, expected, bound


def _judge(
    actual: Array, a: Any, b: Any, dtype: DType, product: Product
) -> tuple[Array, Array, Array]:
    if dtype.kind in "fc":
        return _judge_floats(actual, a, b, dtype, product)
    expected = product(*(_mapped(each, lambda values: values.astype(dtype)) for each in (a, b)))
    return actual == expected, expected, np.zeros(expected.shape)


def _product(left: Any, right: Any) -> Any:
    """`left @ right`, also for a sparse matrix and a stack, which SciPy does not take."""
    if scipy.sparse.issparse(right) and left.ndim > 2:
        return _product(right.T, left.mT).mT
    if scipy.sparse.issparse(left) and right.ndim > 2:
        stack = np.moveaxis(right, -2, 0)
        flat = left @ stack.reshape(len(stack), math.prod(stack.shape[1:]))
        return np.moveaxis(flat.reshape(len(flat), *stack.shape[1:]), 0, -2)
    return left @ right


def _cells(actual: Any, a: Any, b: Any) -> tuple[Array, Product, Any]:
    """The values to judge, a product that gives the same cells, and their places if not all."""
    if not all(map(_is_sparse, (actual, a, b))):

        def whole(left: Any, right: Any) -> Array:
            result = _product(left, right)
            return np.ravel(result.toarray() if scipy.sparse.issparse(result) else result)

        return np.ravel(actual.toarray() if _is_sparse(actual) else actual), whole, None
    given = _summed(_stored(actual))
    reached = _mapped(_stored(a), _ones) @ _mapped(_stored(b), _ones) + _mapped(given, _ones)
    reached.sort_indices()
    places = reached.tocoo().coords

    def sampled(matrix: Any) -> Array:
        matrix.sum_duplicates()
        return np.asarray(matrix[places] if reached.nnz else matrix.data[:0])

    return sampled(given), lambda left, right: sampled(left @ right), places


def assert_matmul_close(actual: Any, a: Any, b: Any, *, dtype: DTypeLike | None = None) -> None:
    """Raise an AssertionError unless `actual` is `a @ b`, to the rounding that the operands allow.

    A cell that sums n products may be off by about `n * eps * (abs(a) @ abs(b))`, so cancellation
    passes and a wrong small value does not. Integers and bool must be exact. Only stored entries
    take part, and NaN and inf must be just where they put them. Any argument may be sparse, an
    operand may be a tuned operator, and dense ones may be stacks.

    dtype: the type that the product was computed in, if not the one that the operands promote to.

    >>> a, x = scipy.sparse.csr_array([[1e16, 1.0, -1e16]]), np.ones(3)
    >>> assert_matmul_close([0.0], a, x)
    >>> assert_matmul_close([0.0], a, [0.0, 1e-9, 0.0])
    Traceback (most recent call last):
    AssertionError: 1 of 1 cells differ from a @ b. At (0,) it is 0.0, but expected 1e-09 ± 1.1e-24
    """
    __tracebackhide__ = True
    a, b = (each.tocsr() if isinstance(each, TunedOperator) else each for each in (a, b))
    actual, a, b = (
        each if _is_sparse(each) else dense_array(each, name)
        for each, name in ((actual, "actual"), (a, "a"), (b, "b"))
    )
    if any(_is_sparse(each) and each.ndim != 2 for each in (a, b)):
        raise ValueError(f"cannot multiply shapes {a.shape} and {b.shape}")
    shape = product_shape(a.shape, b.shape)
    # SciPy's COO array of one row gives a scalar with a vector.
    if actual.shape != shape and (actual.shape, shape) != ((), (1,)):
        raise AssertionError(f"the result has shape {actual.shape}, but a @ b has shape {shape}")
    promote = result_dtype if _is_sparse(a) or _is_sparse(b) else dense_dtype
    working = promote(a.dtype, b.dtype, None if dtype is None else np.dtype(dtype))
    with np.errstate(all="ignore"):
        values, product, places = _cells(actual, a, b)
        pairs = itertools.product(_readings(a), _readings(b))
        verdicts = [_judge(values, left, right, working, product) for left, right in pairs]
    if not len(wrong := np.flatnonzero(~np.any([right for right, _, _ in verdicts], axis=0))):
        return
    first, (_, expected, bound) = wrong[0], verdicts[0]
    place = np.unravel_index(first, shape) if places is None else [axis[first] for axis in places]
    margin = f" ± {bound[first]:.2g}" if bound[first] and np.isfinite(expected[first]) else ""
    raise AssertionError(
        f"{len(wrong)} of {len(values)} cells differ from a @ b. At {tuple(map(int, place))} it is "
        f"{values[first]}, but expected {expected[first]}{margin}"
    )
