"""LSMR (Fong and Saunders, 2011), on `bidiagonal.py`. The names are those of their paper."""

import math
from typing import Any

from tensorsmith.kernels.runtime.launcher import helper, kernel, my_share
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
    ROUNDING,
    X_NORM,
    extend_right,
    inverse,
    stop_or_go_on,
)
from tensorsmith.kernels.solvers.krylov.progress import ITERATIONS
from tensorsmith.kernels.solvers.krylov.rotations import rotated, rotation
from tensorsmith.kernels.solvers.krylov.steps import combine, root

# Of `state`: what the caller sets, what starts at one, and what starts at zero.
ALPHA_BAR, ZETA_BAR, BETA_TWO_DOTS, LEAST_RHO_BAR = range(METHODS_OWN, METHODS_OWN + 4)
RHO, RHO_BAR, COSINE_BAR, RHO_DOT = range(METHODS_OWN + 4, METHODS_OWN + 8)
_SINE_BAR, _ZETA, _BETA_DOT, _TAU_TILDE, _THETA_TILDE = range(METHODS_OWN + 8, METHODS_OWN + 13)
_DAMPED_SQUARES, _LARGEST_RHO_BAR, _B_SQUARES = range(METHODS_OWN + 13, METHODS_OWN + 16)


@helper
def _residual_norm(state: Any, beta_hat: float, theta_bar: float, zeta: float) -> float:
    """Estimate the residual's norm, by a third sequence of rotations.

    `state` has the new rho bar, and still the old zeta.
    """
    cosine, sine, rho_tilde = rotation(state[RHO_DOT], theta_bar)
    state[_TAU_TILDE] = (state[_ZETA] - state[_THETA_TILDE] * state[_TAU_TILDE]) / rho_tilde
    state[_THETA_TILDE], state[RHO_DOT] = sine * state[RHO_BAR], cosine * state[RHO_BAR]
    state[_BETA_DOT] = rotated(cosine, sine, state[_BETA_DOT], beta_hat)[1]
    tau_dot = (zeta - state[_THETA_TILDE] * state[_TAU_TILDE]) / state[RHO_DOT]
    squares = (state[_BETA_DOT] - tau_dot) ** 2 + state[BETA_TWO_DOTS] ** 2
    return float(root(state[_DAMPED_SQUARES] + squares))


@kernel
def advance(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    product: ValuesOut,
    v: ValuesOut,
    x: ValuesOut,
    h: ValuesOut,
    h_bar: ValuesOut,
) -> int:
    my_share(task)
    team, beta = (shared, sums), state[BETA]
    state[_B_SQUARES] += state[ALPHA] ** 2 + beta**2
    extend_right(team, state, product, v)
    alpha, old_rho, old_rho_bar = state[ALPHA], state[RHO], state[RHO_BAR]

    # The rotations that remove the damping, make the bidiagonal upper, and its transpose too.
    cosine_hat, sine_hat, alpha_hat = rotation(state[ALPHA_BAR], state[DAMP])
    cosine, sine, rho = rotation(alpha_hat, beta)
    theta, state[ALPHA_BAR] = sine * alpha, cosine * alpha
    theta_bar, pivot = state[_SINE_BAR] * rho, state[COSINE_BAR] * rho
    state[COSINE_BAR], state[_SINE_BAR], rho_bar = rotation(pivot, theta)
    zeta, state[ZETA_BAR] = rotated(state[COSINE_BAR], state[_SINE_BAR], state[ZETA_BAR], 0)
    state[RHO], state[RHO_BAR] = rho, rho_bar

    combine(team, h_bar, (1, h), (-theta_bar * rho / (old_rho * old_rho_bar), h_bar))
    state[X_NORM] = root(combine(team, x, (1, x), (zeta / (rho * rho_bar), h_bar)))
    combine(team, h, (inverse(alpha), v), (-theta / rho, h))

    state[_DAMPED_SQUARES] += (sine_hat * state[BETA_TWO_DOTS]) ** 2
    beta_hat, state[BETA_TWO_DOTS] = rotated(cosine, sine, cosine_hat * state[BETA_TWO_DOTS], 0)
    state[R_NORM] = _residual_norm(state, beta_hat, theta_bar, zeta)
    state[_ZETA], state[AR_NORM] = zeta, abs(state[ZETA_BAR])
    state[A_NORM] = root(state[_B_SQUARES])
    state[_LARGEST_RHO_BAR] = max(state[_LARGEST_RHO_BAR], old_rho_bar)
    if state[ITERATIONS]:
        state[LEAST_RHO_BAR] = min(state[LEAST_RHO_BAR], old_rho_bar)
    state[CONDITION] = max(state[_LARGEST_RHO_BAR], pivot) / min(state[LEAST_RHO_BAR], pivot)
    scale = state[A_NORM] * state[R_NORM]
    normal_error = state[AR_NORM] / scale if scale else math.inf
    return stop_or_go_on(state, normal_error, state[CONDITION] * state[ROUNDING] >= 1)
