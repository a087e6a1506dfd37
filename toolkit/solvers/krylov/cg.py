"""Conjugate gradients."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.solvers.krylov.cg import RHO, SCALARS, descend, turn
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.square import SquareSystem
from tensorsmith.solvers.krylov.workspace import Workspace


def cg(system: SquareSystem, rtol: float, atol: float) -> tuple[Array, int]:
    a, m, b, _, maxiter, callback = system
    space = Workspace(b.dtype, len(b))
    r, p, q = space.vectors(3, len(b))
    x, b_norm, r_norm = system.start(space, r, q)
    tolerance = max(atol, rtol * b_norm)
    if r_norm < tolerance:
        return x, 0
    z, is_fused = r if m.is_identity else q, m.operator is None
    scalars = np.zeros(SCALARS, b.dtype)
    if is_fused:
        space.precondition(m, r, z)
        scalars[RHO] = space.inner(r, z)

    def iteration() -> None:
        m.multiply_unless_fused(r, z)
        space.stage(turn, scalars, x, r, z, p, is_fused)
        a.multiply(p, q)
        space.stage(descend, scalars, x, r, p, q, m.diagonal, tolerance, 0 if callback else maxiter)

    Loop(space, iteration, [a, *m.operators], maxiter).run(maxiter, system.showing(x))
    # The residual of the last iteration that is allowed is never looked at.
    return x, 0 if space.iterations < maxiter else maxiter
