"""Sliced ELL: rows of similar length side by side, each slice padded to its longest."""

from typing import Self

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse import sell_convert
from tensorsmith.kernels.sparse.sell_convert import BASE, HEADER, SLICE, STEPS
from tensorsmith.kernels.sparse.sell_product import sell_times_block, sell_times_vector
from tensorsmith.sparse import dense_product, regroup
from tensorsmith.sparse.arrays import INT64, UINT16, Shape, new_compressed, segments_of
from tensorsmith.sparse.formats.coded import CodedStorage, require_padding
from tensorsmith.sparse.formats.csr import Csr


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
        sell_convert.order_rows[index](task, csr.indptr, limit, cls.sorts_rows, rows, lengths)
        describe = sell_convert.describe_slices[index]
        too_wide = describe(task, csr.indptr, csr.indices, rows, lengths, headers)

        starts = np.zeros(slices + 1, INT64)
        np.cumsum(cls.room_of_slices(headers[:, STEPS]), dtype=INT64, out=starts[1:])
        slots, offset = starts.item(-1) * SLICE, index if too_wide else UINT16
        if most_slots is not None and slots > most_slots:
            raise UnsuitableError(f"its padding would make {slots / csr.nnz:.1f} times the entries")
        require_padding(cls.name, slots * (offset.itemsize + csr.data.itemsize), csr)
        layout = rows, lengths, headers, starts, np.empty(slots, offset)
        data = np.empty(slots, csr.data.dtype)
        sell_convert.fill_slices[index, data.dtype, offset](task, *csr.arrays(), *layout, data)
        return cls(csr.shape, layout, data, csr.nnz if longest is None else int(lengths.sum()))

    @property
    def nnz(self) -> int:
        return self.entries

    @property
    def offsets(self) -> Array:
        return self.layout[-1]

    def arrays(self) -> tuple[Array, ...]:
        return *self.layout, self.data

    def positions(self, slots: Array) -> tuple[Array, Array]:
        rows, lengths, headers, starts, offsets = self.layout
        steps, lanes = np.divmod(slots, SLICE)
        slices = segments_of(starts, steps)
        places = slices * SLICE + lanes
        filled = steps - starts[slices] < lengths[places]
        return rows[places[filled]], headers[slices[filled], BASE] + offsets[slots[filled]]

    def rows_as_csr(self) -> Csr:
        rows, lengths = self.layout[:2]
        indptr, indices, data = new_compressed(self.shape, self.entries, self.data.dtype)
        task = threads.split(self.entries + 2 * len(rows))
        sell_convert.count_rows[rows.dtype, indptr.dtype](task, rows, lengths, indptr)
        regroup.counts_to_indptr(indptr)
        empty = sell_convert.empty_slices[rows.dtype, self.offsets.dtype, data.dtype, indptr.dtype]
        empty(task, *self.arrays(), indptr, indices, data)
        return Csr(self.shape, indptr, indices, data, canonical=True)

    def times_vector(self, x: Array, y: Array) -> int:
        layout, coding = self.layout, self.coding
        multiply = sell_times_vector[layout[0].dtype, layout[-1].dtype, coding.key, y.dtype]
        return multiply(
            threads.split(self.entries + len(y)), *layout, self.data, coding.table, x, y
        )

    def times_block(self, x: Array, y: Array) -> int:
        task, lanes = dense_product.plan_block(self.entries, y)
        multiply = sell_times_block[self.layout[0].dtype, self.offsets.dtype, y.dtype, lanes]
        return multiply(task, *self.arrays(), x, y.shape[1], y, lanes)
