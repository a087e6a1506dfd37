"""A long stack of tiny dense products, each unrolled whole, with a row of the result a vector."""

from tensorsmith.kernels.dense import stack_table as at
from tensorsmith.kernels.dense.stack_table import matrix_starts
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Region, Sums, ValuesOut, Words
from tensorsmith.kernels.simd import (
    items_of,
    load,
    load_strided,
    multiply_add,
    prefetch,
    resized,
    store,
    zeros,
)
from tensorsmith.kernels.status import OK

# The processor's own prefetching stops at each page, and runs too few lines ahead.
_AHEAD = 32


@kernel
def multiply_tiny(
    task: int,
    a_region: Region,
    b_region: Region,
    y: ValuesOut,
    table: Words,
    sums: Sums,
    height: Constant,
    inner: Constant,
    width: Constant,
) -> int:
    """`sums` only gives the dtype to add in."""
    chunk, chunks, _ = my_share(task)
    (a, a_origin), (b, b_origin) = items_of(a_region, y), items_of(b_region, y)
    a_row, a_column = table[at.A_ROW], table[at.A_COLUMN]
    b_row, b_column = table[at.B_ROW], table[at.B_COLUMN]
    run, a_step, b_step = table[at.AXES], table[at.AXES + 1], table[at.AXES + 2]
    number, last = even_share(table[at.COUNT], chunk, chunks)
    while number < last:
        in_a, in_b = matrix_starts(table, number)
        in_a, in_b, end = in_a + a_origin, in_b + b_origin, min(last, number - number % run + run)
        while number < end:
            for row in range(height):
                prefetch(a, in_a + _AHEAD * a_step + row * a_row)
                prefetch(b, in_b + _AHEAD * b_step + row * b_row)
                total = zeros(sums, width)
                for term in range(inner):
                    if width == 1 or b_column == 1:
                        factors = load(b, in_b + term * b_row, width)
                    else:
                        factors = load_strided(b, in_b + term * b_row, b_column, width)
                    factor = resized(a[in_a + row * a_row + term * a_column], sums)
                    total = multiply_add(total, factor, resized(factors, sums))
                store(y, (number * height + row) * width, resized(total, y))
            number, in_a, in_b = number + 1, in_a + a_step, in_b + b_step
    return OK
