"""Where the pivoting left each row: in the order of elimination, and in the parent's front."""

from tensorsmith.kernels.runtime.launcher import kernel
from tensorsmith.kernels.runtime.signature import Ints, IntsOut, Words
from tensorsmith.kernels.simd import window
from tensorsmith.kernels.solvers.numeric.front import (
    DONE,
    DONE_BEFORE,
    LABELS_AT,
    PLACES_AT,
    SUMMED,
)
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
def find_places(
    fronts: Words,
    parent_rows: Ints,
    order: Ints,
    factored: Words,
    labels: Ints,
    side: int,
    unknowns: IntsOut,
    places: IntsOut,
    row_of: IntsOut,
) -> int:
    """Fill `unknowns` and `places` for one side. `row_of` is a workspace over the unknowns."""
    for number in range(fronts.size // FRONT):
        own, front = record(fronts, number), record(factored, number)
        own_labels = window(labels, front[LABELS_AT] + side * front[SUMMED], front[SUMMED])
        for row in range(own_labels.size):
            row_of[own_labels[row]] = row
        for row in range(front[DONE]):
            unknowns[front[DONE_BEFORE] + row] = order[own_labels[row]]

        child, first, pivots = own[FIRST_CHILD], own[FIRST], own[PIVOTS]
        delayed = front[SUMMED] - pivots
        while child != NONE:
            planned, below = record(fronts, child), record(factored, child)
            to = below[PLACES_AT]
            for row in range(below[DONE], below[SUMMED]):
                places[to] = row_of[labels[below[LABELS_AT] + side * below[SUMMED] + row]]
                to += 1
            for member in range(planned[BORDER]):
                row = parent_rows[planned[BORDER_AT] + member]
                places[to + member] = row_of[first + row] if row < pivots else row + delayed
            child = planned[SIBLING]
    return OK
