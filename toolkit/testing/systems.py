"""A strategy for linear systems that have one solution, and a well-conditioned one."""

import functools
from typing import Any

import numpy as np
from hypothesis import strategies as st

from tensorsmith.core.checks import Array, DType, whole_number
from tensorsmith.testing import assembly
from tensorsmith.testing.entries import Entries, draw_entries
from tensorsmith.testing.source import Arguments, printing_as_code
from tensorsmith.testing.sparse import INDEX_DTYPES
from tensorsmith.testing.values import choices, draw_values, fixed_or_drawn, number_dtype

_KINDS = "positive definite", "indefinite", "symmetric", "triangular", "general"
_FORMATS = "csr", "csc", "coo", "lil", "dok"
_SIZES = st.integers(1, 8) | st.integers(1, 40)


def _float_dtype(dtype: Any) -> DType:
    found = number_dtype(dtype)
    if found.char not in "fdFD" or not found.isnative:
        raise TypeError(f"dtype is {found}, expected float32, float64, complex64 or complex128")
    return found


def _small_values(dtype: DType) -> st.SearchStrategy[Any]:
    parts = st.integers(-8, 8).map(lambda eighths: eighths / 8) | st.floats(-1, 1, width=32)
    return st.builds(complex, parts, parts) if dtype.kind == "c" else parts


def _in_pairs(draw: st.DrawFn, size: int) -> Array:
    """A permutation that is its own inverse."""
    order = np.array(draw(st.permutations(range(size))))
    partners, paired = np.arange(size), 2 * draw(st.integers(0, size // 2))
    firsts, seconds = order[:paired:2], order[1:paired:2]
    partners[firsts], partners[seconds] = seconds, firsts
    return partners


def _draw_matrix(draw: st.DrawFn, size: int, dtype: DType, kind: str) -> Entries:
    """One entry in each row and column outweighs all the others there."""
    entries = draw_entries(draw, (size, size), dtype, _small_values(dtype))
    rows = columns = np.arange(size)
    signs = draw_values(draw, st.sampled_from([1.0, -1.0]), dtype, size)
    if kind == "general":
        columns = np.array(draw(st.permutations(range(size))))
    else:
        entries = entries.at(entries.rows > entries.columns)
    if kind in ("positive definite", "indefinite", "symmetric"):
        images = entries.values if kind == "symmetric" else entries.values.conj()
        entries = entries.followed_by(Entries(entries.columns, entries.rows, images))
        columns = rows if kind == "positive definite" else _in_pairs(draw, size)
        signs = np.abs(signs) if kind == "positive definite" else signs[np.minimum(rows, columns)]
    entries = entries.at(columns[entries.rows] != entries.columns)
    sizes = np.abs(entries.values)
    row_sums, column_sums = (np.bincount(axis, sizes, size) for axis in entries[:2])
    sums = row_sums + column_sums[columns]
    sums = np.maximum(sums, sums[columns]) if kind != "general" else sums
    return entries.followed_by(Entries(rows, columns, (signs * np.ceil(1 + sums)).astype(dtype)))


def solvable_systems(
    size: Any = None,
    dtype: Any = np.float64,
    *,
    kinds: Any = _KINDS,
    formats: Any = ("csr", "csc", "coo"),
) -> st.SearchStrategy[tuple[Any, Any]]:
    """Return a strategy for pairs `(a, b)`, where `a` is sparse, square and well-conditioned.

    `b` is a vector or a matrix of right sides. The diagonal of `a` may hold zeros.

    size, dtype: a value or a strategy. The size is 1 to 40 by default.
    kinds: one or more of "positive definite", "indefinite" (Hermitian), "symmetric", "triangular"
    (lower) and "general".
    formats: one or more of "csr", "csc", "coo", "lil" and "dok".

    >>> from hypothesis import find
    >>> a, b = find(solvable_systems(2, kinds="general"), lambda pair: pair[0].nnz == 2)
    >>> a.toarray().tolist(), b.shape
    ([[1.0, 0.0], [0.0, 1.0]], (2,))
    """
    check = functools.partial(whole_number, name="size", least=1)
    sizes = fixed_or_drawn(_SIZES if size is None else size, check)
    dtypes, names = fixed_or_drawn(dtype, _float_dtype), choices(formats, "formats", _FORMATS)
    structures = choices(kinds, "kinds", _KINDS)

    @st.composite
    def solvable_systems(draw: st.DrawFn) -> tuple[Any, Any]:
        count, found = draw(sizes), draw(dtypes)
        entries = _draw_matrix(draw, count, found, draw(structures))
        index, is_canonical = draw(INDEX_DTYPES), not draw(st.booleans())
        a = assembly.in_format(entries, (count, count), draw(names), index, is_canonical)
        shape = (count, *draw(st.sampled_from([(), (1,), (2,), (5,), (19,)])))
        b = draw_values(draw, _small_values(found), found, int(np.prod(shape))).reshape(shape)
        return Arguments((printing_as_code(a), b))

    return solvable_systems()
