"""Where the matrix's entries and the children's borders go in each front."""

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Words, WordsOut
from tensorsmith.kernels.simd import lowest_bit, window
from tensorsmith.kernels.solvers.ordering.graph import NONE
from tensorsmith.kernels.solvers.symbolic.tree import (
    BORDER,
    BORDER_AT,
    FIRST,
    FIRST_CHILD,
    FRONT,
    PIVOTS,
    SIBLING,
    record,
)
from tensorsmith.kernels.status import OK


@kernel
def find_rows(
    indptr: Ints,
    indices: Ints,
    order: Ints,
    positions: Ints,
    fronts: Words,
    borders: IntsOut,
    parent_rows: IntsOut,
    entry_starts: IntsOut,
    entries: IntsOut,
    entry_rows: IntsOut,
    room: IntsOut,
    bits: WordsOut,
) -> int:
    """Sort each border, and list its rows in the parent. List each column's lower entries too.

    Those come in falling order of columns. `room` has two items for each unknown, `entries` and
    `entry_rows` one to spare, and `bits` holds a zero bit for each unknown.
    """
    row_of, position_of = carve(room, order.size)
    end = 0
    for front in range(fronts.size // FRONT - 1, -1, -1):
        own = record(fronts, front)
        first, pivots = own[FIRST], own[PIVOTS]
        for row in range(pivots):
            row_of[first + row], position_of[row] = row, first + row
        for row in range(pivots, pivots + own[BORDER]):
            position = borders[own[BORDER_AT] + row - pivots]
            row_of[position], position_of[row] = row, position

        for column in range(first + pivots - 1, first - 1, -1):
            entry_starts[column + 1], unknown = end, order[column]
            for at in range(indptr[unknown], indptr[unknown + 1]):
                position = positions[indices[at]]
                entries[end], entry_rows[end] = at, row_of[position]
                end += position >= column

        child = own[FIRST_CHILD]
        while child != NONE:
            at, lowest = record(fronts, child)[BORDER_AT], order.size
            border = window(borders, at, record(fronts, child)[BORDER])
            for member in range(border.size):
                row = row_of[border[member]]
                bits[row >> 6] |= 1 << (row & 63)
                lowest = min(lowest, row)
            word, stop = lowest >> 6, at + border.size
            while at < stop:
                waiting, bits[word] = bits[word], 0
                while waiting:
                    row = 64 * word + lowest_bit(waiting)
                    parent_rows[at], borders[at] = row, position_of[row]
                    at, waiting = at + 1, waiting & (waiting - 1)
                word += 1
            child = record(fronts, child)[SIBLING]
    entry_starts[0] = end
    return OK
