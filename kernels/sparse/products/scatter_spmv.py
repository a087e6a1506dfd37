"""CSC and COO times a vector: each entry adds into `y`.

Chunk 0 adds into `y` and each other chunk into its own copy in `parts`, which `add_parts` sums.
"""

from tensorsmith.kernels.partition import even_share, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut
from tensorsmith.kernels.simd import checked, checked_end, clear, multiply_add, prefetch
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.status import OK

_UNROLL = 8
_TAIL = 14
_AHEAD, _ROWS_AHEAD = 256, 32


@kernel
def csc_spmv(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    x: Values,
    fetch_ahead: Constant,
    y: ValuesOut,
    parts: ValuesOut,
) -> int:
    """One chunk of columns' share of A @ x, checking A on the way."""
    chunk, chunks, _ = my_share(task)
    sums = part_of(y, parts, chunk)
    clear(sums)
    column, last = rows_of_chunk(indptr, chunk, chunks)
    at = indptr[column]
    while column < last:
        end = checked_end(indptr[column + 1], at, data.size)
        factor = x[column]
        prefetch(data, at + _AHEAD)
        prefetch(indices, at + _AHEAD)
        while end - at > _TAIL:
            prefetch(data, at + _AHEAD)
            prefetch(indices, at + _AHEAD)
            for step in range(_UNROLL):
                if fetch_ahead:
                    prefetch(sums, indices[min(at + step + _ROWS_AHEAD, data.size - 1)])
                row = checked(indices[at + step], sums.size)
                sums[row] = multiply_add(sums[row], data[at + step], factor)
            at += _UNROLL
        # Unrolled with an exit after each entry, a short column takes one jump instead of many.
        for _ in range(_TAIL):
            if at == end:
                break
            if fetch_ahead:
                prefetch(sums, indices[min(at + _ROWS_AHEAD, data.size - 1)])
            row = checked(indices[at], sums.size)
            sums[row] = multiply_add(sums[row], data[at], factor)
            at += 1
        column += 1
    return OK


@kernel
def coo_spmv(
    task: int,
    rows: Indices,
    columns: Indices,
    data: Values,
    x: Values,
    y: ValuesOut,
    parts: ValuesOut,
) -> int:
    """One chunk of entries' share of A @ x, checking A on the way."""
    chunk, chunks, _ = my_share(task)
    sums = part_of(y, parts, chunk)
    clear(sums)
    start, end = even_share(data.size, chunk, chunks)
    # Sorted entries add to one row many times running, and each addition waits for the last.
    # Walking two distant stretches at once gives the processor other work meanwhile; more would
    # be too many streams for its prefetcher.
    stretch = (end - start) >> 1
    for first in range(start, start + stretch):
        for step in range(2):
            at = first + step * stretch
            row = checked(rows[at], sums.size)
            sums[row] = multiply_add(sums[row], data[at], x[checked(columns[at], x.size)])
    for at in range(start + 2 * stretch, end):
        row = checked(rows[at], sums.size)
        sums[row] = multiply_add(sums[row], data[at], x[checked(columns[at], x.size)])
    return OK
