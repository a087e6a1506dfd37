"""Values of a spline of order 0, 1 or 3 between an array's pixels, in two or three dimensions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, DType, UnsuitableError
from tensorsmith.kernels.windows import taps, warp, zoom
from tensorsmith.windows.arrays import as_numbers, filling, team_with_rooms

_TOO_FAR = "a coordinate is not finite, or beyond 1e9"
_NONE = np.zeros(0)


class Spline(NamedTuple):
    coefficients: Array
    order: int
    # As `kernels/windows/taps.py` numbers them.
    mode: int
    constant: float
    # The coefficients start so far before coordinate 0.
    padding: int


def _bounds_of(dtype: DType) -> tuple[float, float]:
    if dtype.kind not in "iu":
        return 0.0, 0.0
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)


def _table_of(spline: Spline, size: int, coordinates: Array) -> tuple[Array, Array]:
    if not np.abs(coordinates).max() < taps.FARTHEST:
        raise UnsuitableError(_TOO_FAR)
    count = len(coordinates) * (spline.order + 1)
    table = np.empty(count, np.int64), np.empty(count)
    zoom.tabulate_taps(coordinates + spline.padding, size, spline.mode, spline.order, *table)
    return table


def resample_on_grid(spline: Spline, coordinates: Sequence[Array], out: Array) -> None:
    """Evaluate the spline at every combination of each axis's coordinates."""
    x, count = as_numbers(spline.coefficients), spline.order + 1
    tables = [_table_of(spline, *axis) for axis in zip(x.shape, coordinates, strict=True)]
    planes = (count, *tables[0]) if x.ndim == 3 else (1, np.zeros(1, np.int64), np.ones(1))
    columns, is_used = tables[-1][0], np.zeros(x.shape[-1], bool)
    is_used[columns[columns >= 0]] = True
    columns[columns >= 0] = np.cumsum(is_used)[columns[columns >= 0]] - 1
    used = np.flatnonzero(is_used).astype(np.int64, copy=False)
    size = zoom.LANES * (2 + out.shape[-1] + count * (zoom.SLOTS + len(used))) + out.shape[-1]
    size += 16 - size % 8
    axes = *x.shape[-2:], *planes, *tables[-2], *tables[-1], used
    work, rule = out.size * count ** (x.ndim - 1), (spline.constant, *_bounds_of(out.dtype))
    with (
        filling(out, x) as target,
        team_with_rooms(out, work, out.size // out.shape[-1], size) as (task, rooms),
    ):
        zoom.zoom_rows(task, x, *axes, *rule, target, rooms, size, count)


def _warp(
    spline: Spline, new_shape: Sequence[int], matrix: Array, given: Array, out: Array
) -> None:
    x = as_numbers(spline.coefficients)
    shapes = (np.array((1, *shape)[-3:], np.int64) for shape in (x.shape, new_shape))
    rule = spline.padding, spline.mode, spline.constant, *_bounds_of(out.dtype)
    work = 2 * out.size * (spline.order + 1) ** (x.ndim - 1)
    with (
        filling(out, x) as target,
        team_with_rooms(out, work, out.size, warp.WARP_ROOM) as (task, rooms),
    ):
        if warp.warp_blocks(
            task, x, *shapes, matrix, given, *rule, target, rooms, x.ndim, spline.order
        ):
            raise UnsuitableError(_TOO_FAR)


def resample_affinely(spline: Spline, matrix: Array, offsets: Array, out: Array) -> None:
    """Evaluate the spline at `offsets + matrix @ index`, for each index of `out`."""
    table = np.zeros((3, 4))
    table[-out.ndim :, 0], table[-out.ndim :, -out.ndim :] = offsets, matrix
    _warp(spline, out.shape, table, _NONE, out)


def resample_at(spline: Spline, coordinates: Array, out: Array) -> None:
    """`coordinates` are floats: for each axis, an array like `out`."""
    _warp(spline, (1, out.size), _NONE, as_numbers(coordinates), out)
