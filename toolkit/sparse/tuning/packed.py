"""Forms that only a tuned operator holds. They compress, and multiply vectors only."""

import copy
import itertools
from typing import Self

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.packed_rows import packed_times_vector
from tensorsmith.kernels.sparse.tiled_coo import (
    PANEL,
    TALLEST_BAND,
    sort_into_tiles,
    tiles_times_vector,
)
from tensorsmith.sparse import packing, regroup
from tensorsmith.sparse.arrays import INT64
from tensorsmith.sparse.coding import Coding, plain
from tensorsmith.sparse.formats.csr import Csr

# Every band reads x once, so there are only enough of them to share out.
_BANDS_PER_THREAD = 3


class _Packed:
    def __init__(self, data: Array, work: int) -> None:
        self.data, self.coding, self.work = data, plain(data.dtype), work

    def with_data(self, data: Array, coding: Coding) -> Self:
        twin = copy.copy(self)
        twin.data, twin.coding = data, coding
        return twin


class PackedRows(_Packed):
    """CSR. As the remainder of another format it holds only rows with entries, and adds to y."""

    def __init__(self, csr: Csr, is_remainder: bool) -> None:
        indptr, self.targets = csr.indptr.copy(), np.empty(0, csr.indptr.dtype)
        if is_remainder:
            self.targets = np.flatnonzero(indptr[1:] > indptr[:-1]).astype(indptr.dtype)
            indptr = np.append(indptr[self.targets], indptr[-1:])
        rows = Csr((len(indptr) - 1, csr.shape[1]), indptr, csr.indices, csr.data)
        super().__init__(csr.data, rows.work)
        self.indptr, (self.bases, offsets) = indptr, packing.narrow_indices(rows)
        self.offsets = offsets.copy() if offsets is csr.indices and not is_remainder else offsets

    def arrays(self) -> tuple[Array, ...]:
        return self.indptr, self.bases, self.targets, self.offsets, self.data

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        coding = self.coding
        multiply = packed_times_vector[self.indptr.dtype, self.offsets.dtype, coding.key, y.dtype]
        return multiply(threads.split(self.work), *self.arrays(), coding.table, x, y)


class TiledCoo(_Packed):
    """The tiles that `tiled_coo` describes, for a matrix with entries."""

    def __init__(self, csr: Csr) -> None:
        super().__init__(np.empty_like(csr.data), 2 * csr.nnz)
        height, count = csr.shape[0], _BANDS_PER_THREAD * threads.team_size(self.work)
        shares = (np.arange(count) * csr.nnz // count).astype(csr.indptr.dtype)
        edges = np.union1d(np.searchsorted(csr.indptr, shares), [height]).tolist()
        cuts = [
            np.linspace(top, bottom, -(-(bottom - top) // TALLEST_BAND), endpoint=False)
            for top, bottom in itertools.pairwise(edges)
        ]
        self.bands = np.concatenate([*cuts, [height]]).astype(INT64)
        self.starts = np.zeros((len(self.bands) - 1) * -(-csr.shape[1] // PANEL) + 1, INT64)
        self.positions = np.empty(csr.nnz, np.uint32)
        sort = sort_into_tiles[csr.indices.dtype, csr.data.dtype, self.positions.dtype]
        source = self._task(), *csr.arrays(), self.bands
        sort(*source, self.starts[:-1], self.positions, self.data[:0])
        regroup.counts_to_indptr(self.starts)
        sort(*source, self.starts[:-1].copy(), self.positions, self.data)

    def _task(self) -> int:
        return threads.job(threads.team_size(self.work), len(self.bands) - 1)

    def arrays(self) -> tuple[Array, ...]:
        return self.bands, self.starts, self.positions, self.data

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        multiply = tiles_times_vector[self.positions.dtype, self.coding.key, y.dtype]
        return multiply(self._task(), *self.arrays(), self.coding.table, x, y)
