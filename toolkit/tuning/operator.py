"""`tune`, and the SciPy `LinearOperator` that it returns."""

import itertools
import numbers
import reprlib
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse.linalg import LinearOperator

from tensorsmith.core.checks import Array, dense_array, whole_number
from tensorsmith.core.events import UNKNOWN, Cost, Described, listeners, outermost, record, recorded
from tensorsmith.display.table_report import Displayed, TableReport
from tensorsmith.products.matmul import matmul
from tensorsmith.products.sparse_dense import multiply_dense
from tensorsmith.sparse.arrays import matrix_facts
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import Format, find_format, storage_of
from tensorsmith.sparse.formats.symmetry import rounding_tolerance
from tensorsmith.sparse.pattern import sampled_pattern
from tensorsmith.sparse.snapshot import Source, sorted_rows
from tensorsmith.tuning.report import TuningReport
from tensorsmith.tuning.scipy_view import scipy_view
from tensorsmith.tuning.search import Options, clock
from tensorsmith.tuning.tuned import Side, TunedMatrix

_MOST_WIDTHS = 64


@dataclass
class _Shared:
    """What an operator shares with its transposes, so that an update reaches them all."""

    matrix: TunedMatrix
    source: Source
    # The values of the SciPy arrays that are still in use, by `is_transposed` and `is_conjugated`.
    shown: MutableMapping[tuple[bool, bool], Array] = field(default_factory=WeakValueDictionary)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self.matrix, self.source)


def _oriented(csr: Csr, transpose: bool, conjugate: bool) -> Csr:
    """A matrix transposed and conjugated as asked, or `csr` itself if neither is."""
    csr = csr.to_csr(transpose=True) if transpose else csr
    return csr.with_data(csr.data.conj()) if conjugate else csr


class TunedOperator(Displayed, LinearOperator):  # type: ignore[misc]
    """A snapshot of a sparse matrix, stored for fast products. `tune` makes one."""

    def __init__(self, shared: _Shared, transpose: bool = False, conjugate: bool = False) -> None:
        matrix = shared.matrix
        super().__init__(matrix.data.dtype, matrix.shape[::-1] if transpose else matrix.shape)
        self._shared, self._is_transposed = shared, transpose
        self._is_conjugated = conjugate and self.dtype.kind == "c"

    def _side(self) -> TunedMatrix:
        matrix = self._shared.matrix
        return matrix.transposed() if self._is_transposed else matrix

    @property
    def format(self) -> str:
        """The format chosen for the first of `columns`."""
        return next(iter(self._side().plans.values())).candidate.format

    @property
    def nnz(self) -> int:
        """The number of entries, with duplicates added up and without any padding."""
        return self._shared.matrix.csr.nnz

    @property
    def report(self) -> TuningReport:
        """What was tried, why the winner won, and when tuning has paid for itself."""
        return self._side().report

    @recorded(lambda _, self, data: Cost([own := self._described(), data], own))
    def update(self, data: Any) -> None:
        """Take new values for the same pattern, in the order of the tuned matrix's `data`.

        Its transposes and its `as_scipy` arrays follow. After an error, all are as they were.
        """
        shared = self._shared
        arranged = shared.source.arranged(data, shared.matrix.csr.nnz, self.dtype)
        matrix = shared.matrix.updated(arranged)
        shown = [(old, _oriented(matrix.csr, *key).data) for key, old in list(shared.shown.items())]
        shared.matrix = matrix
        # In place, for the sake of whatever SciPy has built on the same values.
        for old, new in shown:
            old[...] = new

    def tocsr(self) -> Any:
        """Return the matrix as a new `csr_array`, with sorted rows and no duplicates."""
        csr = self._shared.matrix.csr
        result = (csr.to_csr(transpose=True) if self._is_transposed else csr.copy()).export()
        return result.conj(copy=False) if self._is_conjugated else result

    def as_scipy(self) -> Any:
        """Return a read-only `csr_array` whose products with dense operands are tuned.

        It is for code that refuses a `LinearOperator`, and follows each `update`.
        """
        shared, key = self._shared, (self._is_transposed, self._is_conjugated)
        csr = _oriented(shared.matrix.csr, *key)
        return scipy_view(csr.with_data(shared.shown.setdefault(key, csr.data)), self)

    def diagonal(self, k: int = 0) -> Array:
        """Return the `k`th diagonal, as a Jacobi preconditioner needs it."""
        values: Array = self._shared.matrix.csr.export().diagonal(-k if self._is_transposed else k)
        return values.conj() if self._is_conjugated else values

    def _described(self) -> Described:
        return self._as_operand().described()

    def _as_operand(self, transpose: bool = False, conjugate: bool = False) -> Side:
        """What `matmul` multiplies by."""
        return Side(
            self._shared.matrix, transpose != self._is_transposed, conjugate != self._is_conjugated
        )

    def __sizeof__(self) -> int:
        """It includes the arrays shared with the transposes. Dask places its tasks by this."""
        arrays = *self._shared.matrix.held_arrays(), *self._shared.source.arrangement
        sizes = {array.ctypes.data: array.nbytes for array in arrays if array is not None}
        return object.__sizeof__(self) + sum(sizes.values())

    def _cost_of_product(self, result: Any, x: object, transpose: bool, *_: object) -> Cost:
        from tensorsmith.products.cost import cost_of_product

        return cost_of_product(result, self._view(transpose, False), x)

    def _product(self, x: Any, transpose: bool, conjugate: bool, ndim: int | None = None) -> Any:
        """This operator, transposed and conjugated as asked, times `x`."""
        if listeners and outermost():
            return record(
                "matmul", self._cost_of_product, self._product, x, transpose, conjugate, ndim
            )
        matrix = self._shared.matrix
        if type(x) is np.ndarray and x.shape == matrix.shape[1:] and x.dtype is self.dtype:
            # A solver's inner loop, where the checks below would outlast a small product.
            if ndim != 2 and transpose == self._is_transposed and conjugate == self._is_conjugated:
                return matrix.spmv(np.ascontiguousarray(x))
        elif type(x) is not np.ndarray:
            if storage_of(x) is not None:
                return matmul(self._view(transpose, conjugate), x)
            x = dense_array(x, "x")
        if ndim is None and x.ndim > 2:
            return matmul(self._view(transpose, conjugate), x)
        side = self._as_operand(transpose, conjugate)
        if ndim is not None:
            has_form = x.ndim == 2 if ndim == 2 else x.shape[1:] in ((), (1,))
            if not has_form or x.shape[:1] != side.shape[1:]:
                raise ValueError(
                    f"cannot multiply shapes {side.shape} and {x.shape}: "
                    f"expected a {'vector' if ndim == 1 else 'matrix'} of {side.shape[1]} rows"
                )
        return multiply_dense(side, x, False, None, None)

    def _view(self, transpose: bool, conjugate: bool) -> "TunedOperator":
        return TunedOperator(
            self._shared, transpose != self._is_transposed, conjugate != self._is_conjugated
        )

    # The public methods are replaced as well: the base class's checks outlast a small product.
    def matvec(self, x: Any) -> Any:
        """Return `A @ x` for a vector or a single column."""
        return self._product(x, False, False, 1)

    def rmatvec(self, x: Any) -> Any:
        """Return `A.H @ x` for a vector or a single column."""
        return self._product(x, True, True, 1)

    def matmat(self, X: Any) -> Any:
        """Return `A @ X`."""
        return self._product(X, False, False, 2)

    def rmatmat(self, X: Any) -> Any:
        """Return `A.H @ X`."""
        return self._product(X, True, True, 2)

    _matvec, _rmatvec, _matmat, _rmatmat = matvec, rmatvec, matmat, rmatmat

    def __matmul__(self, other: Any) -> Any:
        if isinstance(other, LinearOperator):
            return super().__matmul__(other)
        return self._product(other, False, False)

    def __rmatmul__(self, other: Any) -> Any:
        return matmul(other, self)

    def _transpose(self) -> "TunedOperator":
        return self._view(True, False)

    def _adjoint(self) -> "TunedOperator":
        return self._view(True, True)

    def _summary(self) -> TableReport:
        """A transpose shows the tuning of its source, since its own would have to be done first."""
        matrix = self._shared.matrix
        tuning = matrix.report._summary()
        return replace(
            tuning,
            title=f"Transpose. {tuning.title}" if self._is_transposed else tuning.title,
            notes=[matrix_facts(self.shape, self.dtype, matrix.csr.nnz), matrix.report.payoff()],
            _drawing=sampled_pattern(matrix.csr, self._is_transposed),
        )

    def __repr__(self) -> str:
        plan = next(iter(self._shared.matrix.plans.values())).describe()
        side = "transpose of " if self._is_transposed else ""
        return f"<tuned operator, {self.shape[0]} x {self.shape[1]}, {self.dtype}: {side}{plan}>"


def checked_options(
    format: object, columns: object, budget: Any, calls: object, symmetric: object
) -> Options:
    listed = (
        columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    )
    first = list(itertools.islice(listed, _MOST_WIDTHS + 1))
    if not 0 < len(first) <= _MOST_WIDTHS:
        raise ValueError(f"columns is {reprlib.repr(columns)}, expected 1 to {_MOST_WIDTHS} widths")
    widths = tuple(dict.fromkeys(whole_number(width, "columns", 1) for width in first))
    if isinstance(budget, bool) or not isinstance(budget, numbers.Real):
        raise TypeError(f"budget is {reprlib.repr(budget)}, expected a number of seconds")
    if not float(budget) >= 0:
        raise ValueError(f"budget is {budget}, expected 0 seconds or more")
    if not isinstance(symmetric, bool | np.bool_):
        raise TypeError(f"symmetric is {reprlib.repr(symmetric)}, expected True or False")
    name = None if format is None else find_format(format).name
    count = None if calls is None else whole_number(calls, "calls", 0)
    return Options(name, widths, float(budget), count, bool(symmetric))


def _cost_of_tuning(op: TunedOperator, a: Any, **_: object) -> Cost:
    return Cost([a._described() if isinstance(a, TunedOperator) else a], op._described(), UNKNOWN)


@recorded(_cost_of_tuning)
def tune(
    a: Any,
    *,
    format: Format | None = None,
    columns: int | Iterable[int] = 1,
    budget: float = 1.0,
    calls: int | None = None,
    symmetric: bool = False,
) -> TunedOperator:
    """Return a `LinearOperator` that multiplies by a snapshot of `a` as fast as this machine can.

    format: use this format instead of timing several, so that every run gives the same bits.
    columns: the width, or widths, of dense operand to tune for. Any other width works too.
    budget: the seconds that timing may take, compiling aside.
    calls: how many products will follow. Tuning that they cannot repay is skipped.
    symmetric: allow reading one triangle of a matrix that is symmetric only to rounding.

    >>> import scipy.sparse
    >>> op = tune(scipy.sparse.eye_array(3) * 2, format="dia")
    >>> (op @ np.ones(3)).tolist()
    [2.0, 2.0, 2.0]
    """
    options, start = checked_options(format, columns, budget, calls, symmetric), clock()
    if isinstance(a, TunedOperator):
        a = a.tocsr()
    csr, source = sorted_rows(a)
    if options.symmetric:
        options = options._replace(tolerance=rounding_tolerance(csr.data.dtype))
    matrix = TunedMatrix(csr, options, borrowed=source.is_shared, start=start)
    return TunedOperator(_Shared(matrix, source))
