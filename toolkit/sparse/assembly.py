"""The drivers of kernels with a sparse result.

`count_then_fill` is for a result of any size: count, prefix sum, allocate, fill. Both passes take
the same chunks. The first puts each chunk's number of entries in `totals`, and may note a row's in
`indptr[row + 1]`. In the second a chunk starts at `sum_before(totals, chunk)`, and writes its
entries and `indptr[row + 1]` for its rows.

`Pieces` is for a result with no more entries than its operands, which would cost as much to count
as to write. It reads them once, in a few rounds. In each, the chunks write their pieces to spare
arrays, with each row's end in `ends[row + 1]` and their number of entries in `totals`. The pieces
are then joined in the result.
"""

import contextlib
import itertools
from collections.abc import Callable

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.interrupts import uninterrupted
from tensorsmith.kernels.sparse.pieces import cut_pieces, join_pieces
from tensorsmith.kernels.sparse.products.accumulator import WORKSPACE_GAP
from tensorsmith.sparse.arrays import INT32, INT64, Compressed, Shape, index_dtype, require_entries

Count = Callable[[Array, Array], object]
Fill = Callable[[Array, Array, Array, Array], object]

# A round's pieces should stay in cache, but threads that write to one huge page must take turns.
_ROUND_ENTRIES, _MOST_ROUNDS = 1 << 18, 16


def new_workspace(team: int, width: int, index: DType) -> Array:
    """A row accumulator's zero for each column, for each slot."""
    return memory.allocate((team, width + WORKSPACE_GAP), index, zeroed=True)


def count_then_fill(
    shape: Shape, dtype: DType, task: int, count: Count | None, fill: Fill, index: DType = INT32
) -> Compressed:
    """Call `count(totals, indptr)` and then `fill(totals, indptr, indices, data)`.

    Without a `count`, `fill` must count when its `data` is empty. Indices are at least as wide as
    `index`, and 64 bits wide where the shape or the count needs that.
    """
    totals = threads.for_each_chunk(task)
    indptr = memory.allocate((shape[0] + 1,), INT64 if index == INT64 else index_dtype(*shape))
    if count is None:
        fill(totals, indptr, indptr[:0], np.empty(0, dtype))
    else:
        count(totals, indptr)
    nnz = sum(totals.tolist())
    if index_dtype(nnz) is INT64:
        indptr = memory.contiguous(indptr, INT64)
    require_entries(shape, nnz, nnz * (indptr.itemsize + dtype.itemsize))
    indptr[0], indices, data = 0, np.empty(nnz, indptr.dtype), np.empty(nnz, dtype)
    if nnz:
        fill(totals, indptr, indices, data)
    else:
        indptr.fill(0)
    return indptr, indices, data


class Pieces:
    """The rows of one or two operands with a sound `indptr`. An entry is `weight` units of work."""

    def __init__(self, indptr: Array, other: Array | None = None, weight: int = 1) -> None:
        self._indptrs = indptr, indptr[:0] if other is None else other
        self._most = indptr.item(-1) + (0 if other is None else other.item(-1))
        self._work = weight * self._most + ROW_COST * len(indptr)
        self.team = threads.team_size(self._work)

    def fill(
        self,
        kernel: Callable[..., int],
        dtype: DType,
        *arguments: object,
        into: tuple[Array, ...] | None = None,
    ) -> Compressed | None:
        """Run `kernel(task, pieces, totals, ends, spare_indices, spare_data, *arguments)`.

        None if it reports anything. `into` may be the operand's own `indices` and `data`.
        """
        rounds = min(1 + self._most // _ROUND_ENTRIES, _MOST_ROUNDS)
        chunks = threads.chunk_count(self.team, self._work // rounds, per_thread=4)
        task, pieces = threads.job(self.team, chunks), np.empty((rounds * chunks + 1, 2), INT64)
        cut_pieces(*self._indptrs, pieces)
        room = max(b - a for a, b in itertools.pairwise(pieces[::chunks, 1].tolist()))
        indptr, totals = np.empty_like(self._indptrs[0]), threads.for_each_chunk(task)
        spare = np.empty(room, indptr.dtype), np.empty(room, dtype)
        # Only the pages that are written take memory.
        result = into or (np.empty(self._most, indptr.dtype), np.empty(self._most, dtype))
        indptr[0] = nnz = 0
        with uninterrupted() if into and rounds > 1 else contextlib.nullcontext():
            for first in range(0, rounds * chunks, chunks):
                some = pieces[first : first + chunks + 1]
                if kernel(task, some, totals, indptr, *spare, *arguments):
                    return None
                starts = [*itertools.accumulate(totals.tolist(), initial=nnz)]
                # More threads than two gain by clearing pages side by side.
                if self.team == 2 and not into:
                    for array in result:
                        memory.take_huge_pages(array[nnz : starts[-1]])
                join_pieces(task, some, indptr, *spare, np.array(starts, INT64), *result)
                nnz = starts[-1]
            if into:
                self._indptrs[0][...] = indptr
                return self._indptrs[0], into[0][:nnz], into[1][:nnz]
        return indptr, shortened(result[0], nnz), shortened(result[1], nnz)


def shortened(array: Array, length: int) -> Array:
    """The start of an array that nothing else uses. As in SciPy, at most half goes to waste."""
    if length >= len(array) // 2:
        return array[:length]
    array.resize(length, refcheck=False)
    return array
