"""Coordinates: a row, a column and a value for each entry, in any order."""

from typing import Any, NoReturn, Self

import numpy as np
import scipy.sparse

from tensorsmith.core.checks import Array
from tensorsmith.kernels import threads
from tensorsmith.kernels.sparse.row_indices import expand_rows
from tensorsmith.kernels.sparse.to_dense import spread_coordinates
from tensorsmith.kernels.sparse.validate import check_coordinates
from tensorsmith.kernels.status import BROKEN, OK, UNSORTED
from tensorsmith.sparse import dense_product, regroup
from tensorsmith.sparse.arrays import (
    Shape,
    are_ready,
    index_dtype,
    kernel_arrays,
    matrix_shape,
    new_cells,
    refuse_indices,
    require_entries,
    scipy_array,
)
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr

_EMPTY = scipy.sparse.coo_array((1, 1))


class Coo(Storage):
    """`canonical` is True where entries are known to rise strictly, row by row."""

    __slots__ = ("canonical", "columns", "rows")

    name = "coo"

    def __init__(
        self, shape: Shape, rows: Array, columns: Array, data: Array, canonical: bool = False
    ) -> None:
        self.shape, self.rows, self.columns, self.data = shape, rows, columns, data
        self.canonical = canonical

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        shape = matrix_shape(matrix)
        if len(coords := matrix.coords) != 2:
            raise ValueError(f"the matrix has {len(coords)} coordinate arrays, expected 2")
        (rows, columns), data = coords, matrix.data
        if not are_ready(rows, columns, data, shape):
            rows, columns, data = kernel_arrays(rows, columns, data, ("row", "col"), shape)
        if not len(rows) == len(columns) == len(data):
            raise ValueError(
                f"row, col and data must be equally long, but have {len(rows)}, "
                f"{len(columns)} and {len(data)} values"
            )
        return cls(shape, rows, columns, data)

    @classmethod
    def convert(cls, source: Storage) -> Self:
        by_column = isinstance(source, Csc)
        csr = source.to_csr(transpose=by_column)
        csr.check()
        nnz, dtype = csr.nnz, csr.data.dtype
        index = index_dtype(*csr.shape, nnz)
        require_entries(source.shape, nnz, nnz * (2 * index.itemsize + dtype.itemsize))
        major, minor, data = np.empty(nnz, index), np.empty(nnz, index), np.empty(nnz, dtype)
        expand = expand_rows[csr.indices.dtype, dtype, index]
        expand(threads.split(csr.work), *csr.arrays(), major, minor, data)
        if by_column:
            return cls(source.shape, minor, major, data)
        return cls(source.shape, major, minor, data, csr.canonical)

    def export(self) -> Any:
        coords = self.rows, self.columns
        return scipy_array(
            _EMPTY, self.shape, coords=coords, data=self.data, has_canonical_format=self.canonical
        )

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.rows, self.columns, self.data

    def _oriented(self, transpose: bool) -> tuple[Shape, Array, Array]:
        if transpose:
            return self.shape[::-1], self.columns, self.rows
        return self.shape, self.rows, self.columns

    def check(self) -> None:
        self._check_order(*self._oriented(False))

    def _check_order(self, shape: Shape, rows: Array, columns: Array) -> bool:
        """Check the coordinates, and return whether they rise strictly."""
        status = check_coordinates[rows.dtype](threads.split(len(rows) // 2), rows, columns, *shape)
        if status & BROKEN:
            self._refuse()
        return not status & UNSORTED

    def _refuse(self) -> NoReturn:
        refuse_indices(("row", self.rows, self.shape[0]), ("col", self.columns, self.shape[1]))

    def to_csr(self, transpose: bool = False) -> Csr:
        shape, rows, columns = self._oriented(transpose)
        in_order = self._check_order(shape, rows, columns)
        compress = regroup.compress_sorted if in_order else regroup.compress_unsorted
        return Csr(shape, *(compress(shape, rows, columns, self.data) or self._refuse()), True)

    def to_dense(self) -> Array:
        cells, holds_zeros = new_cells(self.shape, self.data.dtype)
        # Every chunk reads every entry, which pays only while the cells are the larger cost.
        team = threads.team_size(cells.size // 8 - 2 * self.nnz)
        spread = spread_coordinates[self.rows.dtype, self.data.dtype]
        if spread(threads.job(team, team), *self.arrays(), cells, holds_zeros, *self.shape):
            self._refuse()
        return cells

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        _, rows, columns = self._oriented(transpose)
        if dense_product.scatter_entries(rows, columns, self.data, x, y):
            self._refuse()
        return OK
