"""Adding up the repeated entries of each row of a sound CSR matrix, by pieces."""

from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import (
    Indices,
    IndicesOut,
    Values,
    ValuesOut,
    Words,
    WordsOut,
)
from tensorsmith.kernels.simd import add, choose, window, zero
from tensorsmith.kernels.sparse.pieces import open_piece
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP, add_row, row_of
from tensorsmith.kernels.status import OK


@kernel
def sum_neighbours(
    task: int,
    pieces: Words,
    totals: WordsOut,
    ends: IndicesOut,
    spare_indices: IndicesOut,
    spare_data: ValuesOut,
    indptr: Indices,
    indices: Indices,
    data: Values,
) -> int:
    """Add up the duplicates of sorted rows."""
    chunk, _chunks, _slot = my_share(task)
    first, last, columns, sums = open_piece(pieces, chunk, spare_indices, spare_data)
    to = 0
    for row in range(first, last):
        previous, total = -1, zero(sums)
        for at in range(indptr[row], indptr[row + 1]):
            column, value = indices[at], data[at]
            total = choose(column == previous, add(total, value), value)
            to += column != previous
            columns[to - 1], sums[to - 1], previous = column, total, column
        ends[row + 1] = to
    totals[chunk] = to
    return OK


@kernel
def sum_by_column(
    task: int,
    pieces: Words,
    totals: WordsOut,
    ends: IndicesOut,
    spare_indices: IndicesOut,
    spare_data: ValuesOut,
    indptr: Indices,
    indices: Indices,
    data: Values,
    workspace: IndicesOut,
    width: int,
) -> int:
    """Add up the duplicates of rows in any order, and keep that order.

    Each slot has a zero for each column in `workspace`.
    """
    chunk, _chunks, slot = my_share(task)
    first, last, columns, sums = open_piece(pieces, chunk, spare_indices, spare_data)
    positions, to = window(workspace, slot * (width + WORKSPACE_GAP), width), 0
    for row in range(first, last):
        keys, values = row_of(indptr, indices, data, row)
        room = window(columns, to, keys.size), window(sums, to, keys.size)
        to += add_row(keys, values, positions, indptr[row] + 1, 0, room)
        ends[row + 1] = to
    totals[chunk] = to
    return OK
