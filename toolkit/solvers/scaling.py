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
# Sweeps end when every row's and column's sum is within these bounds.
_LEAST_SUM, _MOST_SUM, _MOST_SWEEPS = 0.25, 6.0, 16
# A diagonal entry says nothing of its row's scale if the row outweighs it so many times once
# scaled, and if it is below this share of the row's largest as it stands.
_OUTWEIGHED, _NEGLIGIBLE_DIAGONAL = 30.0, 1e-4
# A sum above this shows that rows and columns have scales of their own.
_LOPSIDED, _TILTING_STEPS, _MOST_TILT = 1e3, 16, 25.0
_EXPONENT_BITS = 0x7FF << 52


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
    """By the diagonal where that has weight. A constraint's row goes by its variables."""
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
    return np.exp(logarithms.clip(-_MOST_TILT, _MOST_TILT))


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
    by_rows: Csr, by_columns: Csr, rows: Array, columns: Array
) -> tuple[Array, Array, Array, Array]:
    """Ruiz's sweeps. Gives the scales of rows and of columns, and their sums under those."""
    for sweep in range(_MOST_SWEEPS + 1):
        row_sums = column_sums = rows * _times(by_rows, columns)
        if by_columns is not by_rows:
            column_sums = columns * _times(by_columns, rows)
        least = min(row_sums.min(), column_sums.min())
        most = max(row_sums.max(), column_sums.max())
        if sweep == _MOST_SWEEPS or (least > _LEAST_SUM and most < _MOST_SUM):
            break
        rows, columns = rows / np.sqrt(row_sums), columns / np.sqrt(column_sums)
    return rows, columns, row_sums, column_sums


def _sums_of(sizes: Csr, line: str) -> Array:
    sums = _times(sizes, np.ones(sizes.shape[0]))
    if not sums.all():
        raise SingularError(f"the matrix is singular: {line} {sums.argmin()} holds only zeros")
    return sums


def scaling_of(a: Csr, pattern: Pattern) -> Scaling:
    """`a` has that pattern, and finite values."""
    by_rows = by_columns = a.with_data(np.abs(a.data).astype(np.float64, copy=False))
    roots = np.sqrt(pattern.diagonal_of(by_rows.data))
    noise = _ASSEMBLY_NOISE * float(np.finfo(a.data.dtype).eps)
    status = compare_mirrors(threads.split(a.work), *a.arrays(), pattern.mirrors, roots, noise)
    sides = 2 if status == NOT_SYMMETRIC | NOT_HERMITIAN else 1
    row_norm = column_norm = _sums_of(by_rows, "row").max()
    if sides == 2:
        by_columns = a.with_data(by_rows.data[pattern.mirrors])
        column_norm = _sums_of(by_columns, "column").max()

    with np.errstate(all="ignore"):
        start = _first_scales(by_rows, by_columns, roots)
        rows, columns, *sums = _balanced(by_rows, by_columns, *start)
        rows = _nearest_power_of_two(rows)
        columns = _nearest_power_of_two(columns) if sides == 2 else rows
    scaled_norms = float(sums[0].max()), float(sums[1].max())
    is_hermitian = a.data.dtype.kind == "c" and not status & NOT_HERMITIAN
    norms = float(row_norm), float(column_norm)
    return Scaling(rows, columns, sides, is_hermitian, norms, scaled_norms)
