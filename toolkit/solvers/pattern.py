"""Making a square matrix fit for fronts: large entries on its diagonal, and a symmetric pattern."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime.stoppable import launch_stoppable, new_stop_word
from tensorsmith.kernels.solvers.matching import match_rows
from tensorsmith.kernels.solvers.mirror import find_mirrors
from tensorsmith.solvers.errors import SingularError
from tensorsmith.solvers.graph import ints
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.sparse.indexing import take_rows
from tensorsmith.sparse.numbering import numbers_like, take

# With more of its entries unmirrored, a pattern has no symmetry that a matching could spoil.
_MOST_UNMIRRORED = 0.3
# A diagonal entry is weak below this share of its row's largest.
_WEAK = 0.01
_MATCHING_WORK = 100


class Pattern(NamedTuple):
    """A symmetric pattern that holds a matrix, perhaps with its rows in another order."""

    indptr: Array
    indices: Array
    # For each entry the place of its mirror image, and for each row that of its diagonal or -1.
    mirrors: Array
    diagonal: Array
    unmirrored: int
    # The matrix's row that each is, and as in `sparse/numbering.py` its value that each entry is.
    rows: Array | None = None
    numbers: Array | None = None

    def holding(self, data: Array) -> Csr:
        size = self.diagonal.size
        values = data if self.numbers is None else take(self.numbers, data)
        return Csr((size, size), self.indptr, self.indices, values, canonical=True)

    def diagonal_of(self, values: Array) -> Array:
        return np.where(self.diagonal < 0, 0, values.take(self.diagonal))


def own_pattern(a: Csr) -> Pattern:
    """It is symmetric only if no entry is `unmirrored`."""
    arrays = a.indptr, a.indices, ints(a.nnz), ints(a.shape[0])
    return Pattern(*arrays, find_mirrors(*arrays, ints(a.shape[0])))


def row_peaks(indptr: Array, sizes: Array) -> Array:
    """No row may be empty."""
    return np.maximum.reduceat(sizes, indptr[:-1])


def _matched_rows(a: Csr, sizes: Array, peaks: Array) -> Array:
    """The order of rows with the largest product on the diagonal."""
    size, stop = a.shape[0], new_stop_word()
    with np.errstate(divide="ignore"):
        costs = np.repeat(np.log(peaks), np.diff(a.indptr)) - np.log(sizes)
    rows, rooms = ints(size), (ints(5 * size), np.empty(3 * size))
    arguments = a.indptr, a.indices, costs, rows, *rooms, stop
    if launch_stoppable(_MATCHING_WORK * a.nnz, stop, match_rows, *arguments):
        raise SingularError("the matrix is singular: no order of its rows fills its diagonal")
    return rows


def _with_mirror_images(numbered: Csr, pattern: Pattern) -> Csr:
    """Each missing one has the number 0."""
    entries, lonely = Coo.convert(numbered), pattern.mirrors < 0
    rows = np.concatenate([entries.rows, entries.columns[lonely]])
    columns = np.concatenate([entries.columns, entries.rows[lonely]])
    numbers = np.zeros(rows.size, np.int32)
    numbers[: entries.nnz] = entries.data
    return Coo(numbered.shape, rows, columns, numbers).to_csr()


def symmetric_pattern(a: Csr, pattern: Pattern) -> Pattern:
    """Widen a matrix's own pattern to a symmetric one, perhaps with the rows reordered.

    `a` is sorted and finite, with 32-bit indices and no empty row.
    """
    if not pattern.unmirrored:
        return pattern
    numbered, rows = a.with_data(numbers_like(a.data)), None
    if pattern.unmirrored > _MOST_UNMIRRORED * a.nnz:
        sizes = np.abs(a.data).astype(np.float64, copy=False)
        if not (peaks := row_peaks(a.indptr, sizes)).all():
            raise SingularError(f"the matrix is singular: row {peaks.argmin()} holds only zeros")
        if (pattern.diagonal_of(sizes) < _WEAK * peaks).any():
            rows = _matched_rows(a, sizes, peaks).astype(np.int64)
            numbered = take_rows(numbered, rows)
            pattern = own_pattern(numbered)
    if pattern.unmirrored:
        numbered = _with_mirror_images(numbered, pattern)
        pattern = own_pattern(numbered)
    return pattern._replace(rows=rows, numbers=numbered.data)
