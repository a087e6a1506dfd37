"""Where finished boxes of a result go: into an array, or chunk by chunk into a store."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from tensorsmith.copying.engine import copy_into, overwrite
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, Shape
from tensorsmith.core.indexing import view_of
from tensorsmith.tiling.boxes import Box, common, corner_of, shape_of, shifted
from tensorsmith.tiling.casting import cast
from tensorsmith.tiling.mapping.axes import Form
from tensorsmith.tiling.mapping.options import Output
from tensorsmith.tiling.mapping.route import Route, Traffic
from tensorsmith.tiling.mapping.stores import Background, Store


class ArrayWriter:
    def __init__(self, dest: Array, form: Form) -> None:
        self._dest, self._dtype = form.tiled_first(dest), dest.dtype
        # A record may have gaps, which must stay as they are.
        self._copy = overwrite if dest.dtype.names else copy_into

    def write(self, box: Box, values: Array) -> None:
        self._copy(view_of(self._dest, box), cast(values, self._dtype, "fn's result"))


def traffic_of_writing(output: Output, form: Form, store: Store) -> Traffic:
    # A band finishes all that it covers except the overlap with the next.
    reaches = [(reach, -reach) for reach in map(output.merge.reach, output.axes)]
    return Traffic.of(store, form, output.axes, reaches)


@dataclass
class _Region:
    box: Box
    # In the store's own order of axes.
    values: Array
    missing: int
    # The tile from which a run must go on if this is never written.
    since: Shape
    filled: list[Box] = field(default_factory=list)


class StoreWriter:
    """Gathers what one band gives to a chunk, or to several small ones, into one write."""

    def __init__(
        self, store: Store, form: Form, output: Output, route: Route, background: Background | None
    ) -> None:
        self._store, self._form, self._output, self._route = store, form, output, route
        traffic = traffic_of_writing(output, form, store)
        self._steps, self._chunks = traffic.pieces(route), traffic.chunks
        self._background = background if store.is_thread_safe else None
        self._regions: dict[Shape, _Region] = {}
        # The writes of those regions that are on their way.
        self._sent: dict[Shape, Future[None]] = {}
        # The first tile of the batch whose results are coming.
        self.current: Shape = ()

    def _stretches(self, number: int, span: slice) -> Iterator[slice]:
        """The regions that a span of an axis touches."""
        axis, step, at = self._output.axes[number], self._steps[number], span.start
        reach, thickness = self._output.merge.reach(axis), self._route.column[number] * axis.tile
        while at < span.stop:
            start, stop = at - at % step, min(at - at % step + step, axis.length)
            if number != self._route.sweep:
                last = (axis.length - 1) // thickness
                band = min((at + reach) // thickness, last)
                start = max(start, band * thickness - reach)
                stop = stop if band == last else min(stop, (band + 1) * thickness - reach)
            yield slice(start, stop)
            at = stop

    def write(self, box: Box, values: Array) -> None:
        values = cast(values, self._store.dtype, "fn's result")
        for whole in itertools.product(*map(self._stretches, itertools.count(), box)):
            corner, shared = corner_of(whole), list(map(common, whole, box))
            if (region := self._regions.get(corner)) is None:
                shape = shape_of(whole)
                buffer = memory.allocate(self._form.shape(shape), self._store.dtype)
                region = self._regions[corner] = _Region(
                    whole, buffer, math.prod(shape), self.current
                )
            inside = list(map(shifted, shared, corner))
            part = view_of(values, map(shifted, shared, corner_of(box)))
            copy_into(view_of(self._form.tiled_first(region.values), inside), part)
            region.filled.append(inside)
            region.missing -= math.prod(shape_of(shared))
            if not region.missing:
                self._put(corner)

    def _put(self, corner: Shape) -> None:
        region = self._regions[corner]
        if self._background is None:
            self._write(region)
            del self._regions[corner]
            return
        # Two writes to one chunk at once would lose one of them.
        while self._sent and (
            len(self._sent) >= self._background.depth
            or any(self._share_a_chunk(region.box, self._regions[each].box) for each in self._sent)
        ):
            oldest = next(iter(self._sent))
            self._sent[oldest].result()
            del self._sent[oldest], self._regions[oldest]
        self._sent[corner] = self._background.pool.submit(self._write, region)

    def _share_a_chunk(self, box: Box, other: Box) -> bool:
        shared = zip(map(common, box, other), self._chunks, strict=True)
        return all(span.start // chunk <= (span.stop - 1) // chunk for span, chunk in shared)

    def _write(self, region: _Region) -> None:
        if region.missing:
            # The rest of it belongs to an earlier or a later run.
            ours = self._form.tiled_first(region.values)
            merged = self._store.read(self._form, region.box).copy()
            for box in region.filled:
                view_of(merged, box)[...] = view_of(ours, box)
            ours[...] = merged
        self._store.write(self._form, region.box, region.values)

    def flush(self) -> None:
        """Finish all writes, also of the regions that a failed or a resumed run leaves unfilled."""
        wait(self._sent.values())
        for corner in list(self._regions):
            if sent := self._sent.get(corner):
                sent.result()
            else:
                self._write(self._regions[corner])
            del self._regions[corner]

    def unwritten(self) -> list[Shape]:
        return [region.since for region in self._regions.values()]
