"""What the formats that are built from sorted CSR share."""

from abc import abstractmethod
from typing import Any, Self

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.core.text import format_bytes
from tensorsmith.sparse import spmm
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.part import CodedPart
from tensorsmith.sparse.formats.sparse_array import SparseArray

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


class CodedStorage(CodedPart, Storage):
    __slots__ = ()

    @classmethod
    @abstractmethod
    def from_csr(cls, csr: Csr) -> Self:
        """Convert sound rows that are sorted and free of duplicates."""

    @abstractmethod
    def rows_as_csr(self) -> Csr:
        """A new CSR matrix."""

    @abstractmethod
    def spmv(self, x: Array, y: Array) -> int:
        """y = A @ x. Returns the kernel's status."""

    @abstractmethod
    def spmm(self, x: Array, y: Array) -> int:
        """The same for a C-ordered matrix."""

    def transposed_product(self, x: Array, y: Array) -> int:
        """y = A.T @ x for a vector or a C-ordered matrix, here by way of CSR."""
        return self.rows_as_csr().multiply(x, y, True)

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

    def to_csr(self, transpose: bool = False) -> Csr:
        return self.rows_as_csr().to_csr(transpose)

    def to_dense(self) -> Array:
        return self.rows_as_csr().to_dense()

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        if transpose:
            return self.transposed_product(spmm.c_ordered(x), y)
        if x.ndim == 1:
            return self.spmv(x, y)
        return self.spmm(spmm.c_ordered(x), y)
