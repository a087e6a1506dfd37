"""Row runs: one column index for each run of neighbouring entries."""

from typing import Self

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse import rle
from tensorsmith.sparse import dense_product, regroup
from tensorsmith.sparse.arrays import Shape, new_compressed, require_entries, segments_of
from tensorsmith.sparse.formats.coded import CodedStorage
from tensorsmith.sparse.formats.csr import Csr


class Rle(CodedStorage):
    """`runs` is the row_runs, columns and starts that the kernels describe."""

    __slots__ = ("runs",)

    name = "rle"

    def __init__(self, shape: Shape, runs: tuple[Array, Array, Array], data: Array) -> None:
        super().__init__(shape, data)
        self.runs = runs

    @classmethod
    def from_csr(cls, csr: Csr) -> Self:
        require_entries(csr.shape, csr.nnz, csr.nbytes + csr.indices.nbytes)
        index, task = csr.indices.dtype, threads.split(csr.work)
        row_runs = np.empty_like(csr.indptr)
        rle.count_runs[index](task, csr.indptr, csr.indices, row_runs)
        count = regroup.counts_to_indptr(row_runs)
        runs = row_runs, np.empty(count, index), np.empty(count + 1, index)
        runs[2][-1], data = csr.nnz, np.empty_like(csr.data)
        rle.fill_runs[index, data.dtype](task, *csr.arrays(), *runs, data)
        return cls(csr.shape, runs, data)

    @property
    def nnz(self) -> int:
        return int(self.runs[2].item(-1))

    def arrays(self) -> tuple[Array, ...]:
        return *self.runs, self.data

    def positions(self, slots: Array) -> tuple[Array, Array]:
        row_runs, columns, starts = self.runs
        runs = segments_of(starts, slots)
        return segments_of(row_runs, runs), columns[runs] + (slots - starts[runs])

    def rows_as_csr(self) -> Csr:
        arrays = new_compressed(self.shape, self.nnz, self.data.dtype)
        expand = rle.expand_runs[self.runs[0].dtype, self.data.dtype, arrays[0].dtype]
        expand(threads.split(self.nnz + self.shape[0]), *self.arrays(), *arrays)
        return Csr(self.shape, *arrays, canonical=True)

    def times_vector(self, x: Array, y: Array) -> int:
        multiply = rle.rle_times_vector[self.runs[0].dtype, self.coding.key, y.dtype]
        task = threads.split(self.nnz + 4 * len(y))
        return multiply(task, *self.runs, self.data, self.coding.table, x, y)

    def times_block(self, x: Array, y: Array) -> int:
        task, lanes = dense_product.plan_block(self.nnz, y)
        multiply = rle.rle_times_block[self.runs[0].dtype, y.dtype, lanes]
        return multiply(task, *self.arrays(), x, y.shape[1], y, lanes)
