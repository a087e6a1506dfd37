"""LSQR (Paige and Saunders, 1982), on `bidiagonal.py`."""

import math

from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.solvers.krylov.bidiagonal import (
    A_NORM,
    ALPHA,
    AR_NORM,
    BETA,
    CONDITION,
    DAMP,
    METHODS_OWN,
    R_NORM,
    X_NORM,
    extend_right,
    inverse,
    stop_or_go_on,
)
from tensorsmith.kernels.solvers.krylov.rotations import rotation
from tensorsmith.kernels.solvers.krylov.steps import (
    advance_and_turn,
    combine,
    combine_with,
    nothing,
    root,
)

# Of `state`: what the caller sets, and then what starts at zero.
RHO_BAR, PHI_BAR, W_SQUARES, RIGHT_COSINE = range(METHODS_OWN, METHODS_OWN + 4)
Z_SQUARES, _Z, _RIGHT_SINE, _D_SQUARES, _DAMPED_SQUARES = range(METHODS_OWN + 4, METHODS_OWN + 9)
_EPSILON = 2.0**-52


@kernel
def advance(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    product: ValuesOut,
    v: ValuesOut,
    x: ValuesOut,
    w: ValuesOut,
    variances: ValuesOut,
) -> int:
    """`w` is the direction. `variances` may be empty."""
    my_share(task)
    team, none, beta, damp = (shared, sums), nothing(x), state[BETA], state[DAMP]
    if beta:
        state[A_NORM] = root(state[A_NORM] ** 2 + state[ALPHA] ** 2 + beta**2 + damp**2)
    extend_right(team, state, product, v)
    alpha = state[ALPHA]

    # One rotation removes the damping, and the next the entry below the diagonal.
    if damp:
        cosine, sine, state[RHO_BAR] = rotation(state[RHO_BAR], damp)
        state[_DAMPED_SQUARES] += (sine * state[PHI_BAR]) ** 2
        state[PHI_BAR] *= cosine
    cosine, sine, rho = rotation(state[RHO_BAR], beta)
    theta, phi = sine * alpha, cosine * state[PHI_BAR]
    state[RHO_BAR], state[PHI_BAR] = -cosine * alpha, sine * state[PHI_BAR]

    state[_D_SQUARES] += state[W_SQUARES] / rho**2
    if variances.size:
        combine_with(team, product, ((1 / rho**2, w), (0, none), (0, none)), w, product, none)
        combine(team, variances, (1, variances), (1, product))
    new = inverse(alpha), v
    state[W_SQUARES] = advance_and_turn(team, x, (phi / rho, w), new, -theta / rho)[1]

    # Rotations from the right give the norm of x, without x0.
    rest = phi - state[_RIGHT_SINE] * rho * state[_Z]
    gamma_bar = -state[RIGHT_COSINE] * rho
    state[X_NORM] = root(state[Z_SQUARES] + (rest / gamma_bar) ** 2)
    state[RIGHT_COSINE], state[_RIGHT_SINE], gamma = rotation(gamma_bar, theta)
    state[_Z] = rest / gamma
    state[Z_SQUARES] += state[_Z] ** 2

    state[CONDITION] = state[A_NORM] * root(state[_D_SQUARES])
    state[R_NORM] = math.hypot(state[PHI_BAR], root(state[_DAMPED_SQUARES]))
    state[AR_NORM] = alpha * abs(sine * phi)
    normal_error = state[AR_NORM] / (state[A_NORM] * state[R_NORM] + _EPSILON)
    return stop_or_go_on(state, normal_error, state[CONDITION] * _EPSILON >= 2)
