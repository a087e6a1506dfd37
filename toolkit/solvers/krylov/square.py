"""A square system, and its start, as the methods for one share them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.solvers.errors import TrivialError
from tensorsmith.solvers.krylov.operators import Operator, Preconditioner, call_back
from tensorsmith.solvers.krylov.workspace import Workspace


class SquareSystem(NamedTuple):
    """`b` is a vector in the dtype to compute in. `callback` gets each iterate."""

    a: Operator
    m: Preconditioner
    b: Array
    x0: Array | None
    maxiter: int
    callback: Callable[[Any], object] | None

    def start(self, space: Workspace, r: Array, spare: Array) -> tuple[Array, float, float]:
        """Set `r` to the first residual. Gives a new x, and the norms of `b` and of `r`."""
        r[:] = self.b
        b_norm = r_norm = space.norm(r)
        if not b_norm:
            raise TrivialError("the right side is zero")
        x = memory.allocate(r.shape, r.dtype, zeroed=True)
        if self.x0 is not None:
            x[:] = self.x0
            if x.any():
                r_norm = space.subtract_product(r, self.a, x, spare)
        return x, b_norm, r_norm

    def showing(self, x: Array) -> Callable[[], object] | None:
        return functools.partial(call_back, self.callback, x) if self.callback else None
