"""Compressed sparse rows: the format that all others convert through."""

from typing import Any, NoReturn, Self

import scipy.sparse

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.partition import ROW_COST
from tensorsmith.kernels.sparse.select import check_order
from tensorsmith.kernels.sparse.to_dense import spread_compressed
from tensorsmith.kernels.sparse.validate import check_compressed
from tensorsmith.kernels.status import OK
from tensorsmith.sparse import dense_product, regroup
from tensorsmith.sparse.arrays import (
    Shape,
    are_ready,
    kernel_arrays,
    matrix_shape,
    new_cells,
    refuse_indices,
    require_entries,
    scipy_array,
    segments_of,
)
from tensorsmith.sparse.formats.base import Storage

_EMPTY = scipy.sparse.csr_array((1, 1))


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
    def wrap(cls, matrix: Any, transposed: bool = False) -> Self:
        """Check the lengths and the ends of `indptr`, and drop entries past its end."""
        shape = matrix_shape(matrix)
        if transposed:
            shape = shape[1], shape[0]
        indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
        if not are_ready(indptr, indices, data, shape):
            indptr, indices, data = kernel_arrays(
                indptr, indices, data, ("indptr", "indices"), shape
            )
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
        return self.export_as(_EMPTY, self.shape)

    def positions(self, slots: Array) -> tuple[Array, Array]:
        return segments_of(self.indptr, slots), self.indices[slots]

    def export_as(self, empty: Any, shape: Shape) -> Any:
        matrix = scipy_array(empty, shape, indptr=self.indptr, indices=self.indices, data=self.data)
        if self.canonical:
            matrix.has_canonical_format = True
        return matrix

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.indptr, self.indices, self.data

    @property
    def work(self) -> int:
        """The cost of one pass over the matrix, in the units of `threads.GRAIN`."""
        return len(self.data) + ROW_COST * self.shape[0]

    def check(self) -> None:
        self._check(self.indices)

    def _check(self, indices: Array) -> None:
        task = threads.split((len(indices) + self.shape[0]) // 8)
        if check_compressed[indices.dtype](task, self.indptr, indices, self.shape[1]):
            self.refuse()

    def refuse(self) -> NoReturn:
        """Name the fault that a kernel has found."""
        indptr = self.indptr
        if (falls := indptr[1:] < indptr[:-1]).any():
            at = int(falls.argmax())
            raise ValueError(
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
        return not check_order[self.indices.dtype](
            threads.split(self.work // 4), self.indptr, self.indices
        )

    def sorted_and_summed(self) -> "Csr":
        """The checked matrix without disorder or duplicates: a copy only if it had some."""
        if self.is_sorted():
            return Csr(self.shape, *self.arrays(), canonical=True)
        return Csr(
            self.shape, *regroup.sort_and_sum(self.shape, self.copy().arrays()), canonical=True
        )

    def to_csr(self, transpose: bool = False) -> "Csr":
        if not transpose:
            return self
        self._check(self.indices[:0])  # `indptr` alone: counting checks the indices
        shape = self.shape[::-1]
        arrays = regroup.transpose_rows(shape, *self.arrays()) or self.refuse()
        return Csr(shape, *arrays, self.canonical)

    def to_dense(self) -> Array:
        indices, data = self.indices, self.data
        cells, holds_zeros = new_cells(self.shape, data.dtype)
        spread = spread_compressed[indices.dtype, data.dtype]
        task = threads.split(self.work + cells.size // 8)
        if spread(task, self.indptr, indices, data, cells, holds_zeros, self.shape[1]):
            self.refuse()
        return cells

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        product = dense_product.scatter_columns if transpose else dense_product.gather_rows
        if product(self.indptr, self.indices, self.data, x, y):
            self.refuse()
        return OK
