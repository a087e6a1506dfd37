"""Plans for grouping entries by row or column. Each returns CSR arrays, or None for a bad key."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.dense.parts import parts_size
from tensorsmith.kernels.sparse import regroup
from tensorsmith.kernels.sparse.partition import ROW_COST
from tensorsmith.kernels.sparse.row_indices import compress_rows
from tensorsmith.kernels.sparse.sort_rows import COUNTERS, SPARE_ENTRIES, longest_row, sort_rows
from tensorsmith.kernels.sparse.sum_duplicates import count_distinct, sum_duplicates
from tensorsmith.sparse.arrays import INT64, Shape, new_compressed

Compressed = tuple[Array, Array, Array]


def _start_cursors(ends: Array, cursors: Array) -> None:
    team = threads.team_size(len(ends) + len(cursors))
    task, totals = threads.job(team, team), np.empty(team, INT64)
    if team > 1:
        regroup.total_counts[ends.dtype](task, ends, cursors, totals)
    regroup.start_cursors[ends.dtype](task, ends, cursors, totals)


def counts_to_indptr(counts: Array) -> int:
    """Turn the row lengths in `counts[:-1]` into an `indptr`, in place, and return their sum."""
    counts[-1] = 0
    _start_cursors(counts, counts[:0])
    return int(counts.item(-1))


def _group(
    shape: Shape, others: Array, is_indptr: bool, keys: Array, data: Array
) -> Compressed | None:
    groups, nnz = shape[0], len(data)
    indptr, indices, new_data = new_compressed(shape, nnz, data.dtype)
    index, ends = indptr.dtype, indptr[1:]
    # Each chunk has a cursor for each group; this keeps them no more than the entries.
    parts = min(threads.team_size(2 * nnz), 1 + nnz // (groups + 1))
    cursors = np.empty(parts_size(groups, parts), index)
    by_entry = threads.job(parts, parts)
    if regroup.count_keys[keys.dtype, index](by_entry, keys, ends, cursors):
        return None
    if nnz == 0:
        return indptr, indices, new_data

    _start_cursors(ends, cursors)
    regroup.place_entries[keys.dtype, data.dtype, index](
        by_entry, others, is_indptr, keys, data, ends, cursors, indices, new_data
    )
    return indptr, indices, new_data


def transpose_rows(shape: Shape, indptr: Array, indices: Array, data: Array) -> Compressed | None:
    """The transpose, of shape `shape`, of a CSR matrix with a sound `indptr`. Duplicates stay."""
    return _group(shape, indptr, True, indices, data)


def compress_sorted(shape: Shape, rows: Array, columns: Array, data: Array) -> Compressed | None:
    """CSR from sound coordinates that are in order."""
    arrays = new_compressed(shape, len(data), data.dtype)
    compress = compress_rows[rows.dtype, data.dtype, arrays[0].dtype]
    compress(threads.split(len(data)), rows, columns, data, *arrays)
    return arrays


def group_rows(shape: Shape, rows: Array, columns: Array, data: Array) -> Compressed | None:
    """CSR from sound coordinates in any order. Each row keeps the order given, and duplicates."""
    return _group(shape, columns, False, rows, data)


def compress_unsorted(shape: Shape, rows: Array, columns: Array, data: Array) -> Compressed | None:
    """CSR with sorted rows and duplicates added, from sound coordinates in any order."""
    arrays = group_rows(shape, rows, columns, data)
    return arrays and sort_and_sum(shape, arrays)


def sort_and_sum(shape: Shape, arrays: Compressed) -> Compressed:
    """Sort sound rows in place, and add up duplicates into new arrays if there are any."""
    return _sum_duplicates(shape, *arrays) if sort_finds_duplicates(*arrays) else arrays


def sort_finds_duplicates(indptr: Array, indices: Array, data: Array) -> bool:
    """Sort sound rows in place, keeping the order of duplicates."""
    index, rows, nnz = indptr.dtype, len(indptr) - 1, len(data)
    team = threads.team_size(rows // 4)
    longest = np.empty(team, INT64)
    longest_row[index](threads.job(team, team), indptr, longest)
    room = max(longest.tolist()) + SPARE_ENTRIES
    work = 4 * nnz + rows
    team = min(threads.team_size(work), 1 + nnz // room)
    spare = np.empty(team * room, index), np.empty(team * room, data.dtype)
    counters = np.empty(team * COUNTERS, INT64)
    task = threads.job(team, threads.chunk_count(team, work))
    return bool(sort_rows[index, data.dtype](task, indptr, indices, data, *spare, counters, room))


def _sum_duplicates(shape: Shape, indptr: Array, indices: Array, data: Array) -> Compressed:
    task, totals = threads.split_counting(len(data) + ROW_COST * shape[0])
    count_distinct[indptr.dtype](task, indptr, indices, totals)
    arrays = new_compressed(shape, sum(totals.tolist()), data.dtype)
    sum_duplicates[indptr.dtype, data.dtype, arrays[0].dtype](
        task, indptr, indices, data, totals, *arrays
    )
    return arrays
