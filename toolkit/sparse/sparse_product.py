"""The plan for a product of two sparse matrices."""

import numpy as np

from tensorsmith.core import memory
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.count_product import WORKSPACE_GAP, count_product
from tensorsmith.kernels.sparse.fill_product import fill_product
from tensorsmith.kernels.sparse.relabel import restore_labels
from tensorsmith.kernels.sparse.validate import check_rows
from tensorsmith.sparse.arrays import INT64, index_dtype, require_entries
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.operands import (
    mostly_unused,
    one_index_width,
    relabelled,
    shorten_inner_axis,
)


def multiply_sparse(a: Storage, b: Storage) -> Csr:
    """a @ b, for operands of one dtype. Rows are free of duplicates, but not sorted."""
    if not isinstance(b, Csr) and mostly_unused(b.shape[0], a.nnz + b.nnz):
        a, b = shorten_inner_axis(a, b)
    left, right = one_index_width(a.to_csr(), b.to_csr())
    left.check()
    width = right.shape[1]
    if not mostly_unused(width, right.nnz):
        _check_right(left, right)
        return _multiply(left, right)

    right.check()
    labels, originals = relabelled(right.indices)
    short = _multiply(left, Csr((right.shape[0], len(originals)), right.indptr, labels, right.data))
    shape = left.shape[0], width
    indices = memory.allocate((short.nnz,), index_dtype(*shape, short.nnz))
    restore = restore_labels[short.indices.dtype, indices.dtype]
    restore(threads.split(short.nnz), short.indices, originals, indices)
    return Csr(shape, memory.contiguous(short.indptr, indices.dtype), indices, short.data)


def _estimated_products(a: Csr, b: Csr) -> int:
    return a.nnz * b.nnz // max(1, b.shape[0])


def _check_right(a: Csr, b: Csr) -> None:
    """Check all of b, or only the rows that a selects where b dwarfs the product."""
    products = _estimated_products(a, b)
    if not mostly_unused(b.nnz + b.shape[0], products + a.nnz):
        b.check()
    elif check_rows[b.indices.dtype](
        threads.split(products // 4), b.indptr, b.indices, b.shape[1], a.indices
    ):
        b.refuse()


def _multiply(a: Csr, b: Csr) -> Csr:
    shape = height, width = a.shape[0], b.shape[1]
    source, dtype, index = a.indices.dtype, a.data.dtype, index_dtype(*shape)
    work = 2 * _estimated_products(a, b) + 2 * a.work
    team = max(1, min(threads.team_size(work), height))
    # Rows differ in cost more than their entries show, so the chunks are many.
    chunks = threads.chunk_count(team, work, per_thread=64)
    task, totals = threads.job(team, chunks), np.empty(chunks, INT64)
    workspace = memory.allocate((team, width + WORKSPACE_GAP), index, zeroed=True)
    indptr = memory.allocate((height + 1,), index)
    indptr[0] = 0
    count_product[source, index](
        task, a.indptr, a.indices, b.indptr, b.indices, width, workspace, indptr, totals
    )

    nnz = sum(totals.tolist())
    index = index_dtype(*shape, nnz)
    require_entries(shape, nnz, nnz * (index.itemsize + dtype.itemsize))
    if index != indptr.dtype:
        indptr, workspace = (
            indptr.astype(index),
            memory.allocate(workspace.shape, index, zeroed=True),
        )
    indices, data = np.empty(nnz, index), np.empty(nnz, dtype)
    fill_product[source, dtype, index](
        task, *a.arrays(), *b.arrays(), width, workspace, totals, indptr, indices, data
    )
    return Csr(shape, indptr, indices, data)
