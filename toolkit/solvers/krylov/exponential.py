"""The exponential of a sparse matrix times vectors, by Taylor series over short steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.operators import VALUES
from tensorsmith.kernels.solvers.krylov import taylor
from tensorsmith.solvers.errors import NotFiniteError
from tensorsmith.solvers.krylov.loop import Loop
from tensorsmith.solvers.krylov.operators import Operator
from tensorsmith.solvers.krylov.workspace import Workspace
from tensorsmith.sparse import reduce
from tensorsmith.sparse.formats.csr import Csr

# Most series end early, after about this share of their terms.
_USUAL_SHARE = 0.6


class Steps(NamedTuple):
    """A time is crossed in a `number` of steps, each by a series of up to `degree` terms."""

    degree: int
    number: int


def shift_and_norm(lines: Csr, are_rows: bool, trace: Any) -> tuple[Any, float]:
    """The mean of the diagonal, and the 1-norm of the matrix with that taken off it."""
    size, wide = lines.shape[0], np.dtype(np.float64)
    diagonal, sizes = reduce.diagonal(lines, 0)[0], np.abs(lines.data)
    shift = (diagonal.sum() if trace is None else trace) / size
    if are_rows:
        sums = reduce.key_sums(lines.indices, sizes, size, wide, VALUES)
    else:
        sums = reduce.row_sums(lines.with_data(sizes), wide, VALUES)
    if sums is None or not np.isfinite(shift):
        raise NotFiniteError("a value of the matrix is NaN or infinite")
    return shift, float((sums - np.abs(diagonal) + np.abs(diagonal - shift)).max())


class Evolution:
    """Vectors that move on in time. Making one loads the kernels that `advance` needs."""

    def __init__(self, a: Operator, shift: Any, start: Array, dtype: DType) -> None:
        self._a, self._shift, self._shape = a, shift, start.shape
        self._space = space = Workspace(dtype, start.size)
        self._product, self._term, self._total = space.vectors(3, start.size)
        self._total.reshape(start.shape)[...] = start
        space.combine(self._term, 1, self._total)
        self._scalars = np.array([shift, 1], dtype)
        self._terms = space.block(0, start.size)
        self._loop = self._new_loop()

    @property
    def now(self) -> Array:
        """The vectors at the present time. The array changes with each step."""
        return self._total.reshape(self._shape)

    def _new_loop(self) -> Loop:
        a, space, terms = self._a, self._space, self._terms
        shape = self._shape if len(self._term) > self._shape[0] else self._shape[:1]
        term, product = self._term.reshape(shape), self._product.reshape(shape)
        arguments = self._scalars, product, term, self._total, terms, terms.shape[1]

        def iteration() -> None:
            a.multiply(term, product)
            space.stage(taylor.add_term, *arguments)

        return Loop(space, iteration, [a], 0)

    def expect(self, terms: int) -> None:
        """Note the most terms that are to come, which tells whether the matrix is worth tuning."""
        self._loop.most = self._space.iterations + int(_USUAL_SHARE * terms)

    def _growth(self, time: float) -> Any:
        with np.errstate(over="raise"):
            return np.exp(time * self._shift)

    def advance(self, time: float, steps: Steps) -> None:
        state = self._space.state
        state[taylor.STEP], state[taylor.TERMS] = time / steps.number, 0
        state[taylor.DEGREE], state[taylor.STEPS_LEFT] = steps
        self._scalars[taylor.GROWTH] = self._growth(time / steps.number)
        self._loop.run(self._space.iterations + math.prod(steps))

    def fill_from_series(self, points: Array, spacing: float, degree: int, per_step: int) -> None:
        """Set `points[1:]`, where `points[0]` is now. One series serves all within a step."""
        self._terms = self._space.block(degree, len(self._term), zeroed=False)
        self._loop = self._new_loop()
        self.expect(degree * math.ceil((len(points) - 1) / per_step))
        for first in range(0, len(points) - 1, per_step):
            count = min(per_step, len(points) - 1 - first)
            self.advance(count * spacing, Steps(degree, 1))
            series = points[first], self._terms, self._terms.shape[1]
            powers = np.arange(int(self._space.state[taylor.TERMS]) + 1)
            for number in range(1, count):
                weights = self._growth(number * spacing) * (number / count) ** powers
                weights = weights.astype(points.dtype)
                self._space.launch(taylor.sum_series, *series, weights, points[first + number])
            points[first + count] = self.now
