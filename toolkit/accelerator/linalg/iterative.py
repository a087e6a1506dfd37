"""`cg`, `bicgstab`, `gmres`, `minres`, `lsqr` and `lsmr`, each as a whole call."""

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg._isolve.iterative import gmres as scipys_gmres

from tensorsmith.accelerator.linalg.operators import (
    operator_of,
    preconditioner_of,
    product_kernels,
    require_one_run,
    size_of_iteration,
    unwrapped,
    vector_of,
    working_dtype,
)
from tensorsmith.accelerator.linalg.records import declining_doubts, solver_forms
from tensorsmith.accelerator.operation import Declined, Gain, serves
from tensorsmith.accelerator.sparse.records import described
from tensorsmith.core.checks import Array
from tensorsmith.core.events import UNKNOWN, Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers.krylov import bicgstab as own_bicgstab
    from tensorsmith.solvers.krylov import cg as own_cg
    from tensorsmith.solvers.krylov import gmres as own_gmres
    from tensorsmith.solvers.krylov import least_squares, square
    from tensorsmith.solvers.krylov import minres as own_minres
else:
    own_bicgstab = LazyModule("tensorsmith.solvers.krylov.bicgstab")
    own_cg = LazyModule("tensorsmith.solvers.krylov.cg")
    own_gmres = LazyModule("tensorsmith.solvers.krylov.gmres")
    own_minres = LazyModule("tensorsmith.solvers.krylov.minres")
    least_squares = LazyModule("tensorsmith.solvers.krylov.least_squares")
    square = LazyModule("tensorsmith.solvers.krylov.square")

Function = TypeVar("Function", bound=Callable[..., Any])

# Smaller systems would gain too, but a short script should not load our kernels for one.
LEAST_SIZE = 10_000
# SciPy's nanoseconds for each entry, over a usual number of iterations.
_GAIN = Gain(size_of_iteration, LEAST_SIZE, LEAST_SIZE, 200)
# A float64 counts this far exactly.
_MOST_ITERATIONS = 2**53


def _cost(result: tuple[Any, ...], A: Any, b: Any, *_: Any, **__: Any) -> Cost:
    matrix = unwrapped(A)
    matrices = [described(matrix)] if issparse(matrix) else []
    return Cost([*matrices, np.asarray(b)], result[0], UNKNOWN, UNKNOWN)


def _serves_method(name: str) -> Callable[[Function], Function]:
    def kernels(A: Any, b: Any, *_: Any, M: Any = None, **__: Any) -> Iterator["Form"]:
        dtype = working_dtype(A, b)
        yield from solver_forms(name, dtype)
        yield from product_kernels(A, dtype)
        if name in ("lsqr", "lsmr"):
            yield from product_kernels(A, dtype, transposed=True)
        if issparse(unwrapped(M)):
            yield from product_kernels(M, dtype)
            yield from solver_forms("diagonal", M.dtype)

    return serves(name, [f"scipy.sparse.linalg:{name}"], _GAIN, kernels, _cost)


def _count(given: Any, default: int) -> int:
    count = default if given is None else operator.index(given)
    if not 0 < count <= _MOST_ITERATIONS:
        raise Declined("an unusual number of iterations")
    return count


def _setting(given: Any) -> float:
    if not isinstance(given, int | float | np.integer | np.floating) or not given >= 0:
        raise Declined("a tolerance or a damping is negative, or no number")
    return float(given)


def _system(
    A: Any, b: Any, x0: Any, M: Any, maxiter: Any, callback: Any, per_unknown: int = 10
) -> "square.SquareSystem":
    (size, columns), dtype = A.shape, working_dtype(A, b)
    if size != columns:
        raise Declined("not square")
    if callback is not None:
        require_one_run()
        if not callback:  # SciPy's methods differ over whether to call such an object
            raise Declined("a callback that counts as false")
    return square.SquareSystem(
        operator_of(A, dtype),
        preconditioner_of(M, A, dtype),
        vector_of(b, size, dtype),
        None if x0 is None else vector_of(x0, size, dtype),
        _count(maxiter, per_unknown * size),
        callback,
    )


@_serves_method("cg")
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    atol: Any = 0.0,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, int]:
    system = _system(A, b, x0, M, maxiter, callback)
    with declining_doubts():
        return own_cg.cg(system, _setting(rtol), _setting(atol))


@_serves_method("bicgstab")
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    atol: Any = 0.0,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, int]:
    system = _system(A, b, x0, M, maxiter, callback)
    with declining_doubts():
        return own_bicgstab.bicgstab(system, _setting(rtol), _setting(atol))


@_serves_method("gmres")
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    atol: Any = 0.0,
    restart: Any = None,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
    callback_type: Any = None,
) -> tuple[Array, int]:
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise Declined("an unknown `callback_type`")
    system = _system(A, b, x0, M, maxiter, callback)
    settings = _setting(rtol), _setting(atol), _count(restart, 20)
    if callback is not None and callback_type is None:
        # SciPy has a warning for that. With nothing to solve, it does no more than give it.
        try:
            scipys_gmres(np.ones((1, 1)), np.zeros(1), callback=callback)
        except Warning:
            raise Declined("a warning is an error") from None
    with declining_doubts():
        return own_gmres.gmres(system, *settings, callback_type or "legacy")


@_serves_method("minres")
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    shift: Any = 0.0,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
    show: Any = False,
    check: Any = False,
) -> tuple[Array, int]:
    if show or check or np.iscomplexobj(shift):
        raise Declined("`show`, `check` or a complex shift")
    if (dtype := working_dtype(A, b)) != np.float64:  # SciPy's versions differ over the others
        raise Declined(f"dtype {dtype}")
    system = _system(A, b, x0, M, maxiter, callback, per_unknown=5)
    with declining_doubts():
        return own_minres.minres(system, _setting(rtol), float(shift))


def _problem(
    A: Any, b: Any, x0: Any, settings: tuple[Any, ...], maxiter: int, show: Any
) -> "least_squares.Problem":
    if show:
        raise Declined("`show`")
    (rows, columns), dtype = A.shape, working_dtype(A, b)
    # SciPy's vectors take on the dtypes of these two, each in its own way.
    if np.result_type(np.asarray(b), 1.0) != dtype or type(b) is np.matrix:
        raise Declined("the right side is narrower than the matrix, or no plain array")
    if x0 is not None and (type(x0), x0.shape, x0.dtype) != (np.ndarray, (columns,), dtype):
        raise Declined("`x0` differs in type from the right side")
    damp, atol, btol, conlim = map(_setting, settings)
    a, adjoint = operator_of(A, dtype), operator_of(A, dtype, adjoint=True)
    b = vector_of(b, rows, dtype)
    return least_squares.Problem(a, adjoint, columns, b, x0, damp, atol, btol, conlim, maxiter)


def _doubled(vector: Array) -> Array:
    """A vector in double precision, since SciPy adds it to an array of float64 zeros."""
    return vector.astype(np.result_type(vector, np.float64), copy=False)


@_serves_method("lsqr")
def lsqr(
    A: Any,
    b: Any,
    damp: Any = 0.0,
    atol: Any = 1e-6,
    btol: Any = 1e-6,
    conlim: Any = 1e8,
    iter_lim: Any = None,
    show: Any = False,
    calc_var: Any = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    problem = _problem(A, b, x0, (damp, atol, btol, conlim), _count(iter_lim, 2 * A.shape[1]), show)
    if x0 is not None and np.finfo(x0.dtype).bits < 64:  # SciPy's result may be in either
        raise Declined("`x0` in single precision")
    with declining_doubts():
        solution, undamped_norm, variances = least_squares.lsqr(problem, bool(calc_var))
    x, reason, iterations, r_norm, ar_norm, a_norm, condition, x_norm = solution
    real = np.float64 if damp else x.real.dtype.type
    norms = undamped_norm, r_norm, a_norm, condition, real(ar_norm), x_norm
    variances = _doubled(variances) if calc_var else np.zeros(len(x))
    return _doubled(x), reason, iterations, *norms, variances


@_serves_method("lsmr")
def lsmr(
    A: Any,
    b: Any,
    damp: Any = 0.0,
    atol: Any = 1e-6,
    btol: Any = 1e-6,
    conlim: Any = 1e8,
    maxiter: Any = None,
    show: Any = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    problem = _problem(A, b, x0, (damp, atol, btol, conlim), _count(maxiter, min(A.shape)), show)
    with declining_doubts():
        x, reason, iterations, r_norm, ar_norm, a_norm, condition, x_norm = least_squares.lsmr(
            problem
        )
    real, x = x.real.dtype.type, _doubled(x) if x0 is None else x
    norms = r_norm, real(ar_norm), a_norm, real(condition), x.real.dtype.type(x_norm)
    return x, reason, iterations, *norms
