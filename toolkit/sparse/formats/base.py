"""What every sparse format provides."""

import copy
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.sparse.arrays import Shape

if TYPE_CHECKING:
    from tensorsmith.sparse.formats.csr import Csr


class Storage(ABC):
    """A matrix's arrays in one format, contiguous and of dtypes that kernels take.

    Their lengths are known to agree, but not their indices to be in range: each method checks
    those as it reads them, and raises ValueError.
    """

    __slots__ = ("data", "shape")

    name: ClassVar[str]
    shape: Shape
    data: Array

    @classmethod
    @abstractmethod
    def wrap(cls, matrix: Any) -> Self:
        """The arrays of a user's matrix in this format, copied only where they must be."""

    @classmethod
    @abstractmethod
    def convert(cls, source: "Storage") -> Self:
        """A matrix of any other format, in this one."""

    @abstractmethod
    def export(self) -> Any:
        """The object that users get."""

    @abstractmethod
    def arrays(self) -> tuple[Array, ...]:
        """Every array that the matrix holds."""

    @abstractmethod
    def check(self) -> None:
        """Raise unless every index is in range."""

    @abstractmethod
    def to_csr(self, transpose: bool = False) -> "Csr":
        """The matrix or its transpose as CSR, which may share arrays and be unchecked."""

    @abstractmethod
    def to_dense(self) -> Array:
        """A new dense matrix."""

    @abstractmethod
    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        """Set `y` to the matrix, or its transpose, times `x`, and return the kernel's flags.

        Both have the matrix's dtype and are vectors, or matrices of two columns or more. `y` is
        C-ordered and not empty; `x` is C- or Fortran-ordered.
        """

    def positions(self, slots: Array) -> tuple[Array, Array]:
        """The rows and columns of what some sorted places in `data` hold, for a picture.

        This converts the whole matrix. A format that users see in notebooks should look them up.
        """
        if not (csr := self.to_csr()).nnz:
            return slots[:0], slots[:0]
        return csr.positions(slots * csr.nnz // max(1, self.data.size))

    def with_data(self, data: Array) -> Self:
        """The same positions with other values."""
        twin = copy.copy(self)
        twin.data = data
        return twin

    def astype(self, dtype: DType) -> Self:
        return (
            self
            if dtype == self.data.dtype
            else self.with_data(memory.contiguous(self.data, dtype))
        )

    @property
    def nnz(self) -> int:
        return self.data.size

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays())
