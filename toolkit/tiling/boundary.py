"""Reading a box that reaches past a tensor's edges, as if `numpy.pad` had extended the tensor."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.tiling.boxes import Box, cut, shape_of, shifted


class Source(Protocol):
    """Gives boxes that lie within a tensor."""

    @property
    def dtype(self) -> DType: ...

    def read(self, box: Box) -> Array: ...

    def read_into(self, dest: Array, box: Box) -> None: ...


def _mirrored(at: Array, length: int, repeats_edge: bool) -> Array:
    period = max(1, 2 * length - 2 * (not repeats_edge))
    folded = at % period
    return np.asarray(np.minimum(folded, period - folded - repeats_edge))


# For a position on an axis of some length, the position that it copies.
COPYING: dict[str, Callable[[Array, int], Array]] = {
    "reflect": lambda at, length: _mirrored(at, length, False),
    "symmetric": lambda at, length: _mirrored(at, length, True),
    "edge": lambda at, length: np.clip(at, 0, length - 1),
    "wrap": lambda at, length: at % length,
}
STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": np.max,
    "minimum": np.min,
    "mean": np.mean,
    "median": np.median,
}
BOUNDARIES = (*COPYING, "constant", "empty", "linear_ramp", *STATISTICS)
_ALL = slice(None)


class _Zone(NamedTuple):
    """The part of a span that is before an axis, on it, or after it."""

    is_outside: bool
    in_tile: slice
    # The stretch of the axis that it is made from, and which elements of that it takes.
    source: slice
    pick: slice | Array = _ALL


def _margin(in_tile: slice, start: int, length: int, mode: str) -> _Zone:
    if mode not in COPYING:
        return _Zone(True, in_tile, slice(0, 0))
    at = COPYING[mode](np.arange(start + in_tile.start, start + in_tile.stop), length)
    source = slice(int(at.min()), int(at.max()) + 1)
    for pick in _ALL, slice(None, None, -1):
        run = np.arange(source.start, source.stop)[pick]
        if len(run) == 1 or np.array_equal(run, at):
            return _Zone(True, in_tile, source, pick)
    return _Zone(True, in_tile, source, at - source.start)


@functools.lru_cache(maxsize=64)
def _zones(start: int, stop: int, length: int, mode: str) -> list[_Zone]:
    """The zone on the axis comes first."""
    inside = slice(max(start, 0), min(stop, length))
    left, right = inside.start - start, inside.stop - start
    margins = slice(0, left), slice(right, stop - start)
    outside = [_margin(each, start, length, mode) for each in margins if each.start < each.stop]
    return [_Zone(False, slice(left, right), inside), *outside]


def stretches_read(span: slice, length: int, mode: str) -> list[slice]:
    """The separate stretches of an axis that a span is made from, in rising order."""
    stretches: list[slice] = []
    sources = [zone.source for zone in _zones(span.start, span.stop, length, mode)]
    for each in sorted(sources, key=lambda source: source.start):
        if stretches and each.start <= stretches[-1].stop:
            stretches[-1] = slice(stretches[-1].start, max(each.stop, stretches[-1].stop))
        elif each.start < each.stop:
            stretches.append(each)
    return stretches


class Statistics:
    """A statistic along whole axes, worked out once. As in NumPy, later axes see earlier ones."""

    def __init__(self, mode: str, read: Callable[[Box], Array], bounds: Box, steps: Shape) -> None:
        """The box `bounds` is read in strips that are `steps` thick."""
        self._function, self._read = STATISTICS[mode], read
        self._bounds, self._steps = bounds, steps
        self._known: dict[Shape, Array] = {}

    def along(self, axes: Shape, box: Box) -> Array:
        """The statistic of the lines through a box, with an extent of one on each of `axes`."""
        return view_of(self._everywhere(axes), self._located(axes, box))

    def _located(self, axes: Shape, box: Box) -> list[slice]:
        return [
            _ALL if axis in axes else shifted(span, bound.start)
            for axis, (span, bound) in enumerate(zip(box, self._bounds, strict=True))
        ]

    def _everywhere(self, axes: Shape) -> Array:
        if axes not in self._known:
            *earlier, last = axes
            self._known[axes] = (
                self._reduced(self._everywhere(tuple(earlier)), last)
                if earlier
                else self._face(last)
            )
        return self._known[axes]

    def _reduced(self, values: Array, axis: int) -> Array:
        result = self._function(values, axis=axis, keepdims=True)
        if values.dtype.kind in "iu" and result.dtype.kind == "f":
            result = np.rint(result)
        return result.astype(values.dtype)

    def _face(self, axis: int) -> Array:
        strips = [cut([bound], step) for bound, step in zip(self._bounds, self._steps, strict=True)]
        strips[axis], extents, face = [self._bounds[axis]], list(shape_of(self._bounds)), None
        extents[axis] = 1
        for box in itertools.product(*strips):
            part = self._reduced(self._read(box), axis)
            if face is None:
                face = memory.allocate((*extents, *part.shape[len(box) :]), part.dtype)
            view_of(face, self._located((axis,), box))[...] = part
        assert face is not None
        return face


class Boundary(NamedTuple):
    """What lies beyond the edges of a tensor whose first axes have `lengths`."""

    mode: str
    lengths: Shape
    halos: Shape
    fill: Array
    statistics: Statistics | None

    def read_into(self, tile: Array, source: Source, box: Box) -> None:
        """Fill `tile` with a box, which must hold some of the tensor on each axis."""
        for span, length in zip(box, self.lengths, strict=True):
            if span.start < 0 or span.stop > length:
                break
        else:
            source.read_into(tile, box)
            return
        on_axes = [
            _zones(span.start, span.stop, length, self.mode)
            for span, length in zip(box, self.lengths, strict=True)
        ]
        parts = itertools.product(*on_axes)
        _, in_tile, inside, _ = zip(*next(parts), strict=True)
        source.read_into(tile[in_tile], inside)
        if self.mode in COPYING or self.statistics:
            for zones in parts:
                tile[tuple([zone.in_tile for zone in zones])] = self._values(source, zones)
            return
        for axis, (_, *margins) in enumerate(on_axes):
            for margin in margins:
                tile[(*[_ALL] * axis, margin.in_tile)] = self.fill
        if self.mode == "linear_ramp":
            self._add_ramps(tile, in_tile)

    def _values(self, source: Source, zones: Sequence[_Zone]) -> Array:
        if self.statistics:
            outside = tuple(axis for axis, zone in enumerate(zones) if zone.is_outside)
            return self.statistics.along(outside, [zone.source for zone in zones])
        values = source.read([zone.source for zone in zones])
        for axis, zone in enumerate(zones):
            if zone.pick is not _ALL:
                values = values[(*[_ALL] * axis, zone.pick)]
        return values

    def _add_ramps(self, tile: Array, inside: Box) -> None:
        """Pad by linear ramps. Each is as wide as the halo, whatever room the tile has for it."""
        pads, in_tile, in_padded = [(0, 0)] * tile.ndim, [], []
        for axis, (span, halo) in enumerate(zip(inside, self.halos, strict=True)):
            pads[axis] = before, after = (
                halo * (span.start > 0),
                halo * (span.stop < tile.shape[axis]),
            )
            end = min(tile.shape[axis], span.stop + after)
            in_tile.append(slice(0, end))
            in_padded.append(slice(before - span.start, before - span.start + end))
        tile[tuple(in_tile)] = view_of(
            np.pad(view_of(tile, inside), pads, "linear_ramp"), in_padded
        )
