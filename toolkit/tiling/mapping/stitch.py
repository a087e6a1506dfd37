"""Putting the results of tiles with halos together."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tensorsmith.core.checks import Array, Shape
from tensorsmith.tiling.boxes import Box
from tensorsmith.tiling.mapping.grid import HaloAxis
from tensorsmith.tiling.mapping.weights import Merge

# Sums are float64. They round to the right integer only well below 2**53.
_LARGEST_INTEGER = 2**48


class _Cell(NamedTuple):
    """A stretch of one axis that the same tiles cover, as one of them sees it."""

    in_result: slice
    in_whole: slice
    tiles: int
    # Which of those tiles this is, and the index of the last.
    turn: int
    last: int


class _Sum:
    """Adds terms in the order of their turns, so that the order of their coming changes no bit."""

    __slots__ = ("early", "terms", "total")

    def __init__(self) -> None:
        self.early: dict[int, Array] = {}
        self.terms = 0

    def add(self, turn: int, term: Array) -> None:
        self.early[turn] = term
        while self.terms in self.early:
            term = self.early.pop(self.terms)
            if self.terms:
                term += self.total
            self.total: Array = term
            self.terms += 1


class _Axis:
    """Cuts what a tile gives to a `part` of one axis into cells."""

    def __init__(self, number: int, axis: HaloAxis, merge: Merge, part: slice, is_cut: bool):
        self._number, self._axis, self._merge = number, axis, merge
        self._part, self._is_cut = part, is_cut
        # Away from the ends of an axis, every tile has the same weights.
        self._shares = functools.lru_cache(256)(self._share)
        self.cells = functools.lru_cache(256)(self._cells)

    def _cells(self, index: int) -> list[_Cell]:
        axis, part, reach = self._axis, self._part, self._merge.reach(self._axis)
        tile, first = axis.tile, axis.span(index).start
        start, end = (
            max(part.start, index * tile - reach),
            min(part.stop, (index + 1) * tile + reach),
        )
        if start >= end:
            return []
        first = max(first, part.start) if self._is_cut else first
        edges = {start, end}
        for side in (-reach, reach) if reach else ():
            # Where a tile other than the first starts, and where the one before it ends.
            lowest = max(1, -((side - start) // tile))
            edges.update(range(lowest * tile + side, min(end, axis.length + side), tile))
        cells = []
        for left, right in itertools.pairwise(sorted(edges)):
            low, high = max(0, (left - reach) // tile), min(axis.tiles - 1, (left + reach) // tile)
            in_whole = slice(left - part.start, right - part.start)
            cells.append(
                _Cell(
                    slice(left - first, right - first), in_whole, high - low + 1, index - low, high
                )
            )
        return cells

    def _in_last_window(self, cell: _Cell) -> tuple[int, int]:
        shift = self._part.start - cell.last * self._axis.tile + self._axis.halo
        return cell.in_whole.start + shift, cell.in_whole.stop + shift

    def _windows(self, start: int, stop: int, tiles: int) -> list[slice]:
        shifts = range((tiles - 1) * self._axis.tile, -1, -self._axis.tile)
        return [slice(start + shift, stop + shift) for shift in shifts]

    def _share(self, start: int, stop: int, tiles: int, turn: int) -> Array:
        every = self._windows(start, stop, tiles)
        return self._merge.on_axis(self._number, self._axis, every[turn], every)

    def in_windows(self, cell: _Cell) -> list[slice]:
        """Where a cell lies in the window of each tile that covers it."""
        return self._windows(*self._in_last_window(cell), cell.tiles)

    def share(self, cell: _Cell) -> Array:
        return self._shares(*self._in_last_window(cell), cell.tiles, cell.turn)


class Stitcher:
    """Writes each element once, as soon as the last tile that covers it has come.

    Only the overlaps that still wait for a tile are held in memory.
    """

    def __init__(
        self,
        write: Callable[[Box, Array], None],
        axes: Sequence[HaloAxis],
        merge: Merge,
        part: Box | None = None,
        is_due: Callable[[Shape], bool] | None = None,
    ) -> None:
        """With a `part` of the result, tiles come cut to that box, and `write` counts from it.

        With `is_due`, what only tiles that are not due cover is left as it is.
        """
        self._write, self._merge, self._is_due = write, merge, is_due
        box = [slice(0, axis.length) for axis in axes] if part is None else part
        self._axes = [
            _Axis(number, axis, merge, box[number], part is not None)
            for number, axis in enumerate(axes)
        ]
        self._waiting: dict[Shape, _Sum] = {}

    def add(self, place: Shape, result: Array) -> None:
        if not place:
            self._write((), result)
            return
        on_axes = [axis.cells(index) for axis, index in zip(self._axes, place, strict=True)]
        for cell in itertools.product(*on_axes):
            in_result, in_whole, tiles, _, last = zip(*cell, strict=True)
            if self._is_due and not self._is_due(last):
                continue
            if (count := math.prod(tiles)) == 1:
                self._write(in_whole, result[in_result])
            elif result.size:
                self._weigh(in_whole, result[in_result], cell, count)

    def _weights(self, cell: Sequence[_Cell], rank: int) -> Array:
        pairs = list(zip(self._axes, cell, strict=True))
        if self._merge.window is None:
            # Shares sum to one on each axis, and so their products do too.
            weights = functools.reduce(
                np.multiply.outer, [axis.share(each) for axis, each in pairs]
            )
        else:
            windows = [axis.in_windows(each) for axis, each in pairs]
            own = tuple(every[each.turn] for every, each in zip(windows, cell, strict=True))
            weights = self._merge.in_box(own, list(itertools.product(*windows)))
        return weights.reshape(weights.shape + (1,) * (rank - len(cell)))

    def _weigh(self, box: Box, values: Array, cell: Sequence[_Cell], tiles: int) -> None:
        dtype, weights = values.dtype, self._weights(cell, values.ndim)
        if dtype.kind in "iu" and dtype.itemsize == 8:
            largest = max(int(values.max()), -int(values.min()))
            if largest > _LARGEST_INTEGER:
                raise ValueError(
                    f"fn returned an integer of size {largest}, too large to weigh exactly"
                )
        if self._merge.name == "window" and not weights.all():
            # What has no weight must not count even if it is NaN.
            values = np.where(weights > 0, values, np.zeros((), dtype))
        turn, key = 0, tuple([span.start for span in box])
        for each in cell:
            turn = turn * each.tiles + each.turn
        waiting = self._waiting.get(key) or self._waiting.setdefault(key, _Sum())
        waiting.add(turn, values * weights)
        if waiting.terms == tiles:
            total = self._waiting.pop(key).total
            is_whole = np.can_cast(dtype, np.int64) or dtype.kind == "u"
            self._write(box, (np.rint(total) if is_whole else total).astype(dtype, copy=False))
