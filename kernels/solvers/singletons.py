"""Unknowns that need no factor: an equation names only one, or only one equation names it."""

from tensorsmith.kernels.runtime.launcher import kernel
from tensorsmith.kernels.runtime.signature import (
    BytesOut,
    Constant,
    Ints,
    IntsOut,
    Values,
    ValuesOut,
)
from tensorsmith.kernels.simd import add, load, multiply_add, scaled, store, zero, zeros
from tensorsmith.kernels.solvers.numeric.front import reciprocal
from tensorsmith.kernels.status import OK


@kernel
def peel_singletons(
    indptr: Ints,
    indices: Ints,
    data: Values,
    transposed_indptr: Ints,
    transposed_indices: Ints,
    transposed_data: Values,
    row_is_left: BytesOut,
    column_is_left: BytesOut,
    rows: IntsOut,
    columns: IntsOut,
    counts: IntsOut,
) -> int:
    """Take away rows with one nonzero among the columns left, each with that column, while any is.

    Lists them in turn and returns how many, or -1 if a row is left with none.
    """
    end = 0
    for row in range(counts.size):
        count = 0
        for at in range(indptr[row], indptr[row + 1]):
            count += (data[at] != 0) & (column_is_left[indices[at]] != 0)
        counts[row] = count
        if row_is_left[row] and count <= 1:
            rows[end] = row
            end += 1
    done = 0
    while done < end:
        row, column = rows[done], 0
        if counts[row] == 0:
            return -1
        for at in range(indptr[row], indptr[row + 1]):
            if data[at] != 0 and column_is_left[indices[at]]:
                column = indices[at]
        columns[done], row_is_left[row], column_is_left[column] = column, 0, 0
        done += 1
        for at in range(transposed_indptr[column], transposed_indptr[column + 1]):
            other = transposed_indices[at]
            if transposed_data[at] != 0 and row_is_left[other]:
                counts[other] -= 1
                if counts[other] == 1:
                    rows[end] = other
                    end += 1
    return done


@kernel
def solve_singletons(
    indptr: Ints,
    indices: Ints,
    data: Values,
    rows: Ints,
    columns: Ints,
    b: Values,
    x: ValuesOut,
    lanes: Constant,
) -> int:
    """Solve each row in turn for its column's unknown. The unknowns not yet found are zeros."""
    for step in range(rows.size):
        row, column, pivot, total = rows[step], columns[step], zero(data), zeros(x, lanes)
        for at in range(indptr[row], indptr[row + 1]):
            if indices[at] == column:
                pivot = data[at]
            else:
                total = multiply_add(total, data[at], load(x, indices[at] * lanes, lanes))
        left = add(load(b, row * lanes, lanes), scaled(-1.0, total))
        store(x, column * lanes, multiply_add(zeros(x, lanes), reciprocal(pivot, data), left))
    return OK
