"""`factorize` and `solve`."""

from functools import partial
from typing import Any

import numpy as np

from tensorsmith.core.checks import Array, DType, dense_array, one_of, value_dtype
from tensorsmith.core.events import Cost, Described, recorded
from tensorsmith.solvers.right_sides import solve_in_blocks
from tensorsmith.solvers.system import System
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.registry import storage_of
from tensorsmith.sparse.snapshot import Source, sorted_rows


def _float_dtype(*dtypes: DType) -> DType:
    """Integers count as float64, whatever their width."""
    return np.result_type(
        *(each if each.kind in "fc" else float for each in map(value_dtype, dtypes))
    )


def _right_sides(b: Any, size: int) -> Array:
    storage = storage_of(b)
    array = storage.to_dense() if storage else dense_array(b, "b")
    if array.ndim not in (1, 2) or array.shape[0] != size:
        raise ValueError(f"b has shape {array.shape}, expected ({size},) or ({size}, k)")
    return array


def _square_rows(a: Any) -> tuple[Csr, Source]:
    rows, source = sorted_rows(a)
    if rows.shape[0] != rows.shape[1]:
        raise ValueError(f"a has shape {rows.shape}, expected a square matrix")
    return rows.copy() if source.is_shared else rows, source


def _cost_of_factoring(factorization: "Factorization", a: Any) -> Cost:
    return Cost([a], factorization._described(), factorization._system.flops)


def _cost_of_solving(x: Array, factorization: "Factorization", *_: Any, **__: Any) -> Cost:
    columns = x.shape[1] if x.ndim == 2 else 1
    return Cost([factorization._described(), x], x, factorization._system.solve_flops * columns)


class Factorization:
    """The factors of a snapshot of a sparse matrix. `factorize` makes one."""

    def __init__(self, system: System, source: Source) -> None:
        self._system, self._source = system, source

    @property
    def kind(self) -> str:
        """It is "cholesky" for a definite matrix, "ldl" for another symmetric one, or "lu"."""
        return self._system.kind

    @property
    def nnz(self) -> int:
        """The entries stored: of one triangle, or for "lu" of both."""
        return self._system.nnz

    @property
    def shape(self) -> tuple[int, int]:
        return self._system.matrix.shape

    @property
    def dtype(self) -> DType:
        return self._system.matrix.data.dtype

    def _described(self) -> Described:
        return Described(self.dtype, self.shape, self.kind, self.nnz * self.dtype.itemsize)

    @recorded(_cost_of_solving)
    def solve(self, b: Any, trans: str = "N") -> Array:
        """Return x for which `a @ x` is `b`, or with `trans` "T" or "H" the (conjugate) transpose.

        `b` is a vector, or a matrix of right sides. The result has the precision of the factors.
        """
        solve = partial(self._system.solve, trans=one_of(trans, "trans", ("N", "T", "H")))
        b, dtype = _right_sides(b, self.shape[0]), self.dtype
        if value_dtype(b.dtype).kind == "c" and dtype.kind == "f":
            return solve_in_blocks(solve, b.real, dtype) + 1j * solve_in_blocks(
                solve, b.imag, dtype
            )
        return solve_in_blocks(solve, b, dtype)

    @recorded(lambda _, self, data: _cost_of_factoring(self, data))
    def update(self, data: Any) -> None:
        """Factor new values at the same positions, given in the order of the matrix's `data`.

        The ordering is kept. After an error, the factors are as they were.
        """
        old = self._system
        rows = old.matrix.with_data(self._source.arranged(data, old.matrix.nnz, self.dtype))
        self._system = System(rows, old.core.analysis if old.core else None)

    def slogdet(self) -> tuple[Any, Any]:
        """Return the determinant's sign and the logarithm of its size, as NumPy's `slogdet`."""
        sign, logarithm = self._system.determinant()
        return self.dtype.type(sign), np.finfo(self.dtype).dtype.type(logarithm)

    def __repr__(self) -> str:
        size = self.shape[0]
        return (
            f"<{self.kind} factors of a {size} x {size} {self.dtype} matrix: {self.nnz:,} entries>"
        )


@recorded(_cost_of_factoring)
def factorize(a: Any) -> Factorization:
    """Return the factors of a square sparse matrix, for many solves.

    It finds out whether `a` is symmetric, Hermitian or definite. A matrix that is singular to the
    precision of its dtype raises `numpy.linalg.LinAlgError`. Integers are factored in float64.

    >>> import scipy.sparse
    >>> f = factorize(scipy.sparse.csr_array([[4, 2], [2, 3]]))
    >>> f.kind, f.solve([8, 8]).tolist()
    ('cholesky', [1.0, 2.0])
    """
    rows, source = _square_rows(a)
    return Factorization(System(rows.astype(_float_dtype(rows.data.dtype))), source)


@recorded(lambda x, a, b: Cost([a, x], x))
def solve(a: Any, b: Any) -> Array:
    """Return x for which `a @ x` is `b`, in the dtype of the two together.

    `a` is a square sparse matrix, and `b` a vector or a matrix of right sides. The answer is
    checked: if `a` is singular, or too nearly so, it raises `numpy.linalg.LinAlgError`.

    >>> import scipy.sparse
    >>> solve(scipy.sparse.csr_array([[0, 2], [4, 1]]), [2, 9]).tolist()
    [2.0, 1.0]
    """
    rows, source = _square_rows(a)
    b = _right_sides(b, rows.shape[0])
    dtype = _float_dtype(rows.data.dtype, b.real.dtype)
    return Factorization(System(rows.astype(dtype)), source).solve(b)
