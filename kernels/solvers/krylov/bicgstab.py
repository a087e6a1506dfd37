"""BiCGSTAB (van der Vorst, 1992). A hat marks a preconditioned vector.

An iteration is `turn`, v = A p_hat, `descend`, t = A r_hat, and `stabilize`. With a `diagonal`, the
stages make the preconditioned vectors too.
"""

from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.simd import conjugate_if, converted, quotient, zero
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, OWN, REASON, excess
from tensorsmith.kernels.solvers.krylov.steps import (
    combine,
    combine_with,
    inner_products,
    nothing,
    root,
)
from tensorsmith.kernels.status import FINISHED, OK

# The reasons, by SciPy's numbers.
_CONVERGED, _RHO_VANISHED, _STEP_VANISHED = 0, -10, -11
# Of `state`.
RESIDUAL, TOLERANCE, NEGLIGIBLE = range(OWN, OWN + 3)
# Of `scalars`.
RHO, _OLD_RHO, _ALPHA, _OMEGA, SCALARS = range(5)


@kernel
def turn(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    r: ValuesOut,
    v: ValuesOut,
    p: ValuesOut,
    diagonal: ValuesOut,
    p_hat: ValuesOut,
) -> int:
    my_share(task)
    none, omega = nothing(r), scalars[_OMEGA]
    if state[RESIDUAL] < state[TOLERANCE]:
        state[REASON] = _CONVERGED
        return FINISHED
    if abs(scalars[RHO]) < state[NEGLIGIBLE]:
        state[REASON] = _RHO_VANISHED
        return FINISHED
    beta = zero(scalars)
    if state[ITERATIONS]:
        if abs(omega) < state[NEGLIGIBLE]:
            state[REASON] = _STEP_VANISHED
            return FINISHED
        beta = quotient(scalars[RHO], scalars[_OLD_RHO]) * quotient(scalars[_ALPHA], omega)
    terms = (beta, p), (-beta * omega, v), (1, r)
    combine_with((shared, sums), p, terms, diagonal, p_hat if diagonal.size else none, none)
    return OK


@kernel
def descend(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    x: ValuesOut,
    r: ValuesOut,
    shadow: ValuesOut,
    p_hat: ValuesOut,
    v: ValuesOut,
    diagonal: ValuesOut,
    r_hat: ValuesOut,
) -> int:
    my_share(task)
    team, none = (shared, sums), nothing(x)
    slope = inner_products(team, shadow, v)[1]
    if slope == 0:
        state[REASON] = _STEP_VANISHED
        return FINISHED
    alpha = scalars[_ALPHA] = quotient(scalars[RHO], slope)
    terms = (1, r), (-alpha, v), (0, none)
    squares = combine_with(team, r, terms, diagonal, r_hat if diagonal.size else none, none)[0]
    if root(squares) < state[TOLERANCE]:
        combine(team, x, (1, x), (alpha, p_hat))
        state[REASON] = _CONVERGED
        return FINISHED
    return OK


@kernel
def stabilize(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    x: ValuesOut,
    r: ValuesOut,
    shadow: ValuesOut,
    p_hat: ValuesOut,
    r_hat: ValuesOut,
    t: ValuesOut,
) -> int:
    my_share(task)
    team, none = (shared, sums), nothing(x)
    squares, inner = inner_products(team, t, r)
    omega = scalars[_OMEGA] = quotient(inner, converted(squares, scalars))
    combine_with(team, x, ((1, x), (scalars[_ALPHA], p_hat), (omega, r_hat)), none, none, none)
    squares, inner = combine_with(team, r, ((1, r), (-omega, t), (0, none)), none, none, shadow)
    scalars[_OLD_RHO], scalars[RHO] = scalars[RHO], conjugate_if(True, inner)
    state[ITERATIONS] += 1
    state[RESIDUAL] = root(squares)
    state[EXCESS] = excess(state[RESIDUAL], state[TOLERANCE])
    return OK
