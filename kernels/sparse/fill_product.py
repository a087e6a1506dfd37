"""The second pass of CSR times CSR: each row is summed where it will stay, in the result.

Knowing a row's length beforehand lets most products take a cheaper loop than the general one.
`b` is the (indptr, indices, data) of B; `inner` and `factors` are one row of A.
"""

from typing import Any

from tensorsmith.kernels.compiler import helper, kernel
from tensorsmith.kernels.gathers import look_up
from tensorsmith.kernels.guards import checked, choose, within
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import (
    Indices,
    NewIndicesOut,
    Values,
    ValuesOut,
    Words,
    clear,
    prefetch,
    window,
)
from tensorsmith.kernels.sparse.count_product import AHEAD, WORKSPACE_GAP, repeats_last_row
from tensorsmith.kernels.sparse.partition import rows_of_chunk, sum_before
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import multiply_add, zero

_BATCH = 8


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
    places = window(workspace, slot * (width + WORKSPACE_GAP), width)
    b = b_indptr, b_indices, b_data
    finish = sum_before(totals, chunk)
    # How far the row being filled lies past the one that `places` describes.
    shift, next_repeats = 0, False
    for row in range(first, last):
        start, count = finish, indptr[row + 1]
        finish = indptr[row + 1] = start + count
        at, length = a_indptr[row], a_indptr[row + 1] - a_indptr[row]
        inner, factors = window(a_indices, at, length), window(a_data, at, length)
        columns, sums = window(indices, start, count), window(data, start, count)
        repeats = next_repeats
        next_repeats = row + 1 < last and repeats_last_row(a_indptr, a_indices, row + 1)

        if count == width:
            _fill_full_row(inner, factors, b, columns, sums)
            continue
        if repeats:
            for place in range(start, finish):
                indices[place] = indices[place - count]
            clear(sums)
            shift, done = shift + count, 0
        elif length <= count and not next_repeats and _count_products(inner, b) == count:
            _copy_products(inner, factors, b, columns, sums)
            continue
        else:
            shift, done = 0, _place_columns(inner, factors, b, places, indices, data, start, count)
        _add_at_places(inner, factors, done, b, places, data, shift)
    return OK


@helper
def _fill_full_row(inner: Any, factors: Any, b: Any, columns: Any, sums: Any) -> None:
    b_indptr, b_indices, b_data = b
    for column in range(columns.size):
        columns[column] = column
    clear(sums)
    for at in range(inner.size):
        if at + AHEAD < inner.size:
            prefetch(b_indices, b_indptr[inner[at + AHEAD]])
            prefetch(b_data, b_indptr[inner[at + AHEAD]])
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            sums[b_indices[entry]] = multiply_add(sums[b_indices[entry]], factor, b_data[entry])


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
    free = 0
    for at in range(inner.size):
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            columns[free] = b_indices[entry]
            sums[free] = multiply_add(zero(sums), factor, b_data[entry])
            free += 1


@helper
def _place_columns(
    inner: Any, factors: Any, b: Any, places: Any, indices: Any, data: Any, start: int, count: int
) -> int:
    """Add products until every column has its place, and return how many rows of B that took.

    Places count from 1. Whether a column is new cannot be predicted, so no branch depends on it.
    """
    b_indptr, b_indices, b_data = b
    clear(window(data, start, count))
    free, at = start + 1, 0
    while free <= start + count:
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            column, value = b_indices[entry], b_data[entry]
            known = places[column]
            seen = within(known - (start + 1), count)
            place = choose(seen, known, free)
            free += not seen
            places[column] = place
            indices[place - 1] = column
            data[place - 1] = multiply_add(data[place - 1], factor, value)
        at += 1
    return at


@helper
def _add_at_places(
    inner: Any, factors: Any, done: int, b: Any, places: Any, data: Any, shift: int
) -> int:
    """Add the remaining products, whose columns all have their places."""
    b_indptr, b_indices, b_data = b
    for at in range(done, inner.size):
        if at + AHEAD < inner.size:
            prefetch(b_indices, b_indptr[inner[at + AHEAD]])
            prefetch(b_data, b_indptr[inner[at + AHEAD]])
        factor, entry, stop = factors[at], b_indptr[inner[at]], b_indptr[inner[at] + 1]
        while entry + _BATCH <= stop:
            for known in look_up(places, b_indices, entry, _BATCH):
                place = known + shift - 1
                data[place] = multiply_add(data[place], factor, b_data[entry])
                entry += 1
        while entry < stop:
            # The check keeps LLVM from unrolling a loop that runs only a few times.
            place = places[checked(b_indices[entry], places.size)] + shift - 1
            data[place] = multiply_add(data[place], factor, b_data[entry])
            entry += 1
    return OK
