"""Where a matrix's entries are, on a coarse grid."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.display.pictures import BLUE, Box, Drawing, Layer
from tensorsmith.sparse.arrays import INT64, Shape

_LEAST_CELLS = 12
_BLOCK_ENTRIES = 1 << 20
_SHADES = 16
_SHOWN_CELLS, _SAMPLES = 64, 1 << 17


class _Stored(Protocol):
    shape: Shape
    data: Array

    def positions(self, slots: Array) -> tuple[Array, Array]: ...


def counts_on_grid(rows: Array, columns: Array, shape: Shape, cells: int) -> list[list[int]]:
    """The entries in each cell. The longer axis has up to `cells`."""
    height, width = (
        min(size, max(_LEAST_CELLS, round(cells * size / max(*shape, 1)))) for size in shape
    )
    counts = np.zeros(height * width, INT64)
    for start, end in itertools.pairwise([*range(0, len(rows), _BLOCK_ENTRIES), len(rows)]):
        down, across = (
            np.minimum(indices[start:end] * (count / size), count - 1).astype(INT64)
            for indices, count, size in ((rows, height, shape[0]), (columns, width, shape[1]))
        )
        counts += np.bincount(down * width + across, minlength=counts.size)
    return counts.reshape(height, width).tolist()


def _shade(share: float) -> int:
    """A shade from 1 to `_SHADES`, by the square root of the share of a cell that is filled."""
    return min(_SHADES, math.ceil(_SHADES * math.sqrt(share))) if share > 0 else 0


def pattern_drawing(counts: Sequence[Sequence[int]], shape: Shape, sampling: float = 1) -> Drawing:
    """Only a full cell is solid. A count stands for `sampling` entries."""
    shaded: dict[int, list[Box]] = defaultdict(list)
    fullest = 0.0
    for y, row in enumerate(counts):
        high, wide, x = shape[0] / len(counts), shape[1] / max(1, len(row)), 0
        shares = [sampling * count / max(1, high * wide) for count in row]
        fullest = max([fullest, *shares])
        for shade, run in itertools.groupby(map(_shade, shares)):
            length = len(list(run))
            shaded[shade].append((x * wide, y * high, length * wide, high))
            x += length
    layers = [
        Layer(boxes, BLUE, round(0.12 + 0.88 * shade / _SHADES, 2))
        for shade, boxes in shaded.items()
        if shade
    ]
    subject = "Where the entries are" if sampling == 1 else "Where the entries are, from a sample"
    caption = f"{subject}. The darkest cell is {100 * min(1, fullest):.3g}% full."
    return Drawing(*shape, "rows", "columns", layers, caption=caption)


def sampled_pattern(matrix: _Stored, transpose: bool = False) -> Drawing:
    """Draw a sample of the entries, in a time that does not grow with the matrix."""
    slots = matrix.data.size
    if slots > _SAMPLES:
        chosen = np.sort(np.random.default_rng(0).integers(slots, size=_SAMPLES))
    else:
        chosen = np.arange(slots)
    rows, columns = matrix.positions(chosen)[:: -1 if transpose else 1]
    shape = (matrix.shape[1], matrix.shape[0]) if transpose else matrix.shape
    counts = counts_on_grid(rows, columns, shape, _SHOWN_CELLS)
    return pattern_drawing(counts, shape, max(1, slots / _SAMPLES))
