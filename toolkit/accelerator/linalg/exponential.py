"""The two halves of `expm_multiply`, for one time and for many. SciPy's rule chooses the steps."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg._expm_multiply import _fragment_3_1

from tensorsmith.accelerator.linalg.iterative import LEAST_SIZE
from tensorsmith.accelerator.linalg.operators import operator_of, size_of_iteration
from tensorsmith.accelerator.linalg.records import declining_doubts, require_floats, solver_forms
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import require_plain_class, rows_of
from tensorsmith.accelerator.sparse.products import kernels_with_dense
from tensorsmith.accelerator.sparse.records import COMPRESSED, described, index_of
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.events import UNKNOWN, Cost
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.operators import VALUES

if TYPE_CHECKING:
    from tensorsmith.core import memory
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers.krylov import exponential, power_norms
else:
    memory = LazyModule("tensorsmith.core.memory")
    exponential = LazyModule("tensorsmith.solvers.krylov.exponential")
    power_norms = LazyModule("tensorsmith.solvers.krylov.power_norms")

_MODULE = "scipy.sparse.linalg._expm_multiply"
# SciPy's settings of its rule: the tolerance, and the columns that estimate a norm.
_TOLERANCE, _PROBES = 2.0**-53, 2


def _size(A: Any, B: Any, *_: Any, **__: Any) -> int | None:
    return size_of_iteration(A) if issparse(A) and not issparse(B) else None


def _nanoseconds(A: Any, B: Any, *_: Any, **__: Any) -> float:
    return float(100 * A.nnz * (B.size // len(B)))


_GAIN = Gain(_size, LEAST_SIZE, LEAST_SIZE, _nanoseconds)


def _dtype(A: Any, B: Any, *wider: Any) -> DType:
    return require_floats(np.result_type(np.result_type(A.dtype, 1.0), B, *wider))


def _kernels(A: Any, B: Any, *times: Any, **_: Any) -> Iterator["Form"]:
    dtype, index = _dtype(A, B, *[np.float64 for _ in times[:1]]), index_of(A)
    sizes = np.finfo(_dtype(A, A.dtype)).dtype
    yield from solver_forms("taylor series", dtype)
    yield from solver_forms("diagonal", _dtype(A, A.dtype), index=index)
    algorithm = "sum rows" if A.format == "csc" else "sum by key"
    yield from solver_forms(algorithm, sizes, index=index, terms=VALUES, sum="float64")
    pattern = A if A.format in COMPRESSED else A._csr_container((1, 1), dtype=A.dtype)
    yield from kernels_with_dense(pattern, np.empty((0, *B.shape[1:]), dtype))
    wide = np.result_type(dtype, np.float64)
    yield from solver_forms("combine vectors", wide)
    for side in pattern, pattern.T:
        yield from kernels_with_dense(side, np.empty(0, wide))


def _cost(result: Any, A: Any, B: Any, *_: Any, **__: Any) -> Cost:
    return Cost([described(A), B], result[0] if type(result) is tuple else result, UNKNOWN, UNKNOWN)


class _Call:
    """The vectors of a call, and the steps for any part of its `time`.

    To SciPy's rule it is a `LazyOperatorNormInfo`, of which that calls `onenorm` and `alpha`.
    """

    def __init__(self, A: Any, B: Any, trace: Any, time: float, dtype: DType) -> None:
        if type(B) is not np.ndarray or B.ndim > 2 or A.shape != (len(B), len(B)) or not B.size:
            raise Declined("not a square matrix and a plain array")
        if len(B) <= _PROBES:
            raise Declined("a tiny matrix")
        if trace is not None and np.result_type(np.asarray(trace), np.float64, dtype) != dtype:
            raise Declined("`traceA` is wider than the operands")
        require_plain_class(A)
        self._matrix = A if A.format in COMPRESSED else A.tocsr()
        lines = rows_of(self._matrix).astype(_dtype(A, A.dtype))
        self._shift, self._norm = exponential.shift_and_norm(lines, A.format != "csc", trace)
        if not 0 < time * self._norm < np.inf:
            raise Declined("a multiple of the identity, or no time that runs forward")
        self._operator = operator_of(self._matrix, dtype)
        self.evolution = exponential.Evolution(self._operator, self._shift, B, dtype)
        self._time, self._share, self._columns = time, 1.0, B.size // len(B)
        self._roots: dict[int, float] = {}

    @functools.cached_property
    def _power_norms(self) -> "power_norms.PowerNorms":
        """The estimator of the powers' norms, in double precision and scaled against overflow."""
        matrix, dtype = self._matrix, self.evolution.now.dtype
        wide = np.result_type(dtype, np.float64)
        is_shared = wide == dtype and self._columns == 1
        a = self._operator if is_shared else operator_of(matrix, wide)
        operands = a, operator_of(matrix, wide, adjoint=True), matrix.shape[0], wide
        return power_norms.PowerNorms(*operands, self._shift, 1 / self._norm)

    def onenorm(self) -> float:
        return self._share * self._time * self._norm

    def alpha(self, power: int) -> float:
        for each in sorted({power, power + 1} - self._roots.keys()):
            self._roots[each] = self._power_norms.estimate(each) ** (1 / each)
        return self.onenorm() * max(self._roots[power], self._roots[power + 1])

    def steps(self, share: float = 1) -> "exponential.Steps":
        self._share = share
        return exponential.Steps(*_fragment_3_1(self, self._columns, _TOLERANCE))


@serves("expm_multiply", [f"{_MODULE}:_expm_multiply_simple"], _GAIN, _kernels, _cost)
def expm_multiply(A: Any, B: Any, *, traceA: Any = None) -> Array:
    with declining_doubts():
        call = _Call(A, B, traceA, 1.0, _dtype(A, B))
        steps = call.steps()
        call.evolution.expect(steps.degree * steps.number)
        call.evolution.advance(1.0, steps)
    return call.evolution.now.copy()


@serves("expm_multiply", [f"{_MODULE}:_expm_multiply_interval"], _GAIN, _kernels, _cost)
def expm_multiply_at_times(
    A: Any, B: Any, start: Any, stop: Any, num: Any, endpoint: Any, *, traceA: Any = None
) -> tuple[Array, int]:
    """Beside the result, SciPy gives the number of the case that it has met."""
    options = {"num": num, "endpoint": endpoint}
    given = {name: value for name, value in options.items() if value is not None}
    times, spacing = np.linspace(start, stop, retstep=True, **given)
    if times.dtype != np.float64 or times.ndim != 1 or len(times) < 2:
        raise Declined("unusual times")
    dtype, gaps = _dtype(A, B, np.float64), len(times) - 1
    points = memory.allocate((len(times), *B.shape), dtype)
    with declining_doubts():
        call = _Call(A, B, traceA, times[-1] - times[0], dtype)
        evolution, steps = call.evolution, call.steps()
        evolution.expect(steps.degree * steps.number)
        if times[0]:
            evolution.advance(times[0], steps)
        points[0] = evolution.now
        if gaps > steps.number:
            evolution.fill_from_series(points, spacing, steps.degree, gaps // steps.number)
            return points, 2 if gaps % steps.number else 1
        steps = call.steps(1 / gaps)
        evolution.expect(gaps * steps.degree * steps.number)
        for number in range(1, len(times)):
            evolution.advance(spacing, steps)
            points[number] = evolution.now
    return points, 0
