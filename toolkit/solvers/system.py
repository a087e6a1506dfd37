"""A square system: its singletons are solved by substitution, and the core by fronts."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, TooLargeError
from tensorsmith.kernels.solvers.singletons import peel_singletons, solve_singletons
from tensorsmith.solvers.analysis import Analysis
from tensorsmith.solvers.determinant import Determinant
from tensorsmith.solvers.errors import NotFiniteError, SingularError
from tensorsmith.solvers.graph import ints
from tensorsmith.solvers.pattern import Pattern, own_pattern, symmetric_pattern
from tensorsmith.solvers.retries import Core
from tensorsmith.solvers.triangular import finite_solution
from tensorsmith.sparse.arrays import INT32, segments_of
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.indexing import take_columns, take_rows

# The ordering's lists have 32-bit indices, and hold each entry and its mirror image four times.
MOST_ENTRIES = 200_000_000


class _Pairs(NamedTuple):
    rows: Array
    columns: Array

    def transposed(self) -> "_Pairs":
        """The transpose's singletons are solved in the opposite order."""
        return _Pairs(self.columns[::-1].copy(), self.rows[::-1].copy())


class _Stages(NamedTuple):
    """A matrix, with what is solved before its core, the core, and what is solved after."""

    matrix: Csr
    before: _Pairs
    core: _Pairs
    after: _Pairs


def _peel(a: Csr, transpose: Csr, row_is_left: Array, column_is_left: Array) -> _Pairs:
    rows, columns, counts = (ints(a.shape[0]) for _ in range(3))
    left = row_is_left, column_is_left
    count = peel_singletons(*a.arrays(), *transpose.arrays(), *left, rows, columns, counts)
    if count < 0:
        raise SingularError("the matrix is singular: no order of its rows fills its diagonal")
    return _Pairs(rows[:count].copy(), columns[:count].copy())


def _stages_of(a: Csr) -> dict[str, _Stages]:
    """The stages for each `trans`. Empty if the matrix has no singleton."""
    transpose, (rows_left, columns_left) = a.transpose(), np.ones((2, a.shape[0]), np.uint8)
    before = _peel(a, transpose, rows_left, columns_left)
    transposed_before = _peel(transpose, a, columns_left, rows_left)
    if rows_left.all():
        return {}
    core = _Pairs(np.flatnonzero(rows_left), np.flatnonzero(columns_left))
    flipped = _Stages(transpose, transposed_before, _Pairs(*core[::-1]), before.transposed())
    return {"N": _Stages(a, before, core, transposed_before.transposed()), "T": flipped}


def _refuse_unfit(a: Csr) -> None:
    if max(a.nnz, a.shape[0]) > MOST_ENTRIES:
        raise TooLargeError(
            f"the matrix has {a.shape[0]:,} rows and {a.nnz:,} entries, but the solver takes at "
            f"most {MOST_ENTRIES:,} of either"
        )
    if not (is_finite := np.isfinite(a.data)).all():
        at = np.flatnonzero(~is_finite)[:1]
        place = int(segments_of(a.indptr, at)[0]), int(a.indices[at][0])
        raise NotFiniteError(f"the matrix holds {a.data[at][0]} at {place}, expected finite values")
    if (is_empty := a.indptr[1:] == a.indptr[:-1]).any():
        raise SingularError(f"the matrix is singular: row {is_empty.argmax()} holds only zeros")


def peeled(a: Csr) -> tuple[Csr, dict[str, _Stages], Csr, Pattern]:
    """The matrix with 32-bit indices, its stages, its core, and the core's own pattern."""
    _refuse_unfit(a)
    a = a.with_index_dtype(INT32)
    pattern = own_pattern(a)
    # The singletons of a symmetric pattern stand alone, and cost the fronts nothing.
    is_unsymmetric = pattern.unmirrored or a.data[pattern.mirrors[a.data == 0]].any()
    if not is_unsymmetric or not (stages := _stages_of(a)):
        return a, {}, a, pattern
    rows, columns = stages["N"].core
    core = take_columns(take_rows(a, rows), columns)
    return a, stages, core, own_pattern(core)


class System:
    def __init__(self, a: Csr, earlier: Analysis | None = None) -> None:
        """`a` is sorted, checked and of floats, and never changes. `earlier` may be reused."""
        self.matrix, self._stages, core, pattern = peeled(a)
        self.core = Core(core, symmetric_pattern(core, pattern), earlier) if core.nnz else None

    @property
    def kind(self) -> str:
        return "lu" if self._stages else self.core.fronts.kind if self.core else "cholesky"

    @property
    def nnz(self) -> int:
        if self.core is None:
            return self.matrix.nnz
        return self.core.fronts.nnz + self.matrix.nnz - self.core.own_entries

    @property
    def flops(self) -> int:
        return self.core.fronts.flops if self.core else 0

    @property
    def solve_flops(self) -> int:
        """The flops of a solve with one right side."""
        return 2 * self.matrix.nnz + (self.core.fronts.solve_flops if self.core else 0)

    def determinant(self) -> Determinant:
        of_core = self.core.fronts.determinant() if self.core else Determinant(1, 0.0)
        if not self._stages:
            return of_core
        matrix, before, core, after = self._stages["N"]
        rows, columns = map(np.concatenate, zip(before, after, core, strict=True))
        count, column_of = rows.size - core.rows.size, np.full(rows.size, -1)
        column_of[rows[:count]] = columns[:count]
        pivots = matrix.data[matrix.indices == np.repeat(column_of, np.diff(matrix.indptr))]
        return of_core.times(Determinant.of_pivots(pivots, rows, columns))

    def _solve_in_stages(self, b: Array, trans: str) -> Array:
        if trans == "H":
            return self._solve_in_stages(b.conj(), "T").conj()
        matrix, before, core, after = self._stages[trans]
        x, lanes = np.zeros_like(b), b.shape[1]
        solve_singletons(*matrix.arrays(), *before, b, x, lanes)
        if self.core:
            left = b
            if before.rows.size:
                left = np.empty_like(b)
                matrix.multiply(*((x, left) if lanes > 1 else (x[:, 0], left[:, 0])), False)
                np.subtract(b, left, out=left)
            x[core.columns] = self.core.solve(left.take(core.rows, axis=0), trans)
        solve_singletons(*matrix.arrays(), *after, b, x, lanes)
        return finite_solution(x)

    def solve(self, b: Array, trans: str) -> Array:
        """Solve for a block of right sides."""
        try:
            if self._stages:
                with np.errstate(all="ignore"):
                    return self._solve_in_stages(b, trans)
            return self.core.solve(b, trans) if self.core else b.copy()
        except NotFiniteError:
            if (bad := b[~np.isfinite(b)]).size:
                raise NotFiniteError(f"b holds {bad[0]}, expected finite values") from None
            raise
