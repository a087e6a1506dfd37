"""What a matrix looks like, from its row lengths and one sample of its entries."""

import numpy as np

from tensorsmith.kernels.sparse.formats.sell_convert import OFFSET_LIMIT
from tensorsmith.sparse.arrays import INT64, segments_of
from tensorsmith.sparse.formats.csr import Csr

_SAMPLE = 4096


class Survey:
    """A survey of a sorted matrix with entries. `rows` and `columns` are those of the sample."""

    def __init__(self, csr: Csr) -> None:
        self.csr, self.is_whole = csr, csr.nnz <= _SAMPLE
        if self.is_whole:
            self.sample = np.arange(csr.nnz)
        else:
            self.sample = np.sort(np.random.default_rng(0).integers(csr.nnz, size=_SAMPLE))
        self.rows = segments_of(csr.indptr, self.sample)
        self.columns = csr.indices[self.sample].astype(INT64)
        # From the first column of each sampled entry's row to its last.
        self.widths = (
            csr.indices[csr.indptr[self.rows + 1] - 1] - csr.indices[csr.indptr[self.rows]]
        )
        self.longest_row = int(np.diff(csr.indptr).max())
        self.index_bytes = csr.indices.itemsize
        # Of a column index, if it is counted from its row's first.
        self.offset_bytes = 2 if self.widths.max() < OFFSET_LIMIT else self.index_bytes
