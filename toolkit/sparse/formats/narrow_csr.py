"""The tuner's CSR: with 16-bit indices and encoded values, or as the rest of another format."""

from typing import Self

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats.narrow_csr import narrow_csr_spmv, narrow_rows
from tensorsmith.kernels.sparse.formats.sell_convert import OFFSET_LIMIT
from tensorsmith.sparse.arrays import INT64, UINT16
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.part import CodedPart, Part
from tensorsmith.sparse.formats.survey import Survey
from tensorsmith.sparse.select import new_diagonal_marks, on_diagonals


def narrow_indices(csr: Csr) -> tuple[Array, Array]:
    """The kernel's `bases` and `offsets`. The latter are `csr.indices` if a row is too wide."""
    index = csr.indices.dtype
    bases = np.empty(0 if csr.shape[1] <= OFFSET_LIMIT else csr.shape[0], index)
    offsets = np.empty(csr.nnz, UINT16)
    if narrow_rows(threads.split(csr.work // 2), csr.indptr, csr.indices, bases, offsets):
        return np.empty(0, index), csr.indices
    return bases, offsets


def describe_offsets(name: str, offsets: Array) -> list[str]:
    return [name, "16-bit indices"] if offsets.dtype == UINT16 else [name]


class NarrowCsr(CodedPart):
    """Compressed CSR. As another format's remainder, it skips empty rows and adds to y."""

    name = "csr"

    def __init__(self, csr: Csr, is_remainder: bool) -> None:
        super().__init__(csr.shape, csr.data)
        indptr, self.targets = csr.indptr.copy(), np.empty(0, csr.indptr.dtype)
        if is_remainder:
            self.targets = np.flatnonzero(indptr[1:] > indptr[:-1]).astype(indptr.dtype)
            indptr = np.append(indptr[self.targets], indptr[-1:])
        rows = Csr((len(indptr) - 1, csr.shape[1]), indptr, csr.indices, csr.data)
        self.indptr, self.work, (self.bases, offsets) = indptr, rows.work, narrow_indices(rows)
        self.offsets = offsets.copy() if offsets is csr.indices and not is_remainder else offsets

    def describe(self) -> list[str]:
        return describe_offsets(self.name, self.offsets)

    def arrays(self) -> tuple[Array, ...]:
        return self.indptr, self.bases, self.targets, self.offsets, self.data

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        return narrow_csr_spmv(threads.split(self.work), *self.arrays(), self.table, x, y)


def remainder(csr: Csr, left_out: tuple[int, ...], shortest: int) -> list[Part]:
    """The entries off the diagonals `left_out`, in rows of `shortest` entries or more, if any."""
    wanted = new_diagonal_marks(csr.shape)
    wanted.fill(1)
    wanted[np.array(left_out, INT64) + csr.shape[0] - 1] = 0
    rest = Csr(csr.shape, *on_diagonals(csr.shape, csr.arrays(), wanted, shortest))
    return [NarrowCsr(rest, is_remainder=True)] if rest.nnz else []


class CsrCandidate(Candidate):
    """CSR for the tuner. Unless it is compressed, that is the matrix itself."""

    storage = Csr

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self | None:
        nnz, indptr = survey.csr.nnz, survey.csr.indptr
        return cls(True, nnz, indptr.nbytes + survey.offset_bytes * nnz) if for_vectors else None

    def build(self, csr: Csr) -> list[Part]:
        return [NarrowCsr(csr, is_remainder=False)]
