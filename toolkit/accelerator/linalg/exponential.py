"""The two halves of `expm_multiply`, for one time and for many. SciPy's rule chooses the steps."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import _expm_multiply as scipys

from tensorsmith.accelerator.linalg.iterative import LEAST_SIZE
from tensorsmith.accelerator.linalg.operators import size_of_iteration, stored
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
    from tensorsmith.solvers.krylov import exponential, operators
else:
    memory = LazyModule("tensorsmith.core.memory")
    exponential = LazyModule("tensorsmith.solvers.krylov.exponential")
    operators = LazyModule("tensorsmith.solvers.krylov.operators")

_MODULE = "scipy.sparse.linalg._expm_multiply"
# SciPy's settings of its rule: the tolerance, the highest degree, and its estimator's columns.
_TOLERANCE, _HIGHEST_DEGREE, _PROBES = 2.0**-53, 55, 2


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


def _cost(result: Any, A: Any, B: Any, *_: Any, **__: Any) -> Cost:
    return Cost([described(A), B], result[0] if type(result) is tuple else result, UNKNOWN, UNKNOWN)


class _Call:
    """The vectors of a call, and the steps for any part of its `time`."""

    def __init__(self, A: Any, B: Any, trace: Any, time: float, dtype: DType) -> None:
        if type(B) is not np.ndarray or B.ndim > 2 or A.shape != (len(B), len(B)) or not B.size:
            raise Declined("not a square matrix and a plain array")
        own_dtype = _dtype(A, A.dtype)
        if trace is not None and np.result_type(np.asarray(trace), np.float64, dtype) != dtype:
            raise Declined("`traceA` is wider than the operands")
        require_plain_class(A)
        compressed = A if A.format in COMPRESSED else A.tocsr()
        lines = rows_of(compressed).astype(own_dtype)
        shift, norm = exponential.shift_and_norm(lines, compressed.format == "csr", trace)
        if not 0 < time * norm < np.inf:
            raise Declined("a multiple of the identity, or no time that runs forward")
        # The estimator draws random numbers, so it must not run for a call that misses a kernel.
        operator = operators.SparseOperator(stored(compressed, dtype))
        self.evolution = exponential.Evolution(operator, shift, B, dtype)
        self._columns = B.size // len(B)
        is_short = scipys._condition_3_13(time * norm, self._columns, _HIGHEST_DEGREE, _PROBES)
        shifted = None if is_short else time * (A - shift * scipys._ident_like(A))
        self._norms = scipys.LazyOperatorNormInfo(shifted, time * norm, _PROBES)

    def steps(self, share: float = 1) -> "exponential.Steps":
        self._norms.set_scale(share)
        return exponential.Steps(*scipys._fragment_3_1(self._norms, self._columns, _TOLERANCE))


@serves("expm_multiply", [f"{_MODULE}:_expm_multiply_simple"], _GAIN, _kernels, _cost)
def expm_multiply(A: Any, B: Any, *, traceA: Any = None) -> Array:
    with declining_doubts():
        call = _Call(A, B, traceA, 1.0, _dtype(A, B))
        steps = call.steps()
        call.evolution.expect(steps.degree * steps.count)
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
        evolution.expect(steps.degree * steps.count)
        if times[0]:
            evolution.advance(times[0], steps)
        points[0] = evolution.now
        if gaps > steps.count:
            evolution.fill_from_series(points, spacing, steps.degree, gaps // steps.count)
            return points, 2 if gaps % steps.count else 1
        steps = call.steps(1 / gaps)
        evolution.expect(gaps * steps.degree * steps.count)
        for number in range(1, len(times)):
            evolution.advance(spacing, steps)
            points[number] = evolution.now
    return points, 0
