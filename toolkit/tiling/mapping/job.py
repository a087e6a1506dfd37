"""One call of `map_tiles`: reading, running and stitching, from the first or a later tile."""

import contextlib
import itertools
import math
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tensorsmith.core.checks import Array, Shape, whole_number
from tensorsmith.core.indexing import ravel, unravel
from tensorsmith.kernels.runtime import thread_count
from tensorsmith.tiling.mapping.destination import Destination
from tensorsmith.tiling.mapping.labels.renumbering import LabelStitcher
from tensorsmith.tiling.mapping.options import Mapping, one_for_each
from tensorsmith.tiling.mapping.reading import Reader, StoreReader, traffic_of_reading
from tensorsmith.tiling.mapping.results import Results
from tensorsmith.tiling.mapping.route import plan_route
from tensorsmith.tiling.mapping.running import Runner
from tensorsmith.tiling.mapping.sources import Whole
from tensorsmith.tiling.mapping.stitch import Stitcher
from tensorsmith.tiling.mapping.stores import Background, Store
from tensorsmith.tiling.mapping.writing import StoreWriter

_MOST_IN_BACKGROUND = 4


def _destinations(
    mapping: Mapping, out: Any, inputs: dict[str, Array | Store]
) -> list[Destination]:
    if mapping.returns and not isinstance(out, list | tuple | None):
        raise TypeError(f"out is a {type(out).__name__}, expected one for each output, in a tuple")
    outs = one_for_each(out, "out", mapping.returns)
    destinations = [Destination(mapping, number, each, inputs) for number, each in enumerate(outs)]
    for first, second in itertools.combinations(destinations, 2):
        if first.shares(second.target):
            raise ValueError(f"{first.name} and {second.name} are stored in the same place")
    return destinations


def _background(workers: int, stores: int) -> Background | None:
    """Threads for the stores, since one could not read and write for several workers."""
    if workers == 1 or not stores:
        return None
    depth = min(workers, _MOST_IN_BACKGROUND)
    return Background(ThreadPoolExecutor(depth * stores, "map_tiles store"), depth)


class Job:
    def __init__(
        self, mapping: Mapping, inputs: dict[str, Array | Store], out: Any, start: object
    ) -> None:
        self._destinations = _destinations(mapping, out, inputs)
        mapping = mapping._replace(outputs=[each.output for each in self._destinations])
        self._mapping, self._results = mapping, Results(mapping)
        pairs = list(zip(mapping.inputs, inputs.values(), strict=True))
        stores = [
            traffic_of_reading(mapping, given, data)
            for given, data in pairs
            if isinstance(data, Store)
        ]
        stores += [traffic for each in self._destinations for traffic in each.traffic()]
        self._route = plan_route(mapping.grid.counts, stores)
        self._background = _background(mapping.workers, len(stores))
        readers = [
            StoreReader(mapping, given, data, self._route, self._background)
            if isinstance(data, Store)
            else Reader(mapping, given, Whole(given.form.tiled_first(data)))
            for given, data in pairs
        ]
        self._runner = Runner(mapping, readers, self._results)
        self._count = math.prod(self._route.counts)
        self._start = whole_number(start, "start", 0, max(0, self._count - 1))
        if self._start and (obstacle := self._obstacle()):
            raise ValueError(f"start is {start}, but {obstacle}, so no tile can have been kept")
        self._first = unravel(self._start, self._route.counts) if self._count else ()
        # The tiles that are begun but not stitched, in the order of the route.
        self._open: dict[Shape, None] = {}
        self._latest = self._first
        self._writers: list[StoreWriter] = []

    def _obstacle(self) -> str | None:
        """Why a run that fails cannot go on."""
        for each in self._destinations:
            if each.output.merge.name == "labels":
                return "merge='labels' numbers the objects only at the end"
            if each.target is None or each.overlapped:
                return f"{each.name} " + (
                    f"overlaps {each.overlapped}" if each.overlapped else "is None"
                )
        return None

    def _is_due(self, place: Shape) -> bool:
        return self._route.turn(place) >= self._route.turn(self._first)

    def _needed(self, places: Iterable[Shape]) -> Iterator[Shape]:
        """The tiles from the start on, and the earlier ones whose overlaps with those were lost."""
        outputs, lasts = self._mapping.outputs, [count - 1 for count in self._route.counts]
        reaches = [max(each.reach_in_tiles(k, 2) for each in outputs) for k in range(len(lasts))]
        for place in places:
            neighbours = zip(place, reaches, lasts, strict=True)
            if self._is_due(tuple([min(index + reach, last) for index, reach, last in neighbours])):
                yield place

    def _places(self, progress: bool) -> Generator[Shape, None, None]:
        places: Iterable[Shape] = self._route.places()
        if progress:
            from rich.console import Console
            from rich.progress import track

            places = track(places, "Tiles", self._count, console=Console(stderr=True))
        for place in self._needed(places) if self._start else places:
            self._latest, self._open[place] = place, None
            yield place

    def _stitchers(self, x: object) -> list[Stitcher | LabelStitcher]:
        is_due = self._is_due if self._start else None
        stitchers = [
            each.open(x, form, self._route, self._background, is_due)
            for each, form in zip(self._destinations, self._results.forms, strict=True)
        ]
        self._writers = [each.store_writer for each in self._destinations if each.store_writer]
        return stitchers

    def _stitch_all(self, x: object, progress: bool) -> None:
        stitchers: list[Stitcher | LabelStitcher] = []
        with (
            contextlib.closing(self._places(progress)) as places,
            contextlib.closing(self._runner.run(places)) as batches,
        ):
            for batch, results in batches:
                stitchers = stitchers or self._stitchers(x)
                for writer in self._writers:
                    writer.current = batch[0].place
                for slot, tile in enumerate(batch):
                    for stitcher, result in zip(stitchers, results, strict=True):
                        stitcher.add(tile.place, result[slot, ...])
                    del self._open[tile.place]

    def _tell_where_to_go_on(self, error: BaseException) -> None:
        """Save what is done, and name the first tile that is not."""
        unfinished = [next(iter(self._open), self._latest)]
        for writer in self._writers:
            # If the store fails again, its tiles count as not done.
            with contextlib.suppress(Exception):
                writer.flush()
            unfinished += writer.unwritten()
        if not self._obstacle():
            first = max(self._first, min(unfinished, key=self._route.turn), key=self._route.turn)
            vars(error)["start_tile"] = number = ravel(first, self._route.counts)
            error.add_note(f"to go on from tile {number}, repeat the call with start={number}")

    def run(self, x: object, progress: bool) -> list[Any]:
        """A new result is of the kind of `x`."""
        if not self._count:
            # With no tile to show what fn returns, `out` or else `x` stands in.
            for each in self._destinations:
                if each.target is None:
                    each.open(x, self._mapping.stand_in(each.output), self._route, self._background)
            return [each.result for each in self._destinations]
        # The workers need the cores, so our own copies then keep to one.
        alone = thread_count.using(1) if self._mapping.workers > 1 else contextlib.nullcontext()
        try:
            with alone:
                self._stitch_all(x, progress)
            return [each.finish() for each in self._destinations]
        except BaseException as error:
            self._tell_where_to_go_on(error)
            raise
        finally:
            if self._background:
                self._background.pool.shutdown(cancel_futures=True)
