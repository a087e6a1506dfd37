"""A factored front, as it lies in the factor.

Every factorization here is L D U, with unit triangles and with blocks of 1 x 1 and 2 x 2 in D. A
front has one or two sides: L, and unless the matrix is symmetric the transpose of U. Each side is
the first columns of a lower triangle, packed column by column. D's diagonal lies on L's.

A front's summed rows are those that may be pivots: the ones that its children delayed, and then its
own. Those that fail as pivots move behind the others, and are delayed to the parent.
"""

from typing import Any, NamedTuple

from tensorsmith.kernels.runtime.launcher import helper
from tensorsmith.kernels.simd import conjugate_if, converted, load_first, multiply_add, window

# A front's record in the factor's table: its rows, how many of them are summed and how many were
# pivots, where its values and its labels lie; and for solving, how many pivots came before, where
# its other rows' places in the parent are listed, and where its vector lies in the workspace.
ROWS, SUMMED, DONE, VALUES_AT, LABELS_AT, DONE_BEFORE, PLACES_AT, VECTOR_AT = range(8)


class Front(NamedTuple):
    rows: int
    summed: int
    lower: Any
    # The same as `lower` for a symmetric matrix.
    upper: Any
    # What D has below its diagonal.
    couplings: Any
    sides: int
    is_hermitian: bool


@helper
def column_at(column: int, rows: int) -> int:
    """Where a packed triangle would have row 0 of a column."""
    return column * rows - ((column * (column + 1)) >> 1)


@helper
def side_size(columns: int, rows: int) -> int:
    return column_at(columns, rows) + columns


@helper
def front_of(values: Any, factored: Any, sides: int, is_hermitian: bool) -> Front:
    rows, summed, at = factored[ROWS], factored[SUMMED], factored[VALUES_AT]
    size = side_size(summed, rows)
    lower, upper = window(values, at, size), window(values, at + (sides - 1) * size, size)
    couplings = window(values, at + sides * size, summed)
    return Front(rows, summed, lower, upper, couplings, sides, is_hermitian)


@helper
def magnitude(value: Any) -> float:
    """A cheap absolute value, which for a complex value is right within a factor of 1.5."""
    size: float = max(abs(1.0 * value.real), abs(1.0 * value.imag))
    return size


@helper
def reciprocal(value: Any, span: Any) -> Any:
    """`1 / value`, in the dtype of a span."""
    if value.imag == 0:
        return converted(1.0 / value.real, span)
    size = magnitude(value)
    unit = value * (1.0 / size)
    return converted(unit.conjugate() * (1.0 / (size * (unit * unit.conjugate()).real)), span)


@helper
def times_pivots(front: Any, side: Any, pivot: int, row: int, count: int, zeros: Any) -> Any:
    """Up to `count` values of a row of D U, from the column `row` on. `side` is U's transpose."""
    rows, is_hermitian, couplings = front.rows, front.is_hermitian, front.couplings
    at = column_at(pivot, rows)
    own = conjugate_if(is_hermitian, load_first(side, at + row, count, zeros))
    total = multiply_add(zeros, front.lower[at + pivot], own)
    if couplings[pivot] != 0:
        partner, coupling = pivot + 1, conjugate_if(is_hermitian, couplings[pivot])
    elif pivot > 0 and couplings[pivot - 1] != 0:
        partner, coupling = pivot - 1, couplings[pivot - 1]
    else:
        return total
    other = load_first(side, column_at(partner, rows) + row, count, zeros)
    return multiply_add(total, coupling, conjugate_if(is_hermitian, other))
