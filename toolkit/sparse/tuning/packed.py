"""CSR with compressed indices and values: a whole tuned matrix, or what another format leaves."""

import copy
from typing import Self

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.packed_rows import packed_times_vector
from tensorsmith.sparse import packing
from tensorsmith.sparse.coding import Coding, plain
from tensorsmith.sparse.formats.csr import Csr


class PackedRows:
    """Multiplies vectors only. As a remainder it holds just the rows with entries, and adds to y."""

    def __init__(self, csr: Csr, is_remainder: bool) -> None:
        indptr, self.targets = csr.indptr.copy(), np.empty(0, csr.indptr.dtype)
        if is_remainder:
            self.targets = np.flatnonzero(indptr[1:] > indptr[:-1]).astype(indptr.dtype)
            indptr = np.append(indptr[self.targets], indptr[-1:])
        rows = Csr((len(indptr) - 1, csr.shape[1]), indptr, csr.indices, csr.data)
        self.bases, offsets = packing.narrow_indices(rows)
        self.offsets = offsets.copy() if offsets is csr.indices and not is_remainder else offsets
        self.indptr, self.work = indptr, rows.work
        self.data, self.coding = csr.data, plain(csr.data.dtype)

    def with_data(self, data: Array, coding: Coding) -> Self:
        twin = copy.copy(self)
        twin.data, twin.coding = data, coding
        return twin

    def arrays(self) -> tuple[Array, ...]:
        return self.indptr, self.bases, self.targets, self.offsets, self.data

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        coding = self.coding
        multiply = packed_times_vector[self.indptr.dtype, self.offsets.dtype, coding.key, y.dtype]
        return multiply(threads.split(self.work), *self.arrays(), coding.table, x, y)
