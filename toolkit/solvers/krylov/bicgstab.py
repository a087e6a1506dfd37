"""BiCGSTAB."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.solvers.krylov import bicgstab as stages
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.square import SquareSystem
from tensorsmith.solvers.krylov.workspace import Workspace


def bicgstab(system: SquareSystem, rtol: float, atol: float) -> tuple[Array, int]:
    a, m, b, _, maxiter, _ = system
    space = Workspace(b.dtype, len(b))
    r, shadow, p, v, t = space.vectors(5, len(b))
    p_hat, r_hat = (p, r) if m.is_identity else space.vectors(2, len(b))
    x, b_norm, space.state[stages.RESIDUAL] = system.start(space, r, t)
    space.state[stages.TOLERANCE] = max(atol, rtol * b_norm)
    space.state[stages.NEGLIGIBLE] = np.finfo(b.dtype).eps ** 2
    scalars = np.zeros(stages.SCALARS, b.dtype)
    scalars[stages.RHO] = space.combine(shadow, 1, r) ** 2

    def iteration() -> None:
        space.stage(stages.turn, scalars, r, v, p, m.diagonal, p_hat)
        m.multiply_unless_fused(p, p_hat)
        a.multiply(p_hat, v)
        space.stage(stages.descend, scalars, x, r, shadow, p_hat, v, m.diagonal, r_hat)
        m.multiply_unless_fused(r, r_hat)
        a.multiply(r_hat, t)
        space.stage(stages.stabilize, scalars, x, r, shadow, p_hat, r_hat, t)

    loop = Loop(space, iteration, [a, a, *m.operators, *m.operators], maxiter)
    return x, space.reason if loop.run(maxiter, system.showing(x)) else maxiter
