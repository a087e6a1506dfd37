"""SciPy's formats that have no kernels, listed as coordinates.

SciPy's own conversions trust the indices, and drop the zeros that a `dia` matrix stores.
"""

import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, value_dtype
from tensorsmith.sparse.arrays import INT64, Shape, index_array, matrix_shape, stored_array
from tensorsmith.sparse.formats.base import Storage
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csr import Csr


def _through_csr(shape: Shape, rows: Array, columns: Array, data: Array) -> Csr:
    values = memory.contiguous(data, value_dtype(data.dtype))
    return Coo(
        shape, memory.contiguous(rows, INT64), memory.contiguous(columns, INT64), values
    ).to_csr()


def _from_lil(matrix: Any) -> Csr:
    shape = matrix_shape(matrix)
    lengths = list(map(len, matrix.rows))
    if len(lengths) != shape[0] or lengths != list(map(len, matrix.data)):
        raise ValueError(f"the lil matrix's rows and data must be {shape[0]} lists that pair up")
    columns = np.fromiter(itertools.chain.from_iterable(matrix.rows), INT64)
    data = np.fromiter(itertools.chain.from_iterable(matrix.data), matrix.dtype)
    return _through_csr(shape, np.repeat(np.arange(shape[0]), lengths), columns, data)


def _from_dok(matrix: Any) -> Csr:
    shape = matrix_shape(matrix)
    positions = np.fromiter(itertools.chain.from_iterable(matrix.keys()), INT64, 2 * len(matrix))
    data = np.fromiter(matrix.values(), matrix.dtype)
    return _through_csr(shape, positions[::2], positions[1::2], data)


def _from_bsr(matrix: Any) -> Csr:
    shape, blocks = matrix_shape(matrix), stored_array(matrix.data, "data", 3)
    _, height, width = blocks.shape
    if not height or not width or shape[0] % height or shape[1] % width:
        raise ValueError(f"blocks of {height} x {width} do not divide the shape {shape}")
    grid = shape[0] // height, shape[1] // width
    numbers = np.arange(len(blocks))
    pattern = SimpleNamespace(
        shape=grid, indptr=matrix.indptr, indices=matrix.indices, data=numbers
    )
    corners = Coo.convert(Csr.wrap(pattern))
    rows, columns, values = np.broadcast_arrays(
        corners.rows.astype(INT64)[:, None, None] * height + np.arange(height)[:, None],
        corners.columns.astype(INT64)[:, None, None] * width + np.arange(width),
        blocks[: corners.nnz],
    )
    return _through_csr(shape, rows.ravel(), columns.ravel(), values.ravel())


def _from_dia(matrix: Any) -> Csr:
    shape, strips = matrix_shape(matrix), stored_array(matrix.data, "data", 2)
    offsets = index_array(matrix.offsets, "offsets").astype(INT64)
    if len(offsets) != len(strips):
        raise ValueError(f"the matrix has {len(offsets)} offsets for {len(strips)} diagonals")
    strips = strips[:, : shape[1]]
    rows = np.arange(strips.shape[1]) - offsets[:, None]
    inside = (rows >= 0) & (rows < shape[0])
    return _through_csr(shape, rows[inside], inside.nonzero()[1], strips[inside])


READERS: dict[str, Callable[[Any], Storage]] = {
    "bsr": _from_bsr,
    "dia": _from_dia,
    "dok": _from_dok,
    "lil": _from_lil,
}
