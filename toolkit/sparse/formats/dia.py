"""Diagonals, in SciPy's layout: `data[k, column]` lies on the diagonal `offsets[k]`."""

import functools
from typing import Any, Self

import numpy as np
import scipy.sparse

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, value_dtype
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.dia_convert import fill_diagonals, list_diagonals, mark_diagonals
from tensorsmith.kernels.sparse.dia_product import dia_times_block, dia_times_vector
from tensorsmith.kernels.vector import accumulator_bytes
from tensorsmith.sparse import dense_product, regroup
from tensorsmith.sparse.arrays import (
    INT64,
    Shape,
    index_array,
    index_dtype,
    matrix_shape,
    new_compressed,
    scipy_array,
    stored_array,
)
from tensorsmith.sparse.formats.coded import CodedStorage, require_padding
from tensorsmith.sparse.formats.csr import Csr

_EMPTY = scipy.sparse.dia_array((1, 1))
_BYTE = np.dtype(np.uint8)


def new_diagonal_marks(shape: Shape) -> Array:
    """A zero for each diagonal, from the lowest: offset `k` is at `k + shape[0] - 1`."""
    return memory.allocate((max(0, sum(shape) - 1),), _BYTE, zeroed=True)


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
    def from_csr(cls, csr: Csr, offsets: Array | None = None) -> Self:
        """With `offsets`, which must rise, entries on other diagonals are left out."""
        (height, width), index, task = csr.shape, csr.indices.dtype, threads.split(csr.work)
        strip_bytes = width * csr.data.itemsize
        if not csr.nnz:
            offsets = np.empty(0, INT64)
        if offsets is None:
            require_padding("one diagonal of dia", strip_bytes, csr)
            used = new_diagonal_marks(csr.shape)
            mark_diagonals[index](task, csr.indptr, csr.indices, used)
            offsets = np.flatnonzero(used) - (height - 1)
        require_padding(cls.name, len(offsets) * strip_bytes, csr)
        strips = np.zeros((len(offsets), width), csr.data.dtype)
        fill_diagonals[index, strips.dtype](task, *csr.arrays(), offsets, strips, width)
        return cls(csr.shape, offsets.astype(index_dtype(*csr.shape)), strips)

    def export(self) -> Any:
        return scipy_array(_EMPTY, self.shape, offsets=self.offsets, data=self.data)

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
        indptr, indices, data = new_compressed(self.shape, nnz, self.data.dtype)
        source = offsets, order, self.data, self.length, min(self.length, self.shape[1])
        write, task = list_diagonals[data.dtype, indptr.dtype], threads.split(nnz + self.shape[0])
        write(task, *source, indptr, indices, data[:0])
        if regroup.counts_to_indptr(indptr):
            write(task, *source, indptr, indices, data)
        return Csr(self.shape, indptr, indices, data, bool((offsets[1:] > offsets[:-1]).all()))

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        if x.ndim == 1:
            return self.times_vector(x, y, transpose)
        return self.times_block(dense_product.c_ordered(x), y, transpose)

    def times_vector(self, x: Array, y: Array, transpose: bool = False) -> int:
        plan, nnz = self._plan(transpose)
        lanes = min(32, accumulator_bytes() // y.itemsize)
        multiply = dia_times_vector[self.coding.key, y.dtype, lanes]
        return multiply(
            threads.split(nnz // 4 + len(y)), plan, self.data, self.coding.table, x, y, lanes
        )

    def times_block(self, x: Array, y: Array, transpose: bool = False) -> int:
        plan, nnz = self._plan(transpose)
        task, lanes = dense_product.plan_block(nnz, y)
        return dia_times_block[y.dtype, lanes](task, plan, self.data, x, y.shape[1], y, lanes)
