"""CSR times CSR, row by row: count each row of the result, then fill it.

Both operands must be sound. A slot's workspace is one index for each column of the result, zero
at first and never cleared: counting leaves row stamps there (negative numbers) and filling leaves
places in the result (from 1), and neither can be mistaken for another row's.
"""

from typing import Any

from tensorsmith.kernels.compiler import helper, kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    Indices,
    NewIndicesOut,
    Values,
    ValuesOut,
    Words,
    WordsOut,
    choose,
    clear,
    prefetch,
    window,
    within,
)
from tensorsmith.kernels.sparse.partition import rows_of_chunk, sum_before
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import multiply_add, zero

_AHEAD = 6


@helper
def _repeats_last_row(indptr: Any, indices: Any, row: int) -> bool:
    """Whether a row has the columns of the one before, as the rows of one mesh node do."""
    start, end = indptr[row], indptr[row + 1]
    size = end - start
    if start - indptr[row - 1] != size:
        return False
    while start < end and indices[start] == indices[start - size]:
        start += 1
    return bool(start == end)


@kernel
def count_product(
    task: int,
    a_indptr: Indices,
    a_indices: Indices,
    b_indptr: Indices,
    b_indices: Indices,
    width: int,
    workspace: NewIndicesOut,
    counts: NewIndicesOut,
    totals: WordsOut,
) -> int:
    """Put the length of each row of A @ B in `counts[row + 1]`, and each chunk's in `totals`."""
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(a_indptr, chunk, chunks)
    stamps = window(workspace, slot * width, width)
    fetch_until = a_indices.size - 2 * _AHEAD
    total = count = 0
    for row in range(first, last):
        if row == first or not _repeats_last_row(a_indptr, a_indices, row):
            counts[row + 1] = ~row
            stamp = counts[row + 1]  # as it reads back from an index of this width
            at, end, count = a_indptr[row], a_indptr[row + 1], 0
            while at < end and count < width:
                if at < fetch_until:
                    prefetch(b_indptr, a_indices[at + 2 * _AHEAD])
                    prefetch(b_indices, b_indptr[a_indices[at + _AHEAD]])
                inner = a_indices[at]
                entry, stop = b_indptr[inner], b_indptr[inner + 1]
                while entry < stop:
                    column = b_indices[entry]
                    count += stamps[column] != stamp
                    stamps[column] = stamp
                    entry += 1
                at += 1
        counts[row + 1] = count
        total += count
    totals[chunk] = total
    return OK


@kernel
def fill_product(
    task: int,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Values,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Values,
    width: int,
    workspace: NewIndicesOut,
    totals: Words,
    indptr: NewIndicesOut,
    indices: NewIndicesOut,
    data: ValuesOut,
) -> int:
    """Write A @ B in the chunks that counted it, turning the counts in `indptr` into offsets."""
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(a_indptr, chunk, chunks)
    places = window(workspace, slot * width, width)
    fetch_until = a_indices.size - 2 * _AHEAD
    start = sum_before(totals, chunk)
    shift = 0
    for row in range(first, last):
        count = indptr[row + 1]
        at, end = a_indptr[row], a_indptr[row + 1]
        finish = start + count
        indptr[row + 1] = finish
        if row > first and _repeats_last_row(a_indptr, a_indices, row):
            # The places of the row before still serve, moved along by one row.
            for place in range(start, finish):
                indices[place] = indices[place - count]
            free, shift, distinct = finish, shift + count, False
        else:
            products = 0
            for entry in range(at, end):
                products += b_indptr[a_indices[entry] + 1] - b_indptr[a_indices[entry]]
            free, shift = start, -1
            distinct = products == count and not (
                row + 1 < last and _repeats_last_row(a_indptr, a_indices, row + 1)
            )
        if not distinct:
            clear(window(data, start, count))

        while at < end:
            if at < fetch_until:
                prefetch(b_indptr, a_indices[at + 2 * _AHEAD])
                coming = b_indptr[a_indices[at + _AHEAD]]
                prefetch(b_indices, coming)
                prefetch(b_data, coming)
            inner, factor = a_indices[at], a_data[at]
            entry, stop = b_indptr[inner], b_indptr[inner + 1]
            if distinct:
                while entry < stop:
                    indices[free] = b_indices[entry]
                    data[free] = multiply_add(zero(data), factor, b_data[entry])
                    free, entry = free + 1, entry + 1
            elif free == finish:
                while entry < stop:
                    place = places[b_indices[entry]] + shift
                    data[place] = multiply_add(data[place], factor, b_data[entry])
                    entry += 1
            else:
                # Whether a column is new cannot be predicted, so no branch depends on it.
                while entry < stop:
                    column = b_indices[entry]
                    known = places[column] - 1
                    seen = within(known - start, count)
                    place = choose(seen, known, free)
                    free += not seen
                    places[column] = place + 1
                    indices[place] = column
                    data[place] = multiply_add(data[place], factor, b_data[entry])
                    entry += 1
            at += 1
        start = finish
    return OK
