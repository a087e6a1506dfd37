"""The transpose of row runs times a dense operand, in the chunks of the scatter kernels."""

from tensorsmith.kernels.partition import pass_width, row_of_entry, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut, Words
from tensorsmith.kernels.simd import (
    add_to_ends,
    clear,
    load,
    load_ends,
    multiply_add,
    prefetch,
    store,
    within,
)
from tensorsmith.kernels.sparse.partial_sums import part_of
from tensorsmith.kernels.sparse.products.scatter_spmm import open_rows
from tensorsmith.kernels.status import OK

_LANES = 4
_AHEAD = 256


@kernel
def rle_transposed_spmv(
    task: int,
    row_runs: Indices,
    columns: Indices,
    starts: Indices,
    data: Values,
    x: Values,
    y: ValuesOut,
    parts: ValuesOut,
) -> int:
    """One chunk of runs' share of A.T @ x. Chunks may part within a row."""
    chunk, chunks, _ = my_share(task)
    sums = part_of(y, parts, chunk)
    clear(sums)
    run, last = rows_of_chunk(starts, chunk, chunks)
    row = row_of_entry(row_runs, run)
    while run < last:
        at, stop, factor = starts[run], min(row_runs[row + 1], last), x[row]
        if starts[stop] - at == stop - run:
            for entry in range(at, starts[stop]):
                sums[columns[run]] = multiply_add(sums[columns[run]], data[entry], factor)
                run += 1
        elif starts[stop] - at < 2 * (stop - run):
            while run < stop:
                column, end = columns[run], starts[run + 1]
                sums[column] = multiply_add(sums[column], data[at], factor)
                at, run = at + 1, run + 1
                while at < end:
                    column += 1
                    sums[column] = multiply_add(sums[column], data[at], factor)
                    at += 1
        while run < stop:
            column, end = columns[run], starts[run + 1]
            while end - at >= _LANES:
                prefetch(data, at + _AHEAD)
                before = load(sums, column, _LANES)
                store(sums, column, multiply_add(before, load(data, at, _LANES), factor))
                at, column = at + _LANES, column + _LANES
            for _ in range(_LANES - 1):
                if at == end:
                    break
                sums[column] = multiply_add(sums[column], data[at], factor)
                at, column = at + 1, column + 1
            run += 1
        row += 1
    return OK


@kernel
def rle_transposed_spmm(
    task: int,
    row_runs: Indices,
    columns: Indices,
    starts: Indices,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    parts: ValuesOut,
    bounds: Words,
    lanes: Constant,
) -> int:
    """One chunk's share of A.T @ x for a C-ordered x and `width >= lanes`."""
    chunk, chunks, _ = my_share(task)
    ranges = bounds.size + 1
    sums, top, height = open_rows(y, parts, bounds, width, chunk)
    first, last = rows_of_chunk(row_runs, chunk // ranges, chunks // ranges)
    for row in range(first, last):
        left = 0
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            ends = load_ends(x, row * width + left, row * width + right, lanes)
            run = row_runs[row]
            while run < row_runs[row + 1] and columns[run] < top + height:
                column, at = columns[run], starts[run]
                while at < starts[run + 1]:
                    if within(column - top, height):
                        target = column * width
                        add_to_ends(sums, target + left, target + right, data[at], ends)
                    at, column = at + 1, column + 1
                run += 1
            left = right + lanes
    return OK
