"""How each library runs a job. Moving operands into its own types is not timed."""

import functools
import importlib.util
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from optimized_mkl import library_path, optimized_product

Call = Callable[[], Any]


CG_ITERATIONS = 100


def _solver(operation: str, a: Any, b: Any) -> Call:
    """A fixed number of iterations, so that both contenders do the same work."""
    import scipy.sparse.linalg
    import threadpoolctl

    controller = threadpoolctl.ThreadpoolController()
    blas_threads = 1 if operation == "cg, one BLAS thread" else None

    def solve() -> Any:
        with controller.limit(limits=blas_threads), np.errstate(all="ignore"):
            x, _ = scipy.sparse.linalg.cg(a, b, rtol=0, maxiter=CG_ITERATIONS)
            # Rounding sends unfinished iterates different ways, but their energy stays alike.
            return np.array([b @ x])

    return solve


def _tensorsmith(operation: str, left: Any, right: Any) -> Call:
    import tensorsmith as ts

    if operation in ("matmul", "convert"):
        return functools.partial(getattr(ts, operation), left, right)
    tuned = ts.tune(left, columns=right.shape[1:] or 1)
    if operation == "tuned":
        return functools.partial(operator.matmul, tuned, right)
    return _solver(operation, tuned, right)


def _scipy(operation: str, left: Any, right: Any) -> Call:
    if operation.startswith("cg"):
        return _solver(operation, left, right)
    if operation != "convert":
        return functools.partial(operator.matmul, left, right)
    if isinstance(left, np.ndarray):
        return functools.partial(sp.csr_array, left)
    return left.toarray if right == "dense" else functools.partial(left.asformat, right)


def _mkl(operation: str, left: Any, right: Any) -> Call:
    os.environ.setdefault("MKL_RT", library_path())
    from sparse_dot_mkl import dot_product_mkl

    return functools.partial(dot_product_mkl, left, right)


def _graphblas(operation: str, left: Any, right: Any) -> Call:
    import graphblas as gb

    matrix = gb.io.from_scipy_sparse(left)
    if sp.issparse(right):
        other = gb.io.from_scipy_sparse(right)
    else:
        other = (gb.Vector if right.ndim == 1 else gb.Matrix).from_dense(right)
    # Like ours, its result's rows may be unsorted: no `wait` forces the sort.
    return lambda: (matrix @ other).new()


def _torch(operation: str, left: Any, right: Any) -> Call:
    import torch

    matrix = torch.sparse_csr_tensor(left.indptr, left.indices, left.data, left.shape)
    return functools.partial(operator.matmul, matrix, torch.from_numpy(right))


CONTENDERS: dict[str, Callable[[str, Any, Any], Call]] = {
    "tensorsmith": _tensorsmith,
    "scipy": _scipy,
    "mkl": _mkl,
    "optimized mkl": lambda _, left, right: optimized_product(left, right),
    "graphblas": _graphblas,
    "torch": _torch,
}
_PEER_MODULES = {
    "mkl": "sparse_dot_mkl",
    "optimized mkl": "sparse_dot_mkl",
    "graphblas": "graphblas",
    "torch": "torch",
}


def installed_peers() -> list[str]:
    return [name for name, module in _PEER_MODULES.items() if importlib.util.find_spec(module)]


def fingerprint(result: Any) -> Any:
    """A result's rows, each folded into one number by fixed random weights."""
    if type(result).__module__.startswith("graphblas"):
        import graphblas as gb

        result = result.to_dense(0) if result.ndim == 1 else gb.io.to_scipy_sparse(result)
    result = result if sp.issparse(result) else np.asarray(result)
    if result.ndim == 1:
        return result
    return result @ (1 + np.random.default_rng(6).random(result.shape[1])).astype(result.dtype)
