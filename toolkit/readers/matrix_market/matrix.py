"""From a header and its entries to the matrix."""

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.readers.lines import Lines
from tensorsmith.readers.matrix_market.entries import read_entries
from tensorsmith.readers.matrix_market.header import Header, read_header
from tensorsmith.sparse.arrays import index_dtype
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr


def _mirrored(values: Array, symmetry: str) -> Array:
    if symmetry != "skew-symmetric":
        return values.conj() if symmetry == "hermitian" else values
    if (
        values.dtype.kind in "iu"
        and (stuck := values[(values != 0) & ((-values < 0) == (values < 0))]).size
    ):
        raise ValueError(
            f"the matrix is skew-symmetric, but -({stuck[0]}) does not fit {values.dtype}"
        )
    return -values


def _dense(values: Array, header: Header) -> Array:
    if header.symmetry == "general":
        return values.reshape(header.shape, order="F")
    matrix = np.zeros(header.shape, values.dtype)
    columns, rows = np.triu_indices(header.shape[0], header.symmetry == "skew-symmetric")
    matrix[columns, rows] = _mirrored(values, header.symmetry)
    matrix[rows, columns] = values
    return matrix


def _refuse_both_triangles(rows: Array, columns: Array, symmetry: str) -> None:
    """Refuse a pair that is given on both sides, which may be meant once or twice."""
    below, above = rows > columns, rows < columns
    if below.any() and above.any():
        lower = np.rec.fromarrays((rows[below], columns[below]))
        upper = np.rec.fromarrays((columns[above], rows[above]))
        if len(both := np.intersect1d(lower, upper)):
            row, column = (int(index) + 1 for index in both[0])
            raise ValueError(
                f"a {symmetry} file holds one triangle, but this has both ({row}, {column}) and "
                f"({column}, {row}): if it lists every entry, put 'general' in its banner"
            )


def _sparse(positions: list[Array], values: Array, header: Header) -> Csr:
    index = index_dtype(*header.shape, 2 * len(values))
    rows, columns = (axis.astype(index, copy=False) for axis in positions)
    if header.symmetry != "general":
        _refuse_both_triangles(rows, columns, header.symmetry)
        off = rows != columns
        if header.symmetry == "skew-symmetric" and (stray := rows[~off & (values != 0)]).size:
            at = stray[0] + 1
            raise ValueError(f"the matrix is skew-symmetric, but entry ({at}, {at}) is not zero")
        rows, columns = np.append(rows, columns[off]), np.append(columns, rows[off])
        values = np.append(values, _mirrored(values[off], header.symmetry))
    return Coo(header.shape, rows, columns, values).to_csr()


def read_matrix_market(lines: Lines) -> Csr | Array:
    header = read_header(lines)
    # Lines that are not plain are held twice, and the matrix as COO and as CSR.
    copies = 4 if header.symmetry == "general" else 6
    nbytes = copies * header.entries * max(header.record.itemsize, 16)
    indptr_bytes = (header.shape[0] + 1) * index_dtype(*header.shape).itemsize
    rows, columns = header.shape
    memory.require(
        nbytes + indptr_bytes * header.is_coordinate,
        f"the header states a {rows} x {columns} matrix with {header.entries:,} entries, which",
    )
    *positions, values = read_entries(lines, header)
    return _sparse(positions, values, header) if header.is_coordinate else _dense(values, header)
