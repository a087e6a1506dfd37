"""MINRES, in float64."""

import math

from tensorsmith.core.checks import Array, CallersError, UnsuitableError
from tensorsmith.kernels.solvers.krylov import minres as stages
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.operators import call_back
from tensorsmith.solvers.krylov.square import SquareSystem
from tensorsmith.solvers.krylov.workspace import Workspace


def minres(system: SquareSystem, rtol: float, shift: float) -> tuple[Array, int]:
    """It solves for the matrix less `shift` on its diagonal, but starts from A's own residual."""
    a, m, b, _, maxiter, callback = system
    size, is_fused = len(b), m.operator is None
    space = Workspace(b.dtype, size)
    lanczos, directions = space.block(2, size), space.block(2, size)
    r, (v, q) = lanczos[0, :size], space.vectors(2, size)
    y = q if is_fused else space.vectors(1, size)[0]
    x, _, _ = system.start(space, r, q)
    space.precondition(m, r, y)
    if not 0 < (square := space.inner(r, y)) < math.inf:
        raise UnsuitableError("the start is exact, or the preconditioner indefinite")
    beta, state = math.sqrt(square), space.state
    space.combine(v, 1 / beta, y)
    state[stages.BETA] = state[stages.FIRST_BETA] = state[stages.RESIDUAL] = beta
    state[stages.COSINE], state[stages.LEAST_GAMMA] = -1, math.inf
    state[stages.SHIFT], state[stages.TOLERANCE], state[stages.LIMIT] = shift, rtol, maxiter

    def iteration() -> None:
        a.multiply(v, q)
        space.stage(stages.orthogonalize, lanczos, v, q, m.diagonal)
        m.multiply_unless_fused(q, y)
        space.stage(stages.advance, lanczos, directions, x, v, y, is_fused)

    # Unlike the other methods, SciPy's gives a new array each time.
    show = (lambda: call_back(lambda live: callback(live.copy()), x)) if callback else None
    Loop(space, iteration, [a, *m.operators], maxiter).run(maxiter, show)
    if space.reason == stages.INDEFINITE:
        raise CallersError from ValueError("non-symmetric matrix")
    return x, maxiter if space.reason == stages.OUT_OF_ITERATIONS else 0
