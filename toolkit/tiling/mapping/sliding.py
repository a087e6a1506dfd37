"""Holding just those pieces of a store that the tiles at hand are cut from."""

import bisect
import itertools
from collections.abc import Callable
from concurrent.futures import Future

from tensorsmith.core.checks import Array, Shape
from tensorsmith.tiling.boxes import Box, corner_of, cut, overlapping, shape_of
from tensorsmith.tiling.mapping.sources import Mosaic
from tensorsmith.tiling.mapping.stores import Background


class SlidingMosaic(Mosaic):
    """The pieces of a store that a column of tiles needs. What the next needs too is kept.

    Pieces end at multiples of `steps`, and are read one by one, when they are first used.
    """

    def __init__(
        self,
        read: Callable[[Box], Array],
        lengths: Shape,
        steps: Shape,
        sweep: int,
        background: Background | None,
    ) -> None:
        super().__init__([[] for _ in lengths], {})
        self._read, self._lengths, self._steps, self._sweep = read, lengths, steps, sweep
        self._background = background
        # The pieces that are read ahead, by their corners and shapes.
        self._coming: dict[tuple[Shape, Shape], Future[Array]] = {}

    def _piece(self, box: Box) -> Array:
        if (corner := corner_of(box)) not in self._pieces:
            coming = self._coming.pop((corner, shape_of(box)), None)
            if self._background and box:
                self._read_ahead(self._background, box)
            self._pieces[corner] = coming.result() if coming else self._read(box)
        return self._pieces[corner]

    def _to_end_of_step(self, start: int, stop: int) -> slice:
        step, length = self._steps[self._sweep], self._lengths[self._sweep]
        return slice(start, min(stop + -stop % step, length))

    def _read_ahead(self, background: Background, after: Box) -> None:
        """Start on the other pieces of this slab, and then on those of the next."""
        sweep, slab = self._sweep, after[self._sweep]
        for span in slab, self._to_end_of_step(slab.stop, slab.stop + 1):
            stretches = *self._stretches[:sweep], [span], *self._stretches[sweep + 1 :]
            for box in itertools.product(*stretches):
                if len(self._coming) == background.depth or span.start == span.stop:
                    return
                key = corner_of(box), shape_of(box)
                if not (key[0] in self._pieces or key in self._coming or box == tuple(after)):
                    self._coming[key] = background.pool.submit(self._read, box)

    def move_to(self, needed: list[list[slice]]) -> None:
        if not needed:
            return
        sweep, stretches = self._sweep, list(map(cut, needed, self._steps))
        stretches[sweep] = slabs = self._stretches[sweep]
        if stretches != self._stretches:
            slabs.clear()
            self._stretches, self._pieces, self._coming = stretches, {}, {}
        slabs[:] = [rest for slab in slabs if (rest := self._trim(slab, needed[sweep]))]
        for span in cut(needed[sweep], self._steps[sweep]):
            self._cover(span, slabs)
        starts = {slab.start for slab in slabs} | {slab.stop for slab in slabs}
        self._coming = {key: each for key, each in self._coming.items() if key[0][sweep] in starts}

    def _trim(self, slab: slice, needed: list[slice]) -> slice | None:
        """Free what the sweep has passed of a slab, once that is most of it."""
        first = min((span.start for span in overlapping(needed, slab)), default=slab.stop)
        if 2 * (passed := first - slab.start) <= slab.stop - slab.start:
            return slab
        sweep = self._sweep
        for corner in [corner for corner in self._pieces if corner[sweep] == slab.start]:
            tail = self._pieces.pop(corner)[(*[slice(None)] * sweep, slice(passed, None))]
            if first < slab.stop:
                self._pieces[*corner[:sweep], first, *corner[sweep + 1 :]] = tail.copy("K")
        return slice(first, slab.stop) if first < slab.stop else None

    def _cover(self, span: slice, slabs: list[slice]) -> None:
        """Add slabs where there are none, from a span's start to the end of its step."""
        end = self._to_end_of_step(span.start, span.stop).stop
        held = overlapping(slabs, slice(span.start, end))
        starts, stops = [span.start, *(slab.stop for slab in held)], [*corner_of(held), end]
        for start, stop in zip(starts, stops, strict=True):
            if start < min(stop, span.stop):
                bisect.insort(slabs, slice(start, stop), key=lambda slab: slab.start)
