"""Plans for a matrix that is made of others: Kronecker products and stacks.

The operands have one dtype. `index` is that of the result, and holds its shape and its count.
"""

import itertools

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.structure.append_rows import append_rows
from tensorsmith.kernels.sparse.structure.kronecker import kronecker_entries
from tensorsmith.sparse.arrays import new_compressed, require_entries
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.values import copy_into


def kronecker(a: Coo, b: Coo, index: DType) -> Coo | None:
    """The Kronecker product of two matrices with entries. None unless all values are finite."""
    a.check()
    b.check()
    shape, nnz = (a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]), a.nnz * b.nnz
    require_entries(shape, nnz, nnz * (2 * index.itemsize + a.data.itemsize))
    product = np.empty(nnz, index), np.empty(nnz, index), np.empty(nnz, a.data.dtype)
    left, right = (
        (memory.contiguous(each.rows, index), memory.contiguous(each.columns, index), each.data)
        for each in (a, b)
    )
    if kronecker_entries(threads.split(nnz), *left, *right, *b.shape, *product):
        return None
    return Coo(shape, *product)


def _room_for(blocks: list[Csr], shape: tuple[int, int], index: DType) -> Csr:
    nnz = sum(block.nnz for block in blocks)
    return Csr(shape, *new_compressed(shape, nnz, blocks[0].data.dtype, index))


def stacked(blocks: list[Csr], index: DType) -> Csr:
    """Blocks of one width, each below the last."""
    tops = [0, *itertools.accumulate(block.shape[0] for block in blocks)]
    result, start = _room_for(blocks, (tops[-1], blocks[0].shape[1]), index), 0
    for block, top in zip(blocks, tops, strict=False):
        indptr, indices, data = block.with_index_dtype(index).arrays()
        np.add(indptr, start, out=result.indptr[top : top + len(indptr)])
        copy_into(result.indices[start : start + block.nnz], indices)
        copy_into(result.data[start : start + block.nnz], data)
        start += block.nnz
    return result


def side_by_side(blocks: list[Csr], index: DType) -> Csr:
    """Blocks of one height, each to the right of the last."""
    lefts = [0, *itertools.accumulate(block.shape[1] for block in blocks)]
    result = _room_for(blocks, (blocks[0].shape[0], lefts[-1]), index)
    result.indptr.fill(0)
    for block in blocks:
        block.check_indptr()
        result.indptr += block.indptr
    cursors = result.indptr[:-1].copy()
    for block, left in zip(blocks, lefts, strict=False):
        arrays = block.with_index_dtype(index).arrays()
        append_rows(threads.split(block.work), *arrays, left, cursors, result.indices, result.data)
    return result
