"""What a product with a dense operand needs of a matrix, or of one of a tuned matrix's parts."""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar, Self

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.sparse.arrays import Shape, no_table


class Part(ABC):
    __slots__ = ("data", "shape")

    name: ClassVar[str]
    shape: Shape
    data: Array

    @abstractmethod
    def arrays(self) -> tuple[Array, ...]:
        """Every array that the matrix holds."""

    @abstractmethod
    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        """Set `y` to the matrix, or its transpose, times `x`, and return the kernel's flags.

        Both have the matrix's dtype and are vectors, or matrices of two columns or more. `y` is
        C-ordered and not empty; `x` is C- or Fortran-ordered.
        """

    def describe(self) -> list[str]:
        """For the tuner's report: the format, and then what is special about this form of it."""
        return [self.name]

    def with_data(self, data: Array) -> Self:
        """The same positions with other values."""
        twin = copy.copy(self)
        twin.data = data
        return twin

    def with_codes(self, codes: Array, table: Array) -> Self:
        """The same with encoded values, which are plain unless this is a `CodedPart`."""
        return self.with_data(codes)

    def astype(self, dtype: DType) -> Self:
        if dtype == self.data.dtype:
            return self
        return self.with_data(memory.contiguous(self.data, dtype))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays())


class CodedPart(Part):
    """Its `data` may hold codes. Only `tune` makes those, and only for products with a vector."""

    __slots__ = ("table",)

    def __init__(self, shape: Shape, data: Array) -> None:
        self.shape, self.data, self.table = shape, data, no_table(data.dtype)

    def with_data(self, data: Array) -> Self:
        return self.with_codes(data, no_table(data.dtype))

    def with_codes(self, codes: Array, table: Array) -> Self:
        twin = super().with_data(codes)
        twin.table = table
        return twin
