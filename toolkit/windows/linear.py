"""Weighted sums over a window, with their terms in SciPy's order."""

import sys
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, UnsuitableError
from tensorsmith.kernels.windows.correlate import (
    DIFFERENCES,
    OVERHANG,
    SINGLES,
    SUMS,
    correlate_tiles,
)
from tensorsmith.windows.arrays import (
    FLOAT64,
    Padding,
    as_numbers,
    filling,
    team_with_rooms,
)
from tensorsmith.windows.grid import Window, grid_for

_TAPS_IN_A_UNIT = 8


class _Terms(NamedTuple):
    kind: int
    # Added first, to get SciPy's sign of a zero.
    start: float
    # Indices in the window, as `offsets` of `correlate_tiles`.
    places: Array
    weights: Array


def _sum_terms(x: Array, window: Window, padding: Padding, terms: _Terms, out: Array) -> None:
    x = as_numbers(x)
    grid = grid_for(x, out, window, padding, FLOAT64.itemsize)
    size = grid.width + grid.tile_size + 2 * OVERHANG
    size -= size % -8
    work = x.size * (len(terms.places) + _TAPS_IN_A_UNIT) // (2 * _TAPS_IN_A_UNIT)
    sums = terms.kind, terms.start, terms.places @ np.array(grid.steps), terms.weights
    with (
        filling(out, x, grid.is_in_place) as target,
        team_with_rooms(x, work, grid.count, size) as (task, rooms),
    ):
        correlate_tiles(task, x, grid.words, padding.constant, *sums, target, rooms, size)


def _kind_of(weights: Array) -> int:
    half = len(weights) // 2
    if len(weights) % 2:
        left, right = weights[:half], weights[:half:-1]
        for kind, rest in (SUMS, right - left), (DIFFERENCES, right + left):
            if not (np.abs(rest) > sys.float_info.epsilon).any():
                return kind
    return SINGLES


def correlate_along(
    x: Array, weights: Array, axis: int, before: int, padding: Padding, out: Array
) -> None:
    size = len(weights)
    with np.errstate(all="ignore"):
        kind = _kind_of(weights)
    taps = np.roll(np.arange(size if kind == SINGLES else size // 2 + 1), 1)
    along = taps if kind == SINGLES else np.concatenate([taps, size - 1 - taps])
    places = np.zeros((len(along), x.ndim), np.int64)
    places[:, axis] = along
    window = Window.along(x.ndim, axis, size, before)
    _sum_terms(x, window, padding, _Terms(kind, -0.0, places, weights[taps]), out)


def correlate(x: Array, weights: Array, window: Window, padding: Padding, out: Array) -> None:
    """Weights of next to nothing are left out, even over a NaN."""
    counts = np.abs(weights) > sys.float_info.epsilon
    if not counts.any():
        raise UnsuitableError("all weights are zero")
    _sum_terms(x, window, padding, _Terms(SINGLES, 0.0, np.argwhere(counts), weights[counts]), out)
