"""The plan for a product of two sparse matrices."""

import math
from typing import TYPE_CHECKING

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.products.bsr_spgemm import fill_bsr_spgemm
from tensorsmith.kernels.sparse.products.spgemm_count import count_spgemm
from tensorsmith.kernels.sparse.products.spgemm_fill import fill_spgemm
from tensorsmith.kernels.sparse.structure.relabel import restore_labels
from tensorsmith.kernels.sparse.structure.validate import check_rows
from tensorsmith.products.diagonal import scaled
from tensorsmith.sparse import elementwise
from tensorsmith.sparse.arrays import INT32, index_dtype, mostly_unused
from tensorsmith.sparse.assembly import count_then_fill, new_workspace
from tensorsmith.sparse.formats.csr import Csr, Storage, one_index_width

# Only a matrix with far more rows or columns than entries needs it.
if TYPE_CHECKING:
    from tensorsmith.products import operands
else:
    operands = LazyModule("tensorsmith.products.operands")

# From so many products for each cell of the result, a row is worth adding up in a dense one.
_CROWDED = 4


def spgemm(a: Storage, b: Storage, index: DType = INT32, drop_zeros: bool = False) -> Csr:
    """a @ b for operands of one dtype, with indices of `index` or wider.

    Rows are free of duplicates, and in SciPy's order, which is not sorted.
    """
    if not isinstance(b, Csr) and mostly_unused(b.shape[0], a.nnz + b.nnz):
        a, b = operands.shorten_inner_axis(a, b)
    left, right = one_index_width(a.to_csr(), b.to_csr())
    if (product := scaled(left, right, index, drop_zeros)) is not None:
        return product
    product = _general(left, right, index)
    return elementwise.drop_zeros(product) if drop_zeros else product


def _general(left: Csr, right: Csr, index: DType) -> Csr:
    left.check()
    width = right.shape[1]
    if not mostly_unused(width, right.nnz):
        _check_right(left, right)
        return multiply_sound(left, right, index)

    right.check()
    labels, originals = operands.relabelled(right.indices)
    short = multiply_sound(
        left, Csr((right.shape[0], len(originals)), right.indptr, labels, right.data), index
    )
    shape = left.shape[0], width
    indices = memory.allocate((short.nnz,), np.result_type(index, index_dtype(*shape, short.nnz)))
    restore_labels(threads.split(short.nnz), short.indices, originals, indices)
    return Csr(shape, memory.contiguous(short.indptr, indices.dtype), indices, short.data)


def _estimated_products(a: Csr, b: Csr) -> int:
    return a.nnz * b.nnz // max(1, b.shape[0])


def _check_right(a: Csr, b: Csr) -> None:
    """Check all of b, or only the rows that a selects where b dwarfs the product."""
    products = _estimated_products(a, b)
    if not mostly_unused(b.nnz + b.shape[0], products + a.nnz):
        b.check()
    elif check_rows(threads.split(products // 4), b.indptr, b.indices, b.shape[1], a.indices):
        b.refuse()


def multiply_sound(a: Csr, b: Csr, index: DType) -> Csr:
    """Multiply operands that have been checked. Each value of their `data` may be a block."""
    shape = height, width = a.shape[0], b.shape[1]
    products, dtype, has_blocks = _estimated_products(a, b), a.data.dtype, a.data.ndim == 3
    work = products * (math.prod(a.data.shape[1:]) if has_blocks else 2) + 2 * a.work
    team = max(1, min(threads.team_size(work), height))
    if has_blocks:
        fill_kernel, own_arguments = fill_bsr_spgemm, (*a.data.shape[1:], b.data.shape[2])
        dtype = np.dtype((dtype, own_arguments[::2]))
    elif products > _CROWDED * height * width:
        fill_kernel, own_arguments = fill_spgemm, (new_workspace(team, width, dtype),)
    else:
        fill_kernel, own_arguments = fill_spgemm, (np.empty(0, dtype),)
    # Rows differ in cost more than their entries show, so the chunks are many.
    task = threads.job(team, threads.chunk_count(team, work, per_thread=64))

    # One for both passes, unless the count has widened the indices.
    workspaces: dict[int, Array] = {}

    def workspace(indptr: Array) -> Array:
        if (size := indptr.itemsize) not in workspaces:
            workspaces[size] = new_workspace(team, width, indptr.dtype)
        return workspaces[size]

    def count(totals: Array, indptr: Array) -> None:
        patterns = a.indptr, a.indices, b.indptr, b.indices
        count_spgemm(task, *patterns, width, workspace(indptr), totals, indptr)

    def fill(totals: Array, indptr: Array, *entries: Array) -> None:
        given = *a.arrays(), *b.arrays(), width
        fill_kernel(task, *given, workspace(indptr), totals, indptr, *entries, *own_arguments)

    return Csr(shape, *count_then_fill(shape, dtype, task, count, fill, index))
