"""The second pass of CSR times CSR: each row is summed where it will stay, in the result.

As in SciPy, a row's columns come in the reverse of the order that its products first reach them.
Knowing a row's length beforehand lets most products take a cheaper loop than the general one.
"""

from typing import Any

from tensorsmith.kernels.partition import rows_of_chunk, sum_before
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, NewIndicesOut, Values, ValuesOut, Words
from tensorsmith.kernels.simd import (
    clear,
    multiply_add,
    prefetch,
    window,
    zero,
)
from tensorsmith.kernels.sparse.products.accumulator import (
    WORKSPACE_GAP,
    add_at_positions,
    add_by_column,
    claim_positions,
    row_of,
)
from tensorsmith.kernels.sparse.products.spgemm_count import repeats_last_row
from tensorsmith.kernels.status import OK


@kernel
def fill_spgemm(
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
    dense_rows: ValuesOut,
) -> int:
    """Write A @ B in the chunks that counted it, turning the counts in `indptr` into offsets.

    `dense_rows` is a second workspace, of values. It may be empty.
    """
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(a_indptr, chunk, chunks)
    positions = window(workspace, slot * (width + WORKSPACE_GAP), width)
    b = b_indptr, b_indices, b_data
    finish = sum_before(totals, chunk)
    # How far the row being filled lies past the one that `positions` describes.
    shift, next_repeats = 0, False
    for row in range(first, last):
        start, count = finish, indptr[row + 1]
        finish = indptr[row + 1] = start + count
        inner, factors = row_of(a_indptr, a_indices, a_data, row)
        columns, sums = window(indices, start, count), window(data, start, count)
        repeats = next_repeats
        next_repeats = row + 1 < last and repeats_last_row(a_indptr, a_indices, row + 1)

        if repeats:
            for position in range(start, finish):
                indices[position] = indices[position - count]
            clear(sums)
            shift, done = shift + count, 0
        elif inner.size <= count and not next_repeats and _count_products(inner, b) == count:
            _copy_products(inner, factors, b, columns, sums)
            continue
        else:
            shift = 0
            done = claim_positions(inner, factors, b, positions, indices, data, start, count)
            if dense_rows.size and inner.size > 2 * done:
                dense = window(dense_rows, slot * (width + WORKSPACE_GAP), width)
                _add_rest_by_column(inner, factors, done, b, columns, sums, dense)
                continue
        add_at_positions(inner, factors, done, b, positions, data, shift)
    return OK


@helper
def _add_rest_by_column(
    inner: Any, factors: Any, done: int, b: Any, columns: Any, sums: Any, dense: Any
) -> None:
    """Add a row's remaining products in a dense workspace.

    Where most products are still to come, moving the sums twice beats finding each position.
    """
    for at in range(columns.size):
        dense[columns[at]] = sums[at]
    rest = inner.size - done
    add_by_column(window(inner, done, rest), window(factors, done, rest), b, dense)
    for at in range(columns.size):
        sums[at] = dense[columns[at]]


@helper
def _count_products(inner: Any, b: Any) -> int:
    """Count a row's products, and start fetching their rows of B."""
    b_indptr, b_indices, b_data = b
    products = at = 0
    while at < inner.size:
        entry = b_indptr[inner[at]]
        products += b_indptr[inner[at] + 1] - entry
        prefetch(b_indices, entry)
        prefetch(b_data, entry)
        at += 1
    return products


@helper
def _copy_products(inner: Any, factors: Any, b: Any, columns: Any, sums: Any) -> None:
    """Fill a row in which no two products share a column."""
    b_indptr, b_indices, b_data = b
    free = columns.size
    for at in range(inner.size):
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            free -= 1
            columns[free] = b_indices[entry]
            sums[free] = multiply_add(zero(sums), factor, b_data[entry])
