"""An operator on two CSR matrices whose rows are in any order, by pieces. Zeros are dropped.

Duplicates are added first. A slot has a zero in `workspace` and two `sums` for each column. Where
an operand is unsorted, SciPy gives a row's columns in the reverse of the order that they first
come in, in the left operand and then in the right one.
"""

from typing import Any

from tensorsmith.kernels.operators import MULTIPLY, SQUARE
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Constant,
    Indices,
    IndicesOut,
    Numbers,
    NumbersOut,
    ResultsOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.simd import add, apply, checked, clear, not_finite, window, within
from tensorsmith.kernels.sparse.pieces import open_piece
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP, add_row, row_of
from tensorsmith.kernels.sparse.structure.sort_rows import reverse
from tensorsmith.kernels.status import NOT_FINITE, OK

# The orders of a row in `multiply_by_lookup`.
AS_IN_A, A_REVERSED, B_REVERSED = range(3)


@helper
def _own_workspace(workspace: Any, sums: Any, width: int, slot: int) -> tuple[Any, Any, Any]:
    stride = width + WORKSPACE_GAP
    lefts = window(sums, 2 * slot * stride, width)
    rights = window(sums, (2 * slot + 1) * stride, width)
    return window(workspace, slot * stride, width), lefts, rights


@kernel
def combine_by_column(
    task: int,
    pieces: Words,
    totals: WordsOut,
    ends: IndicesOut,
    spare_indices: IndicesOut,
    spare_data: ResultsOut,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Numbers,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Numbers,
    workspace: IndicesOut,
    sums: NumbersOut,
    width: int,
    operator: Constant,
) -> int:
    """Combine each pair of rows through a workspace over the columns.

    The operands must be sound.
    """
    chunk, _chunks, slot = my_share(task)
    first, last, columns, values = open_piece(pieces, chunk, spare_indices, spare_data)
    positions, lefts, rights = _own_workspace(workspace, sums, width, slot)
    to = 0
    for row in range(first, last):
        a_keys, a_values = row_of(a_indptr, a_indices, a_data, row)
        b_keys, b_values = row_of(b_indptr, b_indices, b_data, row)
        base, found = a_indptr[row] + b_indptr[row] + 1, window(columns, to, columns.size - to)
        in_a = add_row(a_keys, a_values, positions, base, 0, (found, lefts))
        clear(window(rights, 0, in_a))
        count = add_row(b_keys, b_values, positions, base, in_a, (found, rights))
        clear(window(lefts, in_a, count - in_a))
        start = to
        for position in range(count):
            result = apply(operator, lefts[position], rights[position])
            columns[to], values[to] = found[position], result
            to += result != 0
        reverse(window(columns, start, to - start), window(values, start, to - start))
        ends[row + 1] = to
    totals[chunk] = to
    return OK


@helper
def _may_overflow(indptr: Any, data: Any, first: int, last: int) -> bool:
    """Whether a square is not finite. Finite duplicates could otherwise have an infinite sum."""
    unusual = False
    for at in range(indptr[first], indptr[last]):
        unusual |= not_finite(apply(SQUARE, data[at], data[at]))
    return unusual


@kernel
def multiply_by_lookup(
    task: int,
    pieces: Words,
    totals: WordsOut,
    ends: IndicesOut,
    spare_indices: IndicesOut,
    spare_data: NumbersOut,
    a_indptr: Indices,
    a_indices: Indices,
    a_data: Numbers,
    b_indptr: Indices,
    b_indices: Indices,
    b_data: Numbers,
    workspace: IndicesOut,
    sums: NumbersOut,
    width: int,
    order: int,
) -> int:
    """The product of a sound `a` and a larger `b`, whose indices are checked here.

    Entries that only one has are skipped. NOT_FINITE reports that zero times one may not be zero.
    """
    chunk, _chunks, slot = my_share(task)
    first, last, columns, values = open_piece(pieces, chunk, spare_indices, spare_data)
    positions, lefts, rights = _own_workspace(workspace, sums, width, slot)
    to = 0
    for row in range(first, last):
        a_keys, a_values = row_of(a_indptr, a_indices, a_data, row)
        b_keys, b_values = row_of(b_indptr, b_indices, b_data, row)
        base, found = a_indptr[row] + b_indptr[row] + 1, window(columns, to, columns.size - to)
        start, count = to, add_row(a_keys, a_values, positions, base, 0, (found, lefts))
        if order == B_REVERSED:
            # A column that both have moves to a new position, after all of a's.
            factors, matches = window(values, to, values.size - to), 0
            for at in range(b_keys.size):
                column = checked(b_keys[at], width)
                position = positions[column] - base
                if not within(position, count + matches):
                    continue
                if position < count:
                    positions[column], found[count + matches] = base + count + matches, column
                    factors[count + matches], rights[matches] = lefts[position], b_values[at]
                    matches += 1
                else:
                    rights[position - count] = add(rights[position - count], b_values[at])
            for match in range(matches):
                result = apply(MULTIPLY, factors[count + match], rights[match])
                columns[to], values[to] = found[count + match], result
                to += result != 0
        else:
            clear(window(rights, 0, count))
            for at in range(b_keys.size):
                position = positions[checked(b_keys[at], width)] - base
                if within(position, count):
                    rights[position] = add(rights[position], b_values[at])
            for position in range(count):
                result = apply(MULTIPLY, lefts[position], rights[position])
                columns[to], values[to] = found[position], result
                to += result != 0
        if order != AS_IN_A:
            reverse(window(columns, start, to - start), window(values, start, to - start))
        ends[row + 1] = to
    totals[chunk] = to
    if _may_overflow(a_indptr, a_data, first, last) or _may_overflow(b_indptr, b_data, first, last):
        return NOT_FINITE
    return OK
