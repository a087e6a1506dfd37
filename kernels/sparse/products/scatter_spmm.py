"""CSC and COO times a matrix: each entry adds a scaled row of `x` into a row of `y`.

A chunk is one part of the entries and one range of result rows, cut at `bounds`. Parts add into
copies of the result, as in `scatter_spmv`. Ranges need no copy, but each reads every index.
"""

from typing import Any

from tensorsmith.kernels.partition import even_share, pass_width, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut, Words
from tensorsmith.kernels.simd import (
    add_to_ends,
    as_ends,
    checked,
    checked_end,
    choose,
    clear,
    load_ends,
    load_strided,
    multiply_add,
    prefetch,
    prefetch_vector,
    store_ends,
    window,
    within,
)
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.status import OK

_AHEAD, _ENTRIES_AHEAD, _COLUMNS_AHEAD = 10, 256, 16
_CLEARED_AHEAD = 2048


@helper
def _own_rows(y: Any, parts: Any, bounds: Any, width: int, chunk: int) -> tuple[Any, int, int]:
    """A chunk's copy of the result, and the first and number of its rows."""
    ranges = bounds.size + 1
    sums = part_of(y, parts, chunk // ranges)
    edge = chunk % ranges
    top = bounds[edge - 1] if edge else 0
    height = (bounds[edge] if edge < bounds.size else y.size // width) - top
    return sums, top, height


@helper
def open_rows(y: Any, parts: Any, bounds: Any, width: int, chunk: int) -> tuple[Any, int, int]:
    """The same, with the rows cleared."""
    sums, top, height = _own_rows(y, parts, bounds, width, chunk)
    clear(window(sums, top * width, height * width))
    return sums, top, height


@kernel
def csc_spmm(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    x: Values,
    x_is_fortran: bool,
    fetch_ahead: bool,
    width: int,
    y: ValuesOut,
    parts: ValuesOut,
    bounds: Words,
    lanes: Constant,
) -> int:
    """One chunk's share of A @ x for `width >= lanes`, checking A on the way."""
    chunk, chunks, _ = my_share(task)
    ranges, x_rows, y_rows = bounds.size + 1, indptr.size - 1, y.size // width
    sums, top, height = _own_rows(y, parts, bounds, width, chunk)
    # Rows are cleared just before their first use, so a band passes through the cache only once.
    cleared = row = 0
    column, last = rows_of_chunk(indptr, chunk // ranges, chunks // ranges)
    start, fetch_until = indptr[column], data.size - _AHEAD if fetch_ahead else 0
    while column < last:
        end = checked_end(indptr[column + 1], start, data.size)
        prefetch(data, start + _ENTRIES_AHEAD)
        prefetch(indices, start + _ENTRIES_AHEAD)
        while fetch_until <= start < end and not within(
            checked(indices[start], y_rows) - top, height
        ):
            start += 1
        left, at = 0 if start < end else width, start
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            if x_is_fortran:
                low = load_strided(x, left * x_rows + column, x_rows, lanes)
                ends = as_ends(low, load_strided(x, right * x_rows + column, x_rows, lanes))
            else:
                ends = load_ends(x, column * width + left, column * width + right, lanes)
                prefetch_vector(x, (column + _COLUMNS_AHEAD) * width + left, lanes)
                prefetch_vector(x, (column + _COLUMNS_AHEAD) * width + right, lanes)
            while at < end:
                if at < fetch_until:
                    # Fetching another chunk's row would take it from that core's cache.
                    row = indices[at + _AHEAD]
                    coming = choose(within(row - top, height), row, top) * width
                    prefetch_vector(sums, coming + left, lanes)
                    prefetch_vector(sums, coming + right, lanes)
                    prefetch(sums, coming + right + lanes - 1)
                row = indices[at]
                if within(row - top, cleared):
                    add_to_ends(sums, row * width + left, row * width + right, data[at], ends)
                elif within(checked(row, y_rows) - top, height):
                    break
                at += 1
            if at < end:
                more = min(height, row - top + 1 + _CLEARED_AHEAD // width) - cleared
                clear(window(sums, (top + cleared) * width, more * width))
                cleared += more
            else:
                left, at = right + lanes, start
        start = end
        column += 1
    clear(window(sums, (top + cleared) * width, (height - cleared) * width))
    return OK


@kernel
def coo_spmm(
    task: int,
    rows: Indices,
    columns: Indices,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    parts: ValuesOut,
    bounds: Words,
    lanes: Constant,
) -> int:
    """One chunk's share of A @ x for a C-ordered x and `width >= lanes`, checking A on the way."""
    chunk, chunks, _ = my_share(task)
    ranges, x_rows, y_rows = bounds.size + 1, x.size // width, y.size // width
    sums, top, height = open_rows(y, parts, bounds, width, chunk)
    start, last = even_share(data.size, chunk // ranges, chunks // ranges)
    while start < last:
        row = checked(rows[start], y_rows)
        # Neighbouring entries of one row are summed in registers.
        end = start + 1
        while end < last and rows[end] == row:
            end += 1
        left = 0 if within(row - top, height) else width
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            totals, at = load_ends(sums, row * width + left, row * width + right, lanes), start
            while at < end:
                source = checked(columns[at], x_rows) * width
                ends = load_ends(x, source + left, source + right, lanes)
                totals, at = multiply_add(totals, data[at], ends), at + 1
            store_ends(sums, row * width + left, row * width + right, totals)
            left = right + lanes
        start = end
    return OK
