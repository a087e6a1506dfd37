"""Drawing the entries of a sparse matrix, in no particular order and with duplicates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from tensorsmith.core.checks import Array, DType
from tensorsmith.sparse.arrays import INT64, Shape
from tensorsmith.testing.values import as_values, draw_values, generators

_MOST_LISTED, _MOST_IN_BULK, _GROUP = 40, 400, 3


class Entries(NamedTuple):
    rows: Array
    columns: Array
    values: Array

    def at(self, chosen: Array) -> "Entries":
        return Entries(*(array[chosen] for array in self))

    def followed_by(self, other: "Entries") -> "Entries":
        return Entries(*map(np.concatenate, zip(self, other, strict=True)))

    def first_at_each_position(self, copies: int = 1) -> "Entries":
        order = np.lexsort((self.columns, self.rows))
        rows, columns = self.rows[order], self.columns[order]
        surplus = (rows[copies:] == rows[:-copies]) & (columns[copies:] == columns[:-copies])
        return self.at(np.sort(np.delete(order, np.flatnonzero(surplus) + copies)))


# A pattern turns random places into those that it fills. Any outside the matrix are dropped.
def _scattered(rows: Array, columns: Array) -> tuple[Array, Array]:
    return rows, columns


def _repeated(rows: Array, columns: Array) -> tuple[Array, Array]:
    earlier = np.arange(len(rows)) * 2 // 3
    return rows[earlier], columns[earlier]


def _one_long_row(rows: Array, columns: Array) -> tuple[Array, Array]:
    return np.where(np.arange(len(rows)) % 4, rows[0], rows), columns


def _twin_rows(rows: Array, columns: Array) -> tuple[Array, Array]:
    tops = rows // _GROUP * _GROUP
    return (tops[:, None] + np.arange(_GROUP)).ravel(), columns.repeat(_GROUP)


def _blocks(rows: Array, columns: Array) -> tuple[Array, Array]:
    some = slice(len(rows) // _GROUP + 1)
    columns, rows = _twin_rows(columns[some], rows[some])
    return _twin_rows(rows, columns)


def _bands(rows: Array, columns: Array) -> tuple[Array, Array]:
    offsets = (columns - rows)[:4] // 4
    down, band = np.divmod(np.arange(len(rows)), len(offsets))
    return down, down + offsets[band]


_PATTERNS: list[Callable[[Array, Array], tuple[Array, Array]]] = [
    _scattered,
    _repeated,
    _one_long_row,
    _twin_rows,
    _blocks,
    _bands,
]
_BULK_COUNTS = st.just(0) | st.integers(0, 12) | st.integers(0, _MOST_IN_BULK)


def _draw_bulk(draw: st.DrawFn, shape: Shape) -> tuple[Array, Array]:
    """Draw many places from one seed.

    A smaller count or shape keeps their order, so they shrink.
    """
    if not (count := draw(_BULK_COUNTS)):
        return np.empty(0, INT64), np.empty(0, INT64)
    pattern = draw(st.sampled_from(_PATTERNS))
    rows, columns = pattern(*(draw(generators).random((count, 2)) * shape).astype(INT64).T)
    inside = (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    return rows[inside], columns[inside]


def draw_entries(
    draw: st.DrawFn, shape: Shape, dtype: DType, elements: st.SearchStrategy[Any]
) -> Entries:
    """Some drawn one by one, which shrink best, and at times many more in a pattern."""
    if 0 in shape:
        return Entries(np.empty(0, INT64), np.empty(0, INT64), np.empty(0, dtype))
    entry = st.tuples(st.integers(0, shape[0] - 1), st.integers(0, shape[1] - 1), elements)
    listed = draw(st.lists(entry, max_size=_MOST_LISTED))
    rows, columns = (np.array([each[axis] for each in listed], INT64) for axis in (0, 1))
    first = Entries(rows, columns, as_values([value for _, _, value in listed], dtype))
    rows, columns = _draw_bulk(draw, shape)
    return first.followed_by(Entries(rows, columns, draw_values(draw, elements, dtype, len(rows))))


def _lower_triangle(entries: Entries) -> Entries:
    """Move entries to the lower triangle, with at most two at a position.

    Three floats might add up differently on the two sides.
    """
    rows, columns, values = entries
    lower = Entries(np.maximum(rows, columns), np.minimum(rows, columns), values)
    return lower.first_at_each_position(copies=2)


def symmetric(entries: Entries) -> Entries:
    lower = _lower_triangle(entries)
    rows, columns, values = lower.at(lower.rows != lower.columns)
    return lower.followed_by(Entries(columns, rows, values))


def positive_definite(entries: Entries, size: int) -> Entries:
    """Hermitian, with a diagonal of over twice the rest of its row."""
    lower = _lower_triangle(entries.at(entries.rows != entries.columns))
    dtype = entries.values.dtype
    both = lower.followed_by(Entries(lower.columns, lower.rows, lower.values.conj().astype(dtype)))

    def diagonal() -> Array:
        with np.errstate(over="ignore"):
            return 1 + 2 * np.bincount(both.rows, np.abs(both.values.astype(complex)), size)

    largest = 2 if dtype.kind == "b" else (np.iinfo if dtype.kind in "iu" else np.finfo)(dtype).max
    # A row whose diagonal would overflow, or is NaN, keeps nothing else.
    fits = diagonal() < largest / 2
    both, places = both.at(fits[both.rows] & fits[both.columns]), np.arange(size)
    return both.followed_by(Entries(places, places, diagonal().astype(dtype)))
