"""The plans for a product's entries at a mask's positions. Of dense operands, that is an SDDMM."""

import numpy as np

from tensorsmith.copying.engine import copy_of
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP
from tensorsmith.kernels.sparse.products.masked import (
    mask_by_dots,
    mask_by_scatter,
    mask_sparse_and_dense,
    sddmm,
)
from tensorsmith.products.operands import (
    all_finite,
    checked_csr,
    compressed,
    line_lengths,
    relabelled,
    sampled_sum,
    shorten_inner_axis,
)
from tensorsmith.sparse.arrays import INT64, mostly_unused
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr, Storage, one_index_width

VECTOR_BYTES = 64
# In multiply-adds of a dot product: a scattered one, starting a loop, and transposing an entry.
_SCATTER_COST, _LOOP_COST, _TRANSPOSE_COST = 1.5, 12, 8


def _split(work: int) -> tuple[int, int]:
    """The task and the team. Rows differ in cost more than the mask shows, so chunks are many."""
    team = threads.team_size(work)
    return threads.job(team, threads.chunk_count(team, work, per_thread=64)), team


def _shorten_columns(b: Storage, mask: Csr) -> tuple[Storage, Csr]:
    entries = b if isinstance(b, Coo) else Coo.convert(b)
    entries.check()
    labels, originals = relabelled(np.concatenate((entries.columns, mask.indices), dtype=INT64))
    rows, width = entries.rows.astype(INT64), len(originals)
    return (
        Coo((b.shape[0], width), rows, labels[: entries.nnz], entries.data),
        Csr((mask.shape[0], width), mask.indptr.astype(INT64), labels[entries.nnz :], mask.data),
    )


def _both_sparse(a: Storage, b: Storage, mask: Csr) -> None:
    if mostly_unused(b.shape[0], a.nnz + b.nnz):
        a, b = shorten_inner_axis(a, b)
    if mostly_unused(b.shape[1], b.nnz + mask.nnz):
        b, mask = _shorten_columns(b, mask)
    left, right = checked_csr(a), compressed(b)
    by_rows = (
        sampled_sum(line_lengths(right, 0), left.indices) * _SCATTER_COST + _LOOP_COST * left.nnz
    )
    by_columns = sampled_sum(line_lengths(right, 1), mask.indices) + _LOOP_COST * mask.nnz
    turning = _TRANSPOSE_COST * right.nnz * (1 if isinstance(right, Csc) else -1)
    dots = by_columns < by_rows + turning and all_finite(right.data)

    mask, left, other = one_index_width(mask, left, right.to_csr(transpose=dots))
    task, team = _split(int(by_columns if dots else by_rows) + mask.work)
    pitch = other.shape[1] + WORKSPACE_GAP
    workspace = memory.allocate((team, pitch), mask.data.dtype, zeroed=True)
    kernel = mask_by_dots if dots else mask_by_scatter
    kernel(task, *mask.arrays(), *left.arrays(), *other.arrays(), workspace, pitch)


def _one_sparse(sparse: Storage, dense: Array, mask: Csr, dense_first: bool) -> None:
    """`dense` has the inner axis last."""
    mask, lines = one_index_width(mask, checked_csr(sparse, transpose=dense_first))
    if not dense.flags.forc:
        dense = copy_of(dense)
    steps = (dense.shape[1], 1) if dense.flags.c_contiguous else (1, dense.shape[0])
    task, _ = _split(mask.nnz * (_LOOP_COST + lines.nnz // lines.shape[0]))
    mask_sparse_and_dense(
        task, *mask.arrays(), *lines.arrays(), dense.ravel("K"), *steps, dense_first
    )


def _both_dense(a: Array, b_transposed: Array, mask: Csr) -> None:
    rows = [each if each.flags.c_contiguous else copy_of(each) for each in (a, b_transposed)]
    inner, lanes = a.shape[1], VECTOR_BYTES // a.itemsize
    task, _ = _split(mask.nnz * (2 + inner // lanes))
    sddmm(task, *mask.arrays(), *rows, inner, lanes)


def _cast(dense: Array, dtype: DType) -> Array:
    return dense if dense.dtype == dtype else memory.contiguous(dense, dtype)


def multiply_masked(a: Storage | Array, b: Storage | Array, mask: Storage, dtype: DType) -> Csr:
    """Sorted rows, with one entry for each position that the mask stores."""
    pattern = mask.to_csr().sorted_and_summed()
    # The result must not share the user's arrays.
    indptr, indices = pattern.indptr.copy(), pattern.indices.copy()
    result = Csr(mask.shape, indptr, indices, memory.allocate(indices.shape, dtype), canonical=True)
    if not result.nnz:
        for operand in (a, b):
            if isinstance(operand, Storage):
                operand.check()
    elif isinstance(a, Storage):
        if isinstance(b, Storage):
            _both_sparse(a.astype(dtype), b.astype(dtype), result)
        else:
            _one_sparse(a.astype(dtype), _cast(b.T, dtype), result, dense_first=False)
    elif isinstance(b, Storage):
        _one_sparse(b.astype(dtype), _cast(a, dtype), result, dense_first=True)
    else:
        _both_dense(_cast(a, dtype), _cast(b.T, dtype), result)
    return result
