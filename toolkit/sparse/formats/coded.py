"""What the formats that are built from sorted CSR share, and the object that users get for ours."""

from abc import abstractmethod
from typing import Any, Self

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, UnsuitableError
from tensorsmith.core.table_report import Displayed, TableReport
from tensorsmith.core.text import format_bytes
from tensorsmith.sparse import dense_product
from tensorsmith.sparse.arrays import Shape, index_dtype, matrix_facts
from tensorsmith.sparse.coding import Coding, plain
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.pattern import sampled_pattern

_MOST_PADDING = 20
_ALWAYS_ALLOWED = 64 << 20


def require_padding(name: str, nbytes: int, csr: Csr) -> None:
    """Refuse a format that would be mostly padding, or would not fit."""
    if nbytes > max(_MOST_PADDING * csr.nbytes, _ALWAYS_ALLOWED):
        raise UnsuitableError(
            f"{name} would need {format_bytes(nbytes)}, over {_MOST_PADDING} times the "
            f"{format_bytes(csr.nbytes)} of csr"
        )
    memory.require(nbytes, f"this matrix in {name}")


class CodedStorage(Storage):
    """A format whose `data` may hold codes. Only `times_vector` reads those, and only `tune` makes
    them; everything else takes plain values.
    """

    __slots__ = ("coding",)

    def __init__(self, shape: Shape, data: Array) -> None:
        self.shape, self.data, self.coding = shape, data, plain(data.dtype)

    @classmethod
    @abstractmethod
    def from_csr(cls, csr: Csr) -> Self:
        """From sound rows that are sorted and free of duplicates."""

    @abstractmethod
    def rows_as_csr(self) -> Csr:
        """A new CSR matrix."""

    @abstractmethod
    def times_vector(self, x: Array, y: Array) -> int:
        """y = A @ x. Returns the kernel's status."""

    @abstractmethod
    def times_block(self, x: Array, y: Array) -> int:
        """The same for a C-ordered matrix."""

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        storage: Self = matrix._storage
        return storage

    @classmethod
    def convert(cls, source: Storage) -> Self:
        return cls.from_csr(source.to_csr().sorted_and_summed())

    def export(self) -> Any:
        return SparseArray(self)

    def check(self) -> None:
        """Users never see the arrays of our own formats, so those stay sound."""

    def with_data(self, data: Array, coding: Coding | None = None) -> Self:
        twin = super().with_data(data)
        twin.coding = coding or plain(data.dtype)
        return twin

    def to_csr(self, transpose: bool = False) -> Csr:
        return self.rows_as_csr().to_csr(transpose)

    def to_dense(self) -> Array:
        return self.rows_as_csr().to_dense()

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        if transpose:
            return self.rows_as_csr().multiply(x, y, transpose)
        if x.ndim == 1:
            return self.times_vector(x, y)
        return self.times_block(dense_product.c_ordered(x), y)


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

    def toarray(self) -> Array:
        """Return the matrix as a new ndarray."""
        return self._storage.to_dense()

    def tocsr(self) -> Any:
        """Return the matrix as a new `csr_array`."""
        return self._storage.to_csr().export()

    def __matmul__(self, other: Any) -> Any:
        from tensorsmith.sparse.matmul import matmul

        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        from tensorsmith.sparse.matmul import matmul

        return matmul(other, self)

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
