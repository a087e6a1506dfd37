"""Whether a matrix is symmetric, and the scales that bring its rows and columns to about 1."""

import math
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.solvers.mirror import compare_mirrors
from tensorsmith.kernels.status import NOT_HERMITIAN, NOT_SYMMETRIC
from tensorsmith.solvers.errors import SingularError
from tensorsmith.solvers.pattern import Pattern, row_peaks
from tensorsmith.sparse.formats.csr import Csr

# Assembly leaves mirror images so many roundings apart. Refinement makes up for the difference.
_ASSEMBLY_NOISE = 32
# A diagonal entry says nothing of its row's scale if the row outweighs it so many times once
# scaled, and if it is below this share of the row's largest as it stands.
_OUTWEIGHED, _NEGLIGIBLE_DIAGONAL = 30.0, 1e-4
# A sum above this shows that rows and columns have scales of their own.
_LOPSIDED, _TILTING_STEPS, _MOST_TILT = 1e3, 16, 25.0
_ALIKE = 16
_EXPONENT_BITS = 0x7FF << 52


class _Goal(NamedTuple):
    """Sweeps end when every row's and column's sum is within the bounds."""

    least: float
    most: float
    sweeps: int


_ROUGHLY, _CLOSELY = _Goal(0.25, 6.0, 16), _Goal(0.9, 1.1, 100)


class Scaling(NamedTuple):
    """Powers of two, which round nothing. A matrix with one side has the same for both."""

    rows: Array
    columns: Array
    sides: int
    is_hermitian: bool
    # The largest sum of a row's sizes and of a column's: as the matrix is, and scaled.
    norms: tuple[float, float]
    scaled_norms: tuple[float, float]


def _times(sizes: Csr, weights: Array) -> Array:
    sums = np.empty_like(weights)
    sizes.multiply(weights, sums, False)
    return sums


def _nearest_power_of_two(scales: Array) -> Array:
    return ((scales * math.sqrt(2)).view(np.int64) & _EXPONENT_BITS).view(np.float64)


def _diagonal_scales(sizes: Csr, roots: Array) -> Array:
    """Scales from the diagonal. A row with a weak one, as of a constraint, takes its variables'."""
    scales = np.where(roots > 0, 1 / roots, 0)
    is_weak = ~(_times(sizes, scales) < _OUTWEIGHED * roots)
    if not is_weak.any():
        return scales
    peaks = row_peaks(sizes.indptr, sizes.data)
    is_weak &= roots * roots <= _NEGLIGIBLE_DIAGONAL * peaks
    scales[is_weak] = 0
    sums = _times(sizes, scales)
    fallback = np.where(peaks > 0, np.sqrt(peaks), 1)
    return np.where(is_weak, 1 / np.where(sums > 0, sums, fallback), scales)


def _tilts(by_rows: Csr, by_columns: Csr) -> Array:
    """Factors for the columns, and inversely for the rows, that even out mirror images.

    Their logarithms solve a least-squares problem. A few steps of conjugate gradients remove what
    varies from one unknown to the next, as unlike units do, and the rest does no harm.
    """
    is_pair = (by_rows.data > 0) & (by_columns.data > 0)
    links, ones = by_rows.with_data(is_pair.astype(np.float64)), np.ones(by_rows.shape[0])
    ratios = np.where(is_pair, np.log(by_rows.data) - np.log(by_columns.data), 0)
    degrees, residual = _times(links, ones), _times(by_rows.with_data(ratios), ones) / 2
    logarithms, direction, product = np.zeros_like(ones), np.zeros_like(ones), 1.0
    for _ in range(_TILTING_STEPS):
        step = residual / np.maximum(degrees, 1)
        before, product = product, float((residual * step).sum())
        if product < 1e-3:
            break
        direction = step + product / before * direction
        image = degrees * direction - _times(links, direction)
        length = product / float((direction * image).sum())
        logarithms += length * direction
        residual -= length * image
    tilts: Array = np.exp(logarithms.clip(-_MOST_TILT, _MOST_TILT))
    return tilts


def _first_scales(by_rows: Csr, by_columns: Csr, roots: Array) -> tuple[Array, Array]:
    scales = _diagonal_scales(by_rows, roots)
    if by_rows is by_columns:
        return scales, scales
    if all((scales * _times(each, scales)).max() < _LOPSIDED for each in (by_rows, by_columns)):
        return scales, scales
    means = by_rows.with_data(np.sqrt(by_rows.data) * np.sqrt(by_columns.data))
    scales, tilts = _diagonal_scales(means, roots), _tilts(by_rows, by_columns)
    return scales / tilts, scales * tilts


def _balanced(
    by_rows: Csr, by_columns: Csr, rows: Array, columns: Array, goal: _Goal
) -> tuple[Array, Array, tuple[float, float]]:
    """Ruiz's sweeps from some scales. Gives the new ones, and the norms under those."""
    for sweep in range(goal.sweeps + 1):
        row_sums = column_sums = rows * _times(by_rows, columns)
        if by_columns is not by_rows:
            column_sums = columns * _times(by_columns, rows)
        least = min(row_sums.min(), column_sums.min())
        norms = float(row_sums.max()), float(column_sums.max())
        if sweep == goal.sweeps or (least > goal.least and max(norms) < goal.most):
            break
        rows, columns = rows / np.sqrt(row_sums), columns / np.sqrt(column_sums)
    rows = _nearest_power_of_two(rows)
    return rows, rows if by_columns is by_rows else _nearest_power_of_two(columns), norms


def _sizes_of(a: Csr) -> Csr:
    return a.with_data(np.abs(a.data).astype(np.float64, copy=False))


def _transposed(sizes: Csr, pattern: Pattern, sides: int) -> Csr:
    return sizes if sides == 1 else sizes.with_data(sizes.data.take(pattern.mirrors))


def _sums_of(sizes: Csr, line: str) -> Array:
    sums = _times(sizes, np.ones(sizes.shape[0]))
    if not sums.all():
        raise SingularError(f"the matrix is singular: {line} {sums.argmin()} holds only zeros")
    return sums


def scaling_of(a: Csr, pattern: Pattern) -> Scaling:
    """`a` has that pattern, and finite values. The units of its rows and columns hardly matter."""
    by_rows = _sizes_of(a)
    roots = np.sqrt(pattern.diagonal_of(by_rows.data))
    noise = _ASSEMBLY_NOISE * float(np.finfo(a.data.dtype).eps)
    status = compare_mirrors(threads.split(a.work), *a.arrays(), pattern.mirrors, roots, noise)
    sides = 2 if status == NOT_SYMMETRIC | NOT_HERMITIAN else 1
    is_hermitian = a.data.dtype.kind == "c" and not status & NOT_HERMITIAN

    by_columns = _transposed(by_rows, pattern, sides)
    row_norm = float(_sums_of(by_rows, "row").max())
    norms = row_norm, float(_sums_of(by_columns, "column").max()) if sides == 2 else row_norm
    with np.errstate(all="ignore"):
        start = _first_scales(by_rows, by_columns, roots)
        rows, columns, scaled_norms = _balanced(by_rows, by_columns, *start, _ROUGHLY)
    return Scaling(rows, columns, sides, is_hermitian, norms, scaled_norms)


def plain_scaling(a: Csr, pattern: Pattern, first: Scaling) -> Scaling | None:
    """One that starts from the units as they are. None if it is much like the first."""
    by_rows, ones = _sizes_of(a), np.ones(a.shape[0])
    with np.errstate(all="ignore"):
        by_columns = _transposed(by_rows, pattern, first.sides)
        rows, columns, norms = _balanced(by_rows, by_columns, ones, ones, _CLOSELY)
        ratios = rows / first.rows, columns / first.columns
        if all(each.max() < _ALIKE * each.min() for each in ratios):
            return None
    return first._replace(rows=rows, columns=columns, scaled_norms=norms)
