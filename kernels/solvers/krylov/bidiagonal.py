"""What LSQR and LSMR share: the bidiagonalization of Golub and Kahan, and the rules for stopping.

An iteration is A v, `extend_left`, the adjoint of A times u, and the method's own stage. `u` and
`v` keep their lengths, beta and alpha, since dividing by those would take a pass for each.
"""

from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, OWN, REASON, excess
from tensorsmith.kernels.solvers.krylov.steps import combine, root
from tensorsmith.kernels.status import FINISHED, OK

# Of `state`: what the caller sets, and then the estimates that it reads.
ALPHA, BETA, DAMP, B_NORM, ATOL, BTOL, LEAST_RECIPROCAL, LIMIT, ROUNDING = range(OWN, OWN + 9)
R_NORM, AR_NORM, A_NORM, CONDITION, X_NORM, METHODS_OWN = range(OWN + 9, OWN + 15)


@helper
def inverse(length: float) -> float:
    return 1 / length if length else 0.0


@kernel
def extend_left(
    task: int, shared: int, sums: ValuesOut, state: RealsOut, product: ValuesOut, u: ValuesOut
) -> int:
    my_share(task)
    alpha, beta = state[ALPHA], state[BETA]
    squares = combine((shared, sums), u, (inverse(alpha), product), (-alpha * inverse(beta), u))
    state[BETA] = root(squares)
    return OK


@helper
def extend_right(team: Any, state: Any, product: Any, v: Any) -> None:
    alpha, beta = state[ALPHA], state[BETA]
    if beta:
        state[ALPHA] = root(combine(team, v, (1 / beta, product), (-beta * inverse(alpha), v)))


@helper
def stop_or_go_on(state: Any, normal_error: float, is_too_ill_conditioned: bool) -> int:
    """End an iteration by the rules of Paige and Saunders, whose numbers are the reasons."""
    error = state[R_NORM] / state[B_NORM]
    growth = state[A_NORM] * state[X_NORM] / state[B_NORM]
    allowed = state[BTOL] + state[ATOL] * growth
    state[ITERATIONS] += 1
    state[EXCESS] = min(excess(error, allowed), excess(normal_error, state[ATOL]))
    state[EXCESS] += 0 * (state[ALPHA] + growth)  # a NaN, if one of these is not finite
    if error <= allowed:
        state[REASON] = 1
    elif normal_error <= state[ATOL]:
        state[REASON] = 2
    elif 1 / state[CONDITION] <= state[LEAST_RECIPROCAL]:
        state[REASON] = 3
    elif error / (1 + growth) <= state[ROUNDING]:
        state[REASON] = 4
    elif normal_error <= state[ROUNDING]:
        state[REASON] = 5
    elif is_too_ill_conditioned:
        state[REASON] = 6
    elif state[ITERATIONS] >= state[LIMIT]:
        state[REASON] = 7
    return FINISHED if state[REASON] else OK
