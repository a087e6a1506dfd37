"""Conjugate gradients (Hestenes and Stiefel, 1952). `z` is the preconditioned residual `r`.

An iteration is `turn`, q = A p, and `descend`.
"""

from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import RealsOut, ValuesOut
from tensorsmith.kernels.simd import quotient, zero
from tensorsmith.kernels.solvers.krylov.progress import EXCESS, ITERATIONS, excess
from tensorsmith.kernels.solvers.krylov.steps import (
    advance_and_turn,
    combine,
    combine_with,
    inner_products,
    nothing,
    root,
)
from tensorsmith.kernels.status import FINISHED, OK

# Of `scalars`: the inner product of r and z, for the newest r and the one before; and the step
# along p that x has yet to take.
RHO, OLD_RHO, OWED_STEP, SCALARS = range(4)


@kernel
def turn(
    task: int,
    shared: int,
    sums: ValuesOut,
    state: RealsOut,
    scalars: ValuesOut,
    x: ValuesOut,
    r: ValuesOut,
    z: ValuesOut,
    p: ValuesOut,
    knows_rho: bool,
) -> int:
    my_share(task)
    team = shared, sums
    if not knows_rho:
        scalars[RHO] = inner_products(team, r, z)[1]
    beta = quotient(scalars[RHO], scalars[OLD_RHO]) if state[ITERATIONS] else zero(scalars)
    advance_and_turn(team, x, (scalars[OWED_STEP], p), (1, z), beta)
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
    p: ValuesOut,
    q: ValuesOut,
    diagonal: ValuesOut,
    tolerance: float,
    seen_from: int,
) -> int:
    """Finish an iteration, given `q = A @ p`.

    With a `diagonal`, it leaves z in `q`. `x` lags one step behind until the iteration `seen_from`.
    """
    my_share(task)
    team, none = (shared, sums), nothing(x)
    step = quotient(scalars[RHO], inner_products(team, p, q)[1])
    scalars[OLD_RHO] = scalars[RHO]
    terms = (1, r), (-step, q), (0, none)
    z = q if diagonal.size else none
    squares, scalars[RHO] = combine_with(team, r, terms, diagonal, z, none)
    state[ITERATIONS] += 1
    state[EXCESS] = excess(root(squares), tolerance)
    has_converged = root(squares) < tolerance
    scalars[OWED_STEP] = step
    if has_converged or state[ITERATIONS] >= seen_from:
        combine(team, x, (1, x), (step, p))
        scalars[OWED_STEP] = 0
    return FINISHED if has_converged else OK
