"""`@`. SciPy turns a product with the matrix on the right into one of its transpose."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    blocks_of,
    like,
    require_dtype,
    require_matrix,
    rows_of,
    storage_of,
)
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    PLAIN,
    WITH_COO,
    entries_of_both,
    forms_for_both,
    mean_length,
    methods,
)
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.products import block_spgemm, cost, operands, sparse_dense, spgemm
    from tensorsmith.sparse import arrays, reduce, spmm, values
    from tensorsmith.sparse.formats import bsr, csr
else:
    block_spgemm = LazyModule("tensorsmith.products.block_spgemm")
    cost = LazyModule("tensorsmith.products.cost")
    operands = LazyModule("tensorsmith.products.operands")
    sparse_dense = LazyModule("tensorsmith.products.sparse_dense")
    spgemm = LazyModule("tensorsmith.products.spgemm")
    arrays = LazyModule("tensorsmith.sparse.arrays")
    reduce = LazyModule("tensorsmith.sparse.reduce")
    spmm = LazyModule("tensorsmith.sparse.spmm")
    values = LazyModule("tensorsmith.sparse.values")
    bsr = LazyModule("tensorsmith.sparse.formats.bsr")
    csr = LazyModule("tensorsmith.sparse.formats.csr")

_FORMATS = *WITH_COO, "bsr", "dia"


def _cost(result: Any, a: Any, b: Any) -> Cost:
    return cost.cost_of_product(result, a, b)


def _entries(matrix: Any, other: Any) -> int:
    """As `records.entries` without its packed arguments, which would slow a small product."""
    size: int = matrix.data.size
    return size


def _least_for_a_vector(matrix: Any, other: Any) -> float:
    """The least size that gains on one thread. For CSC with long columns, none does."""
    return NEVER if matrix.format == "csc" and mean_length(matrix) > 7 else 2 * PLAIN


def _entries_times_columns(matrix: Any, other: Any) -> int:
    """A small matrix stays small however many columns it meets, so that it compiles nothing."""
    size: int = matrix.data.size * min(other.shape[-1], 4)
    return size


def _time_with_columns(matrix: Any, other: Any) -> float:
    return float(0.5 * matrix.data.size * other.shape[-1])


def kernels_with_dense(matrix: Any, other: Any) -> Iterator["Form"]:
    format, dtype = matrix.format, np.result_type(matrix.dtype, other.dtype)
    columns = other.shape[1] if other.ndim == 2 else 1
    constants = {"lanes": spmm.lanes_for(columns, dtype.itemsize)} if columns > 1 else {}
    if format == "bsr" and matrix.blocksize == (1, 1):
        format = "csr"
    elif format == "bsr":
        constants = bsr.product_constants(matrix.blocksize, columns, dtype.itemsize)
    algorithm = f"{format} @ {'dense' if columns > 1 else 'vector'}"
    return forms_for_both(matrix, other, algorithm, **constants)


@serves(
    "sparse @ vector",
    methods("_matmul_vector", *_FORMATS),
    Gain(_entries, PLAIN, _least_for_a_vector, 1),
    kernels_with_dense,
    _cost,
)
@serves(
    "sparse @ dense",
    methods("_matmul_multivector", *_FORMATS),
    Gain(_entries_times_columns, 2 * PLAIN, 2 * PLAIN, _time_with_columns),
    kernels_with_dense,
    _cost,
)
def matmul_dense(matrix: Any, other: Any) -> Array:
    if type(other) is not np.ndarray or other.ndim > 2:
        raise Declined("the dense operand is a subclass or a stack")
    storage = storage_of(matrix)
    if other.dtype != storage.data.dtype:
        dtype = np.result_type(storage.data, require_dtype(other.dtype))
        if matrix.format in WITH_COO:
            storage = storage.with_data(values.widened(storage.data, dtype))
    if matrix.format == "coo":
        if matrix.shape[0] == 1:  # SciPy's result is then a scalar
            raise Declined("a single row")
        has_zeros = other.ndim == 2 and reduce.count_nonzero(storage.data) < storage.nnz
        if has_zeros and not operands.all_finite(other):  # SciPy skips those zeros, here alone
            raise Declined("stored zeros, and a dense operand with infinity or NaN")
    return sparse_dense.multiply_dense(storage, other, False, None, None)


def _sampled_inner_indices(matrix: Any, axis: int, phase: float) -> Array:
    """The inner indices of evenly spaced entries, about the square root of their number."""
    count = 256 + math.isqrt(matrix.nnz)
    slots = ((np.arange(count) + phase) * (matrix.nnz / count)).astype(matrix.indptr.dtype)
    if matrix.format == ("csc" if axis else "csr"):
        return arrays.segments_of(matrix.indptr, slots)
    indices: Array = matrix.indices[slots]
    return indices


def _time_of_sparse_product(matrix: Any, other: Any) -> float:
    """Estimate SciPy's time from sampled pairs of entries, since a few long rows can dominate."""
    pairs = float(matrix.nnz * other.nnz)
    if not (pairs and matrix.format in COMPRESSED and other.format in COMPRESSED):
        return 4 * pairs / max(1, other.shape[0])
    # Out of phase, or a matrix and its transpose would give the very same entries.
    left = _sampled_inner_indices(matrix, 1, 0.2)
    right = np.sort(_sampled_inner_indices(other, 0, 0.7))
    matches = np.searchsorted(right, left, "right") - np.searchsorted(right, left, "left")
    return 4 * pairs * float(matches.mean()) / len(right)


def _sparse_kernels(matrix: Any, other: Any) -> Iterator["Form"]:
    sizes = *getattr(matrix, "blocksize", (1, 1)), getattr(other, "blocksize", (1, 1))[1]
    if matrix.format == "bsr" and sizes != (1, 1, 1):
        constants = dict(zip(("rows", "inner", "columns"), sizes, strict=True))
        return forms_for_both(matrix, other, "bsr @ bsr", **constants)
    return forms_for_both(matrix, other, "csr @ csr", "drop zeros")


def _widened(rows: "csr.Csr", dtype: DType, index: DType) -> "csr.Csr":
    indptr, indices = (values.widened(array, index) for array in rows.arrays()[:2])
    return csr.Csr(rows.shape, indptr, indices, values.widened(rows.data, dtype))


@serves(
    "sparse @ sparse",
    methods("_matmul_sparse", *COMPRESSED),
    Gain(entries_of_both, PLAIN, PLAIN, _time_of_sparse_product),
    _sparse_kernels,
    _cost,
)
def matmul_sparse(matrix: Any, other: Any) -> Any:
    rows = rows_of(matrix)
    require_matrix(other)
    a, b = matrix._swap((rows, rows_of(type(matrix)(other))))
    dtype, index = np.result_type(a.data, b.data), np.result_type(a.indices, b.indices)
    a, b = _widened(a, dtype, index), _widened(b, dtype, index)
    product = spgemm.spgemm(a, b, index, drop_zeros=True)
    if not product.nnz and not np.diff(b.indptr).take(a.indices, mode="clip").any():
        return type(matrix)(matrix._swap(product.shape), dtype=dtype)
    result = like(matrix, product)
    if product.data.base is not None:  # zeros were dropped
        result.prune()
    return result


@serves(
    "sparse @ sparse",
    methods("_matmul_sparse", "bsr"),
    Gain(entries_of_both, PLAIN, PLAIN, _time_of_sparse_product),
    _sparse_kernels,
    _cost,
)
def matmul_blocks(matrix: Any, other: Any) -> Any:
    a = blocks_of(matrix)
    require_matrix(other)
    width = other.blocksize[1] if other.format == "bsr" else 1
    if max(*a.block, width) > block_spgemm.LARGEST_BLOCK:
        raise Declined(f"blocks of more than {block_spgemm.LARGEST_BLOCK} rows or columns")
    b = blocks_of(other.tobsr(blocksize=(a.block[1], width), copy=False))
    dtype, index = np.result_type(a.data, b.data), np.result_type(a.grid.indices, b.grid.indices)
    a, b = (each.with_data(values.widened(each.data, dtype)) for each in (a, b))
    product = block_spgemm.block_spgemm(a, b, index, drop_zeros=True)
    indptr, indices, blocks = product.arrays()
    return matrix._bsr_container(
        (blocks, indices, indptr), shape=product.shape, blocksize=product.block
    )
