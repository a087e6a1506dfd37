"""A symmetric matrix, held as its lower triangle."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats.symmetric_product import symmetric_spmm, symmetric_spmv
from tensorsmith.kernels.sparse.formats.symmetry import join_triangles
from tensorsmith.kernels.sparse.partial_sums import add_parts
from tensorsmith.sparse import spmm
from tensorsmith.sparse.arrays import INT64, copies_of, segments_of
from tensorsmith.sparse.assembly import count_then_fill
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.coded import CodedStorage
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.narrow_csr import describe_offsets, narrow_indices
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.survey import Survey
from tensorsmith.sparse.formats.symmetry import require_symmetric
from tensorsmith.sparse.select import new_diagonal_marks, on_diagonals


class Symmetric(CodedStorage):
    """`bases` and `offsets` are as in `narrow_csr`, and `leftmost` as in `symmetric_product`."""

    __slots__ = ("bases", "entries", "indptr", "leftmost", "offsets")

    name = "symmetric"

    def __init__(self, lower: Csr, narrow: bool) -> None:
        super().__init__(lower.shape, lower.data)
        self.indptr = lower.indptr
        self.bases, self.offsets = (
            narrow_indices(lower) if narrow else (lower.indptr[:0], lower.indices)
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
        return cls(Csr(csr.shape, *on_diagonals(csr.shape, csr.arrays(), wanted)), narrow)

    @property
    def nnz(self) -> int:
        return self.entries

    def arrays(self) -> tuple[Array, ...]:
        return self.indptr, self.bases, self.leftmost, self.offsets, self.data

    def describe(self) -> list[str]:
        return describe_offsets(self.name, self.offsets)

    def positions(self, slots: Array) -> tuple[Array, Array]:
        rows, columns = segments_of(self.indptr, slots), self.offsets[slots]
        below = rows != columns
        return np.append(rows, columns[below]), np.append(columns, rows[below])

    def rows_as_csr(self) -> Csr:
        lower = Csr(self.shape, self.indptr, self.offsets, self.data)
        upper = lower.to_csr(transpose=True).with_index_dtype(self.indptr.dtype)
        task = threads.split(2 * lower.work)
        join = partial(join_triangles, task, *lower.arrays(), *upper.arrays())
        return Csr(
            self.shape, *count_then_fill(self.shape, self.data.dtype, task, None, join), True
        )

    def to_csr(self, transpose: bool = False) -> Csr:
        return self.rows_as_csr()

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        return super().multiply(x, y, False)

    def _run(self, product: Callable[..., int], work: int, y: Array, *operands: object) -> int:
        """Run `product(task, *operands, y, copies, reach)`, with copies no larger than those."""
        parts = min(threads.team_size(work), 2 + self.entries // y.size)
        reach = np.empty(2 * parts, INT64)
        with copies_of(y, parts) as copies:
            product(threads.job(parts, parts), *operands, y, copies, reach)
            return add_parts(threads.split(copies.size), y, copies, reach) if parts > 1 else 0

    def spmv(self, x: Array, y: Array) -> int:
        work = self.entries // 2 + len(y)
        return self._run(symmetric_spmv, work, y, *self.arrays(), self.table, x)

    def spmm(self, x: Array, y: Array) -> int:
        width = y.shape[1]
        work = spmm.block_work(self.entries, len(y), width * y.itemsize)
        # Half the usual lanes: the row's own x is held in registers beside its sums.
        lanes = spmm.lanes_for(width, 2 * y.itemsize)
        matrix = self.indptr, self.leftmost, self.offsets, self.data
        return self._run(symmetric_spmm, work, y, *matrix, x, width, lanes)


class SymmetricCandidate(Candidate):
    storage, needs_symmetry = Symmetric, True

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self:
        half, height = (survey.csr.nnz + survey.csr.shape[0]) // 2, survey.csr.shape[0]
        offset = survey.offset_bytes if for_vectors else survey.index_bytes
        return cls(for_vectors, half, offset * half + 2 * survey.index_bytes * height)

    def build(self, csr: Csr) -> list[Part]:
        return [Symmetric.from_csr(csr, narrow=self.compressed)]
