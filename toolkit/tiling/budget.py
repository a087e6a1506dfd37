"""Choosing the tile shape that fits a budget and reads the fewest elements twice."""

from collections.abc import Sequence

import numpy as np

from tensorsmith.core.checks import Array, Shape
from tensorsmith.tiling.cuts import Cuts
from tensorsmith.tiling.shape import aligned
from tensorsmith.tiling.windows import Window

# Of extents this close, and of sizes this close once there are many, only one is tried.
_CLOSE, _MANY = 1.01, 1024


def _extents(length: int, window: Window, most: int) -> list[int]:
    """For each number of tiles on an axis, the smallest extent up to `most` that gives it."""
    extents, extent = [], max(window.field, min(length, most))
    while extent >= window.field:
        count, low = Cuts(length, extent, window).count, window.field
        while low < extent:
            middle = (low + extent) // 2
            if Cuts(length, middle, window).count <= count:
                extent = middle
            else:
                low = middle + 1
        extents.append(extent)
        extent = min(extent - 1, int(extent / _CLOSE) + 1)
    return extents


def _worth_keeping(costs: Array) -> Array:
    """The rows of (size, reads, tiles) that no row of a smaller size does as well as."""
    sizes, reads, tiles = costs.T
    # Sorting is stable, so of equals the first wins: the one that is shortest on the first axes.
    order = np.lexsort((sizes, tiles, reads))
    return order[np.unique(np.minimum.accumulate(sizes[order]), return_index=True)[1]]


def best_tile_shape(
    shape: Shape,
    fixed: Sequence[int | None],
    windows: Sequence[Window],
    alignment: int,
    itemsize: int,
    max_bytes: int,
) -> Shape:
    """Choose the extents that are None: for the fewest reads, and then for the fewest tiles.

    A tile's size, the reads and the tiles are all products over the axes. So a choice for the
    first axes that another beats on them can be dropped before the next axis is tried.
    """
    most = min(max_bytes // max(itemsize, 1), 2**63)
    options = []
    for axis, (length, given, window) in enumerate(zip(shape, fixed, windows, strict=True)):
        tried = _extents(length, window, most)[::-1] if given is None else [given]
        multiple, rows = alignment if axis == len(shape) - 1 else 0, []
        for extent in tried:
            cuts = Cuts(length, extent, window)
            reads = length + max(cuts.halo, 0) * max(cuts.count - 1, 0)
            rows.append((aligned(min(extent, length), multiple), reads, cuts.count))
        options.append((np.array(tried), np.maximum(np.array(rows, float), 1)))

    least = int(np.prod([rows[0, 0] for _, rows in options]))
    if least > most:
        smallest = tuple(int(extents[0]) for extents, _ in options)
        raise ValueError(
            f"max_bytes is {max_bytes}, but the smallest tile, {smallest}, takes {least * itemsize}"
        )
    chosen, costs = np.empty((1, 0), np.int64), np.ones((1, 3))
    for axis, (extents, factors) in enumerate(options):
        if len(costs) > _MANY:
            _, kept = np.unique(np.log(costs[:, 0]) // np.log(_CLOSE), return_index=True)
            chosen, costs = chosen[kept], costs[kept]
        room = most / np.prod([later[0, 0] for _, later in options[axis + 1 :]])
        earlier, option = np.nonzero(np.outer(costs[:, 0], factors[:, 0]) <= room)
        costs = costs[earlier] * factors[option]
        kept = _worth_keeping(costs)
        chosen, costs = np.column_stack([chosen[earlier[kept]], extents[option[kept]]]), costs[kept]
    return tuple(chosen[-1].tolist())
