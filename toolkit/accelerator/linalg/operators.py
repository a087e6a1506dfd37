"""From what SciPy's iterative functions take as a matrix to the operators of our methods."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.sparse.linalg._interface import MatrixLinearOperator

from tensorsmith.accelerator import versions
from tensorsmith.accelerator.linalg.records import require_floats
from tensorsmith.accelerator.operation import Declined
from tensorsmith.accelerator.sparse.operands import require_plain_class, rows_of, storage_of
from tensorsmith.accelerator.sparse.products import kernels_with_dense
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.solvers.krylov import operators
    from tensorsmith.sparse import reduce
    from tensorsmith.sparse.formats.csr import Storage
else:
    operators = LazyModule("tensorsmith.solvers.krylov.operators")
    reduce = LazyModule("tensorsmith.sparse.reduce")

_BUILT_BY_ENTRY = "lil", "dok"


def unwrapped(matrix: Any) -> Any:
    """The matrix within what `aslinearoperator` has made of one."""
    return matrix.A if type(matrix) is MatrixLinearOperator else matrix


def _tuned(matrix: Any) -> Any:
    """The operator from `tune` that a matrix is, or shows. None for any other."""
    module = sys.modules.get("tensorsmith.tuning.operator")
    if module is None:
        return None
    matrix = matrix._current_operator() if hasattr(matrix, "_current_operator") else matrix
    return matrix if type(matrix) is module.TunedOperator else None


def size_of_iteration(A: Any, *_: Any, **__: Any) -> int | None:
    """An iteration's work, in entries of a product. With a function, only the vectors count."""
    matrix = unwrapped(A)
    if issparse(matrix) or _tuned(matrix):
        return int(matrix.nnz + 2 * sum(matrix.shape))
    return sum(matrix.shape) // 4 if isinstance(matrix, LinearOperator) else None


def require_one_run() -> None:
    if not versions.is_tested():
        raise Declined("comparing with an untested SciPy would call its functions twice")


def _stored(matrix: Any, dtype: DType) -> "Storage":
    if matrix.format in _BUILT_BY_ENTRY:
        require_plain_class(matrix)
        matrix = matrix.tocsr()
    if not np.can_cast(matrix.dtype, dtype):
        raise Declined(f"dtype {matrix.dtype} beside {dtype}")
    return storage_of(matrix).astype(dtype)


def operator_of(given: Any, dtype: DType, adjoint: bool = False) -> "operators.Operator":
    matrix = unwrapped(given)
    if tuned := _tuned(matrix):
        side = tuned._as_operand(adjoint, adjoint)
        if np.can_cast(tuned.dtype, dtype) and (own := side.astype(dtype).tuned_matrix()):
            return operators.TunedOperator(own)
    elif issparse(matrix):
        storage = _stored(matrix, dtype)
        if adjoint and matrix.dtype.kind == "c":
            storage = storage.with_data(storage.data.conj())
        return operators.SparseOperator(storage, adjoint)
    require_one_run()
    called = aslinearoperator(given)
    if called.dtype is None or not np.can_cast(called.dtype, dtype, "same_kind"):
        raise Declined(f"an operator of dtype {called.dtype} beside {dtype}")
    return operators.CalledOperator(called.rmatvec if adjoint else called.matvec)


def _diagonal_alone(matrix: Any) -> Array | None:
    """The values of a sparse matrix that stores its whole diagonal, and nothing else."""
    size = matrix.shape[0]
    if not issparse(matrix) or matrix.nnz != size:
        return None
    require_plain_class(matrix)
    if matrix.format == "dia":
        return matrix.data[0, :size] if matrix.offsets.tolist() == [0] else None
    values, is_alone = reduce.diagonal(rows_of(matrix.tocsr()), 0)
    return values if is_alone else None


def preconditioner_of(given: Any, A: Any, dtype: DType) -> "operators.Preconditioner":
    none = np.empty(0, dtype)
    if given is None:
        if hasattr(A, "psolve"):
            raise Declined("the operator has a preconditioner of its own")
        return operators.Preconditioner(none)
    if given.shape != A.shape:
        raise Declined("the shapes differ")
    if (diagonal := _diagonal_alone(unwrapped(given))) is not None:
        return operators.Preconditioner(diagonal.astype(dtype, casting="same_kind"))
    return operators.Preconditioner(none, operator_of(given, dtype))


def working_dtype(A: Any, b: Any) -> DType:
    """The dtype to compute in. As in SciPy, integers and bool count as float64."""
    kinds = (np.dtype(each.dtype) for each in (A, np.asarray(b)))
    return np.result_type(*(each if each.kind in "fc" else np.float64 for each in kinds))


def vector_of(given: Any, size: int, dtype: DType) -> Array:
    """It may share the given array's memory."""
    if type(given) not in (np.ndarray, np.matrix, list):
        raise Declined(f"a vector of type {type(given).__name__}")
    vector = np.asarray(given)
    if vector.shape not in ((size,), (size, 1)) or vector.dtype == np.float16:
        raise Declined("a vector of an unusual shape or dtype")
    return vector.reshape(size).astype(require_floats(dtype), casting="same_kind", copy=False)


def product_kernels(given: Any, dtype: DType, transposed: bool = False) -> Iterator["Form"]:
    matrix = unwrapped(given)
    if issparse(matrix) and matrix.format not in _BUILT_BY_ENTRY:
        is_turned = transposed and matrix.format in ("csr", "csc")
        yield from kernels_with_dense(matrix.T if is_turned else matrix, np.empty(0, dtype))
