"""LSQR and LSMR."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.solvers.krylov import bidiagonal
from tensorsmith.kernels.solvers.krylov import lsmr as lsmr_stage
from tensorsmith.kernels.solvers.krylov import lsqr as lsqr_stage
from tensorsmith.solvers.errors import TrivialError
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.operators import Operator
from tensorsmith.solvers.krylov.workspace import Workspace


class Problem(NamedTuple):
    """`b` is a vector in the dtype to compute in. The rest after `x0` are SciPy's settings."""

    a: Operator
    adjoint: Operator
    columns: int
    b: Array
    x0: Array | None
    damp: float
    atol: float
    btol: float
    conlim: float
    maxiter: int


class Solution(NamedTuple):
    """`r_norm` includes the damping, and all norms but that of x in LSMR are estimates."""

    x: Array
    reason: int
    iterations: int
    r_norm: float
    ar_norm: float
    a_norm: float
    condition: float
    x_norm: float


class _Bidiagonalization:
    """The state of Golub and Kahan's process. Making it takes the first step.

    `v` then has the length `alpha`.
    """

    def __init__(self, problem: Problem) -> None:
        b, columns = problem.b, problem.columns
        self._problem = problem
        self.space = space = Workspace(b.dtype, max(len(b), columns))
        self._u, self._image_of_v = space.vectors(2, len(b))
        self.v, self._image_of_u = space.vectors(2, columns)
        self.x = memory.allocate((columns,), b.dtype, zeroed=True)
        self._u[:] = b
        self.beta = b_norm = space.norm(self._u)
        if problem.x0 is not None:
            self.x[:] = problem.x0
            self.beta = space.subtract_product(self._u, problem.a, self.x, self._image_of_v)
        if not b_norm or not self.beta:
            raise TrivialError("the right side or the first residual is zero")
        problem.adjoint.multiply(self._u, self.v)
        self.alpha = space.combine(self.v, 1 / self.beta, self.v)
        if not self.alpha:
            raise TrivialError("the start is a solution")
        state = space.state
        state[bidiagonal.ALPHA], state[bidiagonal.BETA] = self.alpha, self.beta
        state[bidiagonal.B_NORM], state[bidiagonal.DAMP] = b_norm, problem.damp
        state[bidiagonal.ATOL], state[bidiagonal.BTOL] = problem.atol, problem.btol
        state[bidiagonal.LEAST_RECIPROCAL] = 1 / problem.conlim if problem.conlim > 0 else 0
        state[bidiagonal.LIMIT] = problem.maxiter
        state[bidiagonal.ROUNDING] = np.finfo(b.dtype).eps / 2

    def first_direction(self) -> Array:
        (direction,) = self.space.vectors(1, len(self.v))
        self.space.combine(direction, 1 / self.alpha, self.v)
        return direction

    def solve(self, advance: Callable[..., int], *own_vectors: Array) -> Solution:
        problem, space = self._problem, self.space

        def iteration() -> None:
            problem.a.multiply(self.v, self._image_of_v)
            space.stage(bidiagonal.extend_left, self._image_of_v, self._u)
            problem.adjoint.multiply(self._u, self._image_of_u)
            space.stage(advance, self._image_of_u, self.v, self.x, *own_vectors)

        Loop(space, iteration, [problem.a, problem.adjoint], problem.maxiter).run(problem.maxiter)
        estimates = space.state[bidiagonal.R_NORM : bidiagonal.X_NORM + 1].tolist()
        return Solution(self.x, space.reason, space.iterations, *estimates)


def lsqr(problem: Problem, with_variances: bool) -> tuple[Solution, float, Array]:
    """The solution, the residual's norm without the damping, and any variances of x."""
    start = _Bidiagonalization(problem)
    state = start.space.state
    state[lsqr_stage.RHO_BAR], state[lsqr_stage.PHI_BAR] = start.alpha, start.beta
    state[lsqr_stage.W_SQUARES], state[lsqr_stage.RIGHT_COSINE] = 1, -1
    variances = np.zeros(problem.columns if with_variances else 0, problem.b.dtype)
    solution = start.solve(lsqr_stage.advance, start.first_direction(), variances)
    if not problem.damp:
        return solution, solution.r_norm, variances
    squares = solution.r_norm**2 - problem.damp**2 * state[lsqr_stage.Z_SQUARES]
    return solution, math.copysign(math.sqrt(abs(squares)), squares), variances


def lsmr(problem: Problem) -> Solution:
    start = _Bidiagonalization(problem)
    state = start.space.state
    state[lsmr_stage.ALPHA_BAR], state[lsmr_stage.ZETA_BAR] = start.alpha, start.alpha * start.beta
    state[lsmr_stage.BETA_TWO_DOTS], state[lsmr_stage.LEAST_RHO_BAR] = start.beta, math.inf
    state[lsmr_stage.RHO : lsmr_stage.RHO_DOT + 1] = 1
    (h_bar,) = start.space.vectors(1, problem.columns)
    return start.solve(lsmr_stage.advance, start.first_direction(), h_bar)
