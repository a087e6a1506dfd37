"""Sliced ELL: rows of similar length side by side, each slice padded to its longest."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats import sell_convert
from tensorsmith.kernels.sparse.formats.sell_convert import BASE, HEADER, SLICE, STEPS
from tensorsmith.kernels.sparse.formats.sell_product import sell_spmm, sell_spmv
from tensorsmith.kernels.sparse.formats.sell_transposed import (
    sell_transposed_spmm,
    sell_transposed_spmv,
)
from tensorsmith.sparse import regroup, spmm
from tensorsmith.sparse.arrays import INT64, UINT16, Shape, new_compressed, segments_of
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.coded import CodedStorage, require_padding
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.narrow_csr import describe_offsets, remainder
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.survey import Survey


class Sell(CodedStorage):
    """`layout` is the rows, lengths, headers, starts and offsets that `sell_convert` describes."""

    __slots__ = ("entries", "layout")

    name = "sell"
    sorts_rows = True

    def __init__(self, shape: Shape, layout: tuple[Array, ...], data: Array, entries: int) -> None:
        super().__init__(shape, data)
        self.layout, self.entries = layout, entries

    @classmethod
    def room_of_slices(cls, steps: Array) -> Array:
        """The steps to store for each slice, given those that it needs."""
        return steps

    @classmethod
    def from_csr(cls, csr: Csr, longest: int | None = None, most_slots: int | None = None) -> Self:
        """Rows of more than `longest` entries are left empty."""
        index, slices = csr.indices.dtype, -(-csr.shape[0] // SLICE)
        rows, lengths = (memory.allocate((slices * SLICE,), index, zeroed=True) for _ in range(2))
        headers, task = np.empty((slices, HEADER), index), threads.split(csr.work)
        limit = csr.nnz if longest is None else longest
        sell_convert.order_rows(task, csr.indptr, limit, cls.sorts_rows, rows, lengths)
        too_wide = sell_convert.describe_slices(
            task, csr.indptr, csr.indices, rows, lengths, headers
        )

        starts = np.zeros(slices + 1, INT64)
        np.cumsum(cls.room_of_slices(headers[:, STEPS]), dtype=INT64, out=starts[1:])
        slots, offset = starts.item(-1) * SLICE, index if too_wide else UINT16
        if most_slots is not None and slots > most_slots:
            raise UnsuitableError(f"its padding would make {slots / csr.nnz:.1f} times the entries")
        require_padding(cls.name, slots * (offset.itemsize + csr.data.itemsize), csr)
        layout = rows, lengths, headers, starts, np.empty(slots, offset)
        data = np.empty(slots, csr.data.dtype)
        sell_convert.fill_slices(task, *csr.arrays(), *layout, data)
        return cls(csr.shape, layout, data, csr.nnz if longest is None else int(lengths.sum()))

    @property
    def nnz(self) -> int:
        return self.entries

    def describe(self) -> list[str]:
        return describe_offsets(self.name, self.layout[-1])

    def arrays(self) -> tuple[Array, ...]:
        return *self.layout, self.data

    def positions(self, slots: Array) -> tuple[Array, Array]:
        rows, lengths, headers, starts, offsets = self.layout
        steps, lanes = np.divmod(slots, SLICE)
        slices = segments_of(starts, steps)
        positions = slices * SLICE + lanes
        filled = steps - starts[slices] < lengths[positions]
        return rows[positions[filled]], headers[slices[filled], BASE] + offsets[slots[filled]]

    def rows_as_csr(self) -> Csr:
        rows, lengths = self.layout[:2]
        indptr, indices, data = new_compressed(self.shape, self.entries, self.data.dtype)
        task = threads.split(self.entries + 2 * len(rows))
        sell_convert.count_rows(task, rows, lengths, indptr)
        regroup.counts_to_indptr(indptr)
        sell_convert.empty_slices(task, *self.arrays(), indptr, indices, data)
        return Csr(self.shape, indptr, indices, data, canonical=True)

    def spmv(self, x: Array, y: Array) -> int:
        return sell_spmv(
            threads.split(self.entries + len(y)), *self.layout, self.data, self.table, x, y
        )

    def spmm(self, x: Array, y: Array) -> int:
        task, lanes = spmm.plan_block(self.entries, y)
        return sell_spmm(task, *self.arrays(), x, y.shape[1], y, lanes)

    def transposed_product(self, x: Array, y: Array) -> int:
        operands = *self.arrays(), x
        if x.ndim == 1:
            return spmm.scatter_vector(sell_transposed_spmv, operands, self.entries, len(x), y)

        def columns_at(step: int) -> Array:
            return self.positions(np.arange(0, self.data.size, step))[1]

        return spmm.scatter_block(sell_transposed_spmm, operands, self.nnz, len(x), y, columns_at)


def most_slots_for(nnz: int) -> int:
    """The most slots to allow.

    More padding never wins, and would break the tuner's memory bound.
    """
    return int(1.35 * nnz) + 1024


@dataclass(frozen=True)
class SellCandidate(Candidate):
    """Rows of over `longest` entries, which would pad their slices, go to a remainder in CSR."""

    storage, always_timed, is_safe_guess = Sell, True, True

    longest: int | None = None
    most_slots: int | None = None

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self:
        nnz, height = survey.csr.nnz, survey.csr.shape[0]
        long_row, index_bytes = max(64, 8 * nnz // height), survey.offset_bytes * nnz + 3 * height
        longest = long_row if for_vectors and survey.longest_row > long_row else None
        return cls(for_vectors, nnz, index_bytes, longest=longest, most_slots=most_slots_for(nnz))

    @classmethod
    def demand(cls, proposed: Self | None, for_vectors: bool) -> Self:
        return replace(proposed or cls(for_vectors), most_slots=None)

    def build(self, csr: Csr) -> list[Part]:
        sliced = Sell.from_csr(csr, self.longest, self.most_slots)
        return [sliced, *remainder(csr, (), self.longest + 1)] if self.longest else [sliced]
