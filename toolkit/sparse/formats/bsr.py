"""Block rows: CSR over small dense blocks, in SciPy's layout."""

import functools
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, value_dtype
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.target import accumulator_bytes
from tensorsmith.kernels.sparse.formats.bsr_convert import LARGEST_BLOCK, merge_rows, split_blocks
from tensorsmith.kernels.sparse.formats.bsr_product import bsr_spmm, bsr_spmv
from tensorsmith.kernels.sparse.formats.bsr_transposed import (
    bsr_transposed_spmm,
    bsr_transposed_spmv,
)
from tensorsmith.kernels.status import BROKEN
from tensorsmith.sparse import spmm
from tensorsmith.sparse.arrays import (
    INT32,
    VALUE_STRIDES,
    Shape,
    index_dtype,
    matrix_shape,
    new_compressed,
    no_table,
    stored_array,
)
from tensorsmith.sparse.assembly import count_then_fill
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.coded import CodedStorage, require_padding
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.survey import Survey

_SAMPLED_ROWS = 256
_SAMPLED_ENTRIES = 1 << 16
# A block of up to this many values is one vector; a larger one is taken a row at a time.
_MOST_LANES = 36
_TALLEST_TILE = 6


def _find_block_size(csr: Csr, itemsize: int) -> tuple[int, float]:
    """The size of square block that needs the fewest bytes, and its values for each entry."""
    best, best_fill, fewest = 1, 1.0, itemsize + 4.0
    for size in range(2, LARGEST_BLOCK + 1):
        if csr.shape[0] % size or csr.shape[1] % size or not csr.nnz:
            continue
        block_rows = csr.shape[0] // size
        step = max(1, min(block_rows // _SAMPLED_ROWS, csr.nnz // _SAMPLED_ENTRIES)) | 1
        tops = np.arange(0, block_rows, step) * size
        task, counts = (
            threads.split(2 * csr.work // step),
            np.empty(len(tops) + 1, csr.indptr.dtype),
        )
        totals = threads.for_each_chunk(task)
        merge_rows(
            task, *csr.arrays(), size, step, totals, counts, counts, np.empty(0, csr.data.dtype)
        )
        if entries := int((csr.indptr[tops + size] - csr.indptr[tops]).sum()):
            fill = int(totals.sum()) * size**2 / entries
            if (nbytes := fill * (itemsize + 4 / size**2)) < fewest:
                best, best_fill, fewest = size, fill, nbytes
    return best, best_fill


@functools.lru_cache(maxsize=256)
def _largest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in range(1, most + 1) if number % divisor == 0)


@functools.lru_cache(maxsize=256)
def product_constants(block: tuple[int, int], columns: int, itemsize: int) -> dict[str, int]:
    """The constants of `bsr_spmv` for one column, or else of `bsr_spmm`, in the kernel's order."""
    height, width = block
    if columns == 1:
        if height == 1 or height * width > _MOST_LANES:
            height, width = 1, _largest_divisor(width, 8)
        return {"tile_rows": height, "tile_columns": width, "lanes": height * width}
    rows, lanes = _largest_divisor(height, _TALLEST_TILE), spmm.lanes_for(columns, itemsize)
    while lanes > 1 and 2 * lanes * rows * itemsize > accumulator_bytes() * 3 // 2:
        lanes //= 2
    return {"tile_rows": rows, "lanes": lanes}


class Bsr(CodedStorage):
    """`grid` is the pattern of the blocks; its values are unused."""

    __slots__ = ("block", "grid")

    name = "bsr"

    def __init__(self, shape: Shape, grid: Csr, blocks: Array) -> None:
        self.shape, self.data, self.table = shape, blocks, no_table(blocks.dtype)
        self.grid, self.block = grid, blocks.shape[1:]

    @classmethod
    def view(cls, matrix: Any) -> Self | None:
        shape, blocks = matrix_shape(matrix), matrix.data
        if type(blocks) is not np.ndarray or blocks.ndim != 3 or not blocks.flags.c_contiguous:
            return None
        count, height, width = blocks.shape
        if not height or not width or shape[0] % height or shape[1] % width:
            return None
        cells = shape[0] // height, shape[1] // width
        grid = Csr.around(cells, matrix.indptr, matrix.indices, matrix.indices)
        if grid is None or grid.nnz != count or blocks.dtype not in VALUE_STRIDES:
            return None
        return cls(shape, grid, blocks)

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        if (own := cls.view(matrix)) is not None:
            return own
        shape, blocks = matrix_shape(matrix), stored_array(matrix.data, "data", 3)
        count, height, width = blocks.shape
        if not height or not width or shape[0] % height or shape[1] % width:
            raise ValueError(f"blocks of {height} x {width} do not divide the shape {shape}")
        indptr, indices = matrix.indptr, matrix.indices
        cells = shape[0] // height, shape[1] // width
        grid = Csr.wrap(SimpleNamespace(shape=cells, indptr=indptr, indices=indices, data=indices))
        if (used := len(grid.indices)) > count:
            raise ValueError(f"indptr[-1] is {used}, but there are {count} blocks")
        return cls(shape, grid, memory.contiguous(blocks[:used], value_dtype(blocks.dtype)))

    @classmethod
    def from_csr(cls, csr: Csr, size: int | None = None) -> Self:
        size = size or _find_block_size(csr, csr.data.itemsize)[0]
        cells, task = (csr.shape[0] // size, csr.shape[1] // size), threads.split(2 * csr.work)
        merge = partial(merge_rows, task, *csr.arrays(), size, 1)
        block, index = np.dtype((csr.data.dtype, (size, size))), index_dtype(*csr.shape, csr.nnz)

        def count(totals: Array, indptr: Array) -> None:
            merge(totals, indptr, indptr, np.empty(0, block))
            require_padding(cls.name, int(totals.sum()) * (block.itemsize + index.itemsize), csr)

        indptr, indices, blocks = count_then_fill(cells, block, task, count, merge, index)
        return cls(csr.shape, Csr(cells, indptr, indices, indices, canonical=True), blocks)

    def export(self) -> Any:
        return self.grid.with_data(self.data).export_as(self.name, self.shape)

    @property
    def nnz(self) -> int:
        return int(len(self.grid.indices) * self.block[0] * self.block[1])

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.grid.indptr, self.grid.indices, self.data

    def describe(self) -> list[str]:
        return ["bsr {} x {}".format(*self.block)]

    def check(self) -> None:
        self.grid.check()

    def rows_as_csr(self, index: DType = INT32) -> Csr:
        self.check()
        arrays = new_compressed(self.shape, self.nnz, self.data.dtype, index)
        split_blocks(threads.split(self.nnz + self.shape[0]), *self.arrays(), *self.block, *arrays)
        return Csr(self.shape, *arrays, self.grid.canonical)

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        if self.block == (1, 1) and self.data.dtype == y.dtype:
            return self.grid.with_data(self.data.reshape(-1)).multiply(x, y, transpose)
        if x.ndim == 1 and not transpose:
            status = self.spmv(x, y)
        else:
            status = super().multiply(x, y, transpose)
        if status & BROKEN:
            self.grid.refuse()
        return status

    def spmv(self, x: Array, y: Array) -> int:
        (height, width), indptr, indices = self.block, self.grid.indptr, self.grid.indices
        task = threads.split(len(indices) * height * width // 2 + len(y))
        matrix = indptr, indices, self.data, self.table, height, width
        return bsr_spmv(task, *matrix, x, y, *product_constants(self.block, 1, y.itemsize).values())

    def spmm(self, x: Array, y: Array) -> int:
        task, _ = spmm.plan_block(self.nnz, y)
        constants = product_constants(self.block, y.shape[1], y.itemsize).values()
        return bsr_spmm(task, *self.arrays(), *self.block, x, y.shape[1], y, *constants)

    def transposed_product(self, x: Array, y: Array) -> int:
        (height, width), matrix = self.block, (*self.arrays(), *self.block)
        if x.ndim == 1:
            operands = *matrix, _largest_divisor(width, 8), x
            return spmm.scatter_vector(bsr_transposed_spmv, operands, self.nnz, len(x), y)

        def columns_at(step: int) -> Array:
            blocks = np.arange(0, self.nnz, step) // (height * width)
            columns: Array = self.grid.indices[blocks] * width
            return columns

        return spmm.scatter_block(
            bsr_transposed_spmm, (*matrix, x), self.nnz, len(x), y, columns_at
        )


class BsrCandidate(Candidate):
    """Its blocks are `rows_served` on a side."""

    storage, multiplies_padding, is_safe_guess = Bsr, True, True

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self | str:
        size, fill = _find_block_size(survey.csr, survey.csr.data.itemsize)
        if size == 1:
            return "no size of block saves bytes"
        slots = round(fill * survey.csr.nnz)
        indices = slots // size**2 + survey.csr.shape[0] // size
        return cls(for_vectors, slots, survey.index_bytes * indices, size)

    def build(self, csr: Csr) -> list[Part]:
        return [Bsr.from_csr(csr, self.rows_served)]
