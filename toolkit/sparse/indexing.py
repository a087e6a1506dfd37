"""Plans for rows and columns of a CSR matrix. Indices keep their width."""

from functools import partial

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.structure import take
from tensorsmith.kernels.sparse.structure.filter_entries import keep_columns
from tensorsmith.sparse import regroup
from tensorsmith.sparse.assembly import Pieces, count_then_fill
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.values import copied


def row_range(a: Csr, top: int, bottom: int) -> Csr:
    """Neighbouring rows, which share their entries with the matrix."""
    start, end = a.indptr.item(top), a.indptr.item(bottom)
    if not 0 <= start <= end <= a.nnz:
        a.refuse()
    indptr = a.indptr[top : bottom + 1] - a.indptr[top]
    return Csr((bottom - top, a.shape[1]), indptr, a.indices[start:end], a.data[start:end])


def column_range(a: Csr, left: int, right: int) -> Csr:
    """Neighbouring columns, in new arrays."""
    if right - left == a.shape[1]:
        return Csr(a.shape, a.indptr.copy(), copied(a.indices), copied(a.data))
    return _keep_columns(a, a.indices[:0], left, right - left)


def _keep_columns(a: Csr, labels: Array, left: int, width: int) -> Csr:
    a.check_indptr()
    arrays = Pieces(a.indptr).fill(keep_columns, a.data.dtype, *a.arrays(), labels, left, width)
    return Csr((a.shape[0], width), *(arrays or a.refuse()))


def take_rows(a: Csr, rows: Array) -> Csr:
    """`rows` are int64, and in range."""
    shape = len(rows), a.shape[1]
    task = threads.split(len(rows) * (2 * ROW_COST + a.nnz // a.shape[0]))

    def fill(*results: Array) -> None:
        if take.take_rows(task, *a.arrays(), rows, *results):
            a.refuse()

    return Csr(shape, *count_then_fill(shape, a.data.dtype, task, None, fill, a.indices.dtype))


def take_columns(a: Csr, columns: Array) -> Csr:
    """`columns` are int64, and in range."""
    shape, index = (a.shape[0], len(columns)), a.indices.dtype
    if len(columns) <= a.shape[1]:
        labels = np.full(a.shape[1], -1, index)
        labels[columns] = np.arange(len(columns), dtype=index)
        if np.count_nonzero(labels >= 0) == len(columns):
            return _keep_columns(a, labels, 0, len(columns))
    a.check()
    # For each old column, the new ones that it goes to.
    # Those of one column come in the order that NumPy's sort leaves them in, as in SciPy.
    keys = columns.astype(index)
    new = np.argsort(keys).astype(index, copy=False)
    starts = regroup.indptr_of_sorted(keys[new], a.shape[1])
    task = threads.split(2 * a.work)
    fill = partial(take.take_columns, task, *a.arrays(), starts, new)
    return Csr(shape, *count_then_fill(shape, a.data.dtype, task, None, fill, index))
