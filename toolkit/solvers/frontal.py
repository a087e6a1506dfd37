"""A system that is solved by fronts, with every answer checked and refined where it must be."""

import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.board import FIELD
from tensorsmith.kernels.solvers.residual import PEAKS, find_residual
from tensorsmith.solvers.analysis import Analysis
from tensorsmith.solvers.determinant import Determinant
from tensorsmith.solvers.errors import InaccurateError, NotFiniteError, SingularError
from tensorsmith.solvers.factor import Factor
from tensorsmith.solvers.pattern import Pattern
from tensorsmith.solvers.scaling import Scaling
from tensorsmith.sparse.formats.csr import Csr

# In roundings. An answer is refined above the first backward error, and refused above the second.
_GOOD_ERROR, _BEARABLE_ERROR, _MOST_REFINEMENTS = 4, 32, 8
# A matrix that is within so many roundings of a singular one, once scaled, counts as singular.
_SINGULAR_WITHIN = 4
# The test of that takes two solves. It is made if a pivot, or a right side over its solution, is
# below so many roundings for each unknown.
_SUSPECT_BELOW = 10_000


class _View(NamedTuple):
    """The matrix, its transpose or its conjugate transpose."""

    data: Array
    row_scales: Array
    # The inverses of the columns' scales.
    unknown_weights: Array
    norm: float
    scaled_norm: float
    # How to solve with the factor of the matrix itself.
    is_transposed: bool
    is_conjugated: bool


class FrontalSystem:
    def __init__(
        self, a: Csr, pattern: Pattern, analysis: Analysis, scaling: Scaling, threshold: float
    ) -> None:
        """`a` has that pattern. `threshold` is a pivot's least share of its column."""
        self._matrix, self._pattern, self._scaling = a, pattern, scaling
        self._rounding = float(np.finfo(a.data.dtype).eps)
        self._views: dict[str, _View] = {}
        self._factor = Factor(analysis, a.data, pattern.mirrors, scaling, threshold)
        self._condition: float | None = None
        self._refuse_if_singular(float(np.abs(self._factor.pivots).min()))

    @property
    def kind(self) -> str:
        if self._scaling.sides == 2 or self._pattern.rows is not None:
            return "lu"
        pivots = self._factor.pivots
        is_hermitian = self._scaling.is_hermitian or pivots.dtype.kind == "f"
        return "cholesky" if is_hermitian and pivots.real.min() > 0 else "ldl"

    @property
    def nnz(self) -> int:
        sides = self._scaling.sides
        return sides * self._factor.entries - (sides - 1) * self._matrix.shape[0]

    @property
    def flops(self) -> int:
        return 2 * self._scaling.sides * self._factor.analysis.multiply_adds

    @property
    def solve_flops(self) -> int:
        return 4 * self._factor.entries

    def determinant(self) -> Determinant:
        factor, scaling, rows = self._factor, self._scaling, self._pattern.rows
        equations = factor.rows.order if rows is None else rows[factor.rows.order]
        scaled = Determinant.of_pivots(factor.pivots, equations, factor.columns.order)
        scales = np.log(scaling.rows).sum() + np.log(scaling.columns).sum()
        return scaled.times(Determinant(1, -float(scales)))

    def _view(self, trans: str) -> _View:
        if trans not in self._views:
            data, scaling, axis = self._matrix.data, self._scaling, int(trans != "N")
            scales = scaling.rows, scaling.columns
            if axis:
                data = data.take(self._pattern.mirrors)
            is_conjugated = trans == ("T" if scaling.is_hermitian else "H")
            self._views[trans] = _View(
                data.conj() if trans == "H" else data,
                scales[axis],
                1 / scales[1 - axis],
                scaling.norms[axis],
                scaling.scaled_norms[axis],
                bool(axis),
                is_conjugated and data.dtype.kind == "c",
            )
        return self._views[trans]

    def _substitute(self, view: _View, b: Array, room: Array) -> Array:
        x = np.empty_like(b)
        given = b.conj() if view.is_conjugated else b
        self._factor.substitute(given, x, room, view.is_transposed)
        return np.conjugate(x, out=x) if view.is_conjugated else x

    def _estimated_condition(self) -> float:
        """One step of inverse iteration there and one back find the least singular value."""
        size, dtype, factor = self._matrix.shape[0], self._matrix.data.dtype, self._factor
        room = np.empty((size + factor.vector_room, 1), dtype)
        vector = np.random.default_rng(0).standard_normal(size)
        with np.errstate(all="ignore"):
            for view in map(self._view, "NH"):
                b = (vector / (np.linalg.norm(vector) * view.row_scales)).astype(dtype)
                vector = self._substitute(view, b[:, None], room)[:, 0]
                vector = vector * view.unknown_weights
            return float(np.linalg.norm(vector)) * view.scaled_norm

    def _refuse_if_singular(self, smallness: float) -> None:
        if smallness > _SUSPECT_BELOW * self._matrix.shape[0] * self._rounding:
            return
        if self._condition is None:
            self._condition = self._estimated_condition()
        if not self._condition * _SINGULAR_WITHIN * self._rounding < 1:
            raise SingularError(
                f"the matrix is singular to the precision of {self._matrix.data.dtype}: scaled, "
                f"its condition number is about {self._condition:.0e} or more"
            )

    def _backward_error(self, view: _View, b: Array, x: Array, residual: Array) -> float:
        """The worst backward error of the right sides, in roundings, both scaled and unscaled."""
        matrix, lanes = self._matrix, b.shape[1]
        task = threads.split(matrix.work * (lanes + 3) // 4)
        peaks = np.empty((task & FIELD, PEAKS, lanes), b.dtype)
        find_residual(task, matrix.indptr, matrix.indices, *view[:3], b, x, residual, peaks, lanes)
        worst = 0.0
        for of_lane in np.abs(peaks).max(axis=0).T.tolist():
            if not math.isfinite(sum(of_lane)):
                return math.inf
            of_r, of_x, of_b, of_scaled_r, of_scaled_x, of_scaled_b = of_lane
            if of_scaled_b:
                scaled_size = view.scaled_norm * of_scaled_x + of_scaled_b
                self._refuse_if_singular(of_scaled_b / scaled_size)
                scaled = of_scaled_r / scaled_size
                worst = max(worst, of_r / (view.norm * of_x + of_b), scaled)
        return worst / self._rounding

    def _refined(self, view: _View, b: Array) -> tuple[Array, float]:
        """An answer and its backward error. Refinement goes on while it halves that."""
        size, lanes = b.shape
        with memory.scratch((2 * size + self._factor.vector_room) * lanes, b.dtype) as flat:
            room = flat.reshape(-1, lanes)
            residual, room = room[:size], room[size:]
            x = self._substitute(view, b, room)
            error = self._backward_error(view, b, x, residual)
            for _ in range(_MOST_REFINEMENTS):
                if error <= _GOOD_ERROR or error == math.inf:
                    break
                better = self._substitute(view, residual, room)
                better += x
                before, new_error = error, self._backward_error(view, b, better, residual)
                if new_error < error:
                    x, error = better, new_error
                if not new_error < before / 2:
                    break
        return x, error

    def _is_bearable(self, error: float) -> bool:
        """Whether an error is acceptable.

        Long rows allow more, since their residuals round more.
        """
        if error <= _BEARABLE_ERROR:
            return True
        return error <= _BEARABLE_ERROR + math.sqrt(np.diff(self._matrix.indptr).max())

    def solve(self, b: Array, trans: str) -> Array:
        """Solve for a block of right sides, and raise unless the answer is accurate."""
        view, rows = self._view(trans), self._pattern.rows
        if rows is not None and trans == "N":
            b = b.take(rows, axis=0)
        x, error = self._refined(view, b)
        if error == math.inf:
            raise NotFiniteError(f"the solution is beyond the range of {b.dtype}")
        if not self._is_bearable(error):
            raise InaccurateError(
                f"the backward error stays at {error * self._rounding:.0e}: the matrix is too "
                f"ill-conditioned for {b.dtype}"
            )
        if rows is not None and trans != "N":
            x[rows] = x.copy()
        return x
