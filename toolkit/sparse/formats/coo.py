"""Coordinates: a row, a column and a value for each entry, in any order."""

import itertools
from typing import Any, NoReturn, Self

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.formats.tiled_coo import (
    PANEL,
    TALLEST_BAND,
    sort_into_tiles,
    tiled_coo_spmv,
)
from tensorsmith.kernels.sparse.structure.row_indices import expand_rows
from tensorsmith.kernels.sparse.structure.to_dense import spread_coordinates
from tensorsmith.kernels.sparse.structure.validate import check_coordinates
from tensorsmith.kernels.status import BROKEN, OK, UNSORTED
from tensorsmith.sparse import regroup, spmm
from tensorsmith.sparse.arrays import (
    INT32,
    INT64,
    Shape,
    are_ready,
    index_dtype,
    kernel_arrays,
    matrix_shape,
    new_cells,
    refuse_indices,
    require_entries,
)
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr, Storage
from tensorsmith.sparse.formats.part import CodedPart, Part
from tensorsmith.sparse.formats.survey import Survey
from tensorsmith.sparse.scipy_adapter import scipy_array

# Every band of tiles reads x once, so there are only enough of them to share out.
_BANDS_PER_THREAD = 3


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
    def view(cls, matrix: Any) -> Self | None:
        return cls.around(matrix_shape(matrix), matrix.coords, matrix.data)

    @classmethod
    def around(cls, shape: Shape, coords: Any, data: Any) -> Self | None:
        """As `view`, of the arrays alone."""
        if len(coords) == 2:
            rows, columns = coords
            if are_ready(rows, columns, data, shape) and len(rows) == len(columns) == len(data):
                return cls(shape, rows, columns, data)
        return None

    @classmethod
    def wrap(cls, matrix: Any) -> Self:
        shape, coords = matrix_shape(matrix), matrix.coords
        if (own := cls.around(shape, coords, matrix.data)) is not None:
            return own
        if len(coords) != 2:
            raise ValueError(f"the matrix has {len(coords)} coordinate arrays, expected 2")
        rows, columns, data = kernel_arrays(
            coords[0], coords[1], matrix.data, ("row", "col"), shape
        )
        if not len(rows) == len(columns) == len(data):
            raise ValueError(
                f"row, col and data must be equally long, but have {len(rows)}, "
                f"{len(columns)} and {len(data)} values"
            )
        return cls(shape, rows, columns, data)

    @classmethod
    def convert(cls, source: Storage, index: DType | None = None, share: bool = False) -> Self:
        """Convert another format, with indices of `index` or else as narrow as they can be.

        With `share`, the values and one axis are the arrays of a source that has such indices.
        """
        by_column = isinstance(source, Csc)
        csr = source.to_csr(transpose=by_column)
        csr.check()
        nnz, dtype = csr.nnz, csr.data.dtype
        index = index_dtype(*csr.shape, nnz) if index is None else index
        copied_bytes = 0 if share else index.itemsize + dtype.itemsize
        require_entries(source.shape, nnz, nnz * (index.itemsize + copied_bytes))
        major = np.empty(nnz, index)
        minor, data = np.empty(0 if share else nnz, index), np.empty(0 if share else nnz, dtype)
        expand_rows(threads.split(csr.work), *csr.arrays(), major, minor, data)
        if share:
            minor, data = csr.indices, csr.data
        if by_column:
            return cls(source.shape, minor, major, data)
        return cls(source.shape, major, minor, data, csr.canonical)

    def export(self) -> Any:
        coords = self.rows, self.columns
        return scipy_array(
            self.name,
            self.shape,
            coords=coords,
            data=self.data,
            has_canonical_format=self.canonical,
        )

    def arrays(self) -> tuple[Array, Array, Array]:
        return self.rows, self.columns, self.data

    def _oriented(self, transpose: bool) -> tuple[Shape, Array, Array]:
        if transpose:
            return self.shape[::-1], self.columns, self.rows
        return self.shape, self.rows, self.columns

    def check(self) -> None:
        self.rises(*self._oriented(False))

    def rises(self, shape: Shape, rows: Array, columns: Array) -> bool:
        """Check the coordinates, and return whether they rise strictly."""
        status = check_coordinates(threads.split(len(rows) // 2), rows, columns, *shape)
        if status & BROKEN:
            self.refuse()
        return not status & UNSORTED

    def refuse(self) -> NoReturn:
        refuse_indices(("row", self.rows, self.shape[0]), ("col", self.columns, self.shape[1]))

    def grouped(self, transpose: bool = False, index: DType = INT32) -> Csr:
        """The matrix as CSR, in which each row keeps its entries' order and its duplicates."""
        shape, rows, columns = self._oriented(transpose)
        in_order = self.rises(shape, rows, columns)
        group = regroup.compress_sorted if in_order else regroup.group_rows
        arrays = group(shape, rows, columns, self.data, index) or self.refuse()
        return Csr(shape, *arrays, canonical=in_order)

    def to_csr(self, transpose: bool = False, index: DType = INT32) -> Csr:
        rows = self.grouped(transpose, index)
        if rows.canonical:
            return rows
        return Csr(rows.shape, *regroup.sort_and_sum(rows.shape, rows.arrays()), canonical=True)

    def to_dense(self) -> Array:
        cells, holds_zeros = new_cells(self.shape, self.data.dtype)
        # Every chunk reads every entry, which pays only while the cells are the larger cost.
        team = threads.team_size(cells.size // 8 - 2 * self.nnz)
        if spread_coordinates(
            threads.job(team, team), *self.arrays(), cells, holds_zeros, *self.shape
        ):
            self.refuse()
        return cells

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        _, rows, columns = self._oriented(transpose)
        if spmm.scatter_entries(rows, columns, self.data, x, y):
            self.refuse()
        return OK


class TiledCoo(CodedPart):
    """The tuner's form: the tiles that the kernels describe, for a matrix with entries."""

    name = "coo"

    def __init__(self, csr: Csr) -> None:
        super().__init__(csr.shape, np.empty_like(csr.data))
        self.work = 2 * csr.nnz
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
        source = self._task(), *csr.arrays(), self.bands
        sort_into_tiles(*source, self.starts[:-1], self.positions, self.data[:0])
        regroup.counts_to_indptr(self.starts)
        sort_into_tiles(*source, self.starts[:-1].copy(), self.positions, self.data)

    def _task(self) -> int:
        return threads.job(threads.team_size(self.work), len(self.bands) - 1)

    def describe(self) -> list[str]:
        return [self.name, "in tiles"]

    def arrays(self) -> tuple[Array, ...]:
        return self.bands, self.starts, self.positions, self.data

    def multiply(self, x: Array, y: Array, transpose: bool) -> int:
        return tiled_coo_spmv(self._task(), *self.arrays(), self.table, x, y)


class CooCandidate(Candidate):
    storage, always_timed = Coo, True

    @classmethod
    def propose(cls, survey: Survey, for_vectors: bool) -> Self | None:
        """Tiles pay if x is read all over, each holds many entries, and a row has few in each."""
        (height, width), nnz = survey.csr.shape, survey.csr.nnz
        tiles = (1 + height // TALLEST_BAND) * (1 + width // PANEL)
        suits = (
            np.median(survey.widths) > 4 * PANEL
            and 1024 * tiles < nnz < 4 * height * width // PANEL
        )
        return cls(True, nnz, 4 * nnz) if for_vectors and suits else None

    @classmethod
    def demand(cls, proposed: Self | None, for_vectors: bool) -> Self:
        return proposed or cls()

    def build(self, csr: Csr) -> list[Part]:
        return [TiledCoo(csr)] if self.compressed else super().build(csr)
