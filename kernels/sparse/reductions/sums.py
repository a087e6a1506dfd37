"""Sums along the rows or the columns of a CSR matrix, in 64 bits for each part."""

from tensorsmith.kernels.operators import ENTRIES, VALUES
from tensorsmith.kernels.partition import even_share, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Numbers, SumsOut, WordsOut
from tensorsmith.kernels.simd import (
    accumulate,
    checked,
    checked_end,
    clear,
    not_finite,
    wide_zero,
    window,
)
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.status import NOT_FINITE, OK


@kernel
def sum_each_row(task: int, indptr: Indices, data: Numbers, sums: SumsOut, terms: Constant) -> int:
    """Checks what it reads, and reports a sum that is NOT_FINITE in the dtype of `sums`."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(indptr, chunk, chunks)
    if terms == ENTRIES:
        for row in range(first, last):
            sums[row] = indptr[row + 1] - indptr[row]
        return OK
    unusual = False
    for row in range(first, last):
        start, total = indptr[row], wide_zero(sums)
        for at in range(start, checked_end(indptr[row + 1], start, data.size)):
            if terms == VALUES:
                total = accumulate(total, data[at])
            else:
                total = accumulate(total, data[at] != 0)
        sums[row] = total
        unusual |= not_finite(sums[row])
    return NOT_FINITE if unusual else OK


@kernel
def count_nonzeros(task: int, data: Numbers, totals: WordsOut) -> int:
    """Count each chunk's values that are not zero, in any dtype."""
    chunk, chunks, _ = my_share(task)
    start, end = even_share(data.size, chunk, chunks)
    own, count = window(data, start, end - start), 0
    for at in range(own.size):
        count += own[at] != 0
    totals[chunk] = count
    return OK


@kernel
def sum_by_key(
    task: int, keys: Indices, data: Numbers, sums: SumsOut, parts: SumsOut, terms: Constant
) -> int:
    """One chunk of entries' share of the sums, in its part, checking the keys."""
    chunk, chunks, _ = my_share(task)
    own = part_of(sums, parts, chunk)
    clear(own)
    start, end = even_share(keys.size, chunk, chunks)
    # Two distant stretches at once, since an addition to the same key must wait for the last.
    stretch = (end - start + 1) >> 1
    for first in range(start, start + stretch):
        for step in range(2):
            at = first + step * stretch
            if at < end:
                key = checked(keys[at], own.size)
                if terms == VALUES:
                    own[key] = accumulate(own[key], data[at])
                else:
                    own[key] = accumulate(own[key], terms == ENTRIES or data[at] != 0)
    return OK
