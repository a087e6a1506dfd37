"""Restarted GMRES."""

import math
from typing import Literal

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.solvers.krylov import gmres as stages
from tensorsmith.kernels.solvers.krylov.basis import sums_for
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.operators import call_back
from tensorsmith.solvers.krylov.square import SquareSystem
from tensorsmith.solvers.krylov.workspace import Workspace


class _Cycles:
    """The iterate `x` and its residual `r`, and the cycles that improve them."""

    def __init__(self, system: SquareSystem, restart: int, most: int) -> None:
        size, dtype = len(system.b), system.b.dtype
        self._system, self._restart = system, restart
        self.space = space = Workspace(dtype, size, sums_for(restart))
        self._b, self._r, self._v, self._w = space.vectors(4, size)
        self._basis = space.block(restart + 1, size, zeroed=False)
        self._scalars = memory.allocate((stages.scalars_for(restart),), dtype, zeroed=True)
        self.x, self.b_norm, self.r_norm = system.start(space, self._r, self._w)
        self._b[:] = system.b
        space.state[stages.EPSILON] = np.finfo(dtype).eps
        a, m, v, w = system.a, system.m, self._v, self._w
        product, problem = (
            w if m.operator is None else self._r,
            (self._scalars, self._basis, restart),
        )

        def iteration() -> None:
            a.multiply(v, product)
            m.multiply_unless_fused(product, w)
            space.stage(stages.extend, *problem, m.diagonal, w, v)

        self._loop = Loop(space, iteration, [a, *m.operators], most)
        self._update(0)  # it loads the kernel, which must not be missed once a callback has run

    def _update(self, columns: int) -> None:
        problem = self._scalars, self._basis, self._restart
        self.space.launch(stages.update_solution, columns, *problem, self.x)

    def _preconditioned(self, vector: Array) -> float:
        """It is left in `w`. Gives its norm."""
        self.space.precondition(self._system.m, vector, self._w)
        return self.space.combine(self._w, 1, self._w)

    def preconditioned_b_norm(self) -> float:
        return self._preconditioned(self._b)

    def _show_estimate(self) -> None:
        estimate = self.space.state[stages.ESTIMATE] / self.b_norm
        if self._system.callback:
            call_back(self._system.callback, estimate)

    def run(self, tolerance: float, most: int, shows_estimates: bool) -> bool:
        """One cycle, to a preconditioned residual of `tolerance`. True if no other can gain."""
        space, until = self.space, min(self.space.iterations + self._restart, most)
        self._scalars[0] = length = self._preconditioned(self._r)
        if not length and not self._loop.was_seen:
            raise UnsuitableError("the preconditioned residual is zero")
        space.combine(self._v, 1 / length if length else math.nan, self._w)
        space.combine(self._basis[0, : len(self._v)], 1, self._v)
        space.state[stages.COLUMNS], space.state[stages.TOLERANCE] = 0, tolerance
        has_ended = self._loop.run(until, self._show_estimate if shows_estimates else None)
        self._update(int(space.state[stages.COLUMNS]))
        self._system.a.multiply(self.x, self._r)
        self.r_norm = space.combine(self._r, 1, self._b, -1, self._r)
        return has_ended and space.reason == stages.EXHAUSTED

    def show_iterate(self) -> None:
        if self._system.callback:
            self._loop.was_seen = True
            call_back(self._system.callback, self.x)


def gmres(
    system: SquareSystem,
    rtol: float,
    atol: float,
    restart: int,
    shown: Literal["x", "pr_norm", "legacy"],
) -> tuple[Array, int]:
    """`maxiter` counts cycles, or iterations if the callback is `shown` what it was of old."""
    restart, maxiter = min(restart, len(system.b)), system.maxiter
    shows_estimates = system.callback is not None and shown != "x"
    most = maxiter if shows_estimates and shown == "legacy" else maxiter * restart
    cycles = _Cycles(system, restart, most)
    tolerance, state = max(atol, rtol * cycles.b_norm), cycles.space.state
    # A cycle sees only the preconditioned residual, and aims to cut it by what the true one lacks.
    # If that proves too little, the next aims lower.
    aim, least_cut = cycles.preconditioned_b_norm() * min(1, tolerance / cycles.b_norm), 1.0
    if cycles.r_norm < tolerance:
        return cycles.x, 0
    for _ in range(maxiter):
        is_exhausted = cycles.run(aim, most, shows_estimates)
        if shown == "x":
            cycles.show_iterate()
        if cycles.r_norm <= tolerance or is_exhausted or cycles.space.iterations == most:
            break
        estimate = float(state[stages.ESTIMATE])
        if estimate <= aim:
            least_cut = max(float(state[stages.EPSILON]), least_cut / 4)
        else:
            least_cut = min(1, least_cut * 1.5)
        aim = estimate * min(least_cut, tolerance / cycles.r_norm)
    return cycles.x, 0 if cycles.r_norm <= tolerance else maxiter
