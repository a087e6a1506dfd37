"""What every format provides, and CSR. Each is defined by the other: all convert through CSR."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, NoReturn, Self

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, BrokenIndexError, DType
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.structure.select import check_order
from tensorsmith.kernels.sparse.structure.to_dense import spread_compressed
from tensorsmith.kernels.sparse.structure.validate import check_compressed
from tensorsmith.kernels.status import BROKEN, OK
from tensorsmith.sparse.arrays import (
    INT32,
    INT64,
    Shape,
    are_ready,
    kernel_arrays,
    matrix_shape,
    new_cells,
    refuse_indices,
    require_entries,
    segments_of,
)
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.scipy_adapter import scipy_array

# Each has many kernels to import, and a program's first call needs at most one of the two.
if TYPE_CHECKING:
    from tensorsmith.sparse import regroup, spmm
else:
    regroup = LazyModule("tensorsmith.sparse.regroup")
    spmm = LazyModule("tensorsmith.sparse.spmm")


class Storage(Part):
    """A matrix's arrays in one format, contiguous and of dtypes that kernels take.

    Their lengths are known to agree, but not their indices to be in range: each method checks
    those as it reads them, and raises ValueError.
    """

    __slots__ = ()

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
    def check(self) -> None:
        """Raise unless every index is in range."""

    @abstractmethod
    def to_csr(self, transpose: bool = False) -> "Csr":
        """The matrix or its transpose as CSR, which may share arrays and be unchecked."""

    @abstractmethod
    def to_dense(self) -> Array:
        """A new dense matrix."""

    def positions(self, slots: Array) -> tuple[Array, Array]:
        """The rows and columns of what some sorted slots in `data` hold, for a picture.

        This converts the whole matrix. A format that users see in notebooks should look them up.
        """
        if not (csr := self.to_csr()).nnz:
            return slots[:0], slots[:0]
        return csr.positions(slots * csr.nnz // max(1, self.data.size))

    @property
    def nnz(self) -> int:
        return self.data.size


class Csr(Storage):
    """`canonical` is True where rows are known to be sorted and free of duplicates."""

    __slots__ = ("canonical", "indices", "indptr")

    name = "csr"

    def __init__(
        self, shape: Shape, indptr: Array, indices: Array, data: Array, canonical: bool = False
    ) -> None:
        self.shape, self.indptr, self.indices, self.data = shape, indptr, indices, data
        self.canonical = canonical

    @classmethod
    def view(cls, matrix: Any, transposed: bool = False) -> Self | None:
        """As `wrap` with no copy, or None unless a SciPy matrix's arrays are as usual."""
        shape = matrix_shape(matrix)[::-1] if transposed else matrix_shape(matrix)
        return cls.around(shape, matrix.indptr, matrix.indices, matrix.data)

    @classmethod
    def around(cls, shape: Shape, indptr: Any, indices: Any, data: Any) -> Self | None:
        """As `view`, of the arrays alone."""
        if (
            are_ready(indptr, indices, data, shape)
            and len(indptr) == shape[0] + 1
            and indptr.item(0) == 0
            and indptr.item(-1) == len(indices) == len(data)
        ):
            return cls(shape, indptr, indices, data)
        return None

    @classmethod
    def wrap(cls, matrix: Any, transposed: bool = False) -> Self:
        """Check the lengths and the ends of `indptr`, and drop entries past its end."""
        shape = matrix_shape(matrix)
        if transposed:
            shape = shape[1], shape[0]
        indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
        if (own := cls.around(shape, indptr, indices, data)) is not None:
            return own
        indptr, indices, data = kernel_arrays(indptr, indices, data, ("indptr", "indices"), shape)
        if len(indptr) != shape[0] + 1:
            raise ValueError(f"indptr has {len(indptr)} values, expected {shape[0] + 1}")
        if indptr.item(0):
            raise ValueError(f"indptr[0] is {indptr[0]}, expected 0")
        nnz = indptr.item(-1)
        if not nnz == len(indices) == len(data):
            if not 0 <= nnz <= min(len(indices), len(data)):
                raise ValueError(
                    f"indptr[-1] is {nnz}, but there are {len(indices)} indices "
                    f"and {len(data)} values"
                )
            indices, data = indices[:nnz], data[:nnz]
        return cls(shape, indptr, indices, data)

    @classmethod
    def convert(cls, source: Storage) -> "Csr":
        return source.to_csr()

    def export(self) -> Any:
        return self.export_as(self.name, self.shape)

    def positions(self, slots: Array) -> tuple[Array, Array]:
        return segments_of(self.indptr, slots), self.indices[slots]

    def export_as(self, format: str, shape: Shape) -> Any:
        matrix = scipy_array(
            format, shape, indptr=self.indptr, indices=self.indices, data=self.data
        )
        if self.canonical:
            matrix.has_canonical_format = True
        return matrix

    def describe(self) -> list[str]:
        return [self.name, "unchanged"]

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.indptr, self.indices, self.data

    @property
    def work(self) -> int:
        """The cost of one pass over the matrix, in the units of `threads.GRAIN`."""
        return len(self.data) + ROW_COST * self.shape[0]

    def check(self) -> None:
        self._check(self.indices)

    def check_indptr(self) -> None:
        self._check(self.indices[:0])

    def _check(self, indices: Array) -> None:
        task = threads.split((len(indices) + self.shape[0]) // 8)
        if check_compressed(task, self.indptr, indices, self.shape[1]):
            self.refuse()

    def refuse(self) -> NoReturn:
        """Name the fault that a kernel has found."""
        indptr = self.indptr
        if (falls := indptr[1:] < indptr[:-1]).any():
            at = int(falls.argmax())
            raise BrokenIndexError(
                f"indptr must not decrease, but indptr[{at}] is {indptr[at]} "
                f"and indptr[{at + 1}] is {indptr[at + 1]}"
            )
        refuse_indices(("indices", self.indices, self.shape[1]))

    def with_data(self, data: Array) -> Self:
        return type(self)(self.shape, self.indptr, self.indices, data, self.canonical)

    def with_index_dtype(self, index: DType) -> "Csr":
        indptr, indices = (memory.contiguous(array, index) for array in self.arrays()[:2])
        return Csr(self.shape, indptr, indices, self.data, self.canonical)

    def copy(self) -> "Csr":
        require_entries(self.shape, self.nnz, self.nbytes)
        return Csr(
            self.shape, self.indptr.copy(), self.indices.copy(), self.data.copy(), self.canonical
        )

    def is_sorted(self) -> bool:
        """Check the matrix, and return whether the columns of every row rise strictly."""
        if self.canonical:
            return True
        self.check()
        return self.rows_rise()

    def rows_rise(self, strictly: bool = True) -> bool:
        """Whether the columns of every row do. It stops at the first that does not."""
        status = check_order(threads.split(self.work // 4), self.indptr, self.indices, strictly)
        if status & BROKEN:
            self.refuse()
        return status == OK

    def sorted_and_summed(self) -> "Csr":
        """The checked matrix without disorder or duplicates: a copy only if it had some."""
        if self.is_sorted():
            return Csr(self.shape, *self.arrays(), canonical=True)
        return Csr(
            self.shape, *regroup.sort_and_sum(self.shape, self.copy().arrays()), canonical=True
        )

    def to_csr(self, transpose: bool = False) -> "Csr":
        return self.transpose() if transpose else self

    def transpose(self, index: DType = INT32) -> "Csr":
        """The transpose in new arrays, with indices of `index` or wider."""
        self.check_indptr()  # counting checks the indices
        shape = self.shape[::-1]
        arrays = regroup.transpose_rows(shape, *self.arrays(), index) or self.refuse()
        return Csr(shape, *arrays, self.canonical)

    def to_dense(self) -> Array:
        indices, data = self.indices, self.data
        cells, holds_zeros = new_cells(self.shape, data.dtype)
        task = threads.split(self.work + cells.size // 8)
        if spread_compressed(task, self.indptr, indices, data, cells, holds_zeros, self.shape[1]):
            self.refuse()
        return cells

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        product = spmm.scatter_columns if transpose else spmm.gather_rows
        if product(self.indptr, self.indices, self.data, x, y):
            self.refuse()
        return OK


def one_index_width(*matrices: Csr) -> tuple[Csr, ...]:
    if len({matrix.indices.dtype for matrix in matrices}) == 1:
        return matrices
    return tuple(matrix.with_index_dtype(INT64) for matrix in matrices)
