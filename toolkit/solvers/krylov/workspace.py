"""The vectors and the state of one solve, and the passes that Python makes at its start."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.board import FIELD
from tensorsmith.kernels.runtime.target import CACHE_LINE
from tensorsmith.kernels.solvers.krylov.progress import ITERATIONS, REASON, WORDS
from tensorsmith.kernels.solvers.krylov.steps import APART, combine_vectors
from tensorsmith.solvers.errors import NotFiniteError
from tensorsmith.solvers.krylov.operators import Operator, Preconditioner


class Workspace:
    """Room for vectors of up to `size` items, and for passes that leave up to `sums` sums."""

    def __init__(self, dtype: DType, size: int, sums: int = 2) -> None:
        # More than a pass takes, so that rows stay with the cores that share their product.
        self.work = 2 * size
        self.dtype, self.task = dtype, threads.split(self.work)
        self._sums = np.empty((self.task & FIELD) * (sums + APART), dtype)
        self.state = np.zeros(WORDS)
        self.none = np.empty(0, dtype)

    @property
    def iterations(self) -> int:
        return int(self.state[ITERATIONS])

    @property
    def reason(self) -> int:
        return int(self.state[REASON])

    def block(self, count: int, size: int, zeroed: bool = True) -> Array:
        """Rows of `size` items or more, an odd number of cache lines apart so that none collide."""
        per_line = CACHE_LINE // self.dtype.itemsize
        stride = (-(-size // per_line) | 1) * per_line
        room = memory.allocate((count * stride + per_line,), self.dtype, zeroed=zeroed)
        start = -room.ctypes.data % CACHE_LINE // self.dtype.itemsize
        return room[start : start + count * stride].reshape(count, stride)

    def vectors(self, count: int, size: int) -> list[Array]:
        """New vectors of zeros."""
        return list(self.block(count, size)[:, :size])

    def launch(self, kernel: Callable[..., int], *arguments: Any) -> None:
        """A kernel that makes passes."""
        kernel(self.task, self._sums, *arguments)

    def stage(self, kernel: Callable[..., int], *arguments: Any) -> None:
        """Launch a kernel that is part of an iteration, and so takes the state."""
        kernel(threads.ALONE, self.task, self._sums, self.state, *arguments)

    def combine(self, out: Array, a: Any, x: Array, b: Any = 0, y: Array | None = None) -> float:
        """Set `out` to a x + b y, and give its norm."""
        none, factors = self.none, np.array([a, b], self.dtype)
        self.launch(combine_vectors, factors, out, x, none if y is None else y, none, none, none)
        return math.sqrt(self._sums[0].real)

    def _pass_over(self, x: Array, diagonal: Array, image: Array, partner: Array) -> None:
        unchanged = np.array([1, 0], self.dtype), x, x, self.none
        self.launch(combine_vectors, *unchanged, diagonal, image, partner)

    def norm(self, x: Array) -> float:
        """The norm of a vector that a method starts from, which must be finite."""
        if not math.isfinite(norm := self.combine(x, 1, x)):
            raise NotFiniteError("a norm is NaN or infinite")
        return norm

    def inner(self, x: Array, y: Array) -> Any:
        self._pass_over(x, self.none, self.none, y)
        return self._sums[1]

    def subtract_product(self, r: Array, a: Operator, x: Array, spare: Array) -> float:
        """Take A x from `r`, and give the norm of what is left."""
        a.multiply(x, spare)
        return self.combine(r, 1, r, -1, spare)

    def precondition(self, m: Preconditioner, r: Array, z: Array) -> None:
        if m.operator is not None:
            m.operator.multiply(r, z)
        elif z is not r:
            self._pass_over(r, m.diagonal, z, self.none)
