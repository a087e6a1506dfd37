"""The plan for the largest entries of each row of a sparse product, which is never held whole.

How many entries a row keeps is known only once it is computed. So the result grows in rounds. Each
takes the rows that surely fit in some new room, and then closes the gaps that they left.
"""

import math
import numbers
import reprlib
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import MAX_SIZE, Array, DType, whole_number
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP
from tensorsmith.kernels.sparse.products.spgemm_top import (
    close_gaps,
    count_products,
    cut_round,
    fill_top,
)
from tensorsmith.products.operands import checked_csr, shorten_inner_axis
from tensorsmith.products.spgemm import _check_right
from tensorsmith.sparse import regroup
from tensorsmith.sparse.arrays import INT64, index_dtype, mostly_unused, require_entries
from tensorsmith.sparse.assembly import new_workspace
from tensorsmith.sparse.formats.csr import Csr, Storage, one_index_width

# A round's room is at least this many entries, or this part of the result so far.
_LEAST_ROOM, _GROWTH = 1 << 14, 8


def _bound(above: Any, dtype: DType) -> Array:
    """The largest value of the dtype that is not above `above`, if there is one."""
    if above is None:
        return np.empty(0, dtype)
    if isinstance(above, bool) or not isinstance(above, numbers.Real):
        raise TypeError(f"above is {reprlib.repr(above)}, expected a real number")
    exact: Any = above.item() if isinstance(above, np.generic) else above
    if exact != exact:
        raise ValueError("above is nan, expected a number")
    if dtype.kind != "f":
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.array([] if exact < least else [math.floor(min(exact, most))], dtype)
    largest = float(np.finfo(dtype).max)
    if exact < -largest or exact == math.inf:
        return np.array([math.inf if exact > 0 else -math.inf], dtype)
    bound = np.array([min(exact, largest)], dtype)
    # As in NumPy, a Python number is rounded to the array's precision, and a NumPy scalar is not.
    return np.nextafter(bound, -np.inf) if exact is not above and bound.item() > exact else bound


def multiply_top(a: Storage, b: Storage, dtype: DType, top: object, above: object) -> Csr:
    """Sorted rows of at most `top` entries, each of them above `above`. Either may be None."""
    if dtype.kind == "c":
        raise TypeError(f"the product has dtype {dtype}, whose values top and above cannot rank")
    count = MAX_SIZE if top is None else whole_number(top, "top", 0)
    bound, shape = _bound(above, dtype), (a.shape[0], b.shape[1])
    a, b = a.astype(dtype), b.astype(dtype)
    if not isinstance(b, Csr) and mostly_unused(b.shape[0], a.nnz + b.nnz):
        a, b = shorten_inner_axis(a, b)
    left, right = one_index_width(checked_csr(a), b.to_csr())
    if not mostly_unused(shape[1], right.nnz):
        _check_right(left, right)
        return _keep_top(left, right, count, bound)

    right.check()
    # Ties go by column, so the labels of the columns in use must keep their order.
    used, labels = np.unique(right.indices, return_inverse=True)
    labels = labels.astype(used.dtype, copy=False)
    narrow = Csr((right.shape[0], len(used)), right.indptr, labels, right.data)
    kept = _keep_top(left, narrow, count, bound)
    widened = Csr(shape, kept.indptr, used[kept.indices], kept.data, canonical=True)
    return widened.with_index_dtype(index_dtype(*shape, kept.nnz))


def _keep_top(a: Csr, b: Csr, top: int, bound: Array) -> Csr:
    shape, dtype = (a.shape[0], b.shape[1]), bound.dtype
    height, width, top = *shape, min(top, shape[1])
    indptr = memory.allocate((height + 1,), index_dtype(*shape))
    task = threads.split(a.work)
    totals = threads.for_each_chunk(task, 3)
    count_products(task, a.indptr, a.indices, b.indptr, top, indptr, totals)
    products, fewest, most = totals.sum(axis=0).tolist()
    indptr = memory.contiguous(indptr, index_dtype(*shape, most))
    indices, data = np.empty(0, indptr.dtype), np.empty(0, dtype)
    if not most:
        return Csr(shape, np.zeros_like(indptr), indices, data, canonical=True)

    work = 3 * products + 4 * a.work
    team = min(threads.team_size(work), height)
    # Rows differ in cost more than their products show, so the chunks are many.
    chunks = threads.chunk_count(team, work, per_thread=32)
    task = threads.job(team, chunks)
    capacity = min(3 * top + 8, width + 1)
    rows = new_workspace(team, width, dtype), new_workspace(team, width, indptr.dtype)
    buffers = memory.allocate((team, 2 * capacity + WORKSPACE_GAP), INT64)
    arguments = *a.arrays(), *b.arrays(), width, top, bound, *rows, buffers, capacity
    pieces, expected = np.empty((chunks + 1, 2), INT64), 0 if bound.size else fewest
    row = indptr[0] = nnz = 0
    while row < height:
        room = max(expected + expected // _GROWTH - nnz, nnz // _GROWTH, _LEAST_ROOM, team * top)
        cut_round(indptr, row, nnz, room, top, pieces)
        row, size = pieces[-1].tolist()
        require_entries(shape, size, (size - len(data)) * (indices.itemsize + data.itemsize))
        _resize(max(size, len(data)), indices, data)
        fill_top(task, *arguments, pieces, indptr, indices, data)
        close_gaps(pieces, indptr, indices, data)
        nnz = indptr.item(row)
    _resize(nnz, indices, data)
    regroup.sort_finds_duplicates(indptr, indices, data)
    return Csr(shape, indptr, indices, data, True).with_index_dtype(index_dtype(*shape, nnz))


def _resize(size: int, *arrays: Array) -> None:
    """Resize arrays that have no views in place, which for large ones copies nothing."""
    for array in arrays:
        array.resize(size, refcheck=False)
