"""Row accumulators: one row of A @ B, as the sum of B's rows that A's row selects (Gustavson).

`inner` and `factors` are the indices and the values of A's row, and `b` is the (indptr, indices,
data) of B. The dense accumulator has a sum for each column. The sparse one adds straight into the
result's row, and keeps for each column its position there.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import (
    add,
    checked,
    choose,
    clear,
    look_up,
    multiply_add,
    prefetch,
    window,
    within,
)
from tensorsmith.kernels.status import OK

# Unused items between two slots' workspaces, so that they share no cache line.
WORKSPACE_GAP = 256
# How many entries of A ahead a row of B is fetched.
AHEAD = 6
_BATCH = 8
# A branch that is taken once in so many times costs less than doing without it.
_RARE = 32


@helper
def row_of(indptr: Any, indices: Any, data: Any, row: int) -> tuple[Any, Any]:
    """The indices and the values of one row."""
    start, length = indptr[row], indptr[row + 1] - indptr[row]
    return window(indices, start, length), window(data, start, length)


@helper
def add_row(keys: Any, values: Any, positions: Any, base: int, count: int, row: Any) -> int:
    """Add entries to the `count` in `row`, a pair of columns and sums, and return the new count.

    `positions` count from `base`, which must be above zero and keep them apart from other rows'.
    """
    columns, sums = row
    for at in range(keys.size):
        column, value = keys[at], values[at]
        seen = within(positions[column] - base, count)
        position = choose(seen, positions[column] - base, count)
        count += not seen
        positions[column], columns[position] = base + position, column
        sums[position] = choose(seen, add(sums[position], value), value)
    return count


@helper
def add_by_column(inner: Any, factors: Any, b: Any, sums: Any) -> None:
    b_indptr, b_indices, b_data = b
    for at in range(inner.size):
        if at + AHEAD < inner.size:
            prefetch(b_indices, b_indptr[inner[at + AHEAD]])
            prefetch(b_data, b_indptr[inner[at + AHEAD]])
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            sums[b_indices[entry]] = multiply_add(sums[b_indices[entry]], factor, b_data[entry])


@helper
def claim_positions(
    inner: Any,
    factors: Any,
    b: Any,
    positions: Any,
    indices: Any,
    data: Any,
    start: int,
    count: int,
) -> int:
    """Add products until every column has its position, and return how many rows of B that took.

    Positions count from 1, and a row fills from its end, which gives SciPy's order. Whether a
    column is new cannot be predicted, so no branch depends on it until new ones are rare.
    """
    b_indptr, b_indices, b_data = b
    clear(window(data, start, count))
    free, at = start + count, 0
    last_few = count if inner.size > _RARE * count else count // _RARE
    while free > start + last_few:
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            column, value = b_indices[entry], b_data[entry]
            known = positions[column]
            seen = within(known - (start + 1), count)
            position = choose(seen, known, free)
            free -= not seen
            positions[column] = position
            indices[position - 1] = column
            data[position - 1] = multiply_add(data[position - 1], factor, value)
        at += 1
    while free > start:
        if at + AHEAD < inner.size:
            prefetch(b_indices, b_indptr[inner[at + AHEAD]])
            prefetch(b_data, b_indptr[inner[at + AHEAD]])
        factor = factors[at]
        for entry in range(b_indptr[inner[at]], b_indptr[inner[at] + 1]):
            column = b_indices[entry]
            position = positions[column]
            if not within(position - (start + 1), count):
                position = positions[column] = free
                indices[position - 1] = column
                free -= 1
            data[position - 1] = multiply_add(data[position - 1], factor, b_data[entry])
        at += 1
    return at


@helper
def add_at_positions(
    inner: Any, factors: Any, done: int, b: Any, positions: Any, data: Any, shift: int
) -> int:
    """Add the remaining products, whose columns all have their positions."""
    b_indptr, b_indices, b_data = b
    for at in range(done, inner.size):
        if at + AHEAD < inner.size:
            prefetch(b_indices, b_indptr[inner[at + AHEAD]])
            prefetch(b_data, b_indptr[inner[at + AHEAD]])
        factor, entry, stop = factors[at], b_indptr[inner[at]], b_indptr[inner[at] + 1]
        while entry + _BATCH <= stop:
            for known in look_up(positions, b_indices, entry, _BATCH):
                position = known + shift - 1
                data[position] = multiply_add(data[position], factor, b_data[entry])
                entry += 1
        while entry < stop:
            # The check keeps LLVM from unrolling a loop that runs only a few times.
            position = positions[checked(b_indices[entry], positions.size)] + shift - 1
            data[position] = multiply_add(data[position], factor, b_data[entry])
            entry += 1
    return OK
