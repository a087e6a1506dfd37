"""GMRES (Saad and Schultz, 1986), preconditioned on the left.

An iteration is w = M A v and `extend`, and a cycle of them ends with `update_solution`.

The basis is orthogonalized by modified Gram-Schmidt in two passes, as Swirydowicz and others (2021)
arrange it. The first finds all inner products at once. Those among the basis, which are zero but
for rounding, then correct them to what a pass for each vector would have found.
"""

from typing import Any

from tensorsmith.kernels.partition import carve
from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.simd import conjugate_if, converted, quotient, window
from tensorsmith.kernels.solvers.krylov.basis import add_span, project
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, OWN, REASON, excess
from tensorsmith.kernels.solvers.krylov.rotations import rotated, rotation
from tensorsmith.kernels.solvers.krylov.steps import combine_with, nothing, root
from tensorsmith.kernels.status import FINISHED, OK

# The reasons.
WITHIN_TOLERANCE, EXHAUSTED = 1, 2
# Of `state`: the columns of this cycle, and the norm of the preconditioned residual.
COLUMNS, ESTIMATE, TOLERANCE, EPSILON = range(OWN, OWN + 4)


def scalars_for(restart: int) -> int:
    """How many scalars a cycle needs.

    The first holds the norm of the preconditioned residual at the cycle's start.
    """
    return 4 * (restart + 1) + restart * (restart + 1)


@helper
def _small_problem(scalars: Any, restart: int) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Cut `scalars` into the arrays of the least-squares problem. The triangles are packed."""
    right_side, rest = carve(scalars, restart + 1)
    cosines, rest = carve(rest, restart + 1)
    sines, rest = carve(rest, restart + 1)
    weights, rest = carve(rest, restart + 1)
    triangle, overlaps = carve(rest, restart * (restart + 1) // 2)
    return right_side, cosines, sines, weights, triangle, overlaps


@helper
def _column(packed: Any, number: int) -> Any:
    return window(packed, number * (number + 1) // 2, number + 1)


@kernel
def extend(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    basis: ValuesOut,
    restart: int,
    diagonal: ValuesOut,
    w: ValuesOut,
    v: ValuesOut,
) -> int:
    """Make `w`, times any `diagonal`, the next vector of the basis, and leave a copy in `v`."""
    my_share(task)
    team, none = (shared, sums), nothing(w)
    right_side, cosines, sines, weights, triangle, overlaps = _small_problem(scalars, restart)
    last, stride = int(state[COLUMNS]), basis.size // (restart + 1)
    if diagonal.size:
        combine_with(team, w, ((1, w), (0, none), (0, none)), diagonal, w, none)
    column, removed = _column(triangle, last), 0.0
    project(team, basis, stride, w, column, _column(overlaps, last))
    for row in range(last + 1):
        among_basis = _column(overlaps, row)
        for earlier in range(row):
            column[row] -= conjugate_if(True, among_basis[earlier]) * column[earlier]
        weights[row] = -column[row]
        removed += abs(column[row]) * float(abs(column[row]))
    squares = add_span(team, basis, stride, window(weights, 0, last + 1), w)
    length = root(squares)
    is_exhausted = length <= state[EPSILON] * root(squares + removed)
    if is_exhausted:
        length = 0.0
    else:
        newest = window(basis, (last + 1) * stride, w.size)
        combine_with(team, v, ((1 / length, w), (0, none), (0, none)), none, newest, none)

    for row in range(last):
        pair = column[row], column[row + 1]
        column[row], column[row + 1] = rotated(cosines[row], sines[row], pair[0], pair[1])
    size = abs(column[last])
    phase = quotient(column[last], converted(size, w)) if size else converted(1, w)
    cosine, sine, radius = rotation(float(size), length)
    cosines[last], sines[last] = (cosine if length else 1.0), phase * sine
    column[last] = phase * radius
    right_side[last], right_side[last + 1] = rotated(
        cosines[last], sines[last], right_side[last], 0
    )

    state[ITERATIONS] += 1
    state[COLUMNS] += 1
    state[ESTIMATE] = abs(right_side[last + 1])
    state[EXCESS] = excess(state[ESTIMATE], state[TOLERANCE])
    state[REASON] = EXHAUSTED if is_exhausted else WITHIN_TOLERANCE
    return FINISHED if is_exhausted or state[ESTIMATE] <= state[TOLERANCE] else OK


@kernel
def update_solution(
    shared: int,
    sums: ValuesOut,
    columns: int,
    scalars: ValuesOut,
    basis: ValuesOut,
    restart: int,
    x: ValuesOut,
) -> int:
    """Add the combination of the basis that leaves the least residual."""
    weights, _, _, _, triangle, _ = _small_problem(scalars, restart)
    for number in range(columns - 1, -1, -1):
        column = _column(triangle, number)
        # A singular matrix can give a last column that adds nothing.
        if weights[number] == 0 or (number == columns - 1 and column[number] == 0):
            weights[number] = 0
            continue
        weights[number] = quotient(weights[number], column[number])
        for row in range(number):
            weights[row] -= weights[number] * column[row]
    add_span((shared, sums), basis, basis.size // (restart + 1), window(weights, 0, columns), x)
    return OK
