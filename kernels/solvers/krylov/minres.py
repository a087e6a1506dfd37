"""MINRES (Paige and Saunders, 1975), for real matrices.

An iteration is q = A v, `orthogonalize`, y = M q, and `advance`. Two pairs of vectors, those of
Lanczos before preconditioning and the directions, each take turns as the older and the newer.
"""

import math
from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.simd import window
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, OWN, REASON, excess
from tensorsmith.kernels.solvers.krylov.steps import (
    combine,
    combine_with,
    inner_products,
    nothing,
    root,
)
from tensorsmith.kernels.status import FINISHED, OK

# The reasons.
SOLVED, OUT_OF_ITERATIONS, INDEFINITE = range(3)
# Of `state`: what the caller sets, and then what starts at zero.
BETA, FIRST_BETA, RESIDUAL, COSINE, LEAST_GAMMA, SHIFT, TOLERANCE, LIMIT = range(OWN, OWN + 8)
_ALPHA, _OLD_BETA, _NEW_SQUARE, _SINE, _DELTA, _EPSILON = range(OWN + 8, OWN + 14)
_SQUARES_OF_T, _LARGEST_GAMMA = range(OWN + 14, OWN + 16)
_ROUNDING = 2.0**-52


@helper
def _older_and_newer(pair: Any, size: int, state: Any) -> tuple[Any, Any]:
    first, second = window(pair, 0, size), window(pair, pair.size // 2, size)
    return (first, second) if int(state[ITERATIONS]) & 1 else (second, first)


@kernel
def orthogonalize(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    lanczos: ValuesOut,
    v: ValuesOut,
    q: ValuesOut,
    diagonal: ValuesOut,
) -> int:
    """Replace the older vector of Lanczos with the next. `q` gets that, times any `diagonal`."""
    my_share(task)
    team, none, beta = (shared, sums), nothing(v), state[BETA]
    older, newer = _older_and_newer(lanczos, v.size, state)
    ratio = beta / state[_OLD_BETA] if state[ITERATIONS] else 0.0
    terms = (1, q), (-state[SHIFT], v), (-ratio, older)
    state[_ALPHA] = combine_with(team, q, terms, none, none, v)[1]
    next_terms = (1, q), (-state[_ALPHA] / beta, newer), (0, none)
    state[_NEW_SQUARE] = combine_with(team, older, next_terms, diagonal, q, none)[1]
    return OK


@helper
def _stop_or_go_on(state: Any, x_norm: float, normal_residual: float) -> int:
    """SciPy's rules. `normal_residual` is the norm of A r over that of r."""
    a_norm = root(state[_SQUARES_OF_T])
    error = state[RESIDUAL] / (a_norm * x_norm) if a_norm and x_norm else math.inf
    error = min(error, normal_residual / a_norm) if a_norm else error
    state[EXCESS] = excess(min(error, 1.0), state[TOLERANCE]) + 0 * x_norm
    is_invariant = state[ITERATIONS] == 1 and state[BETA] / state[FIRST_BETA] <= 10 * _ROUNDING
    is_lost_in_rounding = (
        a_norm * x_norm * _ROUNDING >= state[FIRST_BETA]
        or state[_LARGEST_GAMMA] / state[LEAST_GAMMA] >= 0.1 / _ROUNDING
    )
    if is_invariant or is_lost_in_rounding or error <= state[TOLERANCE]:
        state[REASON] = SOLVED
    elif state[ITERATIONS] >= state[LIMIT]:
        state[REASON] = OUT_OF_ITERATIONS
    elif 1 + error <= 1:
        state[REASON] = SOLVED
    else:
        return OK
    return FINISHED


@kernel
def advance(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    lanczos: ValuesOut,
    directions: ValuesOut,
    x: ValuesOut,
    v: ValuesOut,
    y: ValuesOut,
    knows_square: bool,
) -> int:
    my_share(task)
    team, none = (shared, sums), nothing(v)
    if not knows_square:
        state[_NEW_SQUARE] = inner_products(team, _older_and_newer(lanczos, v.size, state)[0], y)[1]
    if state[_NEW_SQUARE] < 0:
        state[REASON] = INDEFINITE
        return FINISHED
    alpha, old_beta, beta = state[_ALPHA], state[BETA], root(state[_NEW_SQUARE])
    state[_OLD_BETA], state[BETA] = old_beta, beta
    state[_SQUARES_OF_T] += alpha * alpha + old_beta * old_beta + beta * beta

    # The last reflection meets the new column of the tridiagonal matrix, and the start of the next.
    cosine, sine, epsilon = state[COSINE], state[_SINE], state[_EPSILON]
    delta, pivot = cosine * state[_DELTA] + sine * alpha, sine * state[_DELTA] - cosine * alpha
    state[_EPSILON], state[_DELTA] = sine * beta, -cosine * beta
    gamma = max(math.hypot(pivot, beta), _ROUNDING)
    state[COSINE], state[_SINE] = pivot / gamma, beta / gamma
    state[_LARGEST_GAMMA] = max(state[_LARGEST_GAMMA], gamma)
    state[LEAST_GAMMA] = min(state[LEAST_GAMMA], gamma)
    step = state[COSINE] * state[RESIDUAL]
    state[RESIDUAL] *= state[_SINE]

    older, newer = _older_and_newer(directions, v.size, state)
    terms = (1 / gamma, v), (-epsilon / gamma, older), (-delta / gamma, newer)
    combine_with(team, older, terms, none, none, none)
    x_norm = root(combine(team, x, (1, x), (step, older)))
    combine(team, v, (1 / beta, y), (0, none))
    state[ITERATIONS] += 1
    return _stop_or_go_on(state, x_norm, math.hypot(pivot, state[_DELTA]))
