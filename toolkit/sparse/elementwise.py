"""Plans for operations entry by entry. Operators are those of `kernels.operators`."""

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.operators import MULTIPLY
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.elementwise.by_column import (
    A_REVERSED,
    AS_IN_A,
    B_REVERSED,
    combine_by_column,
    multiply_by_lookup,
)
from tensorsmith.kernels.sparse.elementwise.merge import merge_entries
from tensorsmith.kernels.sparse.elementwise.scale import scale_by_key, scale_rows
from tensorsmith.kernels.sparse.structure.filter_entries import keep_nonzero
from tensorsmith.kernels.status import BROKEN, NOT_FINITE
from tensorsmith.sparse import reduce
from tensorsmith.sparse.arrays import index_dtype, mostly_unused, refuse_indices
from tensorsmith.sparse.assembly import Pieces, new_workspace
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.values import copied, result_dtype


def combine(a: Csr, b: Csr, operator: int) -> Csr | None:
    """The cells of `operator(a, b)` that are not zero, for operands of one shape and dtype.

    Rows are in SciPy's order, so sorted if both operands' are. None for unsorted operands that are
    too wide.
    """
    index = np.result_type(a.indices, b.indices, index_dtype(a.nnz + b.nnz + 1))
    a, b = a.with_index_dtype(index), b.with_index_dtype(index)
    a.check_indptr()
    b.check_indptr()
    pieces = Pieces(a.indptr, b.indptr, weight=2)
    dtype, width = result_dtype(operator, a.data.dtype), a.shape[1]

    def workspaces() -> tuple[Array, Array, int]:
        positions = new_workspace(pieces.team, width, index)
        return positions, memory.allocate((2, *positions.shape), a.data.dtype), width

    def merged() -> Csr | None:
        arrays = pieces.fill(merge_entries, dtype, *a.arrays(), *b.arrays(), operator)
        return arrays and Csr(a.shape, *arrays)

    def by_column() -> Csr | None:
        a.check()
        b.check()
        operands = *a.arrays(), *b.arrays(), *workspaces()
        arrays = pieces.fill(combine_by_column, dtype, *operands, operator)
        return arrays and Csr(a.shape, *arrays)

    def by_lookup() -> Csr | None:
        small, large, order = (a, b, A_REVERSED) if a.nnz <= b.nnz else (b, a, B_REVERSED)
        small.check()
        if small.rows_rise() and large.rows_rise():
            order = AS_IN_A
        operands = *small.arrays(), *large.arrays(), *workspaces()
        arrays = pieces.fill(multiply_by_lookup, dtype, *operands, order)
        return arrays and Csr(a.shape, *arrays)

    if mostly_unused(pieces.team * width, a.nnz + b.nnz):
        return merged()
    if operator != MULTIPLY:
        return merged() or by_column()
    # Looking entries up beats a merge, but for operands that may share their pattern.
    if a.nnz == b.nnz and (product := merged()):
        return product
    return by_lookup() or merged() or by_column()


def drop_zeros(a: Csr) -> Csr:
    """Drop the zeros in place. The result's arrays are the starts of the matrix's own."""
    return a if reduce.count_nonzero(a.data) == a.nnz else _nonzeros(a, a.arrays()[1:])


def with_nonzeros(pattern: Csr, data: Array) -> Csr:
    """New index arrays for those of some new values that are not zero."""
    if reduce.count_nonzero(data) < len(data):
        return _nonzeros(pattern.with_data(data), None)
    return Csr(pattern.shape, pattern.indptr.copy(), copied(pattern.indices), data)


def _nonzeros(a: Csr, into: tuple[Array, ...] | None) -> Csr:
    a.check_indptr()
    arrays = Pieces(a.indptr).fill(keep_nonzero, a.data.dtype, *a.arrays(), into=into)
    assert arrays is not None
    return Csr(a.shape, *arrays)


def times_by_key(data: Array, keys: Array, factors: Array) -> Array | None:
    """`data * factors[keys]` in the factors' dtype, or None unless all are finite."""
    products = memory.allocate(data.shape, factors.dtype)
    if (status := scale_by_key(threads.split(len(data)), keys, data, factors, products)) & BROKEN:
        refuse_indices(("indices", keys, len(factors)))
    return None if status & NOT_FINITE else products


def times_by_row(a: Csr, factors: Array) -> Array | None:
    """The same with a factor for each row."""
    products = memory.allocate(a.data.shape, factors.dtype)
    if (status := scale_rows(threads.split(a.work), a.indptr, a.data, factors, products)) & BROKEN:
        a.refuse()
    return None if status & NOT_FINITE else products
