"""Diagonals, in SciPy's layout: `data[k, column]` lies on the diagonal `offsets[k]`."""

import functools
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, value_dtype
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.target import accumulator_bytes
from tensorsmith.kernels.sparse.formats.dia_convert import (
    fill_diagonals,
    list_diagonals,
    mark_diagonals,
)
from tensorsmith.kernels.sparse.formats.dia_product import dia_spmm, dia_spmv
from tensorsmith.sparse import spmm
from tensorsmith.sparse.arrays import (
    INT64,
    VALUE_STRIDES,
    Shape,
    index_array,
    index_dtype,
    matrix_shape,
    stored_array,
)
from tensorsmith.sparse.assembly import count_then_fill
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.coded import CodedStorage, require_padding
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.formats.narrow_csr import remainder
from tensorsmith.sparse.formats.part import Part
from tensorsmith.sparse.formats.survey import Survey
from tensorsmith.sparse.scipy_adapter import scipy_array
from tensorsmith.sparse.select import new_diagonal_marks

# A diagonal this full costs fewer bytes, zeros and all, than its entries would with their indices.
_FULL = 0.5


def _plan(shape: Shape, length: int, offsets: Array, transpose: bool) -> tuple[Array, int]:
    """The plan that `dia_product` describes, and the number of cells inside the matrix."""
    height, width = shape[0], min(shape[1], length)
    offsets = np.clip(offsets.astype(object), -height, width).astype(INT64)
    left = np.maximum(offsets, 0)
    right = np.maximum(left, np.minimum(offsets, width - height) + height)
    strips = np.arange(len(offsets)) * length
    if transpose:
        plan = np.column_stack((left, right, strips, -offsets))
    else:
        plan = np.column_stack((left - offsets, right - offsets, strips + offsets, offsets))
    return plan, int((right - left).sum())


# For a few diagonals, working out the plan would take longer than a small product.
@functools.lru_cache(maxsize=64)
def _remembered_plan(
    shape: Shape, length: int, offsets: tuple[int, ...], transpose: bool
) -> tuple[Array, int]:
    return _plan(shape, length, np.array(offsets, object), transpose)


class Dia(CodedStorage):
    __slots__ = ("length", "offsets")

    name = "dia"

    def __init__(self, shape: Shape, offsets: Array, strips: Array) -> None:
        super().__init__(shape, strips)
        self.offsets, self.length = offsets, strips.shape[1]

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        shape, strips = matrix_shape(matrix), stored_array(matrix.data, "data", 2)
        offsets = index_array(matrix.offsets, "offsets")
        if len(offsets) != len(strips):
            raise ValueError(f"the matrix has {len(offsets)} offsets for {len(strips)} diagonals")
        return cls(shape, offsets, memory.contiguous(strips, value_dtype(strips.dtype)))

    @classmethod
    def view(cls, matrix: Any) -> Self | None:
        strips = matrix.data
        is_usual = type(strips) is np.ndarray and strips.flags.c_contiguous
        return cls.wrap(matrix) if is_usual and strips.dtype in VALUE_STRIDES else None

    @classmethod
    def from_csr(cls, csr: Csr, offsets: Array | None = None) -> Self:
        """Convert sorted rows. With `offsets`, which must rise, other diagonals are left out."""
        (height, width), task = csr.shape, threads.split(csr.work)
        strip_bytes = width * csr.data.itemsize
        if not csr.nnz:
            offsets = np.empty(0, INT64)
        if offsets is None:
            require_padding("one diagonal of dia", strip_bytes, csr)
            used = new_diagonal_marks(csr.shape)
            mark_diagonals(task, csr.indptr, csr.indices, used)
            offsets = np.flatnonzero(used) - (height - 1)
        require_padding(cls.name, len(offsets) * strip_bytes, csr)
        strips = np.zeros((len(offsets), width), csr.data.dtype)
        fill_diagonals(task, *csr.arrays(), offsets, strips, width)
        return cls(csr.shape, offsets.astype(index_dtype(*csr.shape)), strips)

    def export(self) -> Any:
        return scipy_array(self.name, self.shape, offsets=self.offsets, data=self.data)

    def _plan(self, transpose: bool) -> tuple[Array, int]:
        if len(self.offsets) > 256:
            return _plan(self.shape, self.length, self.offsets, transpose)
        return _remembered_plan(self.shape, self.length, tuple(self.offsets.tolist()), transpose)

    @property
    def nnz(self) -> int:
        return self._plan(False)[1]

    def arrays(self) -> tuple[Array, Array]:
        return self.offsets, self.data

    def rows_as_csr(self) -> Csr:
        plan, nnz = self._plan(False)
        order = np.argsort(plan[:, -1], kind="stable")
        offsets = plan[order, -1]
        source = offsets, order, self.data, self.length, min(self.length, self.shape[1])
        task = threads.split(nnz + self.shape[0])
        write = partial(list_diagonals, task, *source)
        arrays = count_then_fill(self.shape, self.data.dtype, task, None, write)
        return Csr(self.shape, *arrays, bool((offsets[1:] > offsets[:-1]).all()))

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        if x.ndim == 1:
            return self.spmv(x, y, transpose)
        return self.spmm(spmm.c_ordered(x), y, transpose)

    def spmv(self, x: Array, y: Array, transpose: bool = False) -> int:
        plan, nnz = self._plan(transpose)
        lanes = min(32, accumulator_bytes() // y.itemsize)
        return dia_spmv(threads.split(nnz // 4 + len(y)), plan, self.data, self.table, x, y, lanes)

    def spmm(self, x: Array, y: Array, transpose: bool = False) -> int:
        plan, nnz = self._plan(transpose)
        task, lanes = spmm.plan_block(nnz, y)
        return dia_spmm(task, plan, self.data, x, y.shape[1], y, lanes)


@dataclass(frozen=True)
class DiaCandidate(Candidate):
    """DIA for the tuner. With `diagonals`, the entries on others go to a remainder in CSR."""

    storage, multiplies_padding, prefers_table = Dia, True, True
    is_safe_guess = True

    diagonals: tuple[int, ...] | None = None

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self | str:
        csr, sampled = survey.csr, len(survey.sample)
        offsets, counts = np.unique(survey.columns - survey.rows, return_counts=True)
        is_full = counts * (csr.nnz / sampled) >= _FULL * max(csr.shape)
        is_full &= (counts > 4) | survey.is_whole
        share, full = float(counts[is_full].sum() / sampled), tuple(offsets[is_full].tolist())
        if share < (0.5 if for_vectors else 1):
            return f"{share:.0%} of the entries lie on diagonals that are at least half full"
        rest = round((1 - share) * csr.nnz)
        slots, index_bytes = len(full) * csr.shape[1] + rest, 3 * survey.index_bytes * rest
        return cls(for_vectors, slots, index_bytes, diagonals=full if for_vectors else None)

    def build(self, csr: Csr) -> list[Part]:
        if self.diagonals is None:
            return super().build(csr)
        band = Dia.from_csr(csr, np.array(self.diagonals, INT64))
        is_whole = np.count_nonzero(band.data) == csr.nnz  # the values are numbers from 1
        return [band] if is_whole else [band, *remainder(csr, self.diagonals, 0)]
