"""How each library runs a job. Moving operands into its own types is not timed."""

import functools
import importlib.metadata
import importlib.util
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

Call = Callable[[], Any]


def _tensorsmith(operation: str, left: Any, right: Any) -> Call:
    import tensorsmith as ts

    return functools.partial(getattr(ts, operation), left, right)


def _scipy(operation: str, left: Any, right: Any) -> Call:
    if operation == "matmul":
        return functools.partial(operator.matmul, left, right)
    if isinstance(left, np.ndarray):
        return functools.partial(sp.csr_array, left)
    return functools.partial(left.asformat, right)


def mkl_library() -> str:
    files = importlib.metadata.files("mkl") or []
    return next(str(file.locate()) for file in files if file.name.startswith("libmkl_rt."))


def _mkl(operation: str, left: Any, right: Any) -> Call:
    os.environ.setdefault("MKL_RT", mkl_library())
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


CONTENDERS = {"tensorsmith": _tensorsmith, "scipy": _scipy, "mkl": _mkl, "graphblas": _graphblas}
_PEER_MODULES = {"mkl": "sparse_dot_mkl", "graphblas": "graphblas"}


def installed_peers() -> list[str]:
    return [name for name, module in _PEER_MODULES.items() if importlib.util.find_spec(module)]


def fingerprint(result: Any) -> Any:
    """A result's rows, each folded into one number by fixed random weights."""
    if type(result).__module__.startswith("graphblas"):
        import graphblas as gb

        result = result.to_dense(0) if result.ndim == 1 else gb.io.to_scipy_sparse(result)
    if result.ndim == 1:
        return result
    return result @ (1 + np.random.default_rng(6).random(result.shape[1])).astype(result.dtype)
