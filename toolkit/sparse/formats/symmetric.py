"""A symmetric matrix, held as its lower triangle."""

from typing import Self

import numpy as np

from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels import threads
from tensorsmith.kernels.dense.parts import add_parts
from tensorsmith.kernels.sparse.symmetric_product import (
    symmetric_times_block,
    symmetric_times_vector,
)
from tensorsmith.kernels.sparse.symmetry import find_differences, join_triangles
from tensorsmith.sparse import dense_product, packing, regroup
from tensorsmith.sparse.arrays import INT64, new_compressed, segments_of
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.coded import CodedStorage
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.dia import new_diagonal_marks


def require_symmetric(csr: Csr, tolerance: float = 0) -> bool:
    """Refuse a sorted matrix that differs from its transpose by more than `tolerance` of a row's
    largest value. Return whether it equals its transpose exactly, stored zeros included.
    """
    if csr.shape[0] != csr.shape[1]:
        raise UnsuitableError(f"the matrix is not symmetric: its shape is {csr.shape}")
    mirror = csr.to_csr(transpose=True).with_index_dtype(csr.indices.dtype)
    task, chunks = threads.split_counting(2 * csr.work)
    found = np.full((len(chunks), 4), -1, INT64)
    compare = find_differences[csr.indices.dtype, csr.data.dtype]
    compare(task, *csr.arrays(), *mirror.arrays(), tolerance, found)
    if len(large := found[found[:, 2] >= 0]):
        row, column = large[0, 2:].tolist()
        first, second = _describe_entry(csr, row, column), _describe_entry(csr, column, row)
        raise UnsuitableError(f"the matrix is not symmetric: {first}, but {second}")
    return bool((found[:, 0] < 0).all())


def _describe_entry(csr: Csr, row: int, column: int) -> str:
    entries = slice(*csr.indptr[row : row + 2])
    values = csr.data[entries][csr.indices[entries] == column]
    return f"({row}, {column}) is {values[0] if len(values) else 'not stored'}"


class Symmetric(CodedStorage):
    """`bases` and `offsets` are as in `packed_rows`, and `leftmost` as in `symmetric_product`."""

    __slots__ = ("bases", "entries", "indptr", "leftmost", "offsets")

    name = "symmetric"

    def __init__(self, lower: Csr, narrow: bool) -> None:
        super().__init__(lower.shape, lower.data)
        self.indptr = lower.indptr
        self.bases, self.offsets = (
            packing.narrow_indices(lower) if narrow else (lower.indptr[:0], lower.indices)
        )
        leftmost = np.arange(lower.shape[0], dtype=lower.indptr.dtype)
        filled = np.flatnonzero(lower.indptr[1:] > lower.indptr[:-1])
        leftmost[filled] = lower.indices[lower.indptr[filled]]
        self.leftmost = np.minimum.accumulate(leftmost[::-1])[::-1].copy()
        on_diagonal = np.count_nonzero(lower.indices[lower.indptr[filled + 1] - 1] == filled)
        self.entries = 2 * lower.nnz - int(on_diagonal)

    @classmethod
    def convert(cls, source: Storage) -> Self:
        csr = source.to_csr().sorted_and_summed()
        require_symmetric(csr)
        return cls.from_csr(csr)

    @classmethod
    def from_csr(cls, csr: Csr, narrow: bool = False) -> Self:
        """Takes the lower triangle, whatever the upper one holds."""
        wanted = new_diagonal_marks(csr.shape)
        wanted[: csr.shape[0]] = 1
        return cls(packing.select(csr, wanted), narrow)

    @property
    def nnz(self) -> int:
        return self.entries

    def arrays(self) -> tuple[Array, ...]:
        return self.indptr, self.bases, self.leftmost, self.offsets, self.data

    def positions(self, slots: Array) -> tuple[Array, Array]:
        rows, columns = segments_of(self.indptr, slots), self.offsets[slots]
        below = rows != columns
        return np.append(rows, columns[below]), np.append(columns, rows[below])

    def rows_as_csr(self) -> Csr:
        lower = Csr(self.shape, self.indptr, self.offsets, self.data)
        upper = lower.to_csr(transpose=True).with_index_dtype(self.indptr.dtype)
        indptr, indices, data = new_compressed(self.shape, self.entries, self.data.dtype)
        join = join_triangles[self.indptr.dtype, data.dtype, indptr.dtype]
        task, halves = threads.split(2 * lower.work), (*lower.arrays(), *upper.arrays())
        join(task, *halves, indptr, indices, data[:0])
        if regroup.counts_to_indptr(indptr):
            join(task, *halves, indptr, indices, data)
        return Csr(self.shape, indptr, indices, data, canonical=True)

    def to_csr(self, transpose: bool = False) -> Csr:
        return self.rows_as_csr()

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        return super().multiply(x, y, False)

    def _split(self, work: int, y: Array) -> tuple[int, Array, Array]:
        """The task, the copies of y (together no larger than the operands) and their `reach`."""
        parts = min(threads.team_size(work), 2 + self.entries // y.size)
        copies = dense_product.new_copies(y, parts)
        return threads.job(parts, parts), copies, np.empty(2 * parts, INT64)

    def _join(self, y: Array, copies: Array, reach: Array) -> int:
        return (
            add_parts[y.dtype](threads.split(copies.size), y, copies, reach)
            if len(reach) > 2
            else 0
        )

    def times_vector(self, x: Array, y: Array) -> int:
        task, copies, reach = self._split(self.entries // 2 + len(y), y)
        multiply = symmetric_times_vector[
            self.indptr.dtype, self.offsets.dtype, self.coding.key, y.dtype
        ]
        multiply(task, *self.arrays(), self.coding.table, x, y, copies, reach)
        return self._join(y, copies, reach)

    def times_block(self, x: Array, y: Array) -> int:
        width = y.shape[1]
        task, copies, reach = self._split(
            dense_product.block_work(self.entries, len(y), width * y.itemsize), y
        )
        # Half the usual lanes: the row's own x is held in registers beside its sums.
        lanes = dense_product.lanes_for(width, 2 * y.itemsize)
        matrix = self.indptr, self.leftmost, self.offsets, self.data
        multiply = symmetric_times_block[self.indptr.dtype, y.dtype, lanes]
        multiply(task, *matrix, x, width, y, copies, reach, lanes)
        return self._join(y, copies, reach)
