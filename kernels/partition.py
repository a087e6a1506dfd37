"""Cutting a job into chunks, a workspace into arrays, and a dense operand's columns into passes."""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import window

# What starting a row costs, in entries.
ROW_COST = 4


@helper
def rows_of_chunk(indptr: Any, chunk: int, chunks: int) -> tuple[int, int]:
    """The first and the past-the-end row of a chunk, for chunks of about equal work.

    Whatever `indptr` holds, the chunks cover each row once, so a broken one is always noticed.
    """
    rows = indptr.size - 1
    share = (indptr[rows] - indptr[0] + ROW_COST * rows) // chunks + 1
    first = last = 0
    edge = chunk
    while edge < chunk + 2:
        low = rows if edge == chunks else 0
        high = rows if edge else 0
        while low < high:
            middle = (low + high) >> 1
            if indptr[middle] - indptr[0] + ROW_COST * middle < edge * share:
                low = middle + 1
            else:
                high = middle
        first, last = last, low
        edge += 1
    return first, last


@helper
def even_share(count: int, chunk: int, chunks: int) -> tuple[int, int]:
    """The start and the end of a chunk of `count` items."""
    return count * chunk // chunks, count * (chunk + 1) // chunks


@helper
def carve(room: Any, size: int) -> tuple[Any, Any]:
    """The first `size` items of a workspace, and the rest."""
    return window(room, 0, size), window(room, size, room.size - size)


@helper
def row_of_entry(indptr: Any, entry: int) -> int:
    """The last row that starts at or before `entry`, in a sound `indptr` of one row or more."""
    low, high = 0, indptr.size - 2
    while low < high:
        middle = (low + high + 1) >> 1
        if indptr[middle] <= entry:
            low = middle
        else:
            high = middle - 1
    return low


@helper
def sum_before(totals: Any, chunk: int) -> int:
    """Where a chunk's output starts, given how much each chunk writes."""
    start = 0
    for earlier in range(chunk):
        start += totals[earlier]
    return start


@helper
def pass_width(remaining: int, lanes: int) -> int:
    """How many of the `remaining >= lanes` columns the next pass takes.

    A pass holds two vectors, one at each end of its columns, which may overlap. So one compiled
    kernel serves every width from `lanes` up, with no scalar tail.
    """
    if remaining >= 3 * lanes:
        return 2 * lanes
    return remaining - lanes if remaining > 2 * lanes else remaining
