"""A dense product as one dot product for each cell, for results too thin or small for tiles."""

from tensorsmith.kernels.dense import stack_table as at
from tensorsmith.kernels.dense.stack_table import matrix_starts
from tensorsmith.kernels.partition import even_share
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Region, Sums, ValuesOut, Words
from tensorsmith.kernels.simd import items_of, load, multiply_add, resized, sum_lanes, zero, zeros
from tensorsmith.kernels.status import OK


@kernel
def multiply_by_dots(
    task: int,
    a_region: Region,
    b_region: Region,
    y: ValuesOut,
    table: Words,
    sums: Sums,
    is_bool: bool,
    lanes: Constant,
) -> int:
    """`sums` only gives the dtype to add in. Terms that lie side by side go in vectors."""
    chunk, chunks, _ = my_share(task)
    (a, a_origin), (b, b_origin) = items_of(a_region, y), items_of(b_region, y)
    height, inner, width = table[at.HEIGHT], table[at.INNER], table[at.WIDTH]
    a_step, b_step = table[at.A_COLUMN], table[at.B_ROW]
    in_vectors = inner // lanes * lanes if a_step == b_step == 1 else 0
    cell, last = even_share(y.size, chunk, chunks)
    number, row, column = cell // (height * width), cell // width % height, cell % width
    in_a, in_b = matrix_starts(table, number)
    while cell < last:
        left = a_origin + in_a + row * table[at.A_ROW]
        right = b_origin + in_b + column * table[at.B_COLUMN]
        total, term = zero(sums), 0
        if in_vectors:
            partial = zeros(sums, lanes)
            while term < in_vectors and not (is_bool and sum_lanes(partial)):
                first, second = load(a, left + term, lanes), load(b, right + term, lanes)
                partial = multiply_add(partial, resized(first, sums), resized(second, sums))
                term += lanes
            total = sum_lanes(partial)
        while term < inner and not (is_bool and total):
            one, other = a[left + term * a_step], b[right + term * b_step]
            total = multiply_add(total, resized(one, sums), resized(other, sums))
            term += 1
        y[cell] = resized(total, y)
        cell, column = cell + 1, column + 1
        if column == width:
            row, column = row + 1, 0
            if row == height:
                number, row = number + 1, 0
                in_a, in_b = matrix_starts(table, number)
    return OK
