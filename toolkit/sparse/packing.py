"""Parts of a sound, sorted CSR matrix, and its indices in 16 bits."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.packed_rows import narrow_rows
from tensorsmith.kernels.sparse.select import select_entries
from tensorsmith.kernels.sparse.sell_convert import OFFSET_LIMIT
from tensorsmith.sparse import regroup
from tensorsmith.sparse.arrays import UINT16, require_entries
from tensorsmith.sparse.formats.csr import Csr


def select(csr: Csr, wanted: Array, shortest: int = 0) -> Csr:
    """The entries on the diagonals marked in `wanted`, of rows with `shortest` entries or more."""
    task, indptr = threads.split(csr.work), np.empty_like(csr.indptr)
    choose = select_entries[indptr.dtype, csr.data.dtype]
    choose(task, *csr.arrays(), shortest, wanted, indptr, indptr, np.empty(0, csr.data.dtype))
    nnz = regroup.counts_to_indptr(indptr)
    require_entries(csr.shape, nnz, nnz * (indptr.itemsize + csr.data.itemsize))
    indices, data = np.empty(nnz, indptr.dtype), np.empty(nnz, csr.data.dtype)
    if nnz:
        choose(task, *csr.arrays(), shortest, wanted, indptr, indices, data)
    return Csr(csr.shape, indptr, indices, data, canonical=True)


def narrow_indices(csr: Csr) -> tuple[Array, Array]:
    """The bases and offsets of `packed_rows`: `csr.indices` itself if a row is too wide."""
    index = csr.indices.dtype
    bases = np.empty(0 if csr.shape[1] <= OFFSET_LIMIT else csr.shape[0], index)
    offsets = np.empty(csr.nnz, UINT16)
    if narrow_rows[index, UINT16](
        threads.split(csr.work // 2), csr.indptr, csr.indices, bases, offsets
    ):
        return np.empty(0, index), csr.indices
    return bases, offsets
