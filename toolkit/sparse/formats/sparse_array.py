"""The object that users get for a matrix in one of our own formats."""

from typing import Any

from tensorsmith.core import hooks
from tensorsmith.core.checks import Array, DType
from tensorsmith.core.text import format_bytes
from tensorsmith.display.table_report import Displayed, TableReport
from tensorsmith.sparse.arrays import Shape, index_dtype, matrix_facts
from tensorsmith.sparse.formats.csr import Storage
from tensorsmith.sparse.pattern import sampled_pattern


class SparseArray(Displayed):
    """A read-only matrix in one of tensorsmith's own formats, as `convert` returns it."""

    # Makes NumPy leave `x @ matrix` to us.
    __array_ufunc__ = None
    ndim = 2

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    @property
    def format(self) -> str:
        return self._storage.name

    @property
    def shape(self) -> Shape:
        return self._storage.shape

    @property
    def dtype(self) -> DType:
        return self._storage.data.dtype

    @property
    def nnz(self) -> int:
        """The number of entries, without padding, and of both triangles if symmetric."""
        return self._storage.nnz

    @property
    def nbytes(self) -> int:
        return self._storage.nbytes

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    def toarray(self) -> Array:
        """Return the matrix as a new ndarray."""
        return self._storage.to_dense()

    def tocsr(self) -> Any:
        """Return the matrix as a new `csr_array`."""
        return self._storage.to_csr().export()

    def __matmul__(self, other: Any) -> Any:
        return hooks.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return hooks.matmul(other, self)

    def _summary(self) -> TableReport:
        index = index_dtype(*self.shape, self.nnz).itemsize
        as_csr = (self.shape[0] + 1 + self.nnz) * index + self.nnz * self.dtype.itemsize
        notes = [
            matrix_facts(self.shape, self.dtype, self.nnz),
            f"{format_bytes(self.nbytes)}, against {format_bytes(as_csr)} in csr",
        ]
        if (slots := self._storage.data.size) > self.nnz:
            notes.append(f"{1 - self.nnz / slots:.1%} of its values are padding")
        return TableReport(f"{self.format} array", notes, _drawing=sampled_pattern(self._storage))

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<{self.format} array, {rows} x {columns}, {self.dtype}, {self.nnz:,} entries>"
