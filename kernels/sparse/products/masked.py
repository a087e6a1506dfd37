"""The entries of a product at a mask's positions, in the mask's order. The operands are checked."""

from typing import Any

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut
from tensorsmith.kernels.simd import add, load, multiply_add, sum_lanes, window, zero, zeros
from tensorsmith.kernels.sparse.products.accumulator import add_by_column, row_of
from tensorsmith.kernels.status import OK

_UNROLL = 4


@kernel
def mask_by_scatter(
    task: int,
    starts: Indices,
    columns: Indices,
    result: ValuesOut,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Values,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Values,
    workspace: ValuesOut,
    pitch: int,
) -> int:
    """Add up whole rows of the product, and keep the sums that the mask names.

    Only those are cleared first. What piles up in the others is never read, and asking before each
    step whether it counts would cost more than the step.
    """
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    sums = window(workspace, slot * pitch, pitch)
    for row in range(first, last):
        if starts[row] == starts[row + 1]:
            continue
        for kept in range(starts[row], starts[row + 1]):
            sums[columns[kept]] = zero(sums)
        inner, factors = row_of(a_indptr, a_indices, a_data, row)
        add_by_column(inner, factors, (b_indptr, b_indices, b_data), sums)
        for kept in range(starts[row], starts[row + 1]):
            result[kept] = sums[columns[kept]]
    return OK


@helper
def _sparse_dot(
    indices: Any, data: Any, at: int, end: int, dense: Any, base: int, step: int
) -> Any:
    """The dot product of sparse entries with a dense line.

    It keeps two sums in turn, since each add must wait for the one before it.
    """
    even = odd = zero(data)
    while at + _UNROLL <= end:
        for k in range(0, _UNROLL, 2):
            even = multiply_add(even, data[at + k], dense[base + indices[at + k] * step])
            odd = multiply_add(odd, data[at + k + 1], dense[base + indices[at + k + 1] * step])
        at += _UNROLL
    for _ in range(_UNROLL - 1):
        if at == end:
            break
        even = multiply_add(even, data[at], dense[base + indices[at] * step])
        at += 1
    return add(even, odd)


@kernel
def mask_by_dots(
    task: int,
    starts: Indices,
    columns: Indices,
    result: ValuesOut,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Values,
    column_starts: Indices,
    b_rows: Indices,
    b_data: Values,
    workspace: ValuesOut,
    pitch: int,
) -> int:
    """Spread each row of a into the zeros of `workspace`, and run columns of b over it."""
    chunk, chunks, slot = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    spread = window(workspace, slot * pitch, pitch)
    for row in range(first, last):
        if starts[row] == starts[row + 1]:
            continue
        for entry in range(a_indptr[row], a_indptr[row + 1]):
            spread[a_indices[entry]] = add(spread[a_indices[entry]], a_data[entry])
        for kept in range(starts[row], starts[row + 1]):
            start, end = column_starts[columns[kept]], column_starts[columns[kept] + 1]
            result[kept] = _sparse_dot(b_rows, b_data, start, end, spread, 0, 1)
        for entry in range(a_indptr[row], a_indptr[row + 1]):
            spread[a_indices[entry]] = zero(spread)
    return OK


@kernel
def mask_sparse_and_dense(
    task: int,
    starts: Indices,
    columns: Indices,
    result: ValuesOut,
    indptr: Indices,
    indices: Indices,
    data: Values,
    dense: Values,
    outer_step: int,
    inner_step: int,
    dense_first: bool,
) -> int:
    """The sparse operand is compressed along its outer axis: rows on the left, else columns."""
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    for row in range(first, last):
        for kept in range(starts[row], starts[row + 1]):
            own, other = (columns[kept], row) if dense_first else (row, columns[kept])
            base = other * outer_step
            result[kept] = _sparse_dot(
                indices, data, indptr[own], indptr[own + 1], dense, base, inner_step
            )
    return OK


@kernel
def sddmm(
    task: int,
    starts: Indices,
    columns: Indices,
    result: ValuesOut,
    a: Values,
    b_transposed: Values,
    inner: int,
    lanes: Constant,
) -> int:
    chunk, chunks, _ = my_share(task)
    first, last = rows_of_chunk(starts, chunk, chunks)
    whole = inner - inner % lanes
    for row in range(first, last):
        left = window(a, row * inner, inner)
        for kept in range(starts[row], starts[row + 1]):
            right, sums = window(b_transposed, columns[kept] * inner, inner), zeros(a, lanes)
            for at in range(0, whole, lanes):
                sums = multiply_add(sums, load(left, at, lanes), load(right, at, lanes))
            total = sum_lanes(sums)
            for at in range(whole, inner):
                total = multiply_add(total, left[at], right[at])
            result[kept] = total
    return OK
