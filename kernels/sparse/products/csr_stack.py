"""CSR times each matrix of a stack, in one call. A must be sound, and x's rows contiguous."""

from tensorsmith.kernels.dense import stack_table as at
from tensorsmith.kernels.dense.stack_table import matrix_starts
from tensorsmith.kernels.partition import even_share, pass_width, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Indices,
    Region,
    Values,
    ValuesOut,
    Words,
)
from tensorsmith.kernels.simd import items_of, load_ends, multiply_add, store_ends, zero_ends
from tensorsmith.kernels.status import OK


@kernel
def csr_times_stack(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    x_region: Region,
    y: ValuesOut,
    table: Words,
    bands: int,
    lanes: Constant,
) -> int:
    """A unit of work is one of A's `bands` of rows times one matrix, at least `lanes` wide."""
    chunk, chunks, _ = my_share(task)
    x, origin = items_of(x_region, y)
    height, width, x_row = table[at.HEIGHT], table[at.WIDTH], table[at.B_ROW]
    first, last = even_share(table[at.COUNT] * bands, chunk, chunks)
    for unit in range(first, last):
        number = unit // bands
        start = origin + matrix_starts(table, number)[1]
        top, bottom = rows_of_chunk(indptr, unit % bands, bands)
        for row in range(top, bottom):
            left, to = 0, (number * height + row) * width
            while left < width:
                right = left + pass_width(width - left, lanes) - lanes
                sums = zero_ends(y, lanes)
                for entry in range(indptr[row], indptr[row + 1]):
                    line = start + indices[entry] * x_row
                    ends = load_ends(x, line + left, line + right, lanes)
                    sums = multiply_add(sums, data[entry], ends)
                store_ends(y, to + left, to + right, sums)
                left = right + lanes
    return OK
