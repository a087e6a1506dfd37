"""`a[rows, columns]`. The major axis is CSR's rows or CSC's columns. SciPy has checked the keys."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import like, rows_of
from tensorsmith.accelerator.sparse.records import (
    COMPRESSED,
    PLAIN,
    entries,
    mean_length,
    methods,
    moves,
    runs,
)
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith.sparse import indexing, reduce
else:
    reduce = LazyModule("tensorsmith.sparse.reduce")
    indexing = LazyModule("tensorsmith.sparse.indexing")


def _listed(idx: Any, size: int) -> Array:
    listed = np.ascontiguousarray(idx, np.int64).reshape(-1)
    if not len(listed) or listed.view(np.uint64).max() >= size:
        raise Declined("no index, or one out of range")
    return listed


def _entries_of_listed_rows(matrix: Any, idx: Any) -> int:
    return int(np.size(idx) * (2 + matrix.data.size / len(matrix.indptr)))


@serves(
    "indexing",
    methods("_major_index_fancy", *COMPRESSED),
    Gain(_entries_of_listed_rows, 2 * PLAIN, 2 * PLAIN, 2),
    runs("take rows"),
    moves,
)
def take_major(matrix: Any, idx: Any) -> Any:
    rows = rows_of(matrix)
    return like(matrix, indexing.take_rows(rows, _listed(idx, rows.shape[0])))


def _entries_of_strided_rows(matrix: Any, idx: slice, copy: bool = False) -> int | None:
    return None if idx.step in (None, 1) else entries(matrix) // abs(int(idx.step))


@serves(
    "indexing",
    methods("_major_slice", *COMPRESSED),
    Gain(_entries_of_strided_rows, 2 * PLAIN, 2 * PLAIN, 2),
    runs("take rows"),
    moves,
)
def stride_major(matrix: Any, idx: slice, copy: bool = False) -> Any:
    return take_major(matrix, np.arange(*idx.indices(len(matrix.indptr) - 1)))


def _least_for_columns(matrix: Any, idx: Any) -> float:
    """The least size that gains on one thread. None does if few columns are kept.

    SciPy's branches are then easy to predict.
    """
    return NEVER if 8 * np.size(idx) < matrix._swap(matrix.shape)[1] else 2 * PLAIN


@serves(
    "indexing",
    methods("_minor_index_fancy", *COMPRESSED),
    Gain(entries, 2 * PLAIN, _least_for_columns, 6),
    runs("keep columns", "take columns"),
    moves,
)
def take_minor(matrix: Any, idx: Any) -> Any:
    rows = rows_of(matrix)
    return like(matrix, indexing.take_columns(rows, _listed(idx, rows.shape[1])))


def _span(key: Any, size: int) -> tuple[int, int]:
    if isinstance(key, int | np.integer) and 0 <= key < size:
        return int(key), int(key) + 1
    if key is None or type(key) is slice:
        start, stop, step = (key or slice(None)).indices(size)
        if step == 1 and start < stop:
            return start, stop
    raise Declined("an empty or unusual slice")


def _entries_of_submatrix(
    matrix: Any, major: Any = None, minor: Any = None, copy: bool = False
) -> int | None:
    rows, columns = matrix._swap(matrix._shape_as_2d)
    if major is not None and type(major) is not slice:
        return int(matrix.indptr[major + 1] - matrix.indptr[major])
    height = rows if major is None else len(range(rows)[major])
    if height == rows and type(minor) is slice and len(range(columns)[minor]) == columns:
        return None
    return None if major is minor is None else entries(matrix) * height // (rows or 1)


@serves(
    "indexing",
    methods("_get_submatrix", *COMPRESSED),
    Gain(_entries_of_submatrix, 2 * PLAIN, 2 * PLAIN, 4),
    runs("keep columns", "copy"),
    moves,
)
def submatrix(matrix: Any, major: Any = None, minor: Any = None, copy: bool = False) -> Any:
    rows = rows_of(matrix)
    spans = _span(major, rows.shape[0]), _span(minor, rows.shape[1])
    if spans == ((0, rows.shape[0]), (0, rows.shape[1])):
        raise Declined("the whole matrix")
    return like(matrix, indexing.column_range(indexing.row_range(rows, *spans[0]), *spans[1]))


@serves(
    "diagonal",
    methods("diagonal", *COMPRESSED),
    Gain(entries, PLAIN, lambda matrix, *_, **__: NEVER if mean_length(matrix) < 7 else PLAIN, 1),
    runs("diagonal"),
    moves,
)
def diagonal(matrix: Any, k: Any = 0) -> Array:
    rows = rows_of(matrix)
    if not isinstance(k, int | np.integer) or not -matrix.shape[0] < k < matrix.shape[1]:
        raise Declined("no such diagonal")
    return reduce.diagonal(rows, int(k) if matrix.format == "csr" else -int(k))[0]
