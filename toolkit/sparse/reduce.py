"""Plans for one value for each row or column: sums, extremes and diagonals.

`terms` are as in `kernels.operators`.
"""

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.operators import ENTRIES, MAXIMUM
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.partial_sums import add_parts
from tensorsmith.kernels.sparse.reductions.extremes import extremes_by_key, row_extremes
from tensorsmith.kernels.sparse.reductions.sums import (
    count_nonzeros,
    sum_by_key,
    sum_each_row,
)
from tensorsmith.kernels.sparse.structure.diagonal import read_diagonal
from tensorsmith.kernels.status import BROKEN
from tensorsmith.sparse.arrays import INT64, copies_of, refuse_indices
from tensorsmith.sparse.formats.csr import Csr

_BLOCK = 4096
_NO_WORDS = np.empty(0, INT64)


def wide_dtype(dtype: DType) -> DType:
    """That in which the sums for a result of `dtype` are added up."""
    return np.promote_types(dtype, np.float64) if dtype.kind in "fc" else INT64


def row_sums(a: Csr, dtype: DType, terms: int) -> Array | None:
    """None if one is not finite."""
    sums = memory.allocate(a.shape[:1], dtype)
    work = a.shape[0] // 4 if terms == ENTRIES else ROW_COST * a.shape[0] + a.nnz // 2
    if (status := sum_each_row(threads.split(work), a.indptr, a.data, sums, terms)) & BROKEN:
        a.refuse()
    return None if status else sums


def count_nonzero(data: Array) -> int:
    task = threads.split(len(data) // 4)
    totals = threads.for_each_chunk(task)
    count_nonzeros(task, data, totals)
    return int(sum(totals.tolist()))


def total(data: Array, dtype: DType, terms: int) -> Array | None:
    """The sum of flat values, as an array of one. None if it is not finite."""
    edges = np.minimum(np.arange(0, len(data) + _BLOCK, _BLOCK, dtype=INT64), len(data))
    sums = np.empty(len(edges) - 1, wide_dtype(dtype))
    sum_each_row(threads.split(len(data) // 4), edges, data, sums, terms)
    with np.errstate(all="ignore"):
        return _narrowed(sums.sum(keepdims=True), dtype)


def _narrowed(sums: Array, dtype: DType) -> Array | None:
    if dtype.kind not in "fc":
        return sums.astype(dtype, copy=False)
    with np.errstate(all="ignore"):
        sums = sums.astype(dtype, copy=False)
    return sums if np.isfinite(sums).all() else None


def _parts(entries: int, groups: int) -> int:
    """How many parts to cut a job into.

    Each has its own result, which must stay small beside it.
    """
    return min(threads.team_size(entries // 2), 1 + entries // (2 * groups + 1))


def key_sums(keys: Array, data: Array, groups: int, dtype: DType, terms: int) -> Array | None:
    """The sum for each key below `groups`. None if one is not finite."""
    sums, parts = memory.allocate((groups,), wide_dtype(dtype)), _parts(len(keys), groups)
    with copies_of(sums, parts) as copies:
        if sum_by_key(threads.job(parts, parts), keys, data, sums, copies, terms):
            refuse_indices(("indices", keys, groups))
        if parts > 1:
            add_parts(threads.split(copies.size), sums, copies, _NO_WORDS)
    return _narrowed(sums, dtype)


def _row_extremes(a: Csr, operator: int, explicit: bool, columns: Array) -> tuple[Array, int]:
    extremes, task = memory.allocate(a.shape[:1], a.data.dtype), threads.split(a.work)
    status = row_extremes(task, *a.arrays(), a.shape[1], explicit, extremes, columns, operator)
    if status & BROKEN:
        a.refuse()
    return extremes, status


def extremes_of_rows(a: Csr, operator: int, explicit: bool) -> Array:
    """Each row's extreme, for a matrix without duplicates."""
    return _row_extremes(a, operator, explicit, _NO_WORDS)[0]


def columns_of_extremes(a: Csr, operator: int, explicit: bool) -> Array | None:
    """The first column with each row's extreme, for rows that rise. None if one is NaN."""
    columns = memory.allocate(a.shape[:1], INT64)
    return None if _row_extremes(a, operator, explicit, columns)[1] else columns


def extremes_of_columns(a: Csr, operator: int, explicit: bool) -> Array:
    """Each column's extreme, for a matrix without duplicates."""
    (height, width), parts = a.shape, _parts(a.nnz, a.shape[1])
    extremes = memory.allocate((parts, width), a.data.dtype, zeroed=True)
    counts = memory.allocate((parts, width), a.indices.dtype, zeroed=True)
    task = threads.job(parts, parts)
    if extremes_by_key(task, a.indices, a.data, width, extremes, counts, operator):
        a.refuse()
    better = np.maximum if operator == MAXIMUM else np.minimum
    best: Array = better.reduce(extremes, 0, initial=0)
    # Where no zero takes part, neither may the zero of a part that saw nothing of the column.
    totals = counts.sum(0, counts.dtype)
    if len(exact := np.flatnonzero(totals if explicit else totals == height)):
        seen, values = counts[:, exact] > 0, extremes[:, exact]
        one_seen = np.take_along_axis(values, seen.argmax(0, keepdims=True), 0)
        best[exact] = better.reduce(np.where(seen, values, one_seen))
    return best


def diagonal(a: Csr, offset: int) -> tuple[Array, bool]:
    """A diagonal that crosses the matrix, and whether its rows hold only one entry on it each."""
    top, bottom = max(0, -offset), min(a.shape[0], a.shape[1] - offset)
    values, indptr = memory.allocate((bottom - top,), a.data.dtype), a.indptr[top : bottom + 1]
    task = threads.split(a.nnz // 4 + 2 * ROW_COST * len(values))
    if (status := read_diagonal(task, indptr, a.indices, a.data, top + offset, values)) & BROKEN:
        a.refuse()
    return values, not status
