"""Plans for grouping entries by row or column. Each returns CSR arrays, or None for a bad key.

The indices of a result are at least as wide as `index`.
"""

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.partial_sums import parts_size
from tensorsmith.kernels.sparse.structure import regroup
from tensorsmith.kernels.sparse.structure.buckets import order_buckets
from tensorsmith.kernels.sparse.structure.row_indices import compress_rows
from tensorsmith.kernels.sparse.structure.select import check_order
from tensorsmith.kernels.sparse.structure.sort_rows import (
    COUNTERS,
    SPARE_ENTRIES,
    longest_row,
    sort_rows,
)
from tensorsmith.kernels.sparse.structure.sum_duplicates import sum_by_column, sum_neighbours
from tensorsmith.sparse.arrays import (
    INT32,
    INT64,
    UINT16,
    Compressed,
    Shape,
    mostly_unused,
    new_compressed,
    segments_of,
)
from tensorsmith.sparse.assembly import Pieces, new_workspace, shortened

_MANY_ENTRIES, _MANY_GROUPS = 1 << 20, 1 << 17
# The groups in use at a time are judged from a window of keys, each standing for its neighbours.
_WINDOW, _NEIGHBOURS = 4096, 256
_BUCKETS = 256
_SAMPLED_FROM, _SAMPLE = 1 << 16, 512
_NO_KEYS = np.empty(0, UINT16)


def _start_cursors(ends: Array, cursors: Array) -> None:
    team = threads.team_size(len(ends) + len(cursors))
    task, totals = threads.job(team, team), np.empty(team, INT64)
    if team > 1:
        regroup.total_counts(task, ends, cursors, totals)
    regroup.start_cursors(task, ends, cursors, totals)


def counts_to_indptr(counts: Array) -> int:
    """Turn the row lengths in `counts[:-1]` into an `indptr`, in place, and return their sum."""
    counts[-1] = 0
    _start_cursors(counts, counts[:0])
    return int(counts.item(-1))


def _bucket_shift(keys: Array, groups: int) -> int:
    """How many low bits of the keys to leave for a second pass: none, unless they are scattered.

    Writing to more groups at a time than the caches hold misses on every entry. Then it is faster
    to move each entry twice: into one of a few buckets, and within its bucket.
    """
    if len(keys) < _MANY_ENTRIES or groups <= _MANY_GROUPS:
        return 0
    windows = (keys[len(keys) * k // 4 :][:_WINDOW] for k in (1, 2, 3))
    spreads = sorted(len(np.unique(window // _NEIGHBOURS)) for window in windows)
    if spreads[1] * _NEIGHBOURS <= _MANY_GROUPS:
        return 0
    return min((groups // _BUCKETS).bit_length(), 8 * UINT16.itemsize)


def _group(
    shape: Shape, others: Array, is_indptr: bool, keys: Array, data: Array, shift: int, index: DType
) -> Compressed | None:
    groups, nnz = shape[0], len(data)
    indptr, indices, new_data = new_compressed(shape, nnz, data.dtype, index)
    index = indptr.dtype
    starts = np.zeros(((groups - 1) >> shift) + 2, index) if shift else indptr
    low_keys = memory.allocate((nnz,), UINT16) if shift else _NO_KEYS
    ends = starts[1:]
    # Each chunk has a cursor for each group; this keeps them no more than the entries.
    parts = min(threads.team_size(2 * nnz), 1 + nnz // len(starts))
    cursors = np.empty(parts_size(len(ends), parts), index)
    by_entry, bucketed = threads.job(parts, parts), int(shift > 0)
    if regroup.count_keys(by_entry, keys, groups, shift, ends, cursors, bucketed):
        return None
    if nnz == 0:
        return indptr, indices, new_data

    _start_cursors(ends, cursors)
    results = indices, new_data, low_keys
    regroup.place_entries(
        by_entry, others, is_indptr, keys, shift, data, ends, cursors, *results, bucketed
    )
    if shift:
        _order_buckets(starts, shift, low_keys, (indptr, indices, new_data))
    return indptr, indices, new_data


def _order_buckets(starts: Array, shift: int, low_keys: Array, arrays: Compressed) -> None:
    indptr, indices, data = arrays
    room, work = int(np.diff(starts).max()), 2 * len(data)
    team = min(threads.team_size(work), len(data) // room)
    spare = (memory.allocate((team * room,), array.dtype) for array in (indices, data))
    task = threads.job(team, threads.chunk_count(team, work))
    order_buckets(task, starts, shift, low_keys, indptr[1:], indices, data, *spare, room)


def transpose_rows(
    shape: Shape, indptr: Array, indices: Array, data: Array, index: DType = INT32
) -> Compressed | None:
    """The transpose, of shape `shape`, of a CSR matrix with a sound `indptr`. Duplicates stay."""
    return _group(shape, indptr, True, indices, data, _bucket_shift(indices, shape[0]), index)


def compress_sorted(
    shape: Shape, rows: Array, columns: Array, data: Array, index: DType = INT32
) -> Compressed | None:
    """CSR from sound coordinates that are in order."""
    arrays = new_compressed(shape, len(data), data.dtype, index)
    compress_rows(threads.split(len(data)), rows, columns, data, *arrays)
    return arrays


def indptr_of_sorted(keys: Array, groups: int) -> Array | None:
    """None unless there are keys, and they are in order and in `range(groups)`."""
    if not len(keys) or not 0 <= keys.item(-1) < groups:
        return None
    if check_order(threads.ALONE, np.array([0, len(keys)], keys.dtype), keys, False):
        return None
    indptr = memory.allocate((groups + 1,), keys.dtype)
    compress_rows(threads.split(len(keys)), keys, keys, keys, indptr, indptr[:0], indptr[:0])
    return indptr


def group_rows(
    shape: Shape, rows: Array, columns: Array, data: Array, index: DType = INT32
) -> Compressed | None:
    """CSR from sound coordinates in any order. Each row keeps the order given, and duplicates."""
    return _group(shape, columns, False, rows, data, _bucket_shift(rows, shape[0]), index)


def sort_and_sum(shape: Shape, arrays: Compressed) -> Compressed:
    """As `sum_duplicates`, for arrays that nothing else uses, whose unused ends it may free."""
    nnz = len(sum_duplicates(shape, *arrays)[2])
    return arrays[0], shortened(arrays[1], nnz), shortened(arrays[2], nnz)


def _has_many_duplicates(indptr: Array, indices: Array) -> bool:
    """Whether a quarter of the entries are, judged from two stretches of them."""
    slots = (np.array([[1], [2]]) * len(indices) // 3 + np.arange(_SAMPLE)).ravel()
    cells = np.sort(segments_of(indptr, slots) << 32 ^ indices[slots])
    return bool(4 * np.count_nonzero(cells[1:] == cells[:-1]) > len(cells))


def sum_duplicates(shape: Shape, indptr: Array, indices: Array, data: Array) -> Compressed:
    """Sort sound rows and add up their duplicates, all in place, and return the arrays' starts."""
    arrays: Compressed | None = indptr, indices, data
    pieces, nnz = Pieces(indptr, weight=2), len(data)
    fits = not mostly_unused(4 * pieces.team * shape[1], nnz)
    if nnz > _SAMPLED_FROM and fits and _has_many_duplicates(indptr, indices):
        # Adding first leaves much less to sort.
        room = new_workspace(pieces.team, shape[1], indptr.dtype), shape[1]
        operands = indptr, indices, data
        arrays = pieces.fill(sum_by_column, data.dtype, *operands, *room, into=operands[1:])
        assert arrays is not None
        sort_finds_duplicates(*arrays)
    elif sort_finds_duplicates(indptr, indices, data):
        arrays = pieces.fill(
            sum_neighbours, data.dtype, indptr, indices, data, into=(indices, data)
        )
    assert arrays is not None
    return arrays


def sort_finds_duplicates(
    indptr: Array, indices: Array, data: Array, stop_there: bool = False
) -> bool:
    """Sort sound rows in place, keeping the order of duplicates.

    With `stop_there`, no row that has duplicates is changed, and some others may not be.
    """
    index, rows, nnz = indptr.dtype, len(indptr) - 1, len(data)
    team = threads.team_size(rows // 4)
    longest = np.empty(team, INT64)
    longest_row(threads.job(team, team), indptr, longest)
    room = max(longest.tolist()) + SPARE_ENTRIES
    work = 4 * nnz + rows
    team = min(threads.team_size(work), 1 + nnz // room)
    spare_size = team * room * (2 if stop_there else 1)
    spare = np.empty(spare_size, index), np.empty(spare_size, data.dtype)
    counters = np.empty(team * COUNTERS, INT64)
    task = threads.job(team, threads.chunk_count(team, work))
    return bool(sort_rows(task, indptr, indices, data, *spare, counters, room, stop_there))
